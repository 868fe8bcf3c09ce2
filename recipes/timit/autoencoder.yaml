# @package _global_
# TIMIT_TrainAutoEncoder: 792-512-64-512-792. `senone write RUN outputNodeNames=layer2` gives the bottleneck.
defaults:
  - /timit/dnn
  - _self_

reader:
  features: null
  labels: null
  featIn:
    scpFile: null
    dim: {usual: 792, elseFrames: 11}
  featOut:
    scpFile: null
    dim: {usual: 792, elseFrames: 11}

model:
  layerSizes: "512:64:512"

outputs:
  featOut:
    criterion: SquareError

SGD:
  minibatchSize: "256"
  learningRatesPerMB: "0.1"

published: autoencoder
