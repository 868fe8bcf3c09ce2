"""A dotted path as `model.type` makes the user's own Flax module the encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from senone.nets.settings import ModelSettings

if TYPE_CHECKING:
    from flax import nnx

    from senone.nets.initializer import Initializer


@dataclass(frozen=True)
class ModuleSettings(ModelSettings):
    options: dict[str, Any] = field(default_factory=dict)  # the module's keyword arguments

    is_recurrent, is_causal = False, True  # Any mode may do: the module tells its needs once it is built.

    def build(self, input_dims: Sequence[int], initializer: "Initializer") -> "nnx.Module":
        from senone.nets.plugin import Plugin

        return Plugin(self, input_dims, initializer.seed)
