"""Timing the transcript that a user gives for a recording, which may leave its silences out."""

import re
from collections.abc import Container, Sequence
from itertools import groupby, pairwise

import numpy as np

from senone.core.errors import SenoneError, first_few
from senone.core.segment import TICKS_PER_SECOND, Segment, Transcription
from senone.corpora.transcripts import SENTENCE_END
from senone.formats.dictionary import Dictionary
from senone.graphs.lexicon import one_model_words
from senone.graphs.phone_loop import NO_PHONE
from senone.graphs.units import Units
from senone.pipeline.decoding.aligner import align
from senone.pipeline.decoding.words import PAUSE, pauses

_SILENCES = ("sil", "h#", "pau", "SIL")
_PUNCTUATION = re.compile(r"^[^\w']+|[^\w']+$")


class Transcript:
    """A transcript of phones or, with a dictionary, of words, checked against a model's units."""

    def __init__(self, names: Sequence[str], dictionary: Dictionary | None, units: Units) -> None:
        if not names:
            raise SenoneError("the transcript is empty")
        self._names, self._units, self._is_of_words = names, units, dictionary is not None
        spoken = one_model_words(names) if dictionary is None else dictionary
        if unknown := [word for word in dict.fromkeys(names) if word not in spoken]:
            raise SenoneError(f"the dictionary lacks {first_few(list(map(repr, unknown)))}")
        self._silence = tuple(phone for phone in _SILENCES if phone in units.phones)[:1]
        if dictionary and SENTENCE_END in dictionary:
            self._silence = dictionary[SENTENCE_END][0].models
        self._dictionary = {word: spoken[word] for word in names} | {PAUSE: pauses(self._silence)}
        used = (phone for variants in self._dictionary.values() for each in variants for phone in each.models)
        if unknown := [phone for phone in dict.fromkeys(used) if phone not in units.phones]:
            advice = "" if dictionary else "; words need a dictionary"
            raise SenoneError(f"the model has no phone {first_few(list(map(repr, unknown)))}{advice}")

    def timed(
        self, scores: np.ndarray, period_100ns: int, long_pauses: Sequence[tuple[float, float]]
    ) -> list[Transcription]:
        """Give the phones and the words. Silence may come at the ends, between words, and in long pauses."""
        everywhere = range(len(self._names))
        breaks: Container[int] = everywhere if self._is_of_words else ()
        if long_pauses and not self._is_of_words:  # a first pass finds which phones they come between
            breaks = _breaks_at(long_pauses, self._aligned(scores, period_100ns, everywhere)[1])
        return [_ending_at(long_pauses, tier) for tier in self._aligned(scores, period_100ns, breaks)]

    def _aligned(
        self, scores: np.ndarray, period_100ns: int, breaks: Container[int]
    ) -> tuple[Transcription, Transcription]:
        """Each phone lasts until the next begins, as in decoding."""
        spoken = self._with_pauses(breaks)
        fits = len(self._names) <= len(scores)
        found = align(self._units, self._dictionary, [spoken], [scores])[0] if fits else None
        if found is None:
            raise SenoneError(f"the transcript is too long for the recording's {len(scores)} frames")
        begins, names = found.phones != NO_PHONE, list(self._units.models)
        times = (np.append(found.first_frames[begins], len(scores)) * period_100ns).tolist()
        phones = tuple(map(Segment, (names[phone] for phone in found.phones[begins]), times, times[1:]))
        words = []
        for place, run in groupby(range(len(phones)), found.words[begins].__getitem__):
            if spoken[place] != PAUSE:
                within = list(run)
                words.append(Segment(spoken[place], times[within[0]], times[within[-1] + 1]))
        return phones, tuple(words)

    def _with_pauses(self, breaks: Container[int]) -> list[str]:
        """Allow a pause at both ends and before each of `breaks`, unless the transcript has silence there."""
        names, spoken = self._names, []
        for place in range(len(names) + 1):
            beside = (self._dictionary[name][0].models for name in names[max(place - 1, 0) : place + 1])
            if (
                self._silence
                and (place in breaks or place in (0, len(names)))
                and self._silence not in beside
            ):
                spoken.append(PAUSE)
            spoken += names[place : place + 1]
        return spoken


def as_listed(words: Sequence[str], dictionary: Dictionary) -> list[str]:
    """Put running text into the dictionary's spelling, by its case and the punctuation around each word.

    >>> as_listed(["One,", "-", "two.", "three"], {"ONE": (), "two.": ()})
    ['ONE', 'two.', 'three']
    """
    listed = []
    for word in words:
        bare = _PUNCTUATION.sub("", word.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
        spellings = (
            each for text in (word, bare, bare.strip("'")) for each in (text, text.lower(), text.upper())
        )
        listed.append(next((each for each in spellings if each in dictionary), bare and word))
    return list(filter(None, listed))


def _breaks_at(pauses: Sequence[tuple[float, float]], spoken: Transcription) -> set[int]:
    """Give the places in a timed transcript that follow a gap with one of the pauses in it."""
    gaps = [(one.end_100ns or 0, other.start_100ns or 0) for one, other in pairwise(spoken)]
    middles = [(start + end) / 2 * TICKS_PER_SECOND for start, end in pauses]
    return {
        place for place, (start, end) in enumerate(gaps, 1) if any(start <= each < end for each in middles)
    }


def _ending_at(pauses: Sequence[tuple[float, float]], segments: Transcription) -> Transcription:
    """Only silence lasts through a pause. CTC's blanks, or a lack of any silence, would let a phone do so."""
    spans = [(round(start * TICKS_PER_SECOND), round(end * TICKS_PER_SECOND)) for start, end in pauses]

    def ended(segment: Segment) -> Segment:
        first, last = segment.start_100ns or 0, segment.end_100ns or 0
        within = (start for start, end in spans if first < start < (start + end) // 2 < last)
        return segment if segment.name in _SILENCES else segment._replace(end_100ns=next(within, last))

    return tuple(map(ended, segments))
