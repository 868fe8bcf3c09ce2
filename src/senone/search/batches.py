"""Utterances of like length in batches, swept a chunk of frames at a time.

The host loops over chunks, so an utterance's length is no part of any compiled shape.
"""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from senone.core.errors import SenoneError
from senone.core.progress import Advance
from senone.graphs.graph import NULL, Floats, Graph, Ints
from senone.graphs.null_nodes import Reduced, without_null_nodes
from senone.search.bands import Band, Beam, widths_to_try
from senone.search.layout import Layout
from senone.search.recursion import Combine, Table, sweep_scores


class Emit(Protocol):
    def __call__(self, frames: Table, classes: np.ndarray | None = None, /) -> Array:
        """From frames [time, lanes, dim] to natural log scores [time, lanes, classes], each frame on its own.

        Given `classes` [lanes, columns], it scores only those.
        """


Result = TypeVar("Result")

MAX_HISTORY_BYTES = 256 << 20
"""A batch that needs more keeps one row for each chunk, and sweeps the chunk again on the way back."""
MAX_TRELLIS_CELLS = 10**10
"""Frames times states of one utterance. Forcing half an hour through its transcript comes near this."""
_MAX_THREADS = 4
_LONG_FRAMES = 4096
_SMALL_GRAPH_ROWS = 16
_LARGE_GRAPH_ROWS = 1024
_FEW_CLASSES = 256
"""Scoring this many for all lanes at once costs no more than scoring each lane's own."""
_BAND_FRAMES = 32
_ROWS_AHEAD = 10


class Chunk(NamedTuple):
    band: Band | None
    """The scores and the history are for these rows alone, if not for the whole layout."""
    frames: Table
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
    beam: float | None
    """With a beam, even an infinite one, the search goes through bands."""

    def forward(self, combine: Combine, emit: Emit | None) -> Forward:
        lanes = len(self.lengths)
        run = partial(self._sweep_all if self.beam is None else self._sweep_band, combine, emit)
        values: Table = jax.device_put(
            np.where(self.layout.at_nodes(0, lanes), 0, -np.inf).astype(np.float32)
        )
        kept: list[tuple[Table, Chunk | None]] = []
        shifts, room = [], MAX_HISTORY_BYTES
        for index in range(len(self.frames)):
            last, chunk_shifts, chunk = run(index, values)
            room -= chunk.history.nbytes + chunk.scores.nbytes
            kept.append((values, chunk if room > 0 else None))
            values = last if room > 0 else jax.block_until_ready(last)
            shifts.append(chunk_shifts)

        def backwards() -> Iterator[Chunk]:
            while kept:
                first, chunk = kept.pop()
                yield chunk or jax.block_until_ready(run(len(kept), first)[2])

        last = np.asarray(values)[self.layout.ends, np.arange(lanes)]
        return Forward(last + np.sum(jax.device_get(shifts), axis=(0, 1), dtype=np.float64), backwards())

    def _remaining(self, index: int) -> np.ndarray:
        return (self.lengths - index * self.frames.shape[1]).astype(np.int32)

    def _sweep_all(
        self, combine: Combine, emit: Emit | None, index: int, first: Table
    ) -> tuple[Table, Array, Chunk]:
        frames, layout = jax.device_put(self.frames[index]), self.layout
        scores = emit(frames) if emit else frames
        swept = sweep_scores(layout.stages, layout.classes, combine, first, scores, self._remaining(index))
        return swept.last, swept.shifts, Chunk(None, frames, scores, swept.history)

    def _sweep_band(
        self, combine: Combine, emit: Emit | None, index: int, first: Table
    ) -> tuple[Table, Array, Chunk]:
        """A band that a path would leave is swept again, wider. So only the beam decides what is pruned."""
        frames, first = self.frames[index], np.asarray(first)
        is_alive = np.isfinite(first) & (first >= first.max(axis=0) - np.float32(self.beam))
        ahead = self.layout.num_rows if self.beam == math.inf else _ROWS_AHEAD
        while True:
            band = Band.around(self.layout, is_alive, ahead)
            scores = (emit or _pick_columns)(frames, band.scored_classes)
            swept = sweep_scores(
                band.stages, band.classes, combine, band.cut(first), scores, self._remaining(index), self.beam
            )
            if not band.is_left_from(np.asarray(swept.history).max(axis=0) > -np.inf):
                last = band.spread(np.asarray(swept.last), -np.inf)
                return last, swept.shifts, Chunk(band, frames, scores, swept.history)
            ahead = band.num_rows


