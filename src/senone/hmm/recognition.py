"""HVite: recognition and forced alignment, traced at word, model and state level."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from senone.core.progress import Advance, ignore_advance
from senone.formats.dictionary import Dictionary, Pronunciation
from senone.formats.hmm_set import HmmSet
from senone.graphs.expansion import INNER
from senone.graphs.graph import NULL, Graph, Ints
from senone.graphs.lexicon import WordGraph, one_model_words
from senone.hmm.emissions import Emissions
from senone.hmm.vocabulary import Vocabulary
from senone.search.bands import Beam
from senone.search.viterbi import Path, paths_as_found

Span = TypeVar("Span")


class StateSpan(NamedTuple):
    """Spans cover the frames `start .. stop - 1`, and scores are natural logs."""

    number: int
    """HTK's: the first emitting state is 2."""
    start: int
    stop: int
    score: float
    """This counts its outputs, its loops and the transition out of it, but not a model's entry."""


class ModelSpan(NamedTuple):
    name: str
    start: int
    stop: int
    score: float
    states: list[StateSpan]
    """There are none if the model was skipped, or if they were not asked for."""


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
    vocabulary: Vocabulary,
    networks: WordGraph | Sequence[WordGraph],
    utterances: Sequence[np.ndarray],
    advance: Advance = ignore_advance,
    beam: Beam = None,
    with_states: bool = True,
) -> Iterator[tuple[int, Hypothesis]]:
    """Give each utterance's place and its best path through one network, or through its own, if it has one.

    Each is traced when it is asked for, because a corpus's spans would keep the garbage collector busy.
    """
    graphs: Graph | list[Graph]
    if isinstance(networks, WordGraph):
        graphs, networks = networks.states.graph, [networks] * len(utterances)
    else:
        graphs = [each.states.graph for each in networks]
    for index, path in paths_as_found(
        graphs, utterances, Emissions.of(vocabulary.hmms).scores, advance, beam
    ):
        yield index, _trace(vocabulary, networks[index], path, with_states)


def align(
    hmms: HmmSet,
    transcripts: Sequence[Sequence[str]],
    utterances: Sequence[np.ndarray],
    dictionary: Dictionary | None = None,
    advance: Advance = ignore_advance,
) -> list[Hypothesis | None]:
    """Force each utterance through its words or, without a dictionary, its phones."""
    words = (word for transcript in transcripts for word in transcript)
    vocabulary = Vocabulary(hmms, dictionary or one_model_words(hmms.models), words)
    networks = list(map(vocabulary.lexicon.transcript_network, transcripts))
    found = dict(recognise(vocabulary, networks, utterances, advance))
    return [found.get(index) for index in range(len(utterances))]


def _trace(vocabulary: Vocabulary, network: WordGraph, path: Path, with_states: bool) -> Hypothesis:
    graph, phones = network.states.graph, network.models.graph
    outer_arcs, frames = network.states.outer_arcs[path.arcs], path.frames_before(graph)
    # The acoustic score up to each arc, with its own weight but without the frame that it leads to.
    totals = np.cumsum(graph.weights[path.arcs] * (outer_arcs == INNER))
    totals += np.append(0, np.cumsum(path.frame_scores, dtype=np.float64))[frames]

    # A state lies between two arcs that are no loops.
    sources = graph.sources[path.arcs]
    moves = np.flatnonzero(sources != graph.targets[path.arcs])
    leaving = np.flatnonzero((graph.classes[sources[moves]] != NULL) & with_states)
    starts, left = moves[leaving - 1], moves[leaving]
    numbers = network.states.inner_nodes[sources[left]] + 1
    states = _spans(StateSpan, numbers, frames[starts], frames[left], totals[left] - totals[starts])

    # A model lies between two arcs of the graph of phones.
    steps = np.flatnonzero(outer_arcs != INNER)
    taken = outer_arcs[steps]
    entered = phones.classes[phones.targets[taken]]
    into = np.flatnonzero(entered != NULL)
    starts, stops = steps[into], steps[into + 1]
    models = _spans(
        ModelSpan,
        vocabulary.model_names(entered[into]),
        frames[starts],
        frames[stops],
        totals[stops] - totals[starts],
        _pieces(states, np.searchsorted(left, stops)),
    )

    # A word ends at the last arc of its pronunciation.
    within = np.flatnonzero(taken >= len(network.words.weights))
    part_arcs = network.models.part_arcs[taken[within] - len(network.words.weights)]
    endings = [vocabulary.lexicon.endings[arc] for arc in part_arcs.tolist()]
    lasts = within[[ending is not None for ending in endings]]
    bounds = np.append(0, frames[steps[lasts]])
    words = _spans(
        WordSpan,
        list(filter(None, endings)),
        bounds[:-1],
        bounds[1:],
        np.diff(np.cumsum(phones.weights[taken])[lasts], prepend=0),
        _pieces(models, np.searchsorted(into, lasts)),
    )
    return Hypothesis(path.score, words)


def _spans(kind: Callable[..., Span], *columns: np.ndarray | list[Any]) -> list[Span]:
    return list(map(kind, *(each if isinstance(each, list) else each.tolist() for each in columns)))


def _pieces(spans: list[Span], stops: Ints) -> list[list[Span]]:
    return [spans[start:stop] for start, stop in pairwise([0, *stops.tolist()])]
