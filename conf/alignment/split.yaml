# Each phone is split into three states of equal length. Only untimed phones need an aligner first.
source: split
