"""The `model` block says which network to build. Its two ends follow from the reader's streams."""

import math
import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar

from senone.core.choice import Choice
from senone.core.errors import Faults, SenoneError
from senone.core.plain import spelling
from senone.core.schedule import Schedule

if TYPE_CHECKING:
    from senone.nets.initializer import Initializer

_OWN_MODULE = "the dotted path of your own flax.nnx.Module, such as my_models.Encoder"
ENCODERS = {
    "dnn": "senone.nets.encoders.dnn:DnnSettings",
    "lstm": "senone.nets.encoders.lstm:LstmSettings",
    "conformer": "senone.nets.encoders.conformer:ConformerSettings",
    _OWN_MODULE: "senone.nets.encoders.module:ModuleSettings",
}


MAX_LAYERS = 100
MAX_LAYER_SIZE = 32_768
MAX_FRAME_STRIDE = 100
SIZE_RANGE = f"from 1 to {MAX_LAYER_SIZE:,}"

Demand = tuple[str, bool, str]
"""A demand is a field, whether its value will do, and the end of the sentence "it must ..."."""


class Activation(Enum):
    SIGMOID = "sigmoid"
    TANH = "tanh"
    RELU = "relu"


class Stabilizer(Enum):
    """CNTK's self-stabiliser is a learned scalar on the input of a weight."""

    NONE = "none"
    EXP = "exp"  # BrainScript's: exp(s) on every weight, each gate with its own
    SOFTPLUS = "softplus"  # the Python layers': softplus(4 s) / 4 on the recurrent weight alone


class Init(Enum):
    UNIFORM = "uniform"  # U(-0.05, 0.05), whatever the fan-in
    GAUSSIAN = "gaussian"  # standard deviation 0.2 / sqrt(in)
    GLOROT_UNIFORM = "glorot_uniform"  # U(-a, a) with a = sqrt(6 / (in + out))


@dataclass(frozen=True)
class ModelSettings(Choice):
    """Every model has these keys, and its encoder's class adds others. `docs/models.md` explains them.

    >>> ModelSettings(type="lstm", bidirectional=True).is_causal
    False
    """

    block, chosen_by, variants = "model", "type", ENCODERS
    name_when_empty = "ModelSettings"  # The default names of folders are made from this.

    type: str = "dnn"
    output_bias: bool = True
    init: Init = Init.UNIFORM
    init_value_scale: float = 1.0
    apply_mean_var_norm: bool = True
    frame_stride: int = 1

    encoder_class: ClassVar[str]
    """`build` imports this "module:Class", so that reading settings does not load JAX."""
    is_recurrent: ClassVar[bool] = True
    """A frame's output depends on other frames, so frame mode will not do."""
    is_causal: ClassVar[bool] = False
    """The encoder reads no later frame, and carries its state, so truncation will do."""
    can_grow: ClassVar[bool] = False
    """The encoder can be pre-trained by adding its `layer_sizes` one by one."""

    def __post_init__(self) -> None:
        with Faults() as faults:
            for name, is_met, demand in self.demands():
                if not is_met:
                    faults.add(
                        SenoneError(f"model.{spelling(name)} is {getattr(self, name)}; it must {demand}")
                    )

    @classmethod
    def variant(cls, name: str) -> Any:
        parts = name.split(".")
        # Importing a package's __main__ would start its program.
        is_path = len(parts) > 1 and all(map(str.isidentifier, parts)) and "__main__" not in parts[1:]
        return super().variant(_OWN_MODULE if is_path else name)

    @property
    def head_stabilizer(self) -> Stabilizer:
        return Stabilizer.NONE

    def demands(self) -> Iterator[Demand]:
        yield "frame_stride", 1 <= self.frame_stride <= MAX_FRAME_STRIDE, f"be from 1 to {MAX_FRAME_STRIDE}"
        yield "init_value_scale", 0 < self.init_value_scale < math.inf, "be positive and finite"

    def build(self, input_dims: Sequence[int], initializer: "Initializer") -> Any:
        """Give an `nnx.Module` that turns the inputs, each [T, S, dim], into [T, S, its `output_dim`]."""
        return pkgutil.resolve_name(self.encoder_class)(self, input_dims, initializer)


@dataclass(frozen=True)
class LayeredSettings(ModelSettings):
    layer_sizes: Schedule[int] = field(default=Schedule((512, 512, 512)))  # the hidden layers alone

    def demands(self) -> Iterator[Demand]:
        yield from layer_demands("layer_sizes", self.layer_sizes)
        yield from super().demands()


def layer_demands(name: str, sizes: Schedule[int]) -> Iterator[Demand]:
    yield name, 1 <= len(sizes.values) <= MAX_LAYERS, f"list from 1 to {MAX_LAYERS} layers"
    yield name, all(1 <= size <= MAX_LAYER_SIZE for size in sizes.values), f"hold sizes {SIZE_RANGE}"
