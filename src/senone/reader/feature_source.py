"""A source is a stream of features, wherever its frames are kept."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from senone.core.segment import FRAME_100NS


@dataclass(frozen=True, eq=False)
class FeatureSource(ABC):
    """A source knows its utterances without reading their frames.

    A subclass gives these, each as a field or as a property: the utterances' `keys` and `lengths`, the width
    `file_dim` and the shift `period_100ns` of a frame, and an `origin`, a path or some words for messages.
    """

    context: tuple[int, int] = field(default=(0, 0), kw_only=True)
    """A network sees this many frames on the left and on the right of each frame."""

    if TYPE_CHECKING:  # real properties could not be overridden by fields

        @property
        def keys(self) -> list[str]: ...
        @property
        def lengths(self) -> Sequence[int] | NDArray[np.int64]: ...
        @property
        def file_dim(self) -> int: ...
        @property
        def period_100ns(self) -> int: ...
        @property
        def origin(self) -> Path | str: ...

    @property
    def dim(self) -> int:
        """This is the width with the context."""
        return self.file_dim * (sum(self.context) + 1)

    @property
    def speakers(self) -> list[str]:
        """Each utterance is taken for a speaker of its own, unless the source knows better."""
        return self.keys

    @abstractmethod
    def select(self, indices: Sequence[int]) -> Self:
        """Keep these utterances, in this order."""

    @abstractmethod
    def read(self, index: int) -> NDArray[np.float32]:
        """Give an utterance's `[frames, file_dim]` values."""


@dataclass(frozen=True, eq=False)
class ArrayFeatures(FeatureSource):
    """The frames are `[frames, dim]` arrays in memory."""

    arrays: Sequence[NDArray[np.float32]] = field(repr=False)
    keys: list[str] = field(repr=False)
    period_100ns: int = FRAME_100NS
    origin: Path | str = "the arrays"

    @property
    def lengths(self) -> list[int]:
        return [len(frames) for frames in self.arrays]

    @property
    def file_dim(self) -> int:
        return self.arrays[0].shape[1]

    def select(self, indices: Sequence[int]) -> Self:
        return replace(self, arrays=[self.arrays[i] for i in indices], keys=[self.keys[i] for i in indices])

    def read(self, index: int) -> NDArray[np.float32]:
        return self.arrays[index]
