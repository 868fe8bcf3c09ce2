"""The settings of CNTK's actions on a trained model: `eval`, `cv` and `write`."""

from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

from senone.core.errors import SenoneError
from senone.core.schedule import Schedule
from senone.reader.settings import FeatureType
from senone.runtime.settings import Device, Precision


class CorpusSet(Enum):
    TRAIN = "train"
    DEV = "dev"
    TEST = "test"


@dataclass(frozen=True, kw_only=True)
class EvalJob:
    model_path: Path
    """A run's folder, or a model file."""
    set: CorpusSet | None = None
    """Of the corpus of a `senone run`."""
    reader: dict[str, Any] = field(default_factory=dict)
    """Changes to the reader block that the model was validated with."""
    trust: tuple[str, ...] = ()
    """The dotted `model.type` of a model with the user's own module, which is not imported otherwise."""
    device: Device = Device.AUTO
    precision: Precision = Precision.FLOAT32


@dataclass(frozen=True, kw_only=True)
class CvJob(EvalJob):
    cross_validation_interval: Schedule[int] | None = None
    """`first:step:last`. By default, every epoch."""

    def __post_init__(self) -> None:
        interval = self.cross_validation_interval
        if interval and (len(interval.values) != 3 or interval.values[1] < 1):
            raise SenoneError(f"crossValidationInterval is first:step:last, such as 0:2:25, not {interval}")


@dataclass(frozen=True)
class WriterStream:
    scp_file: Path = field(metadata={"aliases": ["file"]})
    """An output path on each line, for the input on the same line of the reader's list."""
    dim: int | None = None
    type: FeatureType = FeatureType.REAL


@dataclass(frozen=True, kw_only=True)
class WriteJob(EvalJob):
    output_node_names: tuple[str, ...] = ()
    """By default the nodes in `writer`, or else the scaled log likelihoods."""
    writer: dict[str, WriterStream] = field(default_factory=dict)
    out: Path | None = None
    """The folder for the nodes that `writer` has no list for."""
