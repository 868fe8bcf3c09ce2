"""From words to states: lattices and transcripts, expanded through the dictionary and the models."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from senone.core.errors import Faults, InputError, SenoneError, first_few
from senone.core.files import StrPath
from senone.formats.dictionary import Dictionary, Pronunciation
from senone.formats.slf import LOG_ZERO, Lattice
from senone.graphs.contexts import Contexts
from senone.graphs.expansion import Expansion, Parts, PlainExpansion
from senone.graphs.graph import NULL, Graph, GraphBuilder, chain


@dataclass(frozen=True)
class WordWeights:
    """HVite's -s, -p and -r."""

    lm_scale: float = 1.0
    word_penalty: float = 0.0
    pronunciation_scale: float = 1.0


class WordGraph(NamedTuple):
    """Each graph expands the one before. The arcs of `models.graph` begin with those between words."""

    words: Graph
    models: PlainExpansion
    states: Expansion


def one_model_words(names: Iterable[str]) -> Dictionary:
    """The dictionary for transcripts of phones."""
    return {name: (Pronunciation(name, (name,), name),) for name in names}


class Lexicon:
    """A lexicon puts some words of a dictionary, made of these models, into graphs. `path` places errors."""

    def __init__(
        self,
        models: Mapping[str, Graph] | Contexts,
        dictionary: Dictionary,
        words: Iterable[str],
        weights: WordWeights = WordWeights(),
        path: StrPath = "the dictionary",
    ) -> None:
        self.model_names = list(models.phones if isinstance(models, Contexts) else models)
        self._model_numbers = {name: number for number, name in enumerate(self.model_names)}
        self._weights = weights
        self._word_numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
        with Faults() as faults:
            if unknown := [word for word in self._word_numbers if word not in dictionary]:
                faults.add(SenoneError(f"{path} lacks {len(unknown)} of the words: {first_few(unknown, 20)}"))
            for each in (each for word in self._word_numbers for each in dictionary.get(word, ())):
                if missing := [name for name in each.models if name not in self._model_numbers]:
                    cause = f"{each.word} needs the model {missing[0]!r}, which is not in the model list"
                    faults.add(InputError(path, cause, each.line))
        self.endings: list[Pronunciation | None] = []
        """For the arcs within all words, laid end to end: the pronunciation that each one ends."""
        self._models = models if isinstance(models, Contexts) else Parts(list(models.values()))
        self._words = Parts([self._word_graph(dictionary[word]) for word in self._word_numbers])

    def _word_graph(self, pronunciations: Sequence[Pronunciation]) -> Graph:
        builder, weights = GraphBuilder(), self._weights
        following: dict[tuple[int, str], int] = {}
        for pronunciation in pronunciations:
            if not isinstance(self._models, Contexts):
                following.clear()  # only contexts multiply a word's first phones, so that sharing them pays
            last = builder.START
            for name in pronunciation.models:
                if (last, name) not in following:
                    following[last, name] = builder.node(self._model_numbers[name])
                    builder.arc(last, following[last, name])
                    self.endings.append(None)
                last = following[last, name]
            log_probability = weights.pronunciation_scale * math.log(pronunciation.probability)
            builder.arc(last, builder.END, weights.word_penalty + log_probability)
            self.endings.append(pronunciation)
        return builder.build()

    def transcript_network(self, words: Sequence[str]) -> WordGraph:
        """These words in order, with all their pronunciations."""
        spoken = chain(np.array([self._word_numbers[word] for word in words], np.int64))
        models = self._words.expand(spoken)
        return WordGraph(spoken, models, self._models.expand(models.graph))

    def lattice_network(self, lattice: Lattice) -> WordGraph:
        builder = GraphBuilder()
        nodes = [builder.node(NULL if word is None else self._word_numbers[word]) for word in lattice.words]
        builder.arc(builder.START, nodes[lattice.start])
        builder.arc(nodes[lattice.end], builder.END)
        for source, target, log_probability in lattice.arcs:
            if log_probability > LOG_ZERO:
                builder.arc(nodes[source], nodes[target], self._weights.lm_scale * log_probability)
        models = self._words.expand(words := builder.build())
        expand = self._models.expand_compactly if isinstance(self._models, Contexts) else self._models.expand
        return WordGraph(words, models, expand(models.graph))
