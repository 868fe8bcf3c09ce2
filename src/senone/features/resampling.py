"""Change the sample rate of audio."""

from fractions import Fraction

import numpy as np

from senone.formats.audio import Audio

_ZERO_CROSSINGS, _KAISER_BETA, _CUTOFF = 128, 8.0, 0.98
"""The filter is flat up to 96% of half the lower rate, and weakens all above that half by 80 dB."""
_MOST_PHASES = 50_000
"""Bounds the filter's length. The ratio is exact for all rates up to this, and for the usual ones above."""


def resampled_length(num_samples: int, rate: int, new_rate: int) -> int:
    return -(-num_samples * new_rate // rate)


def resampled(audio: Audio, rate: int) -> Audio:
    """Resample by a polyphase filter with no delay."""
    if audio.rate == rate:
        return audio
    from scipy.signal import resample_poly  # its import takes longer than recognising a sentence

    up, down = Fraction(rate, audio.rate).limit_denominator(_MOST_PHASES).as_integer_ratio()
    finest = max(up, down)
    times = np.arange(-_ZERO_CROSSINGS * finest, _ZERO_CROSSINGS * finest + 1) / finest
    taps = _CUTOFF * np.sinc(_CUTOFF * times) * np.kaiser(len(times), _KAISER_BETA) / finest
    return Audio(resample_poly(audio.samples, up, down, window=taps.astype(np.float32)), rate)
