"""Under truncated back-propagation, utterances run end to end in parallel slots, cut every few steps."""

import heapq
from collections.abc import Iterator

import numpy as np

from senone.reader.dataset import Dataset
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING
from senone.reader.tape import Tape

_FRAMES_AT_ONCE = 2**16


def truncated_grids(dataset: Dataset, utterances: Indices, steps: int, slots: int) -> Iterator[Indices]:
    """Yield grids `[steps, slots]`. Before each, a slot takes utterances while at most `steps` are unread."""
    tapes: list[list[int]] = [[] for _ in range(slots)]
    asking = [(0, slot, 0) for slot in range(slots)]  # before which minibatch, who, and its frames so far
    for utterance, length in zip(utterances.tolist(), dataset.lengths[utterances].tolist(), strict=True):
        _, slot, taken = asking[0]
        tapes[slot].append(utterance)
        heapq.heapreplace(asking, ((taken + length - 1) // steps, slot, taken + length))

    filled = [(slot, Tape(dataset, np.array(tape))) for slot, tape in enumerate(tapes) if tape]
    longest = max(taken for _, _, taken in asking)
    stride = steps * max(1, _FRAMES_AT_ONCE // (steps * slots))
    for first in range(0, longest, stride):
        block = np.full((stride, slots), PADDING)
        for slot, tape in filled:
            times = np.arange(first, min(first + stride, tape.length))
            block[: len(times), slot] = tape.frames(times)
        yield from (block[time : time + steps] for time in range(0, min(stride, longest - first), steps))
