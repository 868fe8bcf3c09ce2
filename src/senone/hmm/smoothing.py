"""Deleted interpolation, by which HSmooth draws each discrete triphone towards its phone's distribution."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from senone.formats.hmm_set import MIN_WEIGHT, HmmSet, State
from senone.formats.label_file import without_context
from senone.graphs.graph import Floats, Ints
from senone.hmm.embedded import Accumulator


def smoothed_totals(hmms: HmmSet, parts: Sequence[Accumulator], steps: int) -> Accumulator:
    """Add up the parts. Each state's codes are then mixed with those of its phone in all contexts."""
    places: dict[State, tuple[str, int]] = {}
    for name, model in hmms.models.items():
        for position, state in enumerate(model.states):
            places.setdefault(state, (without_context(name), position))
    numbers = {place: number for number, place in enumerate(dict.fromkeys(places.values()))}
    groups = np.array([numbers[places[state]] for state in hmms.states])
    streams = zip(*(part.sums for part in parts), strict=True)
    sums = [interpolate(np.array(counts, np.float64), groups, steps) for counts in streams]
    return reduce(Accumulator.plus, parts)._replace(sums=sums)


def interpolate(counts: Floats, groups: Ints, steps: int) -> Floats:
    """Turn counts [parts, states, codes] into smoothed totals [states, codes].

    A state's weight against its group is the one with which the other parts best predict each part.
    """
    pooled = np.zeros((len(counts), groups.max() + 1, counts.shape[2]))
    np.add.at(pooled.swapaxes(0, 1), groups, counts.swapaxes(0, 1))
    pooled = pooled[:, groups]
    own, general = (_shares(each.sum(axis=0) - each) for each in (counts, pooled))

    def slope(weights: Floats) -> Floats:
        mixed = weights * own + (1 - weights) * general
        # As in HTK, a code that the mixture rules out counts for nothing.
        terms = np.divide(counts * (own - general), mixed, np.zeros_like(mixed), where=mixed > MIN_WEIGHT)
        return terms.sum(axis=(0, 2))[:, None]

    zeros, ones = np.zeros((len(groups), 1)), np.ones((len(groups), 1))
    low, high, weights = zeros, ones, ones / 2
    for _ in range(steps):
        weights = (low + high) / 2
        rises = slope(weights) > 0
        low, high = np.where(rises, weights, low), np.where(rises, high, weights)
    weights = np.select([slope(zeros) <= 0, slope(ones) >= 0], [zeros, ones], weights)
    totals = counts.sum(axis=0)
    shares = weights * _shares(totals) + (1 - weights) * _shares(pooled.sum(axis=0))
    return shares * totals.sum(axis=1, keepdims=True)


def _shares(counts: Floats) -> Floats:
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-30)
