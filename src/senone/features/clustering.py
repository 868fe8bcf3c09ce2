"""Cluster by repeated splitting, as HQuant and HInit do it. Nothing in it is random.

Rounding decides near-ties, and one changed assignment leads to other centres. So this rounds as HTK does:
vectors, centres, differences and distances are float32, and sums over vectors are taken one by one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import SenoneError
from senone.features.threads import SERIAL_MULTIPLICATIONS

MIN_MEMBERS = 3

_MAX_ROUNDS, _CONVERGED_FALL = 11, 1e-3
_MAX_FLOAT32_TERMS = 1 << 21  # a longer float32 sum would lose most of each term
_MIN_BLOCK_VECTORS = 64


class Clusters(NamedTuple):
    centres: NDArray[np.float32]
    """`[clusters, width]`: the mean of each cluster's members."""
    assignment: NDArray[np.intp]
    """`[vectors]`: the cluster of each vector."""


def cluster_list(vectors: NDArray, size: int, weights: NDArray | None = None) -> Clusters:
    """Split `[vectors, width]` into `size` clusters, always dividing the one of largest mean distance.

    The distance is `sqrt(sum weights (x - centre)^2)`, so Euclidean without `weights`.

    >>> cluster_list(np.array([[1], [2], [3], [10], [11], [12]]), 2).centres.tolist()
    [[11.0], [2.0]]
    """
    if len(vectors) < (MIN_MEMBERS * size if size > 1 else 1):
        raise SenoneError(f"{len(vectors)} vectors are too few for {size} clusters of at least {MIN_MEMBERS}")
    points = _Points(vectors, weights)
    assignment = np.zeros(len(vectors), np.intp)
    centres, mean_distances = points.means(assignment, 1), np.zeros(1)
    for count in range(2, size + 1):
        centres = np.concatenate([centres, centres[:1]])
        _split(centres, int(mean_distances.argmax()), count - 1)
        previous_total = np.inf
        for _ in range(_MAX_ROUNDS):
            assignment, members = _assign_filling_all(points, centres)
            distances = points.distances(centres, assignment)
            centres = points.means(assignment, count)
            total = float(np.cumsum(distances, dtype=points.sum_type)[-1])
            if previous_total - total < _CONVERGED_FALL * previous_total:
                break
            previous_total = total
        mean_distances = points.sums(distances, assignment, count) / members.astype(np.float32)
    return Clusters(centres, assignment)


def bisect(vectors: NDArray, centre: NDArray, weights: NDArray | None = None) -> Clusters:
    """Split a tree's node once into left (0) and right (1), which takes the ties."""
    points, centres = _Points(vectors, weights), np.stack([centre, centre])
    _split(centres, 0, 1)
    assignment = 1 - points.nearest(centres[::-1])
    if assignment.min() == assignment.max():
        raise SenoneError(f"a cluster of {len(vectors)} vectors cannot be split; ask for fewer clusters")
    return Clusters(points.means(assignment, 2), assignment)


def _split(centres: NDArray, source: int, slot: int) -> None:
    step = np.maximum(0.01 * np.abs(centres[source], dtype=np.float64), 1e-4).astype(np.float32)
    centres[source], centres[slot] = centres[source] + step, centres[source] - step


def _assign_filling_all(points: "_Points", centres: NDArray) -> tuple[NDArray, NDArray]:
    """Assign the vectors and count the members, giving a nearly empty cluster half of the fullest."""
    for _ in range(len(centres) + 1):
        assignment = points.nearest(centres)
        members = np.bincount(assignment, minlength=len(centres))
        if members.min() >= MIN_MEMBERS:
            return assignment, members
        _split(centres, int(members.argmax()), int(np.argmax(members < MIN_MEMBERS)))
    raise SenoneError(
        f"the {len(assignment)} vectors do not fill {len(centres)} clusters with {MIN_MEMBERS} each; "
        "ask for fewer clusters, or give more varied data"
    )


class _Points:
    """This holds the vectors being clustered, a column each."""

    def __init__(self, vectors: NDArray, weights: NDArray | None) -> None:
        self.columns = np.ascontiguousarray(vectors.T, np.float32)
        self.weights = np.ones(vectors.shape[1]) if weights is None else weights.astype(np.float64)
        self.sum_type = np.float32 if len(vectors) <= _MAX_FLOAT32_TERMS else np.float64
        self._origin = vectors.mean(axis=0, dtype=np.float64)
        self._scaled = np.ascontiguousarray(self._scale(vectors).T)
        self._norms = np.square(self._scaled).sum(axis=0)

    def _scale(self, vectors: NDArray) -> NDArray:
        """The vectors are centred and weighted, so that plain products give distances with little
        cancellation.
        """
        return ((vectors - self._origin) * np.sqrt(self.weights)).astype(np.float32)

    def sums(self, values: NDArray, assignment: NDArray, count: int) -> NDArray:
        totals = np.zeros(count, self.sum_type)
        np.add.at(totals, assignment, values.astype(self.sum_type, copy=False))
        return totals

    def means(self, assignment: NDArray, count: int) -> NDArray[np.float32]:
        totals = np.stack([self.sums(row, assignment, count) for row in self.columns], axis=1)
        return (totals / np.bincount(assignment, minlength=count)[:, None]).astype(np.float32)

    def distances(self, centres: NDArray, chosen: NDArray, which: NDArray | slice = slice(None)) -> NDArray:
        """Give the distance from each vector of `which` to its `chosen` centre, or to each of several: `[...,
        vectors]`.
        """
        total = 0.0
        for row, centre_row, weight in zip(self.columns, centres.T, self.weights, strict=True):
            squares = np.square(row[which] - centre_row.take(chosen), dtype=np.float64)
            total += squares if weight == 1 else weight * squares
        return np.sqrt(total).astype(np.float32)

    def nearest(self, centres: NDArray) -> NDArray[np.intp]:
        """Find the first centre at the least distance. A fast product decides all but the near-ties."""
        scaled, indices = self._scale(centres), np.arange(len(centres))
        half_norms = np.vecdot(scaled, scaled)[:, None] / 2
        error_bounds = (self._norms + 2 * half_norms.max()) * np.float32(2e-7 * (len(self.columns) + 8))
        tally = np.stack([indices, np.ones_like(indices)]).astype(np.float32)
        step, tallies = max(_MIN_BLOCK_VECTORS, SERIAL_MULTIPLICATIONS // centres.size), []
        for first in range(0, len(self._norms), step):
            closeness = scaled @ self._scaled[:, first : first + step]
            closeness -= half_norms
            is_candidate = closeness >= closeness.max(axis=0) - error_bounds[first : first + step]
            tallies.append(tally @ is_candidate.astype(np.float32))
        assignment, num_candidates = np.hstack(tallies).astype(np.intp)
        unsure = np.flatnonzero(num_candidates != 1)
        for first in range(0, len(unsure), step):
            which = unsure[first : first + step]
            assignment[which] = self.distances(centres, indices[:, None], which).argmin(axis=0)
        return assignment
