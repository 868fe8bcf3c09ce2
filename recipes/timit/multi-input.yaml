# @package _global_
# TIMIT_TrainMultiInput: 11 frames of filter banks and one of cepstra, each with its own first matrix.
defaults:
  - /timit/dnn
  - /features@streamFeatures.features2: mfcc
  - _self_

reader:
  features: null
  features1:
    scpFile: null
    dim: {usual: 792, elseFrames: 11}
  features2:
    scpFile: null
    dim: {usual: 39, elseFrames: 1}

published: multi-input
