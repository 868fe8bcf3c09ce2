# The ATR503 recipe's 39 values, as librosa computes them, every 20 ms.
type: atr
hopSamples: 320
NUMCHANS: 128
