"""What the driver needs of each kind of system in order to train it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from senone.core.errors import Faults
from senone.core.progress import Progress
from senone.criteria.criterion import DecodingUnits
from senone.pipeline.stages.data import Data
from senone.pipeline.systems.acoustic import AcousticModel
from senone.training.trainer import OnEpoch

Recipe = TypeVar("Recipe")


class Fitted(NamedTuple):
    acoustic: AcousticModel
    details: dict[str, Any]
    """These go into `results.json`. One of them is `train_seconds`."""


@dataclass
class Fitter(ABC, Generic[Recipe]):
    recipe: Recipe
    data: Data
    progress: Progress

    @abstractmethod
    def check(self, faults: Faults) -> None:
        """Find what training would stumble over, without reading a frame."""

    @abstractmethod
    def fit(self, folder: Path, on_epoch: OnEpoch) -> Fitted:
        """Train, or go on from what `folder` holds, and leave this kind's own files there."""

    @abstractmethod
    def decoding_units(self, acoustic: AcousticModel) -> DecodingUnits | None:
        """Give what a decoder is built from, or None if the model does not recognise phones."""
