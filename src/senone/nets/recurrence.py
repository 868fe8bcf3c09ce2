"""The one LSTM recurrence runswith or without peepholes and projection, in either direction.

Its derivative is arranged by hand. Autodiff through the loop would form each weight's gradient at
every step; this keeps the gates' gradients and makes one large product for each weight afterwards.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike

from senone.nets.products import product, times_transpose, weight_gradient
from senone.nets.time_loop import rewrite_frames

GATES = "igfo"  # input, candidate, forget, output: the order within every fused tensor


class LstmWeights(NamedTuple):
    """The shapes are for C cells and an output of width P."""

    recurrent: jax.Array  # [P, 4C]
    bias: jax.Array  # [4C]
    peepholes: jax.Array | None  # [3C], for i, f and o
    projection: jax.Array | None  # [C, P]


class LstmState(NamedTuple):
    h: jax.Array  # [S, P]
    c: jax.Array  # [S, C]


class Loop(NamedTuple):
    """A loop holds what is fixed when the loop is compiled."""

    initial_state: float
    dtype: DTypeLike
    reverse: bool = False


class _Saved(NamedTuple):
    """This holds what the derivative needs of each frame. The compiler drops the parts that go unused."""

    before: LstmState  # after any reset
    c: jax.Array
    unprojected: jax.Array


_Result = tuple[jax.Array, LstmState]
_Residuals = tuple[LstmWeights, jax.Array, jax.Array, jax.Array, _Saved]


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def recur(
    loop: Loop,
    weights: LstmWeights,
    gate_inputs: jax.Array,
    resets: jax.Array,
    length: jax.Array,
    state: LstmState,
) -> _Result:
    """Run over gate_inputs[T, S, 4C], the frames times the input weights, starting from `state`.

    Where resets[T, S] is true, the frame starts from `loop.initial_state` instead. The frames from
    `length` on are padding in every slot. Returns h[T, S, P] and the last state.
    """
    return _forward(loop, weights, gate_inputs, resets, length, state)[0]


def _sigmoid(x: jax.Array) -> jax.Array:
    return 0.5 * jnp.tanh(0.5 * x) + 0.5


def _cell(peepholes: jax.Array | None, sums: jax.Array, c: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Give the unprojected output and the new c, from the gates' sums x W + h H + b."""
    i, g, f, o = jnp.split(sums, len(GATES), -1)
    if peepholes is not None:
        peep_i, peep_f, peep_o = jnp.split(peepholes, 3)
        i, f = i + peep_i * c, f + peep_f * c
    c = _sigmoid(f) * c + _sigmoid(i) * jnp.tanh(g)
    if peepholes is not None:
        o = o + peep_o * c
    return _sigmoid(o) * jnp.tanh(c), c


def _reset(state: LstmState, slots: jax.Array, value: float) -> LstmState:
    return LstmState(*(jnp.where(slots[:, None], value, part) for part in state))


def _forward(
    loop: Loop,
    weights: LstmWeights,
    gate_inputs: jax.Array,
    resets: jax.Array,
    length: jax.Array,
    state: LstmState,
) -> tuple[_Result, _Residuals]:
    matrices = weights.recurrent, weights.projection
    recurrent, projection = jax.tree.map(lambda matrix: matrix.astype(loop.dtype), matrices)

    def step(state: LstmState, gate_input: jax.Array, reset: jax.Array) -> tuple[LstmState, jax.Array, Any]:
        # Without the barriers, a GPU fuses unrolled steps into huge kernels that take minutes to compile.
        before = lax.optimization_barrier(_reset(state, reset, loop.initial_state))
        sums = gate_input + weights.bias + product(before.h, recurrent, loop.dtype)
        unprojected, c = _cell(weights.peepholes, sums, before.c)
        h = unprojected if projection is None else product(unprojected, projection, loop.dtype)
        return LstmState(h, c), sums, (h, _Saved(before, c, unprojected))

    last, sums, (h, saved) = rewrite_frames(step, state, gate_inputs, resets, length, loop.reverse)
    return (h, last), (weights, resets, length, sums, saved)


def _backward(
    loop: Loop, residuals: _Residuals, d_result: _Result
) -> tuple[LstmWeights, jax.Array, None, None, LstmState]:
    weights, resets, length, sums, saved = residuals
    d_outputs, d_last = d_result
    through_recurrent, through_projection = jax.tree.map(
        lambda matrix: times_transpose(matrix, loop.dtype, resets.size),
        (weights.recurrent, weights.projection),
    )

    def step(d_state: LstmState, sums: jax.Array, inputs: Any) -> tuple[LstmState, jax.Array, jax.Array]:
        reset, c_before, d_output = inputs
        d_h = d_output + d_state.h
        d_unprojected = d_h if through_projection is None else through_projection(d_h)
        _, pull_back = jax.vjp(partial(_cell, weights.peepholes), sums, c_before)
        d_sums, d_c = lax.optimization_barrier(pull_back((d_unprojected, d_state.c)))
        return _reset(LstmState(through_recurrent(d_sums), d_c), reset, 0), d_sums, d_h

    inputs = resets, saved.before.c, d_outputs
    d_first, d_sums, d_h = rewrite_frames(step, d_last, sums, inputs, length, not loop.reverse)
    d_weights = LstmWeights(
        recurrent=weight_gradient(saved.before.h, d_sums, loop.dtype),
        bias=d_sums.sum((0, 1)),
        peepholes=None if weights.peepholes is None else _peephole_gradient(d_sums, saved),
        projection=None
        if weights.projection is None
        else weight_gradient(saved.unprojected, d_h, loop.dtype),
    )
    return d_weights, d_sums, None, None, d_first


def _peephole_gradient(d_sums: jax.Array, saved: _Saved) -> jax.Array:
    d_i, _, d_f, d_o = jnp.split(d_sums, len(GATES), -1)
    terms = d_i * saved.before.c, d_f * saved.before.c, d_o * saved.c
    return jnp.concatenate([term.sum((0, 1)) for term in terms])


recur.defvjp(_forward, _backward)
