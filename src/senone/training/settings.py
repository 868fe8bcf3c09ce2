"""These settings are everything that decides a training run."""

from dataclasses import astuple, dataclass, field, replace
from enum import Enum
from pathlib import Path

from senone.core.errors import SenoneError
from senone.core.schedule import Schedule
from senone.criteria.criterion import Criterion
from senone.learners.settings import SgdSettings
from senone.nets.settings import LayeredSettings, ModelSettings
from senone.reader.settings import ReaderSettings
from senone.runtime.settings import Device, Parallel, Precision


class FinalEpoch(Enum):
    BEST = "best"
    LAST = "last"


@dataclass(frozen=True)
class Pretraining:
    """Layer-wise pre-training trains the first hidden layer, adds the next, and so on."""

    sgd: SgdSettings


@dataclass(frozen=True)
class Augmentation:
    """Training minibatches are changed at random. `docs/models.md` explains each key."""

    speed_change: float = 0.0
    frame_masks: float = 0.0
    """This many masks start in 100 frames, on average."""
    frame_mask_width: int = 10
    bands: int = 0
    """These are the filter-bank channels, which the three keys below need."""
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


def dotted(*names: str | None) -> list[str]:
    """Keep the names that are dotted paths, each once."""
    return list(dict.fromkeys(name for name in names if name and "." in name))


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    seed: int = 0
    device: Device = Device.AUTO
    precision: Precision = Precision.FLOAT32
    parallel: Parallel = field(default_factory=Parallel)
    reader: ReaderSettings
    cv_reader: ReaderSettings | None = None
    inputs: tuple[str, ...] = ()
    """These are the streams that feed the network. By default, the feature streams that are not outputs."""
    outputs: dict[str, Criterion] = field(default_factory=dict)
    """These are the streams that the network learns. By default, the label streams that are not inputs."""
    model: ModelSettings
    sgd: SgdSettings
    augmentation: Augmentation | None = None
    pretraining: Pretraining | None = None
    init: Path | None = None
    """Training starts from this run's weights and statistics."""
    final_epoch: FinalEpoch = FinalEpoch.BEST
    """This epoch becomes the run's model. Without a `cvReader` it is the last."""

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**31:
            raise SenoneError(f"seed is {self.seed}, but must be from 0 to {2**31 - 1}")
        if self.init and self.pretraining:
            raise SenoneError("init= starts from trained layers, so set pretraining=null")
        if self.augmentation and not self.reader.whole_utterances:
            raise SenoneError("augmentation needs reader.frameMode=false and reader.truncated=false")

    @property
    def user_paths(self) -> list[str]:
        """These dotted paths name the user's own model, criteria and optimisers."""
        blocks = [self.sgd, *([self.pretraining.sgd] if self.pretraining else [])]
        return dotted(
            self.model.type,
            *(each.criterion for each in self.outputs.values()),
            *(sgd.optimizer for sgd in blocks),
        )

    @property
    def pretraining_models(self) -> list[ModelSettings]:
        """These are the models of the stages before the last, each a hidden layer deeper."""
        if not (self.pretraining and isinstance(self.model, LayeredSettings)):
            return []
        sizes = self.model.layer_sizes.values
        return [replace(self.model, layer_sizes=Schedule(sizes[:depth])) for depth in range(1, len(sizes))]
