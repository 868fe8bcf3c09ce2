"""Leading arcs past null nodes, each layer of which would cost the search a step in every frame.

A loop that takes no frame, as around a model that can be skipped, is never gone round.
"""

from typing import NamedTuple

import numpy as np

from senone.graphs.graph import NULL, Graph, Ints, check_size, runs, starts_of

MAX_LEVELS = 6


class Reduced(NamedTuple):
    """A graph with the same paths as the original, and few null nodes or none but its two ends."""

    graph: Graph
    levels: Ints
    """[nodes] 0 for the ends and the nodes that take a frame. Null nodes follow only lower levels."""
    route_lengths: Ints
    """[arcs] How many of the original's arcs each arc stands for."""
    route_arcs: Ints
    """Those arcs, route after route."""


def without_null_nodes(graph: Graph) -> Reduced:
    return without(graph, _inner_nulls(graph))


def without(graph: Graph, is_removed: np.ndarray) -> Reduced:
    """Lead the arcs past these null nodes."""
    return _bypass(graph, np.where(is_removed, -1, 0))


def with_only_hubs(graph: Graph) -> Reduced:
    """Keep the null nodes that save arcs, such as the one through which a word loop passes."""
    is_null = _inner_nulls(graph)
    size = len(is_null)
    between = is_null[graph.sources] & is_null[graph.targets]
    followers: dict[int, list[int]] = {}
    for source, target in zip(graph.sources[between].tolist(), graph.targets[between].tolist(), strict=True):
        followers.setdefault(source, []).append(target)
    waiting = np.bincount(graph.targets[between], minlength=size)
    ready = np.flatnonzero(is_null & (waiting == 0)).tolist()
    fan_in = np.bincount(graph.targets[~between], minlength=size).tolist()
    fan_out = np.bincount(graph.sources, minlength=size).tolist()
    depths, levels = [0] * size, np.where(is_null, -1, 0)
    for node in ready:  # nodes in and after a loop never become ready, and so are not kept
        if fan_in[node] * fan_out[node] > fan_in[node] + fan_out[node] and depths[node] < MAX_LEVELS:
            levels[node] = depths[node] = depths[node] + 1
            fan_in[node] = 1
        for follower in followers.get(node, ()):
            fan_in[follower] += fan_in[node]
            depths[follower] = max(depths[follower], depths[node])
            waiting[follower] -= 1
            if not waiting[follower]:
                ready.append(follower)
    return _bypass(graph, levels)


def _inner_nulls(graph: Graph) -> np.ndarray:
    is_null = graph.classes == NULL
    is_null[[0, -1]] = False
    return is_null


def _bypass(graph: Graph, levels: Ints) -> Reduced:
    """Remove the nodes of level -1, by extending each arc into one along every arc out of it."""
    kept = levels >= 0
    by_source = np.argsort(graph.sources, kind="stable")
    fan_out = np.bincount(graph.sources, minlength=len(kept))
    first_out = starts_of(fan_out)
    routes = np.flatnonzero(kept[graph.sources])[:, None]
    finished, total = [], 0
    while True:
        reached = graph.targets[routes[:, -1]]
        arrived = kept[reached]
        finished.append(routes[arrived])
        is_open = ~arrived & (graph.sources[routes] != reached[:, None]).all(axis=1)
        routes, reached = routes[is_open], reached[is_open]
        if not len(routes):
            break
        total += finished[-1].size
        check_size((total + int(fan_out[reached].sum()) * routes.shape[1]) // 4)
        onward = by_source[runs(first_out[reached], fan_out[reached])]
        routes = np.column_stack([np.repeat(routes, fan_out[reached], axis=0), onward])
    lengths = np.repeat(np.arange(1, len(finished) + 1), [len(group) for group in finished])
    arcs = np.concatenate([group.ravel() for group in finished])
    firsts, number = starts_of(lengths), np.cumsum(kept) - 1
    reduced = Graph(
        graph.classes[kept],
        number[graph.sources[arcs[firsts]]],
        number[graph.targets[arcs[firsts + lengths - 1]]],
        np.add.reduceat(graph.weights[arcs], firsts),
    )
    return Reduced(reduced, levels[kept], lengths, arcs)
