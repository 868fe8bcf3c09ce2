# @package _global_
# Kaldi's first triphones: tied states on MFCCs with deltas, less each speaker's mean.
defaults:
  - /config
  - override /features: mfcc
  - override /alignment: null
  - _self_

system: triphones

corpus:
  phoneSet: 48  # of TIMIT's 61; any other corpus keeps its own

triphones:
  leaves: null  # by default they follow the amount of speech: 2,500 for TIMIT
  gaussians: null  # by default six for each leaf
  questions: null  # a file of QS lines; by default the phones are clustered

wordDecoding:  # for corpus.transcripts with corpus.dictionary
  lmWeights: [12, 16, 20]
  insertionPenalties: [-20, -10, 0]
