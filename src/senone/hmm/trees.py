"""Decision-tree clustering of states, each of which is described by one diagonal Gaussian."""

import heapq
import math
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from senone.formats.trees import Tree

Moments = NDArray[np.float64]
"""[..., 1 + 2 dim] An occupancy, the frames' sum and the sum of their squares. Pooling is addition."""
Floor = float | NDArray[np.float64]

_TINY = 1e-10


def moments_of(
    occupancies: NDArray[np.floating], sums: NDArray[np.floating], squares: NDArray[np.floating]
) -> Moments:
    return np.concatenate([occupancies[..., None], sums, squares], axis=-1, dtype=np.float64)


def mean_and_variance(moments: Moments) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    dim = moments.shape[-1] // 2
    averages = moments[..., 1:] / np.maximum(moments[..., :1], _TINY)
    return averages[..., :dim], averages[..., dim:] - averages[..., :dim] ** 2


def log_likelihood(moments: Moments, variance_floor: Floor = _TINY) -> NDArray[np.float64]:
    """Score the frames under the Gaussian that fits them best."""
    variance = mean_and_variance(moments)[1]
    floored = np.maximum(variance, variance_floor)
    return -0.5 * moments[..., 0] * (np.log(2 * np.pi * floored) + variance / floored).sum(axis=-1)


@dataclass(frozen=True)
class Growth:
    """These rules say when trees stop growing."""

    min_gain: float = 0.0
    """A split must raise the log likelihood by more than this."""
    min_occupancy: float = 0.0
    """Both sides of a split must hold this many frames."""
    max_leaves: float = math.inf
    """Over all trees. The best split of any tree is always made first."""
    merge: bool = True
    """Whether leaves of one tree are then joined, where that loses less than a split had to gain."""
    variance_floor: Floor = _TINY


class _Leaf(NamedTuple):
    tree: int
    rows: NDArray[np.int64]
    slot: int
    """Its place in the tree's list of branches."""


def grow_trees(
    moments: Moments, answers: NDArray[np.bool_], roots: NDArray[np.int64], num_trees: int, growth: Growth
) -> list[Tree]:
    """Cluster the rows of `moments`, each of which starts in the tree that `roots` gives it.

    `answers` is [rows, questions]. Leaves are numbered from 0 over all trees, tree by tree. A tree
    without rows is a single leaf.
    """
    questions: list[list[int]] = [[] for _ in range(num_trees)]
    branches = [[0] for _ in range(num_trees)]  # the root, and then no and yes of each node
    leaves: list[dict[int, _Leaf]] = [{} for _ in range(num_trees)]
    queue: list[tuple[float, int, int, int]] = []
    sparse = csr_array(answers)  # BLAS's threads would stall on so many small products

    def add(leaf: _Leaf) -> None:
        leaves[leaf.tree][leaf.slot] = leaf
        gain, question = _best_split(moments[leaf.rows], sparse[leaf.rows], growth)
        if gain > growth.min_gain:
            heapq.heappush(queue, (-gain, leaf.tree, leaf.slot, question))

    for tree in range(num_trees):
        add(_Leaf(tree, np.flatnonzero(roots == tree), 0))
    count, least_gain = num_trees, math.inf
    while queue and count < growth.max_leaves:
        loss, tree, slot, question = heapq.heappop(queue)
        count, least_gain = count + 1, min(least_gain, -loss)
        rows = leaves[tree].pop(slot).rows
        branches[tree][slot] = len(questions[tree])
        questions[tree].append(question)
        for answer in (False, True):
            branches[tree].append(0)
            add(_Leaf(tree, rows[answers[rows, question] == answer], len(branches[tree]) - 1))

    limit = least_gain * (1 - 1e-9) if queue else growth.min_gain
    trees, first = [], 0
    for asked, links, ends in zip(questions, branches, leaves, strict=True):
        slots = _leaves_in_order(links, ends)
        pooled = np.array([moments[ends[slot].rows].sum(axis=0) for slot in slots])
        groups = _merge_leaves(pooled, limit, growth.variance_floor) if growth.merge else range(len(slots))
        numbers = first + np.unique(groups, return_inverse=True)[1]
        first = numbers.max() + 1
        linked = np.array(links)
        linked[slots] = ~numbers
        trees.append(Tree(int(linked[0]), np.array(asked, np.int64), linked[1:].reshape(-1, 2)))
    return trees


def _leaves_in_order(links: list[int], leaves: Container[int]) -> list[int]:
    """List the slots of a tree's leaves, with those under each no before those under its yes."""
    slots, waiting = [], [0]
    while waiting:
        if (slot := waiting.pop()) in leaves:
            slots.append(slot)
        else:
            waiting += [2 * links[slot] + 2, 2 * links[slot] + 1]
    return slots


def _merge_leaves(pooled: Moments, limit: float, variance_floor: Floor) -> NDArray[np.int64]:
    """Let each leaf, from the last, take in the earlier one that costs least, and say where each ends up."""
    groups, own = np.arange(len(pooled)), log_likelihood(pooled, variance_floor)
    for leaf in reversed(range(len(pooled))):
        if groups[leaf] == leaf and len(others := np.flatnonzero(groups[:leaf] < leaf)):
            together = log_likelihood(pooled[leaf] + pooled[others], variance_floor)
            losses = own[leaf] + own[others] - together
            if losses[best := losses.argmin()] < limit:
                groups[others[best]] = leaf
    return groups


def _best_split(moments: Moments, answers: csr_array, growth: Growth) -> tuple[float, int]:
    """Find the largest gain, and the first question that gives it."""
    yes, total = answers.T @ moments, moments.sum(axis=0)
    smaller = np.minimum(yes[:, 0], total[0] - yes[:, 0])
    allowed = np.flatnonzero(smaller >= max(growth.min_occupancy, _TINY * max(total[0], 1)))
    if not len(allowed):
        return -math.inf, 0
    yes = yes[allowed]
    scores = log_likelihood(np.stack([yes, total - yes]), growth.variance_floor).sum(axis=0)
    # Questions that part the rows alike must not be told apart by rounding.
    best = int(np.argmax(scores >= scores.max() - 1e-9 * total[0]))
    return float(scores[best] - log_likelihood(total, growth.variance_floor)), int(allowed[best])


def merges(moments: Moments, variance_floor: Floor = _TINY) -> Iterator[tuple[float, list[int]]]:
    """Join the two clusters that lose least likelihood until one is left, giving each loss and union."""
    pooled, own = moments.copy(), log_likelihood(moments, variance_floor)
    members = {row: [row] for row in range(len(pooled))}
    losses = np.full((len(pooled), len(pooled)), np.inf)

    def compare(row: int, others: list[int]) -> None:
        together = log_likelihood(pooled[row] + pooled[others], variance_floor)
        losses[row, others] = losses[others, row] = own[row] + own[others] - together

    for row in range(1, len(pooled)):
        compare(row, list(range(row)))
    while len(members) > 1:
        kept, gone = divmod(int(losses.argmin()), len(pooled))
        members[kept] = members[kept] + members.pop(gone)
        yield float(losses[kept, gone]), members[kept]
        pooled[kept] += pooled[gone]
        own[kept] = log_likelihood(pooled[kept], variance_floor)
        losses[gone] = losses[:, gone] = np.inf
        compare(kept, [row for row in members if row != kept])
