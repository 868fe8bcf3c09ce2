"""Gaussian mixtures as arrays, and their estimation from frames whose states are known.

Each frame meets the Gaussians of its own state alone, so a pass costs the same however many states there are.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from senone.features.threads import SERIAL_MULTIPLICATIONS
from senone.graphs.graph import Floats, Ints, starts_of
from senone.hmm.emissions import Emissions

FRAMES_TO_UPDATE, _FRAMES_TO_SPLIT = 10, 20
"""A Gaussian needs this many."""
_OCCUPANCY_POWER = 0.25
_STEP_IN_DEVIATIONS = 0.2
_LEAST_WEIGHT = 2e-5
"""HTK's files would drop a lighter Gaussian."""


@dataclass(frozen=True, eq=False)
class Mixtures:
    """The diagonal Gaussians of all states lie end to end, in the order of the states."""

    sizes: Ints
    """[states] Each state has this many Gaussians."""
    weights: Floats
    """[gaussians]"""
    means: Floats
    """[gaussians, dim]"""
    variances: Floats
    """[gaussians, dim]"""

    @classmethod
    def single(cls, means: Floats, variances: Floats) -> "Mixtures":
        """Give each state one Gaussian."""
        return cls(np.ones(len(means), np.int64), np.ones(len(means)), means, variances)

    @property
    def emissions(self) -> Emissions:
        return Emissions.of_arrays(self.weights, self.means, self.variances, self.sizes)

    @property
    def spans(self) -> list[slice]:
        """Each state has a slice of the Gaussians."""
        return [slice(*ends) for ends in pairwise([0, *np.cumsum(self.sizes).tolist()])]


class StateFrames:
    """This holds `[frames, dim]` values in the order of their states, each as `[1, x, x^2]`."""

    def __init__(self, frames: np.ndarray, states: Ints, num_states: int) -> None:
        self.order, dim = np.argsort(states, kind="stable"), frames.shape[1]
        self.counts = np.bincount(states, minlength=num_states)
        self.spans = [slice(*ends) for ends in pairwise([0, *np.cumsum(self.counts).tolist()])]
        self.expanded = np.ones((len(frames), 1 + 2 * dim), np.float32)
        self.frames = self.expanded[:, 1 : 1 + dim]
        self.load(frames)

    def load(self, frames: np.ndarray) -> None:
        """Take other values for the same frames."""
        self.frames[:] = ordered = frames.take(self.order, axis=0)
        np.square(ordered, out=self.expanded[:, 1 + frames.shape[1] :])


class Shares(NamedTuple):
    """These say how some frames of one state are shared among its Gaussians."""

    gaussians: slice
    frames: slice
    posteriors: np.ndarray
    """[gaussians, frames]"""
    log_likelihood: float


def shares(mixtures: Mixtures, data: StateFrames, cost: int = 0) -> Iterator[Shares]:
    """Yield the shares of each state's frames, in pieces too small for BLAS to start threads, which stall.

    `cost` is the number of multiplications for each frame in the caller's own largest product.
    """
    means, variances = mixtures.means, mixtures.variances
    constants = np.log(mixtures.weights) - (np.log(2 * np.pi * variances) + means**2 / variances).sum(1) / 2
    table = np.column_stack([constants, means / variances, -0.5 / variances]).astype(np.float32)
    for gaussians, span in zip(mixtures.spans, data.spans, strict=True):
        step = max(SERIAL_MULTIPLICATIONS // max(table[gaussians].size, cost), 1)
        for first in range(span.start, span.stop, step):
            frames = slice(first, min(first + step, span.stop))
            scores = table[gaussians] @ data.expanded[frames].T
            peaks = scores.max(axis=0)
            densities = np.exp(np.maximum(scores - peaks, -40))  # denormal numbers are slow
            totals = densities.sum(axis=0)
            yield Shares(gaussians, frames, densities / totals, float((peaks + np.log(totals)).sum()))


def reestimated(
    mixtures: Mixtures, data: StateFrames, variance_floor: Floats, learnt: StateFrames | None = None
) -> tuple[Mixtures, float]:
    """Take a step of EM, and also give the frames' log likelihood before it.

    With `learnt`, which holds other features of the same frames, the new Gaussians describe those.
    """
    expanded = (learnt or data).expanded
    sums, log_likelihood = np.zeros((len(mixtures.weights), expanded.shape[1])), 0.0
    for each in shares(mixtures, data):
        sums[each.gaussians] += each.posteriors @ expanded[each.frames]
        log_likelihood += each.log_likelihood
    counts, totals = sums[:, :1], np.repeat(data.counts, mixtures.sizes)
    means, squares = np.split(sums[:, 1:] / np.maximum(counts, 1), 2, axis=1)
    is_known = counts >= FRAMES_TO_UPDATE
    weights = np.maximum(counts[:, 0] / np.maximum(totals, 1), _LEAST_WEIGHT)
    weights /= np.repeat(np.add.reduceat(weights, starts_of(mixtures.sizes)), mixtures.sizes)
    return replace(
        mixtures,
        weights=weights,
        means=np.where(is_known, means, mixtures.means),
        variances=np.where(is_known, np.maximum(squares - means**2, variance_floor), mixtures.variances),
    ), log_likelihood


def mixed_up(mixtures: Mixtures, counts: Ints, total: int) -> Mixtures:
    """Split each state's heaviest Gaussians, until there are `total` or the states' frames allow no more.

    A state's share of them grows as a small power of its count of frames.
    """
    sizes, claims = mixtures.sizes.copy(), counts**_OCCUPANCY_POWER
    queue = sorted(zip((-claims / sizes).tolist(), range(len(sizes)), strict=True))
    spare = total - int(sizes.sum())
    while queue and spare > 0:
        _, state = heapq.heappop(queue)
        if counts[state] >= (sizes[state] + 1) * _FRAMES_TO_SPLIT:
            sizes[state] += 1
            spare -= 1
            heapq.heappush(queue, (-claims[state] / sizes[state], state))

    parents: list[int] = []
    weights: list[float] = []
    steps: list[float] = []
    for span, size in zip(mixtures.spans, sizes.tolist(), strict=True):
        first = len(parents)
        parents += range(span.start, span.stop)
        weights += mixtures.weights[span].tolist()
        steps += [0.0] * (span.stop - span.start)
        while len(parents) < first + size:
            heaviest = max(range(first, len(parents)), key=weights.__getitem__)
            weights[heaviest] /= 2
            parents.append(parents[heaviest])
            weights.append(weights[heaviest])
            steps.append(steps[heaviest] - _STEP_IN_DEVIATIONS)
            steps[heaviest] += _STEP_IN_DEVIATIONS
    variances = mixtures.variances[parents]
    means = mixtures.means[parents] + np.array(steps)[:, None] * np.sqrt(variances)
    return Mixtures(sizes, np.array(weights), means, variances)
