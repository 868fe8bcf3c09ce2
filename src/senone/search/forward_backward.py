"""Sums over all paths: likelihoods, and how often each arc and each class is used."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from senone.core.progress import Advance, ignore_advance
from senone.graphs.graph import Floats, Graph
from senone.graphs.null_nodes import without_null_nodes
from senone.search.bands import Beam
from senone.search.batches import Batch, Chunk, Emit, as_list, map_batches
from senone.search.layout import Layout
from senone.search.recursion import LOWEST, Block, Table, cpu_tuned_jit, log_sum_of, shares_of, sweep


class Collect(Protocol):
    def __call__(
        self,
        frames: Table,
        occupancies: Array,
        /,
        *,
        classes: np.ndarray | None = None,
        totals: Sequence[Array] = (),
    ) -> Sequence[Array]:
        """Sum over a chunk's frames [time, lanes, dim] and occupancies [time, lanes, classes].

        For a band, the columns are `classes` [lanes, columns], and the sums are added to `totals` in place.
        """


class Expectations(NamedTuple):
    """An utterance with no path has a log likelihood of minus infinity, and adds to nothing else."""

    log_likelihoods: Floats
    """[utterances]"""
    arc_counts: list[Floats]
    """For each graph given, [arcs]: the expected number of times that each arc is taken."""
    sums: list[Floats]
    """What `collect` returned, added up."""


def expectations(
    graphs: Graph | Sequence[Graph],
    utterances: Sequence[np.ndarray],
    collect: Collect,
    emit: Emit | None = None,
    advance: Advance = ignore_advance,
    beam: Beam = None,
) -> Expectations:
    """Forward-backward on one graph, or on each utterance's own. The arguments are those of `best_paths`.

    A beam prunes from the last frame to the first, as HERest's does.
    """
    shared = isinstance(graphs, Graph)
    if beam and not isinstance(graphs, Graph):
        graphs, utterances = list(map(_mirrored, graphs)), [frames[::-1] for frames in utterances]
    log_likelihoods = np.zeros(len(utterances))
    arc_counts = [np.zeros(len(graph.sources)) for graph in as_list(graphs)]
    sums: list[Floats] = []
    work = partial(_expect, collect=collect, emit=emit)
    for members, batch in map_batches(work, graphs, utterances, without_null_nodes, emit, beam, advance):
        log_likelihoods[members] = batch.log_likelihoods[: len(members)]
        for index, counts in zip([0] if shared else members.tolist(), batch.arc_counts, strict=False):
            arc_counts[index][: len(counts)] += counts
        sums = _added(sums, batch.sums)
    return Expectations(log_likelihoods, arc_counts, sums)


def _mirrored(graph: Graph) -> Graph:
    return Graph(graph.classes[::-1], graph.end - graph.targets, graph.end - graph.sources, graph.weights)


def _added(totals: list[Floats], more: Sequence[Floats | Array]) -> list[Floats]:
    return [
        np.asarray(part, np.float64) + (totals[index] if totals else 0) for index, part in enumerate(more)
    ]


def _expect(batch: Batch, collect: Collect, emit: Emit | None) -> tuple[Floats, Expectations]:
    layout, lanes = batch.layout, len(batch.lengths)
    forward = batch.forward(log_sum_of, emit)
    counted = np.isfinite(forward.totals) & (np.arange(lanes) < len(batch.members))
    occupancy = (layout.at_nodes(-1, lanes) & counted).astype(np.float32)
    by_arc = np.zeros(layout.arc_counts.sum() + lanes + 1)  # the ends' loops and empty slots come last
    go_back = _back_through_all if batch.beam is None else _back_through_bands
    sums = go_back(layout, forward.chunks_backwards, occupancy, collect, by_arc)
    arc_counts = [
        np.bincount(each.route_arcs, np.repeat(counts, each.route_lengths)).astype(np.float64)
        for each, counts in zip(layout.reduced, np.split(by_arc, np.cumsum(layout.arc_counts)), strict=False)
    ]
    return forward.totals, Expectations(forward.totals, arc_counts, sums)


def _back_through_all(
    layout: Layout, chunks: Iterator[Chunk], last: np.ndarray, collect: Collect, by_arc: Floats
) -> list[Floats]:
    """Fill in `by_arc`, and give the sums."""
    occupancy, lanes = jax.device_put(last), last.shape[1]
    counts = jax.device_put([np.zeros((*arcs.shape[:2], lanes), np.float32) for arcs in layout.slot_arcs])
    sums: list[Floats] = []
    pending: Sequence[Array] = ()
    for chunk in chunks:
        occupancy, counts, by_class = _share_back(
            layout.stages[0], layout.classes, occupancy, counts, chunk.history, chunk.scores.shape[2]
        )
        # Each chunk's sums are fetched while the device works on the next.
        latest = collect(chunk.frames, by_class)
        sums, pending = _added(sums, pending), latest
    for arcs, slot_counts in zip(layout.slot_arcs, jax.device_get(counts), strict=True):
        by_arc[arcs] = slot_counts.reshape(*arcs.shape, -1).sum(axis=3, dtype=np.float64)
    return _added(sums, pending)


def _back_through_bands(
    layout: Layout, chunks: Iterator[Chunk], occupancy: np.ndarray, collect: Collect, by_arc: Floats
) -> list[Floats]:
    """The sums may be far larger than a chunk, and so stay on the device until the batch is done."""
    sums: Sequence[Array] = ()
    for band, frames, _, history in chunks:
        assert band
        (arcs,) = band.slot_arcs
        earlier, (counts,), by_row = _share_back(
            band.stages[0],
            band.classes,
            band.cut(occupancy),
            [np.zeros(arcs.shape, np.float32)],
            history,
            None,
        )
        sums = collect(frames, by_row, classes=band.scored_classes, totals=sums)
        occupancy = band.spread(np.asarray(earlier), 0)
        by_arc[arcs] += np.asarray(counts)
    return _added([], sums)


@partial(cpu_tuned_jit, static_argnames="num_classes")
def _share_back(
    blocks: Sequence[Block],
    classes: Array,
    occupancy: Array,
    counts: list[Array],
    history: Array,
    num_classes: int | None,
) -> tuple[Array, list[Array], Array]:
    """Hand each node's occupancy back along its arcs, in proportion to what each brought forward.

    This equals alpha * beta / P, but works on probabilities that sum to 1, and needs no emissions.
    Without `num_classes`, each node has a column of its own.
    """

    stops = np.cumsum([block.weights.shape[1] for block in blocks])

    def at_sources(values: Array) -> list[list[Array]]:
        return [block.at_sources(values) for block in blocks]

    def step(carry: tuple[Array, list[Array]], values: Array) -> tuple[tuple[Array, list[Array]], Array]:
        occupancy, counts = carry
        flows = [
            [share * here for share in shares_of(block.candidates(values))]
            for block, here in zip(blocks, jnp.split(occupancy, stops[:-1]), strict=True)
        ]
        (earlier,) = jax.linear_transpose(at_sources, values)(flows)
        counts = [total + jnp.concatenate(flow) for total, flow in zip(counts, flows, strict=True)]
        return (earlier, counts), occupancy

    (occupancy, counts), by_node = jax.lax.scan(step, (occupancy, counts), history, reverse=True)
    if num_classes is None:
        return occupancy, counts, jnp.where(classes >= 0, by_node, 0).swapaxes(1, 2)
    return occupancy, counts, _by_classes(by_node, classes, num_classes)


def _by_classes(occupancies: Array, classes: Array, num_classes: int) -> Array:
    """From [time, nodes, lanes] to [time, lanes, classes]. Nodes of class -1 count for nothing."""
    time, _, lanes = occupancies.shape
    totals = jnp.zeros((lanes, 1 + num_classes, time))
    return (
        totals.at[jnp.arange(lanes), classes + 1]
        .add(occupancies.transpose(1, 2, 0))[:, 1:]
        .transpose(2, 0, 1)
    )


def chain_posteriors(weights: Array, emissions: Array, ends: Array) -> tuple[Array, Array]:
    """Forward-backward on left-to-right chains, for use inside a compiled function.

    `weights` [k, nodes, lanes] are those of the arcs from k nodes earlier. Paths start at node 0, and take
    the last of the `emissions` [frames, nodes, lanes] at node `ends` [lanes]. Returns log likelihoods
    [lanes] and occupancies [frames, nodes, lanes], which are zero where there is no path.

    Beta is alpha of the mirrored chain, so the two run side by side in one loop.
    """
    offsets = tuple(range(len(weights)))
    nodes, lanes = jnp.arange(weights.shape[1])[:, None], weights.shape[2]
    leaving = jnp.stack(
        [jnp.pad(weights[by, by:], [(0, by), (0, 0)], constant_values=-jnp.inf) for by in offsets]
    )
    both = Block(jnp.concatenate([weights, leaving[:, ::-1]], axis=2), offsets=offsets)
    first = jnp.concatenate([jnp.broadcast_to(nodes == 0, weights.shape[1:]), (nodes == ends)[::-1]], axis=1)
    frames = jnp.concatenate([emissions, emissions[::-1, ::-1]], axis=2)
    swept = sweep([[both]], log_sum_of, jnp.where(first, 0.0, -jnp.inf), frames, lambda frame: frame)
    after = jnp.concatenate([swept.history[1:], swept.last[None]])
    joint = after[:, :, :lanes] + after[::-1, ::-1, lanes:] - jnp.maximum(emissions, LOWEST)
    (occupancies,) = shares_of([joint.swapaxes(0, 1)])
    return swept.last[ends, jnp.arange(lanes)] + swept.shifts[:, :lanes].sum(axis=0), occupancies.swapaxes(
        0, 1
    )
