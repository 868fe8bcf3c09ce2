"""Matrix products have float32 sums, whatever their operands are rounded to.

The derivatives are written out for two reasons. Autodiff would leave the gradient in float32, and
so lose the speed of bfloat16 in two products of three. It also transposes a product's left side
implicitly, which XLA's fast CPU kernels do not accept.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike

_VECTOR_LANES = 16
_plain = ContextVar("plain", default=False)


def product(x: jax.Array, y: jax.Array, dtype: DTypeLike) -> jax.Array:
    """Give x[..., k] @ y[k, n] in float32, from operands rounded to `dtype`."""
    result = jnp.matmul(_rows(x, dtype), y.astype(dtype), preferred_element_type=jnp.float32)
    return result.reshape(*x.shape[:-1], -1)


def product_transposed(x: jax.Array, y: jax.Array, dtype: DTypeLike) -> jax.Array:
    """Give x[..., k] @ y[n, k].T in float32, from operands rounded to `dtype`."""
    result = jnp.einsum("mk,nk->mn", _rows(x, dtype), y.astype(dtype), preferred_element_type=jnp.float32)
    return result.reshape(*x.shape[:-1], -1)


def times_transpose(y: jax.Array, dtype: DTypeLike, total_rows: int) -> Callable[[jax.Array], jax.Array]:
    """Give `product_transposed` with y[n, k] fixed, for a loop that brings `total_rows` rows a few at a time.

    The CPU kernels would transpose y at each step. Either y is transposed once, or, where that
    moves more data, the rows are.
    """
    y = y.astype(dtype)
    if not on_cpu():
        return partial(product_transposed, y=y, dtype=dtype)
    if total_rows >= len(y):
        return partial(product, y=_transposed(y), dtype=dtype)

    def multiply(x: jax.Array) -> jax.Array:
        columns = _transposed(jnp.pad(x, ((0, -len(x) % _VECTOR_LANES), (0, 0))))
        return lax.optimization_barrier(product(y, columns, dtype)).T[: len(x)]

    return multiply


def weight_gradient(x: jax.Array, d_output: jax.Array, dtype: DTypeLike) -> jax.Array:
    """Give the sum of the outer products of x[..., in] and d_output[..., out], as [in, out]."""
    return product(_transposed(_rows(x, dtype)), _rows(d_output, dtype), dtype)


def on_cpu() -> bool:
    """Tell whether to trace the form of a computation that suits the CPU. Both forms run anywhere."""
    return jax.default_backend() == "cpu" and not _plain.get()


@contextmanager
def plain_form() -> Iterator[None]:
    """Trace without the forms that suit XLA's CPU kernels, as for another runtime."""
    token = _plain.set(True)
    try:
        yield
    finally:
        _plain.reset(token)


def _rows(x: jax.Array, dtype: DTypeLike) -> jax.Array:
    return x.astype(dtype).reshape(-1, x.shape[-1])


def _transposed(matrix: jax.Array) -> jax.Array:
    """On the CPU, give a transpose that is made in memory, and not folded into a neighbouring product."""
    if not on_cpu():
        return matrix.T
    return lax.optimization_barrier(matrix.T.ravel()).reshape(matrix.shape[::-1])


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def linear(x: jax.Array, weight: jax.Array, dtype: DTypeLike) -> jax.Array:
    """Give the `product` of x[..., in] and weight[in, out], with a fast derivative."""
    return product(x, weight, dtype)


def _forward(x: jax.Array, weight: jax.Array, dtype: DTypeLike) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    return product(x, weight, dtype), (x, weight)


def _backward(dtype: DTypeLike, saved: tuple[jax.Array, ...], d_output: jax.Array) -> tuple[jax.Array, ...]:
    x, weight = saved
    d_x, d_weight = product_transposed(d_output, weight, dtype), weight_gradient(x, d_output, dtype)
    return d_x.astype(x.dtype), d_weight.astype(weight.dtype)


linear.defvjp(_forward, _backward)
