# Shuffled frames with their context. `senone run` fills in the files.
readerType: HTKMLFReader
readMethod: blockRandomize
randomize: auto
randomizationSeed: ${seed}
minibatchMode: partial
frameMode: true

features:
  scpFile: null
  dim: {usual: 792, elseFrames: 11}  # 11 frames of 72 values, or of what the features have
labels:
  mlfFile: null
  labelMappingFile: null
