# @package _global_
# The small sibling of timit/best, for a minute on a laptop.
defaults:
  - /timit/best
  - optional fast@model: ${model}  # the keys that only one kind of model has
  - override /decoding: bigram
  - _self_

reader:
  nbruttsineachrecurrentiter: 8

model:
  layerSizes: "96*3"

outputs:
  states:
    weight: 0.2

augmentation:
  speedChange: 0.1
  frameMasks: 0.5
  bandMasks: 1

SGD:
  maxEpochs: 3
  epochSize: 1000000
  learningRatesPerSample: "0.008"
  momentumPerMB: "0.9"
  dropoutRate: "0"
