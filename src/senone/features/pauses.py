"""A recording's levels show its pauses, its digital silence, and where its speech changes level.

Lengths are in blocks of 10 ms, and levels in dB above one step of 16-bit samples.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.formats.audio import Audio

Mask = NDArray[np.bool_]

_BLOCKS_PER_SECOND, _BLOCKS_AT_ONCE = 100, 2048
_DEAD_DB = -40
_FAINT_DB = 45
"""A steady sound below this is room tone, even in a recording with nothing louder."""
_MARGIN = 20
"""So much of a pause stays with the speech on each side, as at the ends of a corpus's utterances."""
_ENDING_PAUSE = 100
"""A pause of this length ends a passage."""
_LONGEST_ORDINARY_PAUSE, _MOST_ORDINARY_SHARE = 120, 0.3
_SHORTEST_PASSAGE, _ENOUGH_FOR_A_MEAN, _ONE_SENTENCE, _LONGEST_PASSAGE = 80, 150, 450, 4000
"""These count only the blocks of speech."""


class Layout(NamedTuple):
    """Each array has a value for each block."""

    block_samples: int
    levels: NDArray
    dead: Mask
    """These blocks are digital silence."""
    quiet: Mask
    """These are not speech, however few they are."""
    paused: Mask
    """These are quiet, and beyond the margins of the speech."""
    cuts: list[int]
    """At each of these, one passage of speech at one level gives way to the next."""


