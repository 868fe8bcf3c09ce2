"""Everything that decides a training run."""

import os
import re
from dataclasses import astuple, dataclass, field
from enum import Enum

from senone.core.errors import SenoneError
from senone.core.schedule import Schedule
from senone.learners.settings import SgdSettings
from senone.nets.settings import ModelSettings
from senone.reader.settings import ReaderSettings


class Device(Enum):
    AUTO = "auto"
    CPU = "cpu"
    GPU = "gpu"


class Precision(Enum):
    """What the operands of the network's matrix products are rounded to. Sums are always float32."""

    FLOAT32 = "float32"
    TENSORFLOAT32 = "tensorfloat32"  # ten bits of mantissa on a GPU's tensor cores; float32 on a CPU
    BFLOAT16 = "bfloat16"

    @property
    def dtype(self) -> str:
        return "bfloat16" if self is Precision.BFLOAT16 else "float32"


class Criterion(Enum):
    CROSS_ENTROPY = "CrossEntropyWithSoftmax"
    SQUARE_ERROR = "SquareError"
    CTC = "CTC"


class FinalEpoch(Enum):
    BEST = "best"
    LAST = "last"


@dataclass(frozen=True)
class Output:
    """How the network learns one stream."""

    criterion: Criterion | None = None
    """By default CTC for labels with `phoneBoundaries`, cross-entropy for others, and else square error."""
    weight: float = 1.0
    delay_constraint: int = -1
    blank_token_id: int = -1
    """A negative id counts from the end of the label list."""
    cntk_edit_distance: bool = False
    """Report CNTK's `EditDistanceError`, which merges equal neighbours, in place of the phone error rate."""


@dataclass(frozen=True)
class Pretraining:
    """Layer-wise pre-training: train the first hidden layer, add the next, and so on."""

    sgd: SgdSettings


@dataclass(frozen=True)
class Augmentation:
    """Random changes to the training minibatches. `docs/models.md` explains each key."""

    speed_change: float = 0.0
    frame_masks: float = 0.0
    """In 100 frames, on average."""
    frame_mask_width: int = 10
    bands: int = 0
    """The filter-bank channels, which the three keys below need."""
    band_warp: float = 0.0
    band_masks: int = 0
    band_mask_width: int = 10

    def __post_init__(self) -> None:
        for wrong, cause in [
            (not all(0 <= value <= 1000 for value in astuple(self)), "values must be from 0 to 1,000"),
            (self.speed_change >= 1, "speedChange is a fraction of the speed, below 1"),
            (
                (self.band_warp or self.band_masks) and self.bands <= 4 * self.band_warp,
                "bandWarp and bandMasks need bands, the number of filter-bank channels, above 4 bandWarp",
            ),
        ]:
            if wrong:
                raise SenoneError(f"augmentation: {cause}")


@dataclass(frozen=True)
class Parallel:
    """Data parallelism. Each minibatch is shared out, so the results are those of one device."""

    devices: int = 1
    """Of each process."""
    processes: int = 1
    process_id: int = 0
    coordinator: str | None = None
    """`host:port` of process 0."""
    slurm: bool = False
    """Take the three keys above from `srun`. A `coordinator` that is given holds."""

    def __post_init__(self) -> None:
        if min(self.devices, self.processes) < 1 or not 0 <= self.process_id < self.processes:
            raise SenoneError(
                "parallel.devices and processes are at least 1, and processId is below processes"
            )
        if self.slurm and (self.processes > 1 or "SLURM_PROCID" not in os.environ):
            raise SenoneError(
                "parallel.slurm=true is for commands that srun starts, with no parallel.processes"
            )
        address = re.fullmatch(r"(?:[^:]+|\[.+\]):(\d+)", self.coordinator or "")
        if self.coordinator and not (address and 0 < int(address[1]) < 2**16):
            raise SenoneError(f"parallel.coordinator is {self.coordinator}, but must be HOST:PORT")
        if not self.slurm and (self.processes > 1) != bool(self.coordinator):
            raise SenoneError("parallel.processes above 1 and parallel.coordinator=HOST:PORT go together")

    @property
    def is_writer(self) -> bool:
        """One process writes the run's folder and reports."""
        return (int(os.environ["SLURM_PROCID"]) if self.slurm else self.process_id) == 0


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    seed: int = 0
    device: Device = Device.AUTO
    precision: Precision = Precision.FLOAT32
    parallel: Parallel = field(default_factory=Parallel)
    reader: ReaderSettings
    cv_reader: ReaderSettings | None = None
    inputs: tuple[str, ...] = ()
    """The streams that feed the network. By default, the feature streams that are not outputs."""
    outputs: dict[str, Output] = field(default_factory=dict)
    """The streams that the network learns. By default, the label streams that are not inputs."""
    model: ModelSettings
    sgd: SgdSettings
    augmentation: Augmentation | None = None
    pretraining: Pretraining | None = None
    final_epoch: FinalEpoch = FinalEpoch.BEST
    """Which epoch becomes the run's model. Without a `cvReader` it is the last."""

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**31:
            raise SenoneError(f"seed is {self.seed}, but must be from 0 to {2**31 - 1}")
        if self.augmentation and not self.reader.whole_utterances:
            raise SenoneError("augmentation needs reader.frameMode=false and reader.truncated=false")

    @property
    def pretraining_layers(self) -> list[Schedule[int]]:
        """The hidden layers of each stage before the last."""
        sizes = self.model.layer_sizes.values
        return [Schedule(sizes[:depth]) for depth in range(1, len(sizes))] if self.pretraining else []
