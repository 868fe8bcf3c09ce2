"""The `decoding` block."""

import math
from dataclasses import dataclass
from enum import Enum

from senone.core.errors import SenoneError

MAX_ORDER = 8


class DecodingMethod(Enum):
    VITERBI = "viterbi"
    GREEDY = "greedy"


@dataclass(frozen=True)
class DecodingSettings:
    """Tuning walks the grid of the two lists, and beyond their ends. A single value fixes that weight."""

    method: DecodingMethod = DecodingMethod.VITERBI
    ngram_order: int = 2
    lm_weights: tuple[float, ...] = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0)
    insertion_penalties: tuple[float, ...] = tuple(map(float, (-6, *range(-4, 5), 6, 8, 10)))
    """Added to the log score for each phone, like HVite's `-p`: a negative value gives fewer phones."""

    def __post_init__(self) -> None:
        if not 1 <= self.ngram_order <= MAX_ORDER:
            raise SenoneError(f"decoding.ngramOrder must be from 1 to {MAX_ORDER}, not {self.ngram_order}")
        for key, values in (("lmWeights", self.lm_weights), ("insertionPenalties", self.insertion_penalties)):
            if not values or not all(map(math.isfinite, values)):
                raise SenoneError(f"decoding.{key} must be a list of finite numbers, not {list(values)}")
        if min(self.lm_weights) < 0:
            raise SenoneError(f"decoding.lmWeights must not be negative, but has {min(self.lm_weights)}")

    def has_graph_of(self, other: "DecodingSettings") -> bool:
        """Tell whether the two differ in their weights alone."""
        return (self.method, self.ngram_order) == (other.method, other.ngram_order)


@dataclass(frozen=True)
class DecodingWeights:
    """A path scores its acoustic part + lm_weight * ln P(phones) + insertion_penalty * number of phones."""

    lm_weight: float = 1.0
    insertion_penalty: float = 0.0