def find_layout(audio: Audio) -> Layout | None:
    """An ordinary utterance has none: it is one passage, with little silence and no digital silence."""
    size = max(2, audio.rate // _BLOCKS_PER_SECOND)
    if len(audio.samples) < size:
        return None
    levels, treble = _levels(audio.samples, size)
    dead = levels < _DEAD_DB
    quiet = dead | _quiet(levels, treble)
    paused, speech = ~_highest(~quiet, _MARGIN), levels[~quiet]
    is_ordinary = not (
        dead.any()
        or any(end - start >= _LONGEST_ORDINARY_PAUSE for start, end in _runs(quiet))
        or paused.mean() > _MOST_ORDINARY_SHARE
        or (len(speech) > _ONE_SENTENCE and _change_of_level(speech))
    )
    return None if is_ordinary else Layout(size, levels, dead, quiet, paused, _cuts(levels, quiet))


def long_pauses(audio: Audio) -> list[tuple[float, float]]:
    """These are the start and the end, in seconds, of each pause that is set apart from the speech."""
    if (layout := find_layout(audio)) is None:
        return []
    seconds = layout.block_samples / audio.rate
    return [(start * seconds, end * seconds) for start, end in _runs(layout.paused) if end - start >= _MARGIN]


def _runs(mask: Mask) -> list[tuple[int, int]]:
    """These are the start and the end of each run of true values.

    >>> _runs(np.array([True, False, True, True]))
    [(0, 1), (2, 4)]
    """
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _levels(samples: NDArray, size: int) -> NDArray:
    """The first row suits vowels. The second is of differences, which show fricatives and hide rumble."""
    blocks = samples[: len(samples) // size * size].reshape(-1, size)
    powers = np.empty((2, len(blocks)))
    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        some = blocks[first : first + _BLOCKS_AT_ONCE].astype(np.float32, copy=False)
        for row, values in zip(powers, (some - some.mean(axis=1, keepdims=True), np.diff(some)), strict=True):
            row[first : first + len(some)] = np.vecdot(values, values)
    levels = 10 * np.log10(powers / size + 1e-6)
    # The median of three blocks removes clicks and dropouts.
    before, own, after = levels[:, :-2], levels[:, 1:-1], levels[:, 2:]
    own[:] = own.clip(np.minimum(before, after), np.maximum(before, after))
    return levels


def _quiet(levels: NDArray, treble: NDArray) -> Mask:
    """Quiet speech may be weaker than the room tone elsewhere, so no one threshold tells them apart."""
    is_steady = (_highest(treble, 30) < _lowest(treble, 30) + 5) & (
        _highest(levels, 30) < _lowest(levels, 30) + 15
    )
    is_at_floor = (_highest(treble, 15) < _lowest(treble, 150) + 8) & (
        _highest(levels, 15) < _lowest(levels, 150) + 12
    )
    is_tone = _highest(is_steady, 30) | _highest(is_at_floor, 15)
    is_drowned = (levels < _highest(levels, 50) - 35) & (treble < _highest(treble, 50) - 25)
    is_drowned |= levels < _highest(levels, 150) - 60
    quiet = is_drowned | (is_tone & (levels < max(levels.max() - 15, _FAINT_DB)))
    for start, end in _runs(_lowest(_highest(~quiet, 10), 10)):
        depth = levels[max(0, start - 1000) : end + 1000].max() - levels[start:end].max()
        if depth > 47 or end - start < (60 if depth > 38 else 6):  # the room's noises, a breath, or a knock
            quiet[start:end] = True
    return quiet


def _cuts(levels: NDArray, quiet: Mask) -> list[int]:
    """Passages end in long pauses and at changes of level. A word is too short to give a mean by itself."""
    middles = [(start + end) // 2 for start, end in _runs(quiet) if end - start >= _ENDING_PAUSE]
    spoken = np.flatnonzero(~quiet)
    speech = levels[spoken]
    edges = [0]
    for place, following in pairwise([*spoken.searchsorted(middles).tolist(), len(spoken)]):
        left, right = speech[edges[-1] : place], speech[place:following]
        has_room = min(len(left), len(spoken) - place) >= _ENOUGH_FOR_A_MEAN
        if has_room or (min(len(left), len(right)) >= 20 and abs(left.max() - right.max()) > 12):
            edges.append(place)
    cuts = [int(spoken[place - 1] + spoken[place]) // 2 for place in edges[1:]]
    waiting = list(pairwise([*edges, len(spoken)]))
    while waiting:
        start, end = waiting.pop()
        if change := _change_of_level(speech[start:end]):
            first, last = spoken[start + change - 25], spoken[start + change + 25]
            # The weakest place nearby is in the pause, if there is one.
            cuts.append(int(first + _highest(levels[first:last], 5).argmin()))
            place = int(spoken.searchsorted(cuts[-1]))
            waiting += [(start, place), (place, end)]
    return sorted(cuts)


def _change_of_level(speech: NDArray) -> int | None:
    """This is the place of a sudden or a gradual change, or the middle of speech that goes on too long."""
    count = len(speech)
    if count < 2 * _SHORTEST_PASSAGE:
        return None
    sums = np.append(0, np.cumsum(_lowest(_highest(speech, 30), 30)))  # of the vowels' peaks
    places = np.arange(_SHORTEST_PASSAGE, count - _SHORTEST_PASSAGE + 1)
    for reach in (250, count):
        left, right = np.minimum(places, reach), np.minimum(count - places, reach)
        steps = (sums[places] - sums[places - left]) / left - (sums[places + right] - sums[places]) / right
        # Stress alone moves the level of a few words by more than that of a few sentences.
        excess = np.abs(steps) - (5 + 1300 / np.minimum(left, right))
        if excess.max() > 0:
            return int(places[np.where(excess > 0, np.abs(steps), 0).argmax()])
    return count // 2 if count > _LONGEST_PASSAGE else None


def _highest(values: NDArray, reach: int) -> NDArray:
    """This is the greatest value within `reach` of each place.

    >>> _highest(np.array([0, 0, 0, 5, 0, 0, 0, 1]), 2)
    array([0, 5, 5, 5, 5, 5, 1, 1])
    """
    return _extreme(np.maximum, values, reach)


def _lowest(values: NDArray, reach: int) -> NDArray:
    return _extreme(np.minimum, values, reach)


def _extreme(choose: np.ufunc, values: NDArray, reach: int) -> NDArray:
    """The span doubles at each step. SciPy's filters take longer to import than a sentence to recognise."""
    values = np.concatenate([values[:1].repeat(reach), values, values[-1:].repeat(reach)])
    span = 1
    while step := min(span, 2 * reach + 1 - span):
        values, span = choose(values[:-step], values[step:]), span + step
    return values
