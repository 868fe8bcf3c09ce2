"""Utterances of like length in batches, swept a chunk of frames at a time.

The host loops over chunks, so an utterance's length is no part of any compiled shape.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from jax import Array

from senone.core.errors import SenoneError
from senone.graphs.graph import NULL, Floats, Graph, Ints
from senone.graphs.null_nodes import Reduced, without_null_nodes
from senone.search.layout import Layout
from senone.search.recursion import Combine, Sweep, sweep_scores

Emit = Callable[[Array], Array]
"""From frames [time, lanes, dim] to natural log scores [time, lanes, classes], each frame on its own."""
Result = TypeVar("Result")

MAX_HISTORY_BYTES = 256 << 20
"""A batch that needs more keeps one row for each chunk, and sweeps the chunk again on the way back."""
MAX_TRELLIS_CELLS = 10**10
"""Frames times states of one utterance. Forcing half an hour through its transcript comes near this."""
_MAX_THREADS = 4
_LONG_FRAMES = 4096
_SMALL_GRAPH_ROWS = 16


class Chunk(NamedTuple):
    start: int
    frames: Array
    """[time, lanes, dim]"""
    scores: Array
    """[time, lanes, classes]"""
    history: Array
    """[time, rows, lanes]"""


class Forward(NamedTuple):
    totals: Floats
    """[lanes] Minus infinity where there is no path."""
    chunks_backwards: Iterator[Chunk]


@dataclass(frozen=True, eq=False)
class Batch:
    members: Ints
    """The utterance in each lane. Spare lanes follow, with no frames."""
    lengths: Ints
    """[lanes]"""
    frames: np.ndarray
    """[chunks, time, lanes, dim], with at least one frame of padding for the graph's last node."""
    layout: Layout

    def forward(self, combine: Combine, emit: Emit | None) -> Forward:
        num_chunks, time, lanes, _ = self.frames.shape

        def run(index: int, first: Array) -> tuple[Sweep, Chunk]:
            frames = jax.device_put(self.frames[index])
            scores = emit(frames) if emit else frames
            remaining = (self.lengths - index * time).astype(np.int32)
            swept = sweep_scores(self.layout.stages, self.layout.classes, combine, first, scores, remaining)
            return swept, Chunk(index * time, frames, scores, swept.history)

        values = jax.device_put(np.where(self.layout.at_nodes(0, lanes), 0, -np.inf).astype(np.float32))
        kept: list[tuple[Array, Chunk | None]] = []
        shifts, room = [], MAX_HISTORY_BYTES
        for index in range(num_chunks):
            swept, chunk = run(index, values)
            room -= chunk.history.nbytes + chunk.scores.nbytes
            kept.append((values, chunk if room > 0 else None))
            values = swept.last if room > 0 else swept.last.block_until_ready()
            shifts.append(swept.shifts)

        def backwards() -> Iterator[Chunk]:
            while kept:
                first, chunk = kept.pop()
                yield chunk or jax.block_until_ready(run(len(kept), first)[1])

        last = np.asarray(values)[self.layout.ends, np.arange(lanes)]
        return Forward(last + np.sum(jax.device_get(shifts), axis=(0, 1), dtype=np.float64), backwards())


def as_list(graphs: Graph | Sequence[Graph]) -> Sequence[Graph]:
    return [graphs] if isinstance(graphs, Graph) else graphs


def map_batches(
    work: Callable[[Batch], Result],
    graphs: Graph | Sequence[Graph],
    utterances: Sequence[np.ndarray],
    reduce_shared: Callable[[Graph], Reduced],
) -> Iterator[tuple[Ints, Result]]:
    """Each batch's members and result, in a fixed order. Threads keep several cores busy."""
    lengths = np.array([len(frames) for frames in utterances], np.int64)
    listed = as_list(graphs)
    rows = np.broadcast_to([np.count_nonzero(graph.classes != NULL) for graph in listed], len(lengths))
    _check_trellises(lengths, rows)
    shared = Layout.of_shared(reduce_shared(graphs)) if isinstance(graphs, Graph) else None

    def own_layout(members: Ints, lanes: int) -> Layout:
        reduced = [without_null_nodes(listed[member]) for member in members.tolist()]
        return Layout.of_each(reduced + reduced[-1:] * (lanes - len(members)))

    def run(group: tuple[Ints, int]) -> tuple[Ints, Result]:
        members, lanes = group
        layout = shared or own_layout(members, lanes)
        time = 16 if layout.num_rows <= _SMALL_GRAPH_ROWS else 64
        num_chunks = lengths[members[0]] // time + 1
        frames = np.zeros((num_chunks * time, lanes, utterances[members[0]].shape[1]), np.float32)
        for lane, member in enumerate(members.tolist()):
            frames[: lengths[member], lane] = utterances[member]
        lane_lengths = np.pad(lengths[members], (0, lanes - len(members)))
        batch = Batch(members, lane_lengths, frames.reshape(num_chunks, time, lanes, -1), layout)
        return members, work(batch)

    def run_on(device: Any, group: tuple[Ints, int]) -> tuple[Ints, Result]:
        with jax.default_device(device):  # each thread has its own
            return run(group)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        yield from pool.map(run_on, repeat(jax.config.values["jax_default_device"]), _groups(lengths, rows))


def _check_trellises(lengths: Ints, rows: Ints) -> None:
    for index in np.flatnonzero(lengths * rows > MAX_TRELLIS_CELLS):
        raise SenoneError(
            f"an utterance of {lengths[index]:,} frames cannot be searched through {rows[index]:,} states: "
            f"the limit of their product is {MAX_TRELLIS_CELLS:,}; cut the recording into parts"
        )


def _groups(lengths: Ints, rows: Ints) -> Iterator[tuple[Ints, int]]:
    """The members and the number of lanes of each batch, longest first."""
    usual_lanes, max_cells = (32, 1 << 17) if jax.default_backend() == "cpu" else (256, 1 << 20)
    order, lanes = np.argsort(-lengths, kind="stable"), 0
    while len(order):
        longest = lengths[order[0]]
        is_long = longest > _LONG_FRAMES
        most = 256 if rows[order[0]] <= _SMALL_GRAPH_ROWS and not is_long else usual_lanes
        while most > 1 and most * rows[order[:most]].max() > max_cells:
            most //= 2
        members = order[:most]
        if is_long:  # too costly to pad short utterances to
            members = members[2 * lengths[members] > longest]
        if is_long or lanes != most:  # or else a last, partial batch keeps the shape of the one before
            lanes = min(size for size in (1, 4, 16, most) if size >= len(members))
        yield members, lanes
        order = order[len(members) :]
