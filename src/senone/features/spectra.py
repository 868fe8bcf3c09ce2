"""Compute short-time spectra and triangular filter banks."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike, NDArray

from senone.features.threads import serial_product

_BLOCK_SAMPLES = 1 << 18  # smaller blocks suit the cache better, but make threads wait for each other
_BAND_CHANNELS = 8


def frame_blocks(signal: NDArray, window: int, shift: int) -> Iterator[NDArray]:
    """Give all the whole frames of a signal, as successive `[frames, window]` views."""
    frames = sliding_window_view(signal, window)[::shift]
    step = max(1, _BLOCK_SAMPLES // window)
    return (frames[first : first + step] for first in range(0, len(frames), step))


def triangles(corners: NDArray, positions: NDArray) -> NDArray[np.float64]:
    """Give `[positions, corners - 2]` weights. Filter j is 0 at corner j, 1 at j + 1 and 0 at j + 2."""
    offsets, widths = positions[:, None] - corners, np.diff(corners)
    return np.maximum(0, np.minimum(offsets[:, :-2] / widths[:-1], -offsets[:, 2:] / widths[1:]))


class FilterBank:
    """A filter bank sums the magnitude or power of each frame's DFT with `[bins, channels]` weights, in
    `dtype`.
    """

    def __init__(self, weights: NDArray, dtype: DTypeLike, *, power: bool) -> None:
        self._power = power
        # How far noise of size 1 in each bin moves a channel's sum, or for powers the sum's square root.
        self._noise_gains = 2 * np.sqrt(weights.max(axis=0)) if power else np.linalg.norm(weights, axis=0)
        # NumPy computes a DFT in float32 only if it is also to divide by the size, so the weights undo that.
        dft_size = 2 * (len(weights) - 1)
        weights = (weights * dft_size ** (2 if power else 1)).astype(dtype)
        # Neighbouring channels cover few bins, so most of one large product would be with zeros.
        self._bands = []
        for first in range(0, weights.shape[1], _BAND_CHANNELS):
            band = weights[:, first : first + _BAND_CHANNELS]
            used = band.max(axis=1) > 0
            bins = slice(used.argmax(), len(used) - used[::-1].argmax())
            self._bands.append((bins, band[bins].copy()))

    def __call__(self, frames: NDArray) -> NDArray:
        """Give `[frames, channels]` from `[frames, DFT size]`."""
        spectrum = np.abs(np.fft.rfft(frames, norm="forward"))
        if self._power:
            spectrum *= spectrum
        return np.hstack([serial_product(spectrum[:, bins], band) for bins, band in self._bands])

    def sensitivity(self, sums: NDArray) -> NDArray:
        """Give `[frames]`: the most that noise of size 1 in each bin changes a sum, as a share of max(sum,
        1).
        """
        floored = np.maximum(sums.T, 1, order="C")
        scales = np.sqrt(floored) if self._power else floored
        return (self._noise_gains.astype(sums.dtype)[:, None] / scales).max(axis=0)


def cosine_basis(num_channels: int, orders: NDArray) -> NDArray[np.float64]:
    """Give the DCT-II's `[channels, orders]`: `sqrt(2/C) cos(pi i (j + 0.5)/C)` for channel j and order i."""
    angles = np.pi * np.outer(np.arange(num_channels) + 0.5, orders) / num_channels
    return np.sqrt(2 / num_channels) * np.cos(angles)
