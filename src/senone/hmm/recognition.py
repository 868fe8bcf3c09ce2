"""HVite: recognition and forced alignment, traced at word, model and state level."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senone.core.progress import Advance, ignore_advance
from senone.formats.dictionary import Dictionary, Pronunciation
from senone.formats.hmm_set import HmmSet
from senone.graphs.graph import NULL
from senone.graphs.lexicon import Lexicon, WordGraph, one_model_words
from senone.hmm.emissions import Emissions
from senone.hmm.topology import model_graphs
from senone.search.viterbi import Path, best_paths


class StateSpan(NamedTuple):
    """Spans cover the frames `start .. stop - 1`, and scores are natural logs."""

    number: int
    """HTK's: the first emitting state is 2."""
    start: int
    stop: int
    score: float
    """Its outputs, its loops and the transition out of it. A model's first also has the entry."""


class ModelSpan(NamedTuple):
    name: str
    start: int
    stop: int
    score: float
    states: list[StateSpan]
    """None if the model was skipped."""


class WordSpan(NamedTuple):
    pronunciation: Pronunciation
    start: int
    stop: int
    language_score: float
    """The scaled lattice arcs since the last word, the word penalty, and the pronunciation's probability."""
    models: list[ModelSpan]

    @property
    def acoustic_score(self) -> float:
        return sum(model.score for model in self.models)


class Hypothesis(NamedTuple):
    score: float
    words: list[WordSpan]


def recognise(
    hmms: HmmSet,
    lexicon: Lexicon,
    networks: WordGraph | Sequence[WordGraph],
    utterances: Sequence[np.ndarray],
    advance: Advance = ignore_advance,
) -> list[Hypothesis | None]:
    """The best path through one network, or through each utterance's own; None where there is none."""
    if isinstance(networks, WordGraph):
        paths = best_paths(networks.states.graph, utterances, Emissions.of(hmms).scores, advance)
        networks = [networks] * len(utterances)
    else:
        paths = best_paths(
            [each.states.graph for each in networks], utterances, Emissions.of(hmms).scores, advance
        )
    return [path and _trace(lexicon, network, path) for network, path in zip(networks, paths, strict=True)]


def align(
    hmms: HmmSet,
    transcripts: Sequence[Sequence[str]],
    utterances: Sequence[np.ndarray],
    dictionary: Dictionary | None = None,
    advance: Advance = ignore_advance,
) -> list[Hypothesis | None]:
    """Force each utterance through its words or, without a dictionary, its phones."""
    words = (word for transcript in transcripts for word in transcript)
    lexicon = Lexicon(model_graphs(hmms), dictionary or one_model_words(hmms.models), words)
    return recognise(hmms, lexicon, list(map(lexicon.transcript_network, transcripts)), utterances, advance)


def _trace(lexicon: Lexicon, network: WordGraph, path: Path) -> Hypothesis:
    graph, inner = network.states.graph, network.states.inner_nodes
    num_between_words, num_above_models = len(network.words.weights), len(network.models.graph.weights)
    weights, frames = graph.weights[path.arcs], path.frames_before(graph)
    # The acoustic score up to each arc, with its own weight but without the frame that it leads to.
    totals = np.cumsum(weights * (path.arcs >= num_above_models))
    totals += np.append(0, np.cumsum(path.frame_scores, dtype=np.float64))[frames]
    sources, targets = graph.sources[path.arcs], graph.targets[path.arcs]
    model_numbers = network.models.graph.classes[network.states.outer_nodes[targets]]
    columns = (
        path.arcs,
        weights,
        frames,
        totals,
        inner[sources],
        graph.classes[targets] == NULL,
        model_numbers,
    )

    words: list[WordSpan] = []
    models: list[ModelSpan] = []
    states: list[StateSpan] = []
    word_start = model_start = state_start = 0
    language = before_model = before_state = 0.0
    steps = zip(*(column[sources != targets].tolist() for column in columns), strict=True)
    for arc, weight, frame, total, source, is_exit, model in steps:
        if arc < num_above_models:
            language += weight
            within_word = arc - num_between_words
            if within_word >= 0 and (ended := lexicon.endings[network.models.part_arcs[within_word]]):
                words.append(WordSpan(ended, word_start, frame, language, models))
                word_start, language, models = frame, 0.0, []
            continue
        if source:
            states.append(StateSpan(source + 1, state_start, frame, total - before_state))
            state_start, before_state = frame, total
        if is_exit:
            models.append(
                ModelSpan(lexicon.model_names[model], model_start, frame, total - before_model, states)
            )
            model_start, before_model, before_state, states = frame, total, total, []
    return Hypothesis(path.score, words)
