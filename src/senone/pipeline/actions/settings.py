"""The settings of the commands that take a trained model: `decode`, `eval`, `cv` and `write`."""

from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

from senone.core.errors import SenoneError
from senone.core.plain import merged
from senone.core.schedule import Schedule
from senone.reader.settings import FeatureType
from senone.runtime.settings import Device, Precision


class CorpusSet(Enum):
    TRAIN = "train"
    DEV = "dev"
    TEST = "test"


@dataclass(frozen=True, kw_only=True)
class ModelJob:
    model_path: Path
    """This is a run's folder, or a model file."""
    reader: dict[str, Any] = field(default_factory=dict)
    """These are changes to the reader block that the model was validated with."""
    trust: tuple[str, ...] = ()
    """A model that needs the user's own code gets it only if these dotted paths name it."""
    device: Device = Device.AUTO


@dataclass(frozen=True, kw_only=True)
class DecodeJob(ModelJob):
    """Each block holds changes to that of the model's run."""

    out: Path | None = None
    corpus: dict[str, Any] = field(default_factory=dict)
    """With a `name`, this is another corpus, and nothing is kept of the run's."""
    decoding: dict[str, Any] = field(default_factory=dict)
    word_decoding: dict[str, Any] = field(default_factory=dict)
    scoring: dict[str, Any] = field(default_factory=dict)
    cv_reader: dict[str, Any] = field(default_factory=dict)
    references: tuple[Path, ...] = ()
    """These MLFs have the phones of listed features. By default the reader's labels spell them."""

    def applied_to(self, settings: dict[str, Any]) -> dict[str, Any]:
        blocks = {"decoding": self.decoding, "wordDecoding": self.word_decoding, "scoring": self.scoring}
        kept = {key: value for key, value in settings.items() if key != "corpus" or "name" not in self.corpus}
        return merged(
            kept, {key: block for key, block in (blocks | {"corpus": self.corpus}).items() if block}
        )


@dataclass(frozen=True, kw_only=True)
class EvalJob(ModelJob):
    set: CorpusSet | None = None
    """This is a set of the corpus of a `senone run`."""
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
    """The nodes that `writer` has no list for go into this folder, or into this `.npz` file."""
