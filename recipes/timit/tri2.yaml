# @package _global_
# Kaldi's second triphones: timit/tri1, and then a stage on spliced frames, through LDA and MLLT.
defaults:
  - /timit/tri1
  - _self_

triphones:
  lda:
    context: 3  # frames on each side
    dim: 40
