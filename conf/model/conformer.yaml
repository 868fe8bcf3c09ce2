# Convolution and feed-forward blocks on 30 ms steps, over a front that convolves along frequency.
type: conformer
layerSizes: "144*6"
kernelSize: 11
bands: ${features.NUMCHANS}  # cepstra have no bands, so they get no such front
bandFilters: "32"
frameStride: 3
init: glorot_uniform
