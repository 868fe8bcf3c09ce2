"""The graph of one transcript, for HMMs or for CTC, and the times along its best path."""

import math
import re
from collections.abc import Container, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from senone.core.errors import SenoneError, first_few
from senone.core.segment import TICKS_PER_SECOND, Segment, Transcription
from senone.corpora.transcripts import SENTENCE_END
from senone.formats.dictionary import Dictionary
from senone.graphs.expansion import Parts
from senone.graphs.graph import NULL, Graph, GraphBuilder, Ints
from senone.pipeline.decoding import Decoder
from senone.search.viterbi import best_paths

_SILENCES = ("sil", "h#", "pau", "SIL")
_NO_WORD = -1
_PUNCTUATION = re.compile(r"^[^\w']+|[^\w']+$")

Variants = Sequence[tuple[Sequence[str], float]]
"""The ways to say something, with their probabilities."""


class ForcedGraph(NamedTuple):
    states: Graph
    phone_nodes: Ints
    """[nodes] Which phone of the transcript each node is a part of, as an index into the next two."""
    phones: list[str]
    word_places: list[int]
    words: Sequence[str]

    def timed(self, scores: np.ndarray, period_100ns: int) -> tuple[Transcription, Transcription]:
        """The phones and the words. Each phone lasts until the next begins, as in decoding."""
        fits = len(self.words) <= len(scores)
        path = best_paths([self.states], [scores])[0] if fits else None
        if path is None:
            raise SenoneError(f"the transcript is too long for the recording's {len(scores)} frames")
        nodes = self.states.targets[path.arcs]
        of_frames = self.phone_nodes[nodes[self.states.classes[nodes] != NULL]]
        starts = np.flatnonzero(np.diff(of_frames, prepend=GraphBuilder.START))
        times = (np.append(starts, len(scores)) * period_100ns).tolist()
        taken = of_frames[starts].tolist()
        phones = tuple(map(Segment, (self.phones[node] for node in taken), times, times[1:]))
        words = []
        for place, run in groupby(range(len(taken)), lambda index: self.word_places[taken[index]]):
            if place != _NO_WORD:
                within = list(run)
                words.append(Segment(self.words[place], times[within[0]], times[within[-1] + 1]))
        return phones, tuple(words)


def as_listed(words: Sequence[str], dictionary: Dictionary) -> list[str]:
    """Running text in the dictionary's spelling: in another case, or without the punctuation around a word.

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


def forced_graph(
    transcript: Sequence[str],
    dictionary: Dictionary | None,
    decoder: Decoder,
    models: Mapping[str, Graph],
    breaks: Container[int] = (),
) -> ForcedGraph:
    """Phones or, with a dictionary, words. Silence may come at the ends, between words, and before `breaks`.

    `models` are the phones' HMMs, which CTC has no use for.
    """
    numbers = {phone: number for number, phone in enumerate(decoder.phones)}
    builder, places = GraphBuilder(), [_NO_WORD]
    ends = [builder.START]
    for place, variants in _slots(transcript, dictionary, decoder.phones, breaks):
        reached = []
        for phones, probability in variants:
            sources, weight = ends, math.log(probability)
            for phone in phones:
                node = builder.node(numbers[phone])
                places.append(place)
                for source in sources:
                    builder.arc(source, node, weight)
                sources, weight = [node], 0.0
            reached += sources
        ends = list(dict.fromkeys(reached))
    for source in ends:
        builder.arc(source, builder.END)
    outer = builder.build()
    if decoder.blank is None:
        states, phone_nodes, *_ = Parts([models[phone] for phone in decoder.phones]).expand(outer)
    else:
        states, phone_nodes = _with_blanks(outer, np.flatnonzero(decoder.class_phones >= 0), decoder.blank)
    return ForcedGraph(
        states, phone_nodes, [decoder.phones[each] for each in outer.classes], places, transcript
    )


def breaks_at(pauses: Sequence[tuple[float, float]], spoken: Transcription) -> set[int]:
    """These are the places in a timed transcript that follow a gap with one of the pauses in it."""
    gaps = [(one.end_100ns or 0, other.start_100ns or 0) for one, other in pairwise(spoken)]
    middles = [(start + end) / 2 * TICKS_PER_SECOND for start, end in pauses]
    return {
        place for place, (start, end) in enumerate(gaps, 1) if any(start <= each < end for each in middles)
    }


def ending_at(pauses: Sequence[tuple[float, float]], segments: Transcription) -> Transcription:
    """Only silence lasts through a pause. CTC's blanks, or a lack of any silence, would let a phone do so."""
    spans = [(round(start * TICKS_PER_SECOND), round(end * TICKS_PER_SECOND)) for start, end in pauses]

    def ended(segment: Segment) -> Segment:
        first, last = segment.start_100ns or 0, segment.end_100ns or 0
        within = (start for start, end in spans if first < start < (start + end) // 2 < last)
        return segment if segment.name in _SILENCES else segment._replace(end_100ns=next(within, last))

    return tuple(map(ended, segments))


def _slots(
    transcript: Sequence[str], dictionary: Dictionary | None, known: Sequence[str], breaks: Container[int]
) -> list[tuple[int, Variants]]:
    if not transcript:
        raise SenoneError("the transcript is empty")
    if dictionary is None:
        said: list[Variants] = [[((phone,), 1)] for phone in transcript]
    elif unknown := [word for word in dict.fromkeys(transcript) if word not in dictionary]:
        raise SenoneError(f"the dictionary lacks {first_few(list(map(repr, unknown)))}")
    else:
        said = [[(each.models, each.probability) for each in dictionary[word]] for word in transcript]

    silence = tuple(phone for phone in _SILENCES if phone in known)[:1]
    if dictionary and SENTENCE_END in dictionary:
        silence = dictionary[SENTENCE_END][0].models
    used = dict.fromkeys(
        [*(phone for variants in said for phones, _ in variants for phone in phones), *silence]
    )
    if unknown := [phone for phone in used if phone not in known]:
        advice = "" if dictionary else "; words need a dictionary"
        raise SenoneError(f"the model has no phone {first_few(list(map(repr, unknown)))}{advice}")

    slots: list[tuple[int, Variants]] = []
    for place in range(len(said) + 1):
        neighbours = said[max(place - 1, 0) : place + 1]
        is_open = dictionary is not None or place in (0, len(said)) or place in breaks
        if silence and is_open and not any(variants[0][0] == silence for variants in neighbours):
            slots.append((_NO_WORD, [((), 1), (silence, 1)]))
        slots += [(place, variants) for variants in said[place : place + 1]]
    return slots


def _with_blanks(outer: Graph, classes: Ints, blank: int) -> tuple[Graph, Ints]:
    """Blanks may follow any node and count as a part of it. They must come between equal phones."""
    builder = GraphBuilder()
    nodes = [builder.START, *(builder.node(classes[phone]) for phone in outer.classes[1:-1]), builder.END]
    blanks = [builder.node(blank) for _ in nodes[:-1]]
    for node, pause in zip(nodes, blanks, strict=False):
        if node != builder.START:
            builder.arc(node, node)
        builder.arc(node, pause)
        builder.arc(pause, pause)
    for source, target, weight in zip(outer.sources, outer.targets, outer.weights, strict=True):
        builder.arc(blanks[source], nodes[target], weight)
        if outer.classes[source] != outer.classes[target]:
            builder.arc(nodes[source], nodes[target], weight)
    return builder.build(), np.array([*range(outer.end), *range(outer.end), outer.end])
