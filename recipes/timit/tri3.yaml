# @package _global_
# Kaldi's third triphones: timit/tri2, and then speaker-adaptive training with fMLLR.
defaults:
  - /timit/tri2
  - _self_

triphones:
  fmllr:  # the frames of speech that a speaker needs for each kind of transform
    diagonalFrames: 100
    fullFrames: 1000
