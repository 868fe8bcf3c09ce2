# Tied states, from forced alignment by timit/tri2, whose keys are here alignment.features and alignment.triphones.
defaults:
  - /features@features: mfcc
  - _self_

source: tri2
