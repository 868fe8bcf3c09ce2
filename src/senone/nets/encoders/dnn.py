"""`model.type=dnn` is the feed-forward encoder of CNTK's SimpleNetworkBuilder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from senone.nets.settings import Activation, LayeredSettings

if TYPE_CHECKING:
    from flax import nnx

    from senone.nets.initializer import Initializer


@dataclass(frozen=True)
class DnnSettings(LayeredSettings):
    activation: Activation = Activation.SIGMOID

    is_recurrent, is_causal, can_grow = False, True, True

    def build(self, input_dims: Sequence[int], initializer: "Initializer") -> "nnx.Module":
        from senone.nets.dnn import Dnn

        return Dnn(self, input_dims, initializer)
