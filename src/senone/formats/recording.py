"""Anyone's recording, from a file or an array, as one channel. A corpus's audio must be mono already."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from senone.core.errors import SenoneError
from senone.formats.audio import (
    MAX_RATE_HZ,
    Audio,
    AudioSource,
    audio_info,
    check_nothing_follows,
    read_audio,
)

_FULL_SCALE = 32768
_MAX_LEVEL = 16  # floats beyond this are on the scale of integers
_MAX_CHANNELS = 64


def read_recording(source: AudioSource, max_seconds: float) -> Audio:
    """The mean of the channels. The length is checked before any sample is read."""
    source = replace(source, mix_down=True)
    info = audio_info(source)
    _check_duration(info.num_samples / info.rate, max_seconds)
    check_nothing_follows(source)
    return read_audio(source)


def as_recording(samples: ArrayLike, rate: int, max_seconds: float) -> Audio:
    """From [samples] or [samples, channels]: floats with a full scale of 1, or int16, or int32."""
    values = np.asarray(samples)
    if values.ndim not in (1, 2) or (values.ndim == 2 and not 1 <= values.shape[1] <= _MAX_CHANNELS):
        raise SenoneError(f"expected [samples] or [samples, channels], not the shape {list(values.shape)}")
    if values.dtype.kind != "f" and values.dtype.name not in ("int16", "int32"):
        raise SenoneError(f"expected samples that are floats, int16 or int32, not {values.dtype}")
    if not (0 < rate <= MAX_RATE_HZ and rate == int(rate)):
        raise SenoneError(f"the sample rate must be a whole number of Hz up to {MAX_RATE_HZ:,}, not {rate}")
    _check_duration(len(values) / rate, max_seconds)
    full_scale = 1 if values.dtype.kind == "f" else -np.iinfo(values.dtype).min
    mono = values.mean(axis=1, dtype=np.float32) if values.ndim == 2 else values.astype(np.float32)
    if not (level := np.abs(mono).max(initial=0) / full_scale) <= _MAX_LEVEL:
        raise SenoneError(f"a sample is {level:g}, where full scale is 1")
    return Audio(mono * np.float32(_FULL_SCALE / full_scale), int(rate))


def _check_duration(seconds: float, max_seconds: float) -> None:
    if not seconds:
        raise SenoneError("the recording has no samples")
    if seconds > max_seconds:
        raise SenoneError(
            f"the recording lasts {seconds / 60:.1f} minutes, and the limit is {max_seconds / 60:g}; "
            "cut it into pieces"
        )
