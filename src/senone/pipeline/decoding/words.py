"""What word transcripts add: pronunciations, silences that may or may not be there, and a word bigram."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from senone.core.segment import Segment
from senone.corpora.corpus import Corpus, Utterance
from senone.corpora.label_statistics import LabelStatistics
from senone.corpora.transcripts import SENTENCE_END, SENTENCE_START, SILENCE
from senone.formats.dictionary import Dictionary, Pronunciation
from senone.formats.label_file import Labels
from senone.formats.slf import Lattice
from senone.graphs.blanks import with_blanks
from senone.graphs.lattice_building import backoff_lattice
from senone.graphs.lexicon import Lexicon
from senone.graphs.phone_loop import NO_PHONE, PhoneLoop
from senone.graphs.units import Units
from senone.pipeline.decoding.decoder import Decoder
from senone.pipeline.decoding_settings import DecodingSettings

PAUSE = "optional silence"  # no word of a transcript has a space in it
_PAUSE_PROBABILITY = 0.5


def _sentence_ends(corpus: Corpus) -> Dictionary:
    """Give the silences that the corpus's own phone transcripts begin and end with."""
    ends: Dictionary = {}
    for word in (SENTENCE_START, SENTENCE_END):
        models = corpus.dictionary[word][0].models if word in corpus.dictionary else (SILENCE,)
        ends[word] = (Pronunciation(word, models, ""),)
    return ends


def pauses(silence: tuple[str, ...]) -> tuple[Pronunciation, ...]:
    """Give the two ways to say `PAUSE`: as nothing, and as these phones of silence."""
    ways = ((), 1 - _PAUSE_PROBABILITY), (silence, _PAUSE_PROBABILITY)
    return tuple(Pronunciation(PAUSE, phones, "", chance) for phones, chance in ways)


def _pauses_of(corpus: Corpus) -> tuple[Pronunciation, ...]:
    return pauses(_sentence_ends(corpus)[SENTENCE_END][0].models)


def forced_words(utterance: Utterance) -> list[str]:
    """Give the transcript that an utterance is forced through, in the words of `forcing_dictionary`."""
    with_pauses = [each for word in utterance.words for each in (PAUSE, word)][1:]
    return [SENTENCE_START, *with_pauses, SENTENCE_END]


def forcing_dictionary(corpus: Corpus) -> Dictionary:
    spoken = {word: corpus.dictionary[word] for utterance in corpus.utterances for word in utterance.words}
    return spoken | _sentence_ends(corpus) | {PAUSE: _pauses_of(corpus)}


class WordNetwork(NamedTuple):
    """A lattice of words and their dictionary are what HVite needs besides the models."""

    lattice: Lattice
    dictionary: Dictionary

    @classmethod
    def of(cls, corpus: Corpus) -> "WordNetwork":
        """Build HLStats' back-off bigram of the training transcripts. Each word may end in silence."""
        vocabulary = sorted({word for utterance in corpus.train for word in utterance.words})
        statistics = LabelStatistics(vocabulary, SENTENCE_START, SENTENCE_END)
        for utterance in corpus.train:
            statistics.add(Labels(utterance.key, tuple(map(Segment, utterance.words)), ()))
        endings = _pauses_of(corpus)
        dictionary = {
            word: tuple(
                replace(each, models=each.models + end.models, probability=each.probability * end.probability)
                for each in corpus.dictionary[word]
                for end in endings
            )
            for word in vocabulary
        }
        lattice = backoff_lattice(statistics.backoff_bigram(), SENTENCE_START, SENTENCE_END)
        return cls(lattice, _sentence_ends(corpus) | dictionary)

    def decoder(self, units: Units, settings: DecodingSettings) -> Decoder:
        """Build a decoder of words. A word lasts until the next, so its pause is a part of it."""
        words = list(self.dictionary)
        lexicon = Lexicon(units.contexts or units.models, self.dictionary, words)
        between, phones, states = lexicon.lattice_network(self.lattice)
        if units.blank is not None:
            states = with_blanks(phones.graph, units)
        is_silent = [number for number, word in enumerate(words) if word in (SENTENCE_START, SENTENCE_END)]
        begun = between.classes[between.targets]
        begun[np.isin(begun, is_silent)] = NO_PHONE
        language_scores = states.on_arcs(between.weights, 0.0)
        graph = replace(states.graph, weights=states.graph.weights - language_scores)
        loop = PhoneLoop(graph, language_scores, states.on_arcs(begun, NO_PHONE))
        return Decoder(tuple(words), np.full(len(units.names), NO_PHONE), units.blank, loop, settings)
