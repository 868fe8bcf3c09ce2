"""Graphs, laid out as the padded tables that the recursion reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from senone.graphs.graph import Graph, Ints, starts_of
from senone.graphs.null_nodes import Reduced
from senone.search.recursion import Block, Stages, Table

_MAX_OFFSETS = 6
_SLOTS_WORTH_A_BLOCK = 200


class Incoming(NamedTuple):
    """Every node's arcs as a run of one list, for tracing a path back."""

    first: Table
    """[nodes, graphs]"""
    degree: Table
    """[nodes, graphs]"""
    sources: Table
    weights: Table


def padded_size(size: int) -> int:
    """The next of 8, 12, 16, 24, 32, ..., so that few shapes are compiled.

    >>> [padded_size(size) for size in (1, 16, 17, 25)]
    [8, 16, 24, 32]
    """
    power = 1 << max(size - 1, 7).bit_length()
    return power * 3 // 4 if 8 < size <= power * 3 // 4 else power


@dataclass(frozen=True, eq=False)
class Layout:
    """One graph for all lanes, or one for each. Arcs are numbered graph by graph, then the ends' loops."""

    reduced: Sequence[Reduced]
    places: Sequence[Ints]
    """The row of each node of each graph."""
    bounds: Sequence[Sequence[int]]
    """For each stage, the rows at which its blocks begin, and the row after its last."""

    @classmethod
    def of_shared(cls, reduced: Reduced) -> "Layout":
        """Nodes are sorted into blocks by how many arcs enter them, so that few slots are empty."""
        degrees = np.bincount(reduced.graph.targets, minlength=len(reduced.levels))
        degrees[-1] += 1
        order = np.lexsort((-degrees, reduced.levels))
        sizes = np.bincount(reduced.levels)
        bounds = [
            [start + row for row in _block_bounds(degrees[order[start : start + size]])]
            for start, size in zip(starts_of(sizes).tolist(), sizes.tolist(), strict=True)
        ]
        return cls([reduced], [np.argsort(order)], bounds)

    @classmethod
    def of_each(cls, reduced: Sequence[Reduced]) -> "Layout":
        """For graphs without null nodes. They keep their order, in which most arcs are short."""
        sizes = [len(each.levels) for each in reduced]
        return cls(reduced, [np.arange(size) for size in sizes], [[0, padded_size(max(sizes))]])

    @property
    def num_rows(self) -> int:
        return self.bounds[-1][-1]

    @cached_property
    def ends(self) -> Ints:
        return np.array([places[-1] for places in self.places])

    @cached_property
    def classes(self) -> Array:
        """[rows that take a frame, graphs]"""
        classes = np.zeros((self.num_rows, len(self.reduced)), np.int32)
        for column, (graph, places) in enumerate(self._graphs):
            classes[places, column] = graph.classes
        return jax.device_put(classes[: self.bounds[0][-1]])

    def at_nodes(self, node: int, lanes: int) -> np.ndarray:
        """[rows that take a frame, lanes] True at that node of each graph."""
        rows = np.broadcast_to([places[node] for places in self.places], lanes)
        return np.arange(self.bounds[0][-1])[:, None] == rows

    @cached_property
    def arc_counts(self) -> Ints:
        return np.array([len(graph.sources) for graph, _ in self._graphs])

    @cached_property
    def slot_arcs(self) -> list[Ints]:
        """For each block, [slots, rows, graphs]: the arc in each slot, or -1."""
        sources, targets, columns, _ = self._arcs
        if self.offsets:
            slots = np.searchsorted(self.offsets, targets - sources)
        else:
            slots = np.empty_like(targets)
            slots[self.by_target] = np.arange(len(slots))
            slots -= starts_of(self._degrees.ravel())[targets * len(self.reduced) + columns]
        tables = []
        for stage in self.bounds:
            for start, stop in pairwise(stage):
                arcs = np.flatnonzero((start <= targets) & (targets < stop))
                table = np.full((slots[arcs].max(initial=0) + 1, stop - start, len(self.reduced)), -1)
                table[slots[arcs], targets[arcs] - start, columns[arcs]] = arcs
                tables.append(table)
        return tables

    @cached_property
    def sources_and_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Each arc has an entry, and an empty slot has the last."""
        sources, _, _, weights = self._arcs
        return np.append(sources, 0).astype(np.int32), np.append(weights, -np.inf).astype(np.float32)

    @cached_property
    def highest_next(self) -> Ints:
        """[rows, graphs] The highest row that an arc leads to from each."""
        sources, targets, columns, _ = self._arcs
        highest = np.zeros_like(self._degrees)
        np.maximum.at(highest.ravel(), sources * len(self.reduced) + columns, targets)
        return highest

    @cached_property
    def lowest_reachable(self) -> Ints:
        """[rows, graphs] No path leads from a row, or from any later one, to before this."""
        sources, targets, columns, _ = self._arcs
        rows = np.arange(self.num_rows)[:, None]
        lowest = np.repeat(rows, len(self.reduced), axis=1)
        np.minimum.at(lowest.ravel(), sources * len(self.reduced) + columns, targets)
        is_one_way = np.minimum.accumulate(lowest[::-1])[::-1] == rows
        return np.maximum.accumulate(rows * is_one_way)

    @cached_property
    def stages(self) -> Stages:
        sources, weights = self.sources_and_weights
        blocks = (
            Block(jax.device_put(weights[arcs]), offsets=self.offsets)
            if self.offsets
            else Block(jax.device_put(weights[arcs]), jax.device_put(sources[arcs]))
            for arcs in self.slot_arcs
        )
        return [[next(blocks) for _ in stage[1:]] for stage in self.bounds]

    @cached_property
    def by_target(self) -> Ints:
        """The arcs in the order of `incoming`. The lowest source is first, and so wins a tie."""
        sources, targets, columns, _ = self._arcs
        return np.argsort((targets * len(self.reduced) + columns) * self.num_rows + sources, kind="stable")

    @cached_property
    def incoming(self) -> Incoming:
        sources, _, _, weights = self._arcs
        spare = (0, sum(table.size for table in self.slot_arcs) + self.max_slots - len(sources))
        incoming = (
            starts_of(self._degrees.ravel()).reshape(self._degrees.shape).astype(np.int32),
            self._degrees.astype(np.int32),
            np.pad(sources[self.by_target], spare).astype(np.int32),
            np.pad(weights[self.by_target], spare).astype(np.float32),
        )
        return Incoming(*jax.device_put(incoming))

    @property
    def max_slots(self) -> int:
        return max(map(len, self.slot_arcs))

    @property
    def _graphs(self) -> list[tuple[Graph, Ints]]:
        return [(each.graph, places) for each, places in zip(self.reduced, self.places, strict=True)]

    @cached_property
    def _arcs(self) -> tuple[Ints, Ints, Ints, np.ndarray]:
        """Source rows, target rows, graph numbers and weights."""
        columns = np.arange(len(self.reduced))
        return (
            np.concatenate([*(places[graph.sources] for graph, places in self._graphs), self.ends]),
            np.concatenate([*(places[graph.targets] for graph, places in self._graphs), self.ends]),
            np.concatenate([np.repeat(columns, self.arc_counts), columns]),
            np.concatenate([*(graph.weights for graph, _ in self._graphs), np.zeros(len(columns))]),
        )

    @cached_property
    def _degrees(self) -> Ints:
        _, targets, columns, _ = self._arcs
        width = len(self.reduced)
        return np.bincount(targets * width + columns, minlength=self.num_rows * width).reshape(-1, width)

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """The few distances that all arcs span, if so: shifting rows is much faster than picking them."""
        sources, targets, columns, _ = self._arcs
        offsets = np.unique(targets - sources)
        if len(self.bounds) > 1 or len(self.bounds[0]) > 2 or len(offsets) > _MAX_OFFSETS:
            return ()
        pairs = np.stack([sources, targets, columns])[:, self.by_target]
        has_parallel_arcs = (pairs[:, 1:] == pairs[:, :-1]).all(axis=0).any()
        return () if has_parallel_arcs else tuple(offsets.tolist())


def _block_bounds(degrees: Ints) -> list[int]:
    """Cut falling degrees wherever they have halved, if that saves enough slots."""
    bounds = [0]
    for row in (np.flatnonzero(np.diff(degrees)) + 1).tolist():
        slots = degrees[bounds[-1]]
        if 2 * degrees[row] <= slots and (slots - degrees[row]) * (len(degrees) - row) > _SLOTS_WORTH_A_BLOCK:
            bounds.append(row)
    return [*bounds, len(degrees)]
