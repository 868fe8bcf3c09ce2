"""Merging the nodes of a graph that no path can tell apart, since a search costs as much as it has arcs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.graphs.graph import Graph, Ints

Hashes = NDArray[np.uint64]


class Merged(NamedTuple):
    graph: Graph
    nodes: Ints
    """[nodes] Each node is the first of those that were merged into it."""
    arcs: Ints
    """[arcs] Each arc has this number in the larger graph."""


def merge_equivalent(graph: Graph, node_marks: Ints, arc_marks: Ints) -> Merged:
    """Merge like nodes that have the same arcs in, then those with the same arcs out, until none are left.

    Nodes are alike if their classes and marks are, and arcs if their weights and marks are. So every path
    keeps its classes, weights and marks, and no path is added.
    """
    node_hashes = _hash(graph.classes, node_marks)
    node_hashes[[0, -1]] = _hash(np.arange(2))  # the ends stay
    arc_hashes = _hash(graph.weights.view(np.int64), arc_marks)
    nodes, arcs = np.arange(len(graph.classes)), np.arange(len(graph.sources))
    ends, side, sides_done = [graph.sources, graph.targets], 1, 0
    while sides_done < 2:
        near, far = ends[side], ends[1 - side]
        signatures = node_hashes[nodes]
        np.add.at(signatures, near, _hash(arc_hashes[arcs], np.where(near == far, -1, far)))
        _, firsts, groups = np.unique(signatures, return_index=True, return_inverse=True)
        if len(firsts) == len(nodes):
            side, sides_done = 1 - side, sides_done + 1
            continue
        kept = firsts[groups] == np.arange(len(nodes))
        numbers, remaining = (np.cumsum(kept) - 1)[firsts[groups]], kept[near]
        ends = [numbers[each[remaining]] for each in ends]
        nodes, arcs, sides_done = nodes[kept], arcs[remaining], 0
    return Merged(Graph(graph.classes[nodes], ends[0], ends[1], graph.weights[arcs]), nodes, arcs)


def _hash(*columns: Ints | Hashes) -> Hashes:
    """Give 64 well-mixed bits for each row, so that their sum stands for a set of rows."""
    bits = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        bits += column.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            bits ^= bits >> np.uint64(30)
            bits *= np.uint64(multiplier)
        bits ^= bits >> np.uint64(31)
    return bits
