"""Networks are made of these small layers. Vectors are rows, so weights are [in, out]."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from numpy.typing import ArrayLike

from senone.nets.initializer import Initializer, parameter
from senone.nets.products import linear
from senone.nets.settings import Stabilizer


class Frozen(nnx.Variable):
    """A statistic of the training set is saved with the model, but never trained."""

    def assign(self, values: ArrayLike) -> None:
        self.set_value(jax.device_put(np.asarray(values, np.float32).reshape(self.shape)))


def frozen(size: int, value: float) -> Frozen:
    return Frozen(jax.device_put(np.full(size, value, np.float32)))


class Normalizer(nnx.Module):
    """A normalizer computes (x - mean) * inv_std, which changes nothing until its statistics are set."""

    def __init__(self, dim: int) -> None:
        self.mean, self.inv_std = frozen(dim, 0), frozen(dim, 1)

    def __call__(self, x: jax.Array) -> jax.Array:
        return (x - self.mean[...]) * self.inv_std[...]


class SelfStabilizer(nnx.Module):
    """A stabiliser has learned factors that start at 1, one for each of `parts` equal blocks of a weight's
    columns.

    CNTK scales the weight's input. Scaling the weight is the same, and stays outside any loop.
    """

    def __init__(self, form: Stabilizer, parts: int = 1) -> None:
        self.form = form
        start = 0.0 if form is Stabilizer.EXP else math.log(math.expm1(4)) / 4
        self.value = parameter(np.full(parts, start))

    def __call__(self, weight: jax.Array) -> jax.Array:
        value = self.value[...]
        factors = jnp.exp(value) if self.form is Stabilizer.EXP else jax.nn.softplus(4 * value) / 4
        return weight * jnp.repeat(factors, weight.shape[-1] // len(factors))


class Weight(nnx.Module):
    """A weight is a trained tensor with its stabiliser, if it has one. Calling it gives the value to use."""

    def __init__(self, values: ArrayLike, form: Stabilizer = Stabilizer.NONE, parts: int = 1) -> None:
        self.value = parameter(values)
        self.stabilizer = None if form is Stabilizer.NONE else SelfStabilizer(form, parts)

    def __call__(self) -> jax.Array:
        return self.value[...] if self.stabilizer is None else self.stabilizer(self.value[...])


class Dense(nnx.Module):
    """A dense layer computes x1 W1 + x2 W2 + ... + b, with a matrix for each input, and one bias."""

    def __init__(
        self,
        input_dims: Sequence[int],
        output_dim: int,
        initializer: Initializer,
        bias: bool = True,
        stabilizer: Stabilizer = Stabilizer.NONE,
    ) -> None:
        self.weights = nnx.List(Weight(initializer.draw(dim, output_dim), stabilizer) for dim in input_dims)
        self.bias = parameter(np.zeros(output_dim)) if bias else None

    def __call__(self, inputs: Sequence[jax.Array], dtype: DTypeLike) -> jax.Array:
        first, *rest = (linear(x, weight(), dtype) for x, weight in zip(inputs, self.weights, strict=True))
        total = sum(rest, first)
        return total if self.bias is None else total + self.bias[...]


class LayerNorm(nnx.Module):
    """CNTK's LayerNormalization is d / (sqrt(mean(d^2)) + 1e-5) * scale + bias, with d = x - mean(x).

    Epsilon is outside the root, unlike Flax's.
    """

    def __init__(self, dim: int) -> None:
        self.scale, self.bias = parameter(np.ones(dim)), parameter(np.zeros(dim))

    def __call__(self, x: jax.Array) -> jax.Array:
        centred = x - x.mean(-1, keepdims=True)
        # The floor keeps the root's derivative finite on a constant frame, such as one of padding.
        variance = jnp.maximum(jnp.square(centred).mean(-1, keepdims=True), 1e-30)
        return centred * (1 / (jnp.sqrt(variance) + 1e-5)) * self.scale[...] + self.bias[...]
