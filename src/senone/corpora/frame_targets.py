"""Turn phones timed in seconds into segments that cover each frame of an utterance exactly once.

Frame t is computed from the window that *starts* at `t * period`, so what it describes lies half a window
later. A frame therefore takes the phone at its window's centre, and a phone that starts at time b starts at

    frame ceil((b - window / 2) / period)

Rounding `b / period` would put every boundary about 0.75 frames late with 25 ms windows every 10 ms.
Where a front end pads the audio so that windows are centred on `t * period`, pass a window of 0.
The first phone always starts at frame 0, and each phone lasts until the next one or the last frame.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import SenoneError
from senone.core.segment import Transcription

STATE_SUFFIXES = ("_s2", "_s3", "_s4")
PUBLISHED_HOPS = (512, 256, 128, 64, 32)


class FrameSegment(NamedTuple):
    name: str
    start_frame: int
    end_frame: int
    """The first frame after the segment."""


class StateTargets(NamedTuple):
    segments: list[FrameSegment]
    phones_without_a_frame: int
    """These are in no segment."""
    phones_missing_states: int
    """These have one frame, which is the middle state's, or two, which are the outer states'."""


def state_names(phones: Iterable[str]) -> list[str]:
    """Give the state list in CNTK's order.

    >>> state_names(["aa", "b"])
    ['aa_s2', 'aa_s3', 'aa_s4', 'b_s2', 'b_s3', 'b_s4']
    """
    return [phone + suffix for phone in phones for suffix in STATE_SUFFIXES]


def state_targets(
    phones: Transcription, num_frames: int, period_100ns: int, window_100ns: int
) -> StateTargets:
    """Split each timed phone into three states of as equal a length as can be. No segment is empty."""
    if phones[0].end_100ns is None:
        raise SenoneError("frame targets need timed labels; untimed ones suit CTC or a flat start")
    bounds = _frame_bounds(phones, num_frames, period_100ns, window_100ns)
    lengths = np.diff(bounds)
    starts = bounds[:-1, None] + (lengths[:, None] * np.arange(3) + 1) // 3
    states = _between(state_names(phone.name for phone in phones), np.append(starts, num_frames))
    without_a_frame = int(np.count_nonzero(lengths == 0))
    return StateTargets(
        [state for state in states if state.end_frame > state.start_frame],
        without_a_frame,
        int(np.count_nonzero(lengths < 3)) - without_a_frame,
    )


def phone_targets(
    phones: Transcription, num_frames: int, period_100ns: int, window_100ns: int
) -> list[FrameSegment]:
    """Give one segment for every phone, for CTC. Untimed phones share the frames equally.

    A phone too short for a frame takes one from its neighbours. The first of two equal phones gets at least
    two, which leaves room for the blank between them. Both hold as far as there are frames enough: with
    fewer frames than phones, some segments are empty.
    """
    names = [phone.name for phone in phones]
    if phones[0].end_100ns is None or num_frames < len(names):
        bounds = np.arange(len(names) + 1) * num_frames // len(names)
    else:
        bounds = _frame_bounds(phones, num_frames, period_100ns, window_100ns)
    with_blanks = np.cumsum([0, *(1 + (this == following) for this, following in pairwise(names)), 1])
    for earliest in (with_blanks, np.arange(len(names) + 1)):
        if earliest[-1] <= num_frames:
            # Each phone has its least length exactly if the bounds' lead over `earliest` never shrinks.
            lead = np.maximum.accumulate(bounds - earliest)
            return _between(names, earliest + np.minimum(lead, num_frames - earliest[-1]))
    return _between(names, bounds)


def stretched_targets(phones: Transcription, num_frames: int) -> list[FrameSegment]:
    """Apply the published ATR503 script's mapping, `trunc(time / last end * frames)`.

    Segments may be empty.
    """
    if phones[0].end_100ns is None:
        raise SenoneError("the published ATR503 recipe stretches label times, so it needs timed labels")
    times = np.array([0, *(phone.start_100ns for phone in phones[1:]), phones[-1].end_100ns], np.float64)
    return _between([phone.name for phone in phones], (times / times[-1] * num_frames).astype(np.int64))


def search_hop(phones: Transcription, num_samples: int) -> tuple[int, list[FrameSegment]] | None:
    """Give the published script's frame shift in samples, with its segments.

    That is the longest of `PUBLISHED_HOPS` which leaves each stretched phone a frame. Where none does, the
    script skips the utterance.
    """
    for hop in PUBLISHED_HOPS:
        segments = stretched_targets(phones, 1 + num_samples // hop)
        if all(segment.end_frame > segment.start_frame for segment in segments):
            return hop, segments
    return None


def _frame_bounds(
    phones: Transcription, num_frames: int, period_100ns: int, window_100ns: int
) -> NDArray[np.int64]:
    """Give each phone's first frame, and then `num_frames`."""
    starts = np.array([phone.start_100ns for phone in phones], np.int64)
    bounds = np.append(-((window_100ns // 2 - starts) // period_100ns), num_frames).clip(0, num_frames)
    bounds[0] = 0
    return bounds


def _between(names: Sequence[str], bounds: NDArray[np.int64]) -> list[FrameSegment]:
    frames = bounds.tolist()
    return list(map(FrameSegment, names, frames, frames[1:]))
