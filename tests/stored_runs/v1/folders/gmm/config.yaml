# The settings of a senone run, format 1. Pass this file as recipe=FILE to repeat it.
recipe: timit/gmm
system: gmm
corpus:
  name: folder
  root: /example/corpus
  partial: false
  includeSA: false
  trainList: null
  devList: null
  testList: null
  sampleRate: null
  labelFolder: null
  labelFormat: null
  timeUnit: null
  mlf: []
  transcripts: []
  dictionary: []
  speakerFolders: false
features:
  deltaWindow: 2
  accWindow: 2
  thirdWindow: 2
  simpleDiffs: false
  targetKind: MFCC_0_Z
  targetRate: 100000.0
  windowSize: 250000.0
  sourceRate: null
  addDither: 0.0
  zMeanSource: true
  preemCoef: 0.97
  useHamming: true
  numChans: 24
  loFreq: 64.0
  hiFreq: 8000.0
  usePower: false
  numCeps: 12
  cepLifter: 22
  lpcOrder: 12
  compressFact: 0.33
  rawEnergy: true
  eNormalise: true
  eScale: 0.1
  silFloor: 50.0
decoding:
  method: viterbi
  ngramOrder: 2
  lmWeights:
  - 0
  - 0.25
  - 0.5
  - 0.75
  - 1
  - 1.5
  - 2
  - 3
  - 4
  - 5
  - 6
  - 8
  - 10
  insertionPenalties:
  - -6
  - -4
  - -3
  - -2
  - -1
  - 0
  - 1
  - 2
  - 3
  - 4
  - 6
  - 8
  - 10
scoring:
  protocol: null
  costs: hresults
seed: 0
device: auto
gmm:
  numStates: 3
  mixtures:
  - 1
  passes: 1
  flatStart: false
  flatStartPasses: 8
  segmentRounds: 1
  varianceFloor: 0.01
wordDecoding:
  method: viterbi
  ngramOrder: 2
  lmWeights:
  - 12.0
  - 16.0
  - 20.0
  insertionPenalties:
  - -20.0
  - -10.0
  - 0.0
