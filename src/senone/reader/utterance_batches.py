"""Whole utterances are grouped into minibatches, each in a padded grid."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from senone.core.mersenne import MersenneTwister64
from senone.reader.dataset import Dataset
from senone.reader.settings import ReaderSettings, ReaderType
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING

Group = list[int]

_SHORTEST_GRID = 32
_GRIDS_PER_DOUBLING = 3


def utterance_grids(
    dataset: Dataset, settings: ReaderSettings, utterances: Indices, minibatch_size: int, epoch: int
) -> Iterator[Indices]:
    """Yield grids `[steps, slots]` with one utterance in each slot, in few shapes, as each
    shape is compiled."""
    lengths = dataset.lengths.tolist()
    slots = settings.nbruttsineachrecurrentiter.at(epoch)

    def groups_of(order: Group) -> Iterator[Group]:
        if settings.reader_type is ReaderType.LEGACY:
            return _fill_slots(_within_budget(order, lengths, lambda _: minibatch_size - 1), lengths, slots)
        if settings.budget_from_utterances_left:
            return _within_budget(order, lengths, lambda left: min(minibatch_size, left))
        return _within_budget(order, lengths, lambda _: minibatch_size)

    if settings.length_buckets:
        per_minibatch = slots * max(1, minibatch_size * len(lengths) // dataset.num_frames)
        pool = settings.length_buckets * per_minibatch
        generator = MersenneTwister64(settings.randomization_seed + epoch)
        groups = []
        for first in range(0, len(utterances), pool):
            alike = list(
                groups_of(sorted(utterances[first : first + pool].tolist(), key=lengths.__getitem__))
            )
            groups += [alike[index] for index in np.argsort(generator.take(len(alike)))]
    else:
        groups = list(groups_of(utterances.tolist()))
    return (utterance_grid(dataset, group, slots) for group in groups)


def _within_budget(order: Group, lengths: list[int], budget: Callable[[int], int]) -> Iterator[Group]:
    """Give at least one utterance, and more while they fit. The budget may depend on the utterances left."""
    first = 0
    while first < len(order):
        end, room = first + 1, budget(len(order) - first) - lengths[order[first]]
        while end < len(order) and (room := room - lengths[order[end]]) >= 0:
            end += 1
        yield order[first:end]
        first = end


def _fill_slots(units: Iterator[Group], lengths: list[int], slots: int) -> Iterator[Group]:
    """The legacy rule takes a unit from each slot, and then any waiting unit that fits behind
    a shorter one."""

    def frames(unit: Group) -> int:
        return sum(lengths[utterance] for utterance in unit)

    waiting = [next(units, []) for _ in range(slots)]
    while any(waiting):
        group = [utterance for unit in waiting for utterance in unit]
        used = [frames(unit) for unit in waiting]
        longest = max(used)
        waiting = [next(units, []) for _ in range(slots)]
        for slot in range(slots):
            while unit := waiting[slot]:
                row = next((row for row in range(slots) if used[row] + frames(unit) < longest), None)
                if row is None:
                    break
                used[row] += frames(unit)
                group += unit
                waiting[slot] = next(units, [])
        yield group


def padded_steps(longest: int) -> int:
    """
    >>> [padded_steps(frames) for frames in (5, 90, 257, 305, 777)]
    [32, 104, 324, 324, 816]
    """
    rung = math.ceil(_GRIDS_PER_DOUBLING * math.log2(max(longest, _SHORTEST_GRID)) - 1e-9)
    return 4 * math.ceil(2 ** (rung / _GRIDS_PER_DOUBLING) / 4 - 1e-9)


def utterance_grid(dataset: Dataset, group: Group, slots: int) -> Indices:
    width = slots
    while width < len(group):
        width += max(1, width // 2)
    lengths, firsts = np.zeros((2, width), np.int64)
    lengths[: len(group)], firsts[: len(group)] = dataset.lengths[group], dataset.starts[group]
    times = np.arange(padded_steps(int(lengths.max())))[:, None]
    return np.where(times < lengths, firsts + times, PADDING)
