"""These are the 39 features of the published ATR503 recipe, as librosa 0.8 computes them."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from senone.core.errors import SenoneError
from senone.core.segment import TICKS_PER_SECOND
from senone.features.front_end import FrontEnd
from senone.features.resampling import resampled, resampled_length
from senone.features.spectra import FilterBank, cosine_basis, frame_blocks, triangles
from senone.features.threads import serial_product
from senone.formats.audio import Audio

RATE_HZ = 16000

_WINDOW, _NUM_CEPSTRA = 2048, 13
_FULL_SCALE, _PRE_EMPHASIS = 32767, 0.97
_POWER_FLOOR, _RANGE_DB = 1e-10, 80
_LAGS = np.arange(-4, 5)
_SAVITZKY_GOLAY = (_LAGS / 60, (3 * _LAGS**2 - 20) / 462)  # the first and the second derivative


@dataclass(frozen=True)
class AtrFrontEnd(FrontEnd):
    """A frame has 13 MFCCs of 128 ms windows centred every `hop_samples`, with two derivatives, of audio at
    16 kHz.

    Audio at any other rate is converted first.
    """

    type: str = field(default="atr", kw_only=True, repr=False)  # As a default, it is in no folder's name.
    hop_samples: int = 160
    num_chans: int = 128

    def __post_init__(self) -> None:
        if not 1 <= self.hop_samples <= _WINDOW:
            raise SenoneError(f"hopSamples must be from 1 to {_WINDOW}, not {self.hop_samples}")
        if not _NUM_CEPSTRA <= self.num_chans <= _WINDOW // 2:
            raise SenoneError(f"NUMCHANS must be from {_NUM_CEPSTRA} to {_WINDOW // 2}, not {self.num_chans}")

    @property
    def dim(self) -> int:
        return _NUM_CEPSTRA * (1 + len(_SAVITZKY_GOLAY))

    @property
    def period_100ns(self) -> int:
        return self.hop_samples * TICKS_PER_SECOND // RATE_HZ

    def num_frames(self, num_samples: int, rate: int) -> int:
        count = 1 + resampled_length(num_samples, rate, RATE_HZ) // self.hop_samples
        return count if count >= len(_LAGS) else 0

    def __call__(self, audio: Audio) -> NDArray[np.float32]:
        audio = resampled(audio, RATE_HZ)
        if not self.num_frames(len(audio.samples), audio.rate):
            raise SenoneError(
                f"{len(audio.samples)} samples are too few: the derivatives need {len(_LAGS)} frames, "
                f"one every {self.hop_samples} samples"
            )
        cepstra = self._cepstra(audio.samples.astype(np.float64) / _FULL_SCALE)
        neighbourhoods = sliding_window_view(cepstra, len(_LAGS), axis=0)
        derivatives = np.hstack([neighbourhoods @ weights for weights in _SAVITZKY_GOLAY])
        derivatives = np.pad(derivatives, [(_LAGS[-1], _LAGS[-1]), (0, 0)], mode="edge")
        return np.hstack([cepstra, derivatives], dtype=np.float32)

    def _cepstra(self, signal: NDArray) -> NDArray:
        signal[1:] -= _PRE_EMPHASIS * signal[:-1]
        blocks = frame_blocks(np.pad(signal, _WINDOW // 2, mode="reflect"), _WINDOW, self.hop_samples)
        taper, filter_bank = np.hamming(_WINDOW + 1)[:-1], _slaney_filter_bank(self.num_chans)
        power = np.concatenate([filter_bank(block * taper) for block in blocks])
        decibels = 10 * np.log10(np.maximum(power, _POWER_FLOOR))
        basis = cosine_basis(self.num_chans, np.arange(_NUM_CEPSTRA))
        basis[:, 0] /= np.sqrt(2)  # orthonormal
        return serial_product(np.maximum(decibels, decibels.max() - _RANGE_DB), basis)


@cache
def _slaney_filter_bank(num_chans: int) -> FilterBank:
    """Make filters of equal area on Slaney's scale, which is linear up to 15 mels (1 kHz) and then
    logarithmic.
    """
    mels_per_log_hz = 27 / np.log(6.4)
    mels = np.linspace(0, 15 + mels_per_log_hz * np.log(RATE_HZ / 2 / 1000), num_chans + 2)
    corners_hz = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) / mels_per_log_hz))
    weights = triangles(corners_hz, np.fft.rfftfreq(_WINDOW, 1 / RATE_HZ))
    return FilterBank(weights * 2 / (corners_hz[2:] - corners_hz[:-2]), np.float64, power=True)
