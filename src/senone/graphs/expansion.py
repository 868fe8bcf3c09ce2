"""Putting a small graph in place of each node of a larger one: phones in words, states in phones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from senone.graphs.graph import NULL, Graph, Ints, runs, starts_of

_LONE_NULL = Graph(np.array([NULL]), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
INNER = -1
"""This is the outer arc of an arc that lies within a part."""


@dataclass(frozen=True, eq=False)
class Expansion:
    """A graph has the paths of an outer one, with a part in place of each node."""

    graph: Graph
    outer_nodes: Ints
    """[nodes] Each node came from this node of the outer graph."""
    inner_nodes: Ints
    """[nodes] Each node has this number within its part."""
    outer_arcs: Ints
    """[arcs] Each arc is this arc of the outer graph, with its weight, or is `INNER`."""

    def on_arcs(self, values: np.ndarray, otherwise: float) -> np.ndarray:
        """Carry values from the first arcs of the outer graph to this one's arcs."""
        return np.append(values, otherwise)[np.minimum(self.outer_arcs, len(values))]


@dataclass(frozen=True, eq=False)
class PlainExpansion(Expansion):
    """Its arcs are those of the outer graph, with their own numbers, and then the copied ones."""

    part_arcs: Ints
    """[copied arcs] Each has this number among the arcs of all parts, laid end to end."""


class Parts:
    """The graphs to put in: part `c` replaces every node of class `c`."""

    def __init__(self, parts: Sequence[Graph]) -> None:
        parts = [*parts, _LONE_NULL]  # where the class NULL points
        self.num_nodes = np.array([len(part.classes) for part in parts])
        self._num_arcs = np.array([len(part.sources) for part in parts])
        self._first_node, self._first_arc = starts_of(self.num_nodes), starts_of(self._num_arcs)
        self._classes = np.concatenate([part.classes for part in parts])
        self._sources = np.concatenate([part.sources for part in parts])
        self._targets = np.concatenate([part.targets for part in parts])
        self._weights = np.concatenate([part.weights for part in parts])

    def expand(self, outer: Graph) -> PlainExpansion:
        num_nodes, num_arcs = self.num_nodes[outer.classes], self._num_arcs[outer.classes]
        entries = starts_of(num_nodes)
        exits = entries + num_nodes - 1
        nodes = runs(self._first_node[outer.classes], num_nodes)
        arcs = runs(self._first_arc[outer.classes], num_arcs)
        shifts = np.repeat(entries, num_arcs)
        graph = Graph(
            self._classes[nodes],
            np.concatenate([exits[outer.sources], self._sources[arcs] + shifts]),
            np.concatenate([entries[outer.targets], self._targets[arcs] + shifts]),
            np.concatenate([outer.weights, self._weights[arcs]]),
        )
        outer_nodes = np.repeat(np.arange(len(entries)), num_nodes)
        inner_nodes = np.arange(len(nodes)) - entries[outer_nodes]
        outer_arcs = np.concatenate([np.arange(len(outer.sources)), np.full(len(arcs), INNER)])
        return PlainExpansion(graph, outer_nodes, inner_nodes, outer_arcs, arcs)
