"""The recursion over frames that Viterbi, forward-backward and CTC share.

Utterances lie side by side in *lanes*, the last axis, so that following an arc moves a whole row.
An axis called `graphs` has one entry if the lanes share a graph, and otherwise one for each lane.

There are no masks. The graph's last node loops on itself and takes the frames after an utterance's end,
which no other node can take. So every path ends there, and padding adds nothing to its score.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from senone.runtime.devices import CPU_COMPILER_OPTIONS

LOWEST = -1e30
"""Subtracted in place of a maximum of minus infinity, which would give NaN."""
_MAX_UNROLLED_SLOTS = 8

Table = Array | np.ndarray

cpu_tuned_jit = partial(jax.jit, compiler_options=CPU_COMPILER_OPTIONS)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Block:
    """The arcs into a run of nodes, each of which has the same number of slots for them."""

    weights: Table
    """[slots, nodes, graphs] Minus infinity in an empty slot."""
    sources: Table | None = None
    """[slots, nodes, graphs]"""
    offsets: tuple[int, ...] = field(default=(), metadata={"static": True})
    """In place of `sources`, for chains: slot k of node n comes from node `n - offsets[k]`."""

    def at_sources(self, values: Array) -> list[Array]:
        """From [all nodes, lanes] to pieces of [slots, nodes, lanes], cut so that XLA fuses their use."""
        if self.sources is None:
            nothing = jnp.zeros((), values.dtype)
            return [jax.lax.pad(values, nothing, [(by, -by, 0), (0, 0, 0)])[None] for by in self.offsets]
        return [pick_rows(values, piece) for piece in self.pieces(self.sources)]

    def pieces(self, slots: Table) -> list[Array]:
        return jnp.split(slots, len(slots)) if len(slots) <= _MAX_UNROLLED_SLOTS else [jnp.asarray(slots)]

    def candidates(self, values: Array) -> list[Array]:
        return [a + b for a, b in zip(self.at_sources(values), self.pieces(self.weights), strict=True)]


Stages = Sequence[Sequence[Block]]
"""The blocks of the nodes that take a frame, then those of each level of null nodes, in node order."""
Combine = Callable[[list[Array]], Array]


def pick_rows(values: Array, rows: Array) -> Array:
    """`values[rows[..., lane], lane]`, where `rows` is [..., graphs]."""
    if rows.shape[-1] == 1:
        return values.at[rows[..., 0]].get(mode="promise_in_bounds")
    lanes = values.shape[-1]
    return values.ravel().at[rows * lanes + jnp.arange(lanes)].get(mode="promise_in_bounds")


def best_of(candidates: list[Array]) -> Array:
    return reduce(jnp.maximum, [piece.max(axis=0) for piece in candidates])


def _exponentiate(candidates: list[Array]) -> tuple[Array, list[Array], Array]:
    peak = jnp.maximum(best_of(candidates), LOWEST)
    terms = [jnp.exp(piece - peak) for piece in candidates]
    return peak, terms, reduce(jnp.add, [piece.sum(axis=0) for piece in terms])


def log_sum_of(candidates: list[Array]) -> Array:
    peak, _, total = _exponentiate(candidates)
    return peak + jnp.log(total)


def shares_of(candidates: list[Array]) -> list[Array]:
    """The softmax over slots; zero for a node that nothing reaches."""
    _, terms, total = _exponentiate(candidates)
    return [piece / jnp.maximum(total, 1.0) for piece in terms]


class Sweep(NamedTuple):
    last: Array
    """[nodes that take a frame, lanes] The scores after the last frame."""
    history: Array
    """[frames, all nodes, lanes] The scores before each frame."""
    shifts: Array
    """[frames, lanes] What each frame took off every score, to keep float32's precision."""


def sweep(
    stages: Stages,
    combine: Combine,
    first: Array,
    frames: Array,
    emit: Callable[[Array], Array],
    beam: float | None = None,
) -> Sweep:
    """score[t, n] = emit(frames[t])[n] + combine over arcs m -> n of (score[t - 1, m] + weight).

    A score that is more than `beam` below its frame's best goes no further.
    """

    def arrivals(blocks: Sequence[Block], values: Array) -> list[Array]:
        return [combine(block.candidates(values)) for block in blocks]

    def step(values: Array, frame: Array) -> tuple[Array, tuple[Array, Array]]:
        shift = jnp.maximum(values.max(axis=0), LOWEST)
        if beam is not None:
            values = jnp.where(values >= shift - beam, values, -jnp.inf)
        for level in stages[1:]:
            values = jnp.concatenate([values, *arrivals(level, values)])
        return jnp.concatenate(arrivals(stages[0], values)) - shift + emit(frame), (values, shift)

    last, by_frame = jax.lax.scan(step, first, frames)
    return Sweep(last, *by_frame)


@partial(cpu_tuned_jit, static_argnames="combine")
def sweep_scores(
    stages: Stages,
    classes: Array,
    combine: Combine,
    first: Array,
    scores: Array,
    remaining: Array,
    beam: float | None = None,
) -> Sweep:
    """Sweep over `scores` [frames, lanes, classes], of which each lane has `remaining` frames or more.

    `classes` [nodes, graphs] are columns of the scores, or -1 for the last node.
    """
    _, lanes, num_classes = scores.shape
    places = jnp.maximum(classes, 0) + num_classes * jnp.arange(lanes)

    def emit(frame: Array) -> Array:
        picked = scores[frame].ravel().at[places].get(mode="promise_in_bounds")
        takes_it = (classes >= 0) == (frame < remaining)
        return jnp.where(takes_it, jnp.where(classes >= 0, picked, 0.0), -jnp.inf)

    return sweep(stages, combine, first, jnp.arange(len(scores)), emit, beam)
