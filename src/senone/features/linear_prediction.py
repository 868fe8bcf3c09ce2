"""Linear prediction runs on all frames at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.features.threads import serial_product


class Prediction(NamedTuple):
    coefficients: NDArray[np.float64]
    """`[frames, order]`: a[1..p] of the filter `1 + sum a[i] z^-i`."""
    reflections: NDArray[np.float64]
    """`[frames, order]`."""
    residual_energy: NDArray[np.float64]
    """`[frames]`."""


def autocorrelation(frames: NDArray, order: int) -> NDArray[np.float64]:
    """Give `[frames, order + 1]`: `r[i] = sum_n s[n] s[n+i]`."""
    width = frames.shape[1]
    lags = [np.vecdot(frames[:, lag:], frames[:, : max(0, width - lag)]) for lag in range(order + 1)]
    return np.stack(lags, axis=1)


def perceptual_autocorrelation(
    channels: NDArray, centres_hz: NDArray, compression: float, order: int
) -> NDArray[np.float64]:
    """Give PLP's `[frames, order + 1]`, the inverse DFT of `[frames, channels]` at equal loudness."""
    squares = centres_hz**2
    equal_loudness = (squares / (squares + 1.6e5)) ** 2 * (squares + 1.44e6) / (squares + 9.61e6)
    loudness = (np.maximum(channels, 1) * equal_loudness) ** compression
    steps = len(centres_hz) + 1
    basis = np.cos(np.pi * np.outer(np.arange(steps + 1), np.arange(order + 1)) / steps) / steps
    basis[[0, -1]] /= 2
    return serial_product(np.pad(loudness, [(0, 0), (1, 1)], mode="edge"), basis)


def levinson_durbin(correlations: NDArray) -> Prediction:
    """Solve for `[frames, order + 1]` autocorrelations. A silent frame gives zeros, where HTK gives NaN."""
    lags = np.ascontiguousarray(correlations.T)
    coefficients, reflections = np.zeros((2, *lags[1:].shape))
    energy = lags[0].copy()
    for i, reflection in enumerate(reflections):
        error = lags[i + 1] + (coefficients[:i] * lags[i:0:-1]).sum(axis=0)
        np.divide(error, energy, out=reflection, where=energy > 0)
        coefficients[:i] -= reflection * coefficients[:i][::-1]
        coefficients[i] = -reflection
        energy *= 1 - reflection**2
    return Prediction(coefficients.T, reflections.T, energy)


def prediction_cepstra(coefficients: NDArray, count: int) -> NDArray[np.float64]:
    """Give `[frames, count]`: `c[n] = -a[n] - (1/n) sum_{i<n} i c[i] a[n-i]` for n = 1..count."""
    filters = coefficients.T
    cepstra = np.zeros((count, len(coefficients)))
    for n in range(count):
        shares = np.arange(1, n + 1)[:, None] / (n + 1)
        cepstra[n] = -filters[n] - (shares * cepstra[:n] * filters[:n][::-1]).sum(axis=0)
    return cepstra.T
