"""This is CNTK's shuffle, swap for swap, as under `useMersenneTwisterRand=true`.

An *item* is a frame in frame mode, and otherwise an utterance. Chunks are shuffled first, and then each
position swaps with a random partner such that both items stay within the window of their chunk.
"""

from array import array
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from senone.core.mersenne import MersenneTwister64

Indices = NDArray[np.int64]

_ROLLING_STEPS = 32


def offsets(counts: Indices) -> Indices:
    """Give where each run starts when runs of these lengths lie end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def block_randomize(
    chunk_items: Indices, chunk_frames: Indices, window: float, seed: int
) -> Iterator[Indices]:
    """Give one pass's items, in pieces. Both arrays are `offsets`: of the chunks' items, and
    of their frames."""
    count = len(chunk_items) - 1
    chunks = _swap_each_with(_draw(MersenneTwister64(seed), 0, count, count))
    starts = offsets(np.diff(chunk_items)[chunks])
    shift = chunk_items[chunks] - starts[:-1]
    frame_starts = offsets(np.diff(chunk_frames)[chunks])
    for positions in _shuffle_positions(
        starts, frame_starts, window // 2 if window < np.inf else window, seed
    ):
        yield positions + shift[np.searchsorted(starts, positions, "right") - 1]


def rolling_window(num_frames: int, window: float, seed: int) -> Iterator[Indices]:
    """Give one pass's frames, none of them further than half a window from where it began."""
    half = int(min(window, 4 * num_frames) // 2)
    step = max(1, half // _ROLLING_STEPS)
    starts = np.append(np.arange(0, num_frames, step), num_frames)
    return _shuffle_positions(starts, starts, half - step, seed)


def _draw(generator: MersenneTwister64, low: int, high: int, count: int) -> Indices:
    return low + (generator.take(count) % np.uint64(high - low)).astype(np.int64)


def _shuffle_positions(starts: Indices, frame_starts: Indices, half: float, seed: int) -> Iterator[Indices]:
    """Shuffle `0 .. starts[-1]`, holding only the positions within reach of the current chunk."""
    chunks = np.arange(len(starts) - 1)
    # The positions `lows[k] .. highs[k]` are those of the chunks in the window of chunk k.
    lows = starts[np.minimum(np.searchsorted(frame_starts, frame_starts[:-1] - half), chunks)]
    highs = starts[np.maximum(np.searchsorted(frame_starts, frame_starts[:-1] + half) - 1, chunks + 1)]
    generator, total = MersenneTwister64(seed), int(starts[-1])
    if lows[-1] == 0 and highs[0] == total:
        yield _swap_each_with(_draw(generator, 0, total, total))
        return
    held, base = array("q"), 0
    for low, high, start, end in zip(
        *(row.tolist() for row in (lows, highs, starts, starts[1:])), strict=False
    ):
        if low > base:
            yield np.array(held[: low - base])
            del held[: low - base]
            base = low
        held.extend(range(base + len(held), high))
        here, stop = start - base, end - base
        while here < stop:
            partners = _draw(generator, low, high, stop - here)
            their = np.searchsorted(starts, partners, "right") - 1
            draws = zip((partners - base).tolist(), lows[their].tolist(), highs[their].tolist(), strict=True)
            for there, their_low, their_high in draws:
                mine, theirs = held[here], held[there]
                if low <= theirs < high and their_low <= mine < their_high:
                    held[here], held[there] = theirs, mine
                    here += 1
    yield np.array(held)


def _swap_each_with(partners: Indices) -> Indices:
    """Give what `for i, j in enumerate(partners): a[i], a[j] = a[j], a[i]` makes of `a = 0, 1, 2, ...`

    There is no loop over the swaps. Each has two ends, one at each position, and an item that leaves by one
    end arrives at the other; so follow every position's last arrival back, all at once.

    >>> _swap_each_with(np.array([2, 2, 0, 3]))
    array([1, 0, 2, 3])
    """
    count = len(partners)
    position = np.stack([np.arange(count), partners], axis=1).ravel()  # swap i has the ends 2i and 2i + 1
    bits = (2 * count).bit_length()
    ends = np.sort(position << bits | np.arange(2 * count))
    places, ends = ends >> bits, ends & (2**bits - 1)
    same_place = places[1:] == places[:-1]
    previous = np.full(2 * count, -1)
    previous[ends[1:]] = np.where(same_place, ends[:-1], -1)
    with_itself = 2 * np.flatnonzero(partners == np.arange(count))
    previous[with_itself + 1] = previous[with_itself]

    result = np.empty(count, np.int64)
    open_places, arrivals = np.arange(count), ends[np.append(~same_place, True)]
    while len(open_places):
        departures = arrivals ^ 1
        result[open_places] = position[departures]
        arrivals = previous[departures]
        earlier = np.flatnonzero(arrivals >= 0)
        open_places, arrivals = open_places[earlier], arrivals[earlier]
    return result
