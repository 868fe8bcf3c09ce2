"""What turns audio into frames, and running it over a corpus."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import InputError, SenoneError
from senone.features.threads import map_in_threads
from senone.formats.audio import Audio, AudioSource, read_audio
from senone.formats.parameter_kind import ParameterKind


class FrontEnd(Protocol):
    @property
    def kind(self) -> ParameterKind: ...

    @property
    def dim(self) -> int: ...

    @property
    def period_100ns(self) -> int: ...

    def num_frames(self, num_samples: int, rate: int) -> int:
        """How many frames such audio gives: 0 if it is too short, when calling is an error."""

    def __call__(self, audio: Audio) -> NDArray[np.float32]:
        """`[frames, dim]` features."""


def extract_features(
    front_end: Callable[[Audio], NDArray[np.float32]], sources: Iterable[AudioSource]
) -> Iterator[NDArray[np.float32]]:
    """The features of each source, in order, computed on all cores and only a few files ahead.

    After a faulty source nothing more is yielded, and the faults of all the sources are raised together.
    """

    def features_of(source: AudioSource) -> NDArray[np.float32]:
        audio = read_audio(source)
        try:
            return front_end(audio)
        except SenoneError as error:
            raise InputError(source.path, str(error)) from None

    return map_in_threads(features_of, sources)
