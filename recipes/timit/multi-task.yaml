# @package _global_
# TIMIT_TrainMultiTask: a second output learns the speaker's dialect region.
defaults:
  - /timit/dnn
  - _self_

reader:
  regions:
    mlfFile: null
    labelDim: 8

streamLabels:
  regions:
    source: regions

model:
  layerSizes: "512:256:512"

outputs:
  labels:
    weight: 0.8
  regions:
    weight: 0.2

published: multi-task
