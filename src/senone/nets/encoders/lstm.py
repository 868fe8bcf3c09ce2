"""`model.type=lstm` is a stack of CNTK's LSTM layers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from senone.nets.settings import MAX_LAYER_SIZE, SIZE_RANGE, Demand, LayeredSettings, Stabilizer


@dataclass(frozen=True)
class LstmSettings(LayeredSettings):
    projection: int | None = None
    peepholes: bool = False
    stabilizer: Stabilizer = Stabilizer.NONE
    bidirectional: bool = False
    layer_norm: bool = False
    residual: bool = False
    initial_state: float = 0.0
    gate_bias: float = 0.0  # of the input, forget and output gates, at the start

    encoder_class = "senone.nets.lstm:Lstm"
    can_grow = True

    @property
    def is_causal(self) -> bool:  # type: ignore[override]
        return not self.bidirectional

    @property
    def head_stabilizer(self) -> Stabilizer:
        return Stabilizer.EXP if self.stabilizer is Stabilizer.EXP else Stabilizer.NONE

    def demands(self) -> Iterator[Demand]:
        yield from super().demands()
        projection = self.projection
        yield (
            "layer_sizes",
            not self.residual or projection is not None or len(set(self.layer_sizes.values)) == 1,
            "hold one size throughout, for model.residual adds each layer's input to its output",
        )
        yield (
            "projection",
            projection is None or 1 <= projection <= MAX_LAYER_SIZE,
            f"be null or {SIZE_RANGE}",
        )
        yield "initial_state", math.isfinite(self.initial_state), "be finite"
        yield "gate_bias", math.isfinite(self.gate_bias), "be finite"
