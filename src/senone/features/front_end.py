"""A front end turns audio into frames, and `extract_features` runs one over a corpus."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from senone.core.choice import Choice
from senone.core.errors import InputError, SenoneError
from senone.core.plain import folded_keys
from senone.core.segment import TICKS_PER_SECOND
from senone.features.threads import map_in_threads
from senone.formats.audio import Audio, AudioSource, read_audio
from senone.formats.parameter_kind import USER, ParameterKind

FRONT_ENDS = {
    "htk": "senone.features.htk_front_end:HtkFrontEnd",
    "atr": "senone.features.atr_front_end:AtrFrontEnd",
}


@dataclass(frozen=True)
class FrontEnd(Choice):
    """A front end is its own settings. Its `repr` names its features in the cache.

    >>> FrontEnd(hop_samples=320).type, FrontEnd(num_chans=40).type, FrontEnd(type="atr", num_chans=40).dim
    ('atr', 'htk', 39)
    """

    block, chosen_by, variants, drops_defaults = "features", "type", FRONT_ENDS, False

    type: str = field(default="htk", kw_only=True, repr=False)

    @classmethod
    def default_name(cls, keys: set[str]) -> str:
        """These two need no `type`, because their keys tell them apart."""
        return max(("htk", "atr"), key=lambda name: len(keys & folded_keys(cls.variant(name))))

    @property
    def kind(self) -> ParameterKind:
        return USER

    @property
    def dim(self) -> int:
        raise NotImplementedError

    @property
    def period_100ns(self) -> int:
        raise NotImplementedError

    @property
    def window_100ns(self) -> int:
        """A frame covers this span from its time on. It is 0 where frames are centred on their times."""
        return 0

    def num_frames(self, num_samples: int, rate: int) -> int:
        """Count the frames of such audio. There are 0 if it is too short, and calling is then an error."""
        raise NotImplementedError

    def __call__(self, audio: Audio) -> NDArray[np.float32]:
        """Give `[frames, dim]` features."""
        raise NotImplementedError

    def true_period_100ns(self, rate: int) -> int:
        """Give the time between frames at this rate, at which a shift is a whole number of samples."""
        seconds = 10**6
        return round(seconds * TICKS_PER_SECOND / self.num_frames(seconds * rate, rate))

    def in_step_with(self, leader: "FrontEnd") -> "FrontEnd":
        """All streams need the same frames, so give what to use beside the front end that sets them."""
        return self


def extract_features(
    front_end: Callable[[Audio], NDArray[np.float32]], sources: Iterable[AudioSource]
) -> Iterator[NDArray[np.float32]]:
    """Yield the features of each source, in order, computed on all cores and only a few files ahead.

    After a faulty source nothing more is yielded, and the faults of all the sources are raised together.
    """

    def features_of(source: AudioSource) -> NDArray[np.float32]:
        audio = read_audio(source)
        try:
            return front_end(audio)
        except SenoneError as error:
            raise InputError(source.path, str(error)) from None

    return map_in_threads(features_of, sources)
