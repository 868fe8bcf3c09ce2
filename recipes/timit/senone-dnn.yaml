# @package _global_
# Kaldi's DNN in shape: 11 frames of fMLLR features, six layers of 1,024, and the tied states of timit/tri3.
# ReLU, Adam and dropout take the place of its sigmoids, plain SGD and RBMs.
defaults:
  - /config
  - /reader: frames
  - /model: dnn
  - /SGD: adam
  - override /features: mfcc
  - override /alignment: tri3
  - _self_

corpus:
  phoneSet: 48

featureTransform: tri3

model:
  layerSizes: "1024*6"
  activation: relu
  init: glorot_uniform
  initValueScale: 1.4  # ReLU halves the variance in each layer

SGD:
  maxEpochs: 6
  minibatchSize: "512"
  learningRatesPerSample: "0.001"
  weightDecay: 0.1
  dropoutRate: "0.1"
  cosineDecay:
    warmUpFraction: 0.05
    finalFactor: 0.01
