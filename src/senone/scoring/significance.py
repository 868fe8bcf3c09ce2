"""This module tells how far an error rate, or the gap between two, depends on the choice of test material.

A *unit* is what is taken to be drawn independently: an utterance, or all the utterances of a speaker.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

CONFIDENCE = 0.95
RESAMPLES = 10_000
_DRAWS_PER_BLOCK = 1 << 18


class Interval(NamedTuple):
    low: float
    high: float


def bootstrap_interval(errors: ArrayLike, lengths: ArrayLike) -> Interval:
    """Give the percentile interval of `100 * sum(errors) / sum(lengths)`, over units drawn with replacement.

    The draws are always the same. Differences between two systems' errors give the paired interval.

    >>> bootstrap_interval([1, 2, 3], [10, 20, 30])
    Interval(low=10.0, high=10.0)
    """
    errors, lengths = np.asarray(errors, float), np.asarray(lengths, float)
    rng, block = np.random.default_rng(0), max(1, _DRAWS_PER_BLOCK // len(errors))
    rates = []
    for done in range(0, RESAMPLES, block):
        drawn = rng.integers(len(errors), size=(min(block, RESAMPLES - done), len(errors)))
        rates.append(100 * errors.take(drawn).sum(1) / np.maximum(lengths.take(drawn).sum(1), 1))
    tail = (1 - CONFIDENCE) / 2
    return Interval(*np.quantile(np.concatenate(rates), [tail, 1 - tail]).tolist())


def paired_p_value(differences: ArrayLike) -> float:
    """Run the exact two-sided permutation test on each unit's whole-numbered difference in errors.

    This is the share of all the ways of swapping the two systems within units that leave the totals at least
    as far apart. The sum of the differences that come out positive has the generating function
    `prod((1 + z**abs(d)) / 2)`, so one inverse DFT gives its distribution, to about 1e-12.

    >>> round(paired_p_value([1, 2, 0, 3]), 9), paired_p_value([0, 0])
    (0.25, 1.0)
    """
    differences = np.asarray(differences, np.int64)
    sizes, counts = np.unique(np.abs(differences[differences != 0]), return_counts=True)
    total, observed = int(sizes @ counts), abs(int(differences.sum()))
    if not observed:
        return 1.0
    points = 1 << total.bit_length()
    angles = -2j * np.pi * np.arange(points // 2 + 1) / points
    spectrum = np.ones_like(angles)
    for size, count in zip(sizes, counts, strict=True):
        spectrum *= ((1 + np.exp(angles * size)) / 2) ** count
    lower_tail = np.fft.irfft(spectrum, points)[: (total - observed) // 2 + 1].sum()
    return float(np.clip(2 * lower_tail, 0, 1))
