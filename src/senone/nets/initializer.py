"""CNTK's initial weights are drawn with NumPy so that building a network compiles nothing."""

import itertools
import math

import jax
import numpy as np
from flax import nnx
from numpy.typing import ArrayLike, NDArray

from senone.core.mersenne import MersenneTwister64
from senone.nets.settings import Init

_TENSORS_PER_SEED = 2**32


def parameter(values: ArrayLike) -> nnx.Param:
    return nnx.Param(jax.device_put(np.asarray(values, np.float32)))


class Initializer:
    """An initializer draws one random tensor after another, each from a generator of its own.

    With seed 0 the generators are seeded 1, 2, 3, ..., and uniform tensors are CNTK's own.
    """

    def __init__(self, init: Init, scale: float, seed: int) -> None:
        self.init, self.scale, self.seed = init, scale, seed
        self._seeds = itertools.count(seed * _TENSORS_PER_SEED + 1)

    def draw(self, rows: int, columns: int) -> NDArray[np.float32]:
        """Draw the next [in, out] matrix."""
        seed = next(self._seeds) % 2**64
        if self.init is Init.GAUSSIAN:
            values = np.random.default_rng(seed).normal(0, 0.2 / math.sqrt(rows), rows * columns)
        else:
            limit = 0.05 if self.init is Init.UNIFORM else math.sqrt(6 / (rows + columns))
            values = (MersenneTwister64(seed).take(rows * columns) / 2**63 - 1) * limit
        return (self.scale * values).astype(np.float32).reshape(rows, columns)
