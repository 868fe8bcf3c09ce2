"""The best path of each utterance."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from senone.core.progress import Advance, ignore_advance
from senone.graphs.graph import NULL, Floats, Graph, Ints, runs, starts_of
from senone.graphs.null_nodes import with_only_hubs
from senone.search.bands import Beam
from senone.search.batches import Batch, Emit, map_batches
from senone.search.layout import Incoming
from senone.search.recursion import Table, best_of


class Path(NamedTuple):
    score: float
    arcs: Ints
    """The graph's arcs in the order taken, those of null nodes included."""
    classes: np.ndarray
    """[frames] The class of the node that took each frame."""
    frame_scores: np.ndarray
    """[frames] Each frame's score for that class."""

    def frames_before(self, graph: Graph) -> Ints:
        """[arcs] How many frames have been taken when each arc is."""
        return starts_of((graph.classes[graph.targets[self.arcs]] != NULL).astype(np.int64))


def best_paths(
    graphs: Graph | Sequence[Graph],
    utterances: Sequence[np.ndarray],
    emit: Emit | None = None,
    advance: Advance = ignore_advance,
    beam: Beam = None,
) -> list[Path | None]:
    """Search one graph, or each utterance's own. An utterance with no path gets None.

    Utterances are [frames, dim]. Without `emit`, they are the log scores themselves.
    A `beam` prunes utterances' own graphs, and widens for any that it loses. One graph is searched exactly.
    """
    paths = dict(paths_as_found(graphs, utterances, emit, advance, beam))
    return [paths.get(index) for index in range(len(utterances))]


def paths_as_found(
    graphs: Graph | Sequence[Graph],
    utterances: Sequence[np.ndarray],
    emit: Emit | None = None,
    advance: Advance = ignore_advance,
    beam: Beam = None,
) -> Iterator[tuple[int, Path]]:
    """Give each of the `best_paths` with its utterance's place, while the search goes on in other threads."""
    work = partial(_search, emit=emit)
    for members, found in map_batches(work, graphs, utterances, with_only_hubs, emit, beam, advance):
        yield from ((member, path) for member, path in zip(members.tolist(), found, strict=True) if path)


def _search(batch: Batch, emit: Emit | None) -> tuple[Floats, list[Path | None]]:
    layout = batch.layout
    forward = batch.forward(best_of, emit)
    nodes = jax.device_put(np.broadcast_to(layout.ends, len(batch.lengths)).astype(np.int32))
    pieces = []
    for band, _, scores, history in forward.chunks_backwards:
        trace = partial(_trace_back, max_slots=layout.max_slots, num_stages=len(layout.bounds))
        if band is None:
            nodes, piece = trace(layout.incoming, layout.classes, nodes, history, scores)
        else:
            # A lane with no path may point anywhere.
            rows = np.clip(np.asarray(nodes) - band.first_rows, 0, band.num_rows - 1).astype(np.int32)
            earlier, traced = trace(band.incoming, band.classes, rows, history, scores)
            rows, taken, columns, own = map(np.asarray, (earlier, *traced))
            nodes = rows + band.first_rows
            piece = band.by_target[taken], band.scored_classes[np.arange(len(rows)), columns], own
        pieces.append(piece)
    taken, frame_classes, frame_scores = (
        np.concatenate(parts).swapaxes(0, 1) for parts in zip(*pieces[::-1], strict=True)
    )

    # From places in `incoming` to the reduced graphs' arcs, and on to the routes that those stand for.
    found = np.isfinite(forward.totals)
    within = np.arange(taken.shape[1]) <= np.where(found, batch.lengths, -1)[:, None]
    used = within[:, :, None] & (taken >= 0)
    arcs = layout.by_target[taken[used]] if batch.beam is None else taken[used]
    route_lengths = np.concatenate([each.route_lengths for each in layout.reduced])
    route_arcs = np.concatenate([each.route_arcs for each in layout.reduced])
    original = route_arcs[runs(starts_of(route_lengths)[arcs], route_lengths[arcs])]
    bounds = np.append(0, np.cumsum(route_lengths[arcs]))[np.append(0, np.cumsum(used.sum(axis=(1, 2))))]
    return forward.totals, [
        Path(
            float(forward.totals[lane]),
            original[bounds[lane] : bounds[lane + 1]],
            frame_classes[lane, :length],
            frame_scores[lane, :length],
        )
        if found[lane]
        else None
        for lane, length in enumerate(batch.lengths[: len(batch.members)].tolist())
    ]


@partial(jax.jit, static_argnames=("max_slots", "num_stages"))
def _trace_back(
    incoming: Incoming,
    classes: Array,
    nodes: Array,
    history: Array,
    scores: Array,
    max_slots: int,
    num_stages: int,
) -> tuple[Array, tuple[Array, Array, Array]]:
    """Choose again among the arcs into the path's own nodes, which is cheaper than noting every choice.

    `nodes` [lanes] took the chunk's last frame. Returns those that took the frame before its first; the
    arcs [time, lanes, stages] that lead to each frame, -1 for none; and each frame's class and score.
    """
    lanes = jnp.arange(len(nodes))
    columns = lanes % classes.shape[1]

    def window(array: Table, first: Array) -> Array:
        return jax.vmap(lambda start: jax.lax.dynamic_slice(array, [start], [max_slots]))(first)

    def step(nodes: Array, values: Array) -> tuple[Array, list[Array]]:
        node_classes, taken = classes[nodes, columns], []
        for stage in range(num_stages):
            first, count = incoming.first[nodes, columns], incoming.degree[nodes, columns]
            candidates = values[window(incoming.sources, first), lanes[:, None]]
            candidates += window(incoming.weights, first)
            arcs = first + jnp.where(jnp.arange(max_slots) < count[:, None], candidates, -jnp.inf).argmax(1)
            moves = (nodes >= len(classes)) | (stage == 0)
            taken.append(jnp.where(moves, arcs, -1))
            nodes = jnp.where(moves, incoming.sources[arcs], nodes)
        return nodes, [jnp.stack(taken[::-1], axis=1), node_classes]

    nodes, traced = jax.lax.scan(step, nodes, history, reverse=True)
    taken, node_classes = traced
    frame_scores = jnp.take_along_axis(scores, node_classes[:, :, None], axis=2)[:, :, 0]
    return nodes, (taken, node_classes, frame_scores)
