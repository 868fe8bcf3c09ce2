"""A loop over frames takes the form that suits the back end."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax

from senone.nets.products import on_cpu

State = TypeVar("State")
Step = Callable[[State, jax.Array, Any], tuple[State, jax.Array, Any]]

# A GPU launches kernels from the host at each turn of a loop, and unrolled steps share some of them.
_ACCELERATOR_UNROLL = 4


def rewrite_frames(
    step: Step[State],
    state: State,
    frames: jax.Array,
    inputs: Any,
    length: jax.Array,
    reverse: bool,
) -> tuple[State, jax.Array, Any]:
    """Run `lax.scan` with `state, frames[t], outputs[t] = step(state, frames[t], inputs[t])`.

    Returns the last state, the new frames and the outputs. Times from `length` on are padding: they
    may be skipped, and then their frames and outputs are zero.
    """
    if on_cpu():
        return _in_place(step, state, frames, inputs, length, reverse)

    def stacking(state: State, given: Any) -> tuple[State, Any]:
        state, *made = step(state, *given)
        return state, made

    given = frames, inputs
    state, (frames, outputs) = lax.scan(stacking, state, given, reverse=reverse, unroll=_ACCELERATOR_UNROLL)
    return state, frames, outputs


def _in_place(
    step: Step[State], state: State, frames: jax.Array, inputs: Any, length: jax.Array, reverse: bool
) -> tuple[State, jax.Array, Any]:
    """Overwriting the frames spares clearing a large buffer, and keeps each write in the cache."""
    step = jax.jit(step)  # so that finding the outputs' shapes and running the loop share one trace
    first, stride = (length - 1, -1) if reverse else (jnp.int32(0), 1)

    def turn(count: jax.Array, loop: Any) -> Any:
        state, frames, frame, outputs = loop
        time = first + stride * count
        state, frame, output = step(state, frame, _read(inputs, time))
        frames, outputs = _written((frames, outputs), time, (frame, output))
        # Reading the next frame here puts every read after the write, so XLA never copies the buffer.
        # It also keeps dynamic slices, which can defeat vectorisation, out of the step's kernels.
        return state, frames, _read(frames, time + stride), outputs

    blank = jnp.zeros_like(frames[0])
    frames = lax.fori_loop(length, len(frames), lambda time, frames: _written(frames, time, blank), frames)
    frame = _read(frames, first)
    shapes = jax.eval_shape(step, state, frame, _read(inputs, first))[2]
    outputs = jax.tree.map(lambda shape: jnp.zeros((len(frames), *shape.shape), shape.dtype), shapes)
    state, frames, _, outputs = lax.fori_loop(0, length, turn, (state, frames, frame, outputs))
    return state, frames, outputs


def _read(arrays: Any, time: jax.Array) -> Any:
    """Give each array's entry at `time`, or at the nearer end if that is out of range."""
    read = partial(lax.dynamic_index_in_dim, index=time, keepdims=False, allow_negative_indices=False)
    return jax.tree.map(read, arrays)


def _written(arrays: Any, time: jax.Array, entries: Any) -> Any:
    write = partial(lax.dynamic_update_index_in_dim, index=time, axis=0, allow_negative_indices=False)
    return jax.tree.map(write, arrays, entries)
