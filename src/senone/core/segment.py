"""A segment is a labelled stretch of speech, timed in HTK's time unit of 100 ns."""

from typing import NamedTuple

TICKS_PER_SECOND = 10_000_000
FRAME_100NS = 100_000
"""CNTK turns label times into frames by these 10 ms, whatever the features' real shift."""


class Segment(NamedTuple):
    """A segment has one label. An untimed transcript has no start and no end."""

    name: str
    start_100ns: int | None = None
    end_100ns: int | None = None
    score: float = 0.0
    above: tuple[tuple[str, float], ...] = ()
    """These are the names and scores of the higher levels (the model, the word) that begin here."""


Transcription = tuple[Segment, ...]
