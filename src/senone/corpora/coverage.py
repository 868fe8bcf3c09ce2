"""This module checks how much of their audio timed labels cover, in each file and over a corpus."""

from itertools import pairwise
from statistics import median
from typing import NamedTuple

from senone.core.errors import first_few
from senone.core.segment import TICKS_PER_SECOND
from senone.corpora.corpus import Utterance
from senone.formats.label_file import Labels

MAX_OVERRUN_SECONDS = 0.1
MAX_OVERLAP_SECONDS = 0.001
MIN_REACH = 0.1
"""Labels that end within this share of their audio are in another time unit, or are another file's."""
USUAL_REACH, USUAL_COVER = 0.8, 0.5
"""In most files, the labels must end after the first share of the audio, and cover the second."""
STEADY_REACH, STEADY_SPREAD = 0.95, 0.005
"""Labels that stop at one and the same share count samples at a near rate, such as 44.1 kHz for 48."""
NOTABLE_GAP_SECONDS, LONG_STRETCH_SECONDS = 0.01, 0.5
_STRETCHES_SHOWN = 20
_ADVICE = "are they this file's, and in the right unit (corpus.timeUnit) and sample rate?"


class _Covered(NamedTuple):
    utterance: Utterance
    labels: Labels
    reach: float
    cover: float

    @property
    def ending(self) -> str:
        seconds, audio = self.utterance.seconds, self.utterance.audio.path
        return f"the labels end at {self.reach * seconds:.6g} s, but {audio} lasts {seconds:.6g} s"


class Coverage:
    """This takes the timed utterances one by one, and then judges them together."""

    def __init__(self) -> None:
        self._files: list[_Covered] = []
        self._with_gaps: list[str] = []
        self._stretches: list[tuple[float, str]] = []

    def add(self, utterance: Utterance, labels: Labels) -> None:
        """Times that cannot be right are refused."""
        _, starts, ends, *_ = zip(*utterance.segments, strict=True)
        ticks = utterance.seconds * TICKS_PER_SECOND
        file = _Covered(utterance, labels, ends[-1] / ticks, (sum(ends) - sum(starts)) / ticks)
        if not MIN_REACH * ticks <= ends[-1] <= ticks + MAX_OVERRUN_SECONDS * TICKS_PER_SECOND:
            raise labels.fault(-1, f"{file.ending}; {_ADVICE}")
        unlabelled, has_gap = [(0, starts[0]), (ends[-1], ticks)], False
        if starts[1:] != ends[:-1]:
            for index, ((before, end), (start, _)) in enumerate(pairwise(zip(starts, ends, strict=True)), 1):
                gap = (start - end) / TICKS_PER_SECOND
                if gap < -MAX_OVERLAP_SECONDS or start < before:
                    raise labels.fault(index, f"this label starts {-gap:.6g} s before the previous one ends")
                has_gap |= gap > NOTABLE_GAP_SECONDS
                unlabelled.append((end, start))
        self._files.append(file)
        if has_gap:
            self._with_gaps.append(utterance.key)
        for start, end in unlabelled:
            if (seconds := (end - start) / TICKS_PER_SECOND) > LONG_STRETCH_SECONDS:
                times = f"{start / TICKS_PER_SECOND:.2f} to {end / TICKS_PER_SECOND:.2f} s"
                self._stretches.append((seconds, f"{utterance.key} from {times}"))

    def check(self) -> None:
        """Labels that cover only a part of most files are refused."""
        if not self._files:
            return
        usual = median(file.reach for file in self._files)
        partial = [
            file
            for file in self._files
            if file.reach < USUAL_REACH
            or file.cover < USUAL_COVER
            or (file.reach < STEADY_REACH and abs(file.reach - usual) < STEADY_SPREAD)
        ]
        if 2 * len(partial) > len(self._files):
            cover = median(file.cover for file in partial)
            raise partial[0].labels.fault(
                -1,
                f"in {len(partial)} of {len(self._files)} files the labels cover only about {cover:.0%} of "
                f"the audio. Here {partial[0].ending}; {_ADVICE} If so, label the silences too",
            )

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if self._with_gaps:
            remarks.append(
                f"The labels leave gaps in {len(self._with_gaps)} utterances ({first_few(self._with_gaps)}). "
                "The phone before each gap covers it."
            )
        if longest_first := [place for _, place in sorted(self._stretches, key=lambda each: -each[0])]:
            remarks.append(
                f"{len(longest_first)} stretches of over {LONG_STRETCH_SECONDS} s have no label, and count "
                f"as the phone beside them: {first_few(longest_first, _STRETCHES_SHOWN)}."
            )
        return remarks
