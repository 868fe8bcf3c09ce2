"""HERest: a Baum-Welch pass over whole utterances, each through the models of its transcript."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from senone.core.errors import InputError, SenoneError, first_few
from senone.core.files import StrPath
from senone.core.progress import Advance, ignore_advance
from senone.formats.hmm_set import HmmSet, Model
from senone.formats.tensor_file import read_tensors, write_tensors
from senone.graphs.expansion import Parts
from senone.graphs.graph import NULL, Floats, Graph, chain
from senone.hmm.emissions import Emissions
from senone.hmm.settings import UpdateRules
from senone.hmm.topology import physical_graphs, transition_counts
from senone.hmm.updates import Statistics, update
from senone.search.bands import Beam
from senone.search.forward_backward import expectations

_ACCUMULATOR = "HERest accumulator"


class Accumulator(NamedTuple):
    """All that a pass needs to know of some utterances."""

    log_likelihoods: Floats
    """[utterances] Minus infinity for one with no path, which adds to nothing else."""
    num_frames: int
    arc_counts: Floats
    """The arcs are those of the `physical_graphs`, laid end to end."""
    sums: list[Floats]

    def plus(self, other: "Accumulator") -> "Accumulator":
        return Accumulator(
            np.concatenate([self.log_likelihoods, other.log_likelihoods]),
            self.num_frames + other.num_frames,
            self.arc_counts + other.arc_counts,
            [ours + theirs for ours, theirs in zip(self.sums, other.sums, strict=True)],
        )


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
    step = EmbeddedStep(hmms)
    return step.update(step.accumulate(transcripts, utterances, advance, beam), rules, min_occurrences)


class EmbeddedStep:
    """The two halves of a pass, between which accumulators may travel as files."""

    def __init__(self, hmms: HmmSet) -> None:
        self._hmms, self._graphs = hmms, physical_graphs(hmms)
        self._emissions = Emissions.of(hmms, weighted=False)

    def accumulate(
        self,
        transcripts: Sequence[Graph],
        utterances: Sequence[np.ndarray],
        advance: Advance = ignore_advance,
        beam: Beam = None,
    ) -> Accumulator:
        numbers = {model: number for number, model in enumerate(self._graphs)}
        physical = np.array([*map(numbers.__getitem__, self._hmms.models.values()), NULL])
        parts, emissions = Parts(list(self._graphs.values())), self._emissions
        expansions = [parts.expand(replace(each, classes=physical[each.classes])) for each in transcripts]
        expected = expectations(
            [each.graph for each in expansions], utterances, emissions.sums, emissions.scores, advance, beam
        )
        arc_counts = np.zeros(sum(len(graph.weights) for graph in self._graphs.values()))
        for transcript, expansion, counts in zip(transcripts, expansions, expected.arc_counts, strict=True):
            np.add.at(arc_counts, expansion.part_arcs, counts[len(transcript.weights) :])
        num_frames = sum(map(len, compress(utterances, np.isfinite(expected.log_likelihoods))))
        return Accumulator(expected.log_likelihoods, num_frames, arc_counts, expected.sums)

    def update(self, totals: Accumulator, rules: UpdateRules, min_occurrences: int) -> Pass:
        if not totals.num_frames:
            raise SenoneError(
                "no utterance can be aligned: all have fewer frames than their labels have states"
            )
        transitions = transition_counts(self._graphs, totals.arc_counts)
        visits = {model: counts[:-1].sum(axis=1) for model, counts in transitions.items()}
        frozen = {model for model, counts in visits.items() if round(counts.item(0)) < min_occurrences}
        update(self._hmms, Statistics(self._emissions, totals.sums, transitions), rules, frozen)
        return Pass(totals.log_likelihoods, totals.num_frames, visits, frozen)

    def write(self, path: StrPath, totals: Accumulator) -> None:
        arrays = {"log_likelihoods": totals.log_likelihoods, "arc_counts": totals.arc_counts}
        arrays |= {f"sums{stream}": sums for stream, sums in enumerate(totals.sums)}
        write_tensors(path, _ACCUMULATOR, {"models": self._checksum, "num_frames": totals.num_frames}, arrays)

    def read(self, path: StrPath) -> Accumulator:
        header, arrays = read_tensors(path, _ACCUMULATOR)
        if header["models"] != self._checksum:
            raise InputError(path, "was made with other models or another model list than these")
        sums = [arrays[f"sums{stream}"] for stream in range(len(self._emissions.streams))]
        return Accumulator(arrays["log_likelihoods"], header["num_frames"], arrays["arc_counts"], sums)

    @cached_property
    def _checksum(self) -> int:
        arrays = [np.asarray(stream.table) for stream in self._emissions.streams]
        for model, graph in self._graphs.items():
            arrays += [graph.classes, model.transitions.array]
        return zlib.crc32(b"".join(each.tobytes() for each in arrays))
