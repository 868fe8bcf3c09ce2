"""What the rest of the pipeline needs of a trained model, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from senone.core.progress import Advance, ignore_advance
from senone.core.user_code import Trust
from senone.reader.dataset import Dataset
from senone.search.batches import Emit

Header = dict[str, Any]
Arrays = Mapping[str, np.ndarray]


class AcousticModel(ABC):
    """An acoustic model turns the frames of some feature streams into a score for each of its units."""

    @property
    @abstractmethod
    def inputs(self) -> tuple[str, ...]:
        """These are the names of the streams that it reads."""

    @property
    def frame_stride(self) -> int:
        """It gives one row of scores for this many frames."""
        return 1

    @abstractmethod
    def scores(self, dataset: Dataset, advance: Advance = ignore_advance) -> list[np.ndarray]:
        """Give what is decoded for each utterance, as `[steps, columns]`. `advance` counts frames."""

    @abstractmethod
    def log_posteriors(self, dataset: Dataset) -> list[np.ndarray]:
        """Give the log probability of each column at each step."""

    def search_inputs(self, dataset: Dataset) -> tuple[Sequence[np.ndarray], Emit | None]:
        """Give the scores, or frames and a function by which the search makes scores of them as it goes."""
        return self.scores(dataset), None

    @abstractmethod
    def stored(self) -> tuple[Header, Arrays]:
        """Give this model's part of a model file. Its key `acoustic` names the class in `System`'s table."""

    @classmethod
    @abstractmethod
    def restore(cls, header: Header, arrays: Arrays, file: Path, trust: Trust) -> Self:
        """Make the model again from its file's contents."""


def named_under(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """Name the arrays of one part of a model, so that `arrays_under` finds them among others."""
    return {f"{prefix}/{name}": values for name, values in arrays.items()}


def arrays_under(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    start = f"{prefix}/"
    return {name.removeprefix(start): values for name, values in arrays.items() if name.startswith(start)}
