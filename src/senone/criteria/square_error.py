"""The squared error learns a stream of features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from senone.criteria.criterion import Criterion, Prediction, Targets

if TYPE_CHECKING:
    from jax import Array


@dataclass(frozen=True)
class SquareError(Criterion):
    """The loss is the sum of squares over frames and dimensions, with no factor of a half."""

    learns = Targets.FEATURES
    normalizes_targets = True

    def loss(self, prediction: Prediction) -> Array:
        import jax.numpy as jnp

        values, targets, valid, *_ = prediction
        return jnp.square(jnp.where(valid[..., None], values - targets, 0)).sum()
