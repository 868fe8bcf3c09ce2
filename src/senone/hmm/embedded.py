"""HERest: a Baum-Welch pass over whole utterances, each through the models of its transcript."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from senone.core.errors import SenoneError, first_few
from senone.core.progress import Advance, ignore_advance
from senone.formats.hmm_set import HmmSet, Model
from senone.graphs.expansion import Parts
from senone.graphs.graph import Floats, Graph, chain
from senone.hmm.emissions import Emissions
from senone.hmm.settings import UpdateRules
from senone.hmm.topology import model_graphs, transition_counts
from senone.hmm.updates import Statistics, update
from senone.search.bands import Beam
from senone.search.forward_backward import expectations


class Pass(NamedTuple):
    log_likelihoods: Floats
    """[utterances] Under the old models. Minus infinity for one with no path, which was left out."""
    num_frames: int
    """Of the utterances that were used."""
    visits: dict[Model, Floats]
    """How often each model was entered, and then each of its states' occupancy."""
    frozen: set[Model]
    """The models that occurred too seldom, and stayed as they were."""

    @property
    def log_likelihood_per_frame(self) -> float:
        return float(self.log_likelihoods[np.isfinite(self.log_likelihoods)].sum() / self.num_frames)


def model_chains(hmms: HmmSet, transcripts: Sequence[Sequence[str]]) -> list[Graph]:
    """Transcripts of model names, as graphs whose classes are places in `hmms.models`."""
    numbers = {name: number for number, name in enumerate(hmms.models)}
    if unknown := sorted({name for names in transcripts for name in names} - set(numbers)):
        raise SenoneError(f"there is no model for the labels {first_few(unknown)}")
    return [chain(np.array([numbers[name] for name in names], np.int64)) for names in transcripts]


def embedded_pass(
    hmms: HmmSet,
    transcripts: Sequence[Graph],
    utterances: Sequence[np.ndarray],
    rules: UpdateRules,
    min_occurrences: int = 3,
    advance: Advance = ignore_advance,
    beam: Beam = None,
) -> Pass:
    """Update the models in place. `transcripts` are `model_chains`, or other graphs of models."""
    graphs, emissions = list(model_graphs(hmms).values()), Emissions.of(hmms, weighted=False)
    expansions = list(map(Parts(graphs).expand, transcripts))
    expected = expectations(
        [each.graph for each in expansions], utterances, emissions.sums, emissions.scores, advance, beam
    )
    num_frames = sum(
        len(utterances[index]) for index in np.flatnonzero(np.isfinite(expected.log_likelihoods)).tolist()
    )
    if not num_frames:
        raise SenoneError("no utterance can be aligned: all have fewer frames than their labels have states")

    arc_counts = np.zeros(sum(len(graph.weights) for graph in graphs))
    for transcript, expansion, counts in zip(transcripts, expansions, expected.arc_counts, strict=True):
        np.add.at(arc_counts, expansion.part_arcs, counts[len(transcript.weights) :])
    transitions = transition_counts(hmms, arc_counts)
    visits: dict[Model, Any] = defaultdict(float)
    for name, model in hmms.models.items():
        visits[model] += transitions[name][:-1].sum(axis=1)
    frozen = {model for model, counts in visits.items() if round(counts[0]) < min_occurrences}
    update(hmms, Statistics(emissions, expected.sums, transitions), rules, frozen)
    return Pass(expected.log_likelihoods, num_frames, dict(visits), frozen)