@jax.jit
def _pick_columns(scores: Table, classes: np.ndarray) -> Array:
    return jnp.take_along_axis(scores, classes[None], axis=2)


def as_list(graphs: Graph | Sequence[Graph]) -> Sequence[Graph]:
    return [graphs] if isinstance(graphs, Graph) else graphs


def map_batches(
    work: Callable[[Batch], tuple[Floats, Result]],
    graphs: Graph | Sequence[Graph],
    utterances: Sequence[np.ndarray],
    reduce_shared: Callable[[Graph], Reduced],
    emit: Emit | None,
    beam: Beam,
    advance: Advance,
) -> Iterator[tuple[Ints, Result]]:
    """Give each batch's members and result, in a fixed order. Threads keep several cores busy.

    `work` gives each lane's total too. An utterance that the beam loses comes again in a later batch.
    """
    lengths = np.array([len(frames) for frames in utterances], np.int64)
    listed = as_list(graphs)
    rows = np.broadcast_to([np.count_nonzero(graph.classes != NULL) for graph in listed], len(lengths))
    _check_trellises(lengths, rows)
    shared = Layout.of_shared(reduce_shared(graphs)) if isinstance(graphs, Graph) else None

    has_many_classes = emit and any(graph.classes.max() >= _FEW_CLASSES for graph in listed)

    def own_layout(members: Ints, lanes: int) -> Layout:
        reduced = [without_null_nodes(listed[member]) for member in members.tolist()]
        return Layout.of_each(reduced + reduced[-1:] * (lanes - len(members)))

    def run(width: float, members: Ints, lanes: int) -> tuple[Floats, Result]:
        layout = shared or own_layout(members, lanes)
        in_bands = not shared and (width < math.inf or has_many_classes)
        time = 16 if layout.num_rows <= _SMALL_GRAPH_ROWS else _BAND_FRAMES if width < math.inf else 64
        num_chunks = lengths[members[0]] // time + 1
        frames = np.zeros((num_chunks * time, lanes, utterances[members[0]].shape[1]), np.float32)
        for lane, member in enumerate(members.tolist()):
            frames[: lengths[member], lane] = utterances[member]
        lane_lengths = np.pad(lengths[members], (0, lanes - len(members)))
        chunks = frames.reshape(num_chunks, time, lanes, -1)
        return work(Batch(members, lane_lengths, chunks, layout, width if in_bands else None))

    def run_on(device: Any, width: float, group: tuple[Ints, int]) -> tuple[Ints, Floats, Result]:
        with jax.default_device(device):  # each thread has its own
            return group[0], *run(width, *group)

    is_left, widths = np.ones(len(lengths), bool), widths_to_try(beam)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        for width in widths[-1:] if shared else widths:
            groups = _groups(np.flatnonzero(is_left), lengths, rows, bool(shared))
            attempt = partial(run_on, jax.config.values["jax_default_device"], width)
            for members, totals, result in pool.map(attempt, groups):
                is_left[members] = np.isinf(totals[: len(members)]) & (width < math.inf)
                yield members, result
                advance(int(np.count_nonzero(~is_left[members])))


def _check_trellises(lengths: Ints, rows: Ints) -> None:
    for index in np.flatnonzero(lengths * rows > MAX_TRELLIS_CELLS):
        raise SenoneError(
            f"an utterance of {lengths[index]:,} frames cannot be searched through {rows[index]:,} states: "
            f"the limit of their product is {MAX_TRELLIS_CELLS:,}; cut the recording into parts"
        )


def _groups(wanted: Ints, lengths: Ints, rows: Ints, is_shared: bool) -> Iterator[tuple[Ints, int]]:
    """The members and the number of lanes of each batch, longest first."""
    usual_lanes, max_cells = (32, 1 << 17) if jax.default_backend() == "cpu" else (256, 1 << 20)
    if is_shared and jax.default_backend() == "cpu" and rows.max(initial=0) > _LARGE_GRAPH_ROWS:
        usual_lanes = 16  # as fast for each frame, with less padding and a history that fits
    order, lanes = wanted[np.argsort(-lengths[wanted], kind="stable")], 0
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
