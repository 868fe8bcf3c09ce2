"""Training one model on its own segments: HInit's Viterbi rounds and HRest's Baum-Welch."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senone.core.errors import SenoneError
from senone.features.clustering import cluster_list
from senone.features.streams import stream_columns
from senone.formats.hmm_set import Discrete, Gaussian, HmmSet, Mixture, Values
from senone.hmm.emissions import Emissions, in_blocks
from senone.hmm.settings import UpdateRules
from senone.hmm.topology import physical_graphs, transition_counts
from senone.hmm.updates import Statistics, floored_dprobs, update
from senone.search.forward_backward import expectations
from senone.search.viterbi import best_paths

log = logging.getLogger(__name__)

MIN_SEGMENTS = 3


class Round(NamedTuple):
    log_likelihood: float
    """The mean over the segments, under the model from before this round."""
    num_segments: int
    converged: bool


def initialise(
    hmms: HmmSet,
    segments: Sequence[np.ndarray],
    rules: UpdateRules,
    max_rounds: int = 20,
    tolerance: float = 1e-4,
    *,
    from_scratch: bool = True,
) -> list[Round]:
    """HInit, on a set of one model: share each segment evenly among the states, then align and update."""
    ((name, model),) = hmms.models.items()
    if from_scratch:
        _segment_uniformly(hmms, segments, rules)
    rounds: list[Round] = []
    for _ in range(max_rounds):
        emissions, graphs = Emissions.of(hmms), physical_graphs(hmms)
        paths = best_paths(graphs[model], segments, emissions.scores)
        rounds.append(
            _round(name, np.array([path.score if path else -np.inf for path in paths]), rounds, tolerance)
        )
        if rounds[-1].converged:
            break
        found = [(frames, path) for frames, path in zip(segments, paths, strict=True) if path]
        frames = np.concatenate([frames for frames, _ in found])
        occupancies = np.eye(len(hmms.states))[np.concatenate([path.classes for _, path in found])]
        blocks = [
            emissions.sums(*pair, hard=True)
            for pair in zip(in_blocks(frames), in_blocks(occupancies), strict=True)
        ]
        sums = [np.sum(np.array(stream, np.float64), axis=0) for stream in zip(*blocks, strict=True)]
        _refuse_empty(hmms, name, sums)
        arc_counts = np.bincount(
            np.concatenate([path.arcs for _, path in found]), minlength=len(graphs[model].weights)
        )
        statistics = Statistics(emissions, sums, transition_counts(graphs, arc_counts.astype(np.float64)))
        update(hmms, statistics, rules, renormalise_codes=False)
    return rounds


def reestimate(
    hmms: HmmSet,
    segments: Sequence[np.ndarray],
    rules: UpdateRules,
    max_rounds: int = 20,
    tolerance: float = 1e-4,
) -> list[Round]:
    """HRest, on a set of one model."""
    ((name, model),) = hmms.models.items()
    rounds: list[Round] = []
    while len(rounds) < max_rounds and not (rounds and rounds[-1].converged):
        emissions, graphs = Emissions.of(hmms, weighted=False), physical_graphs(hmms)
        expected = expectations(graphs[model], segments, emissions.sums, emissions.scores)
        rounds.append(_round(name, expected.log_likelihoods, rounds, tolerance))
        update(
            hmms,
            Statistics(emissions, expected.sums, transition_counts(graphs, expected.arc_counts[0])),
            rules,
        )
    return rounds


def _round(name: str, log_likelihoods: np.ndarray, earlier: list[Round], tolerance: float) -> Round:
    usable = log_likelihoods[np.isfinite(log_likelihoods)]
    if not len(usable):
        raise SenoneError(f"no segment has a path through the model {name}; check its transitions")
    if len(usable) < (earlier[-1].num_segments if earlier else len(log_likelihoods)):
        log.warning(
            "%d segments have no path through %s, and are left out", len(log_likelihoods) - len(usable), name
        )
    mean = float(usable.mean())
    return Round(mean, len(usable), bool(earlier) and abs(mean - earlier[-1].log_likelihood) < tolerance)


def _refuse_empty(hmms: HmmSet, name: str, sums: list[np.ndarray]) -> None:
    for index, state in enumerate(hmms.states):
        for pdf, own in zip(state.streams, (stream[index] for stream in sums), strict=True):
            counts = [own.sum()] if isinstance(pdf, Discrete) else [own[slot, 0] for slot, _ in pdf.live()]
            if not min(counts):
                raise SenoneError(
                    f"state {index + 2} of {name}, or one of its components, gets no frame; "
                    "use fewer states or components, or more data"
                )


def _segment_uniformly(hmms: HmmSet, segments: Sequence[np.ndarray], rules: UpdateRules) -> None:
    ((name, model),) = hmms.models.items()
    lengths = np.array([len(frames) for frames in segments])
    places = np.concatenate([np.arange(length, dtype=np.float32) for length in lengths])
    # HTK divides in float32, which decides the frames on a boundary.
    states = (places / np.repeat(lengths.astype(np.float32) / len(model.states), lengths)).astype(int)
    frames, columns = np.concatenate(segments), stream_columns(hmms.kind, hmms.widths)
    for index, state in enumerate(model.states):
        own = frames[states == index]
        for stream, pdf in enumerate(state.streams):
            if isinstance(pdf, Mixture):
                try:
                    _cluster(
                        pdf, own[:, columns[stream]], hmms.variance_floor(stream, rules.variance_floor), rules
                    )
                except SenoneError as error:
                    raise SenoneError(f"state {index + 2} of {name}: {error}") from None
            elif "w" in rules.parameters:
                counts = np.bincount(own[:, stream].astype(int) - 1, minlength=len(pdf.dprobs))
                pdf.dprobs = floored_dprobs(counts / len(own), rules.weight_floor, renormalise=False)


def _cluster(mixture: Mixture, vectors: np.ndarray, floor: np.ndarray, rules: UpdateRules) -> None:
    centres, assignment = cluster_list(vectors, len(mixture.weights))
    for slot, centre in enumerate(centres.astype(np.float64)):
        members = vectors[assignment == slot]
        variance = np.maximum(members.var(axis=0, dtype=np.float64), np.maximum(floor, 1e-20))
        mixture.gaussians[slot] = gaussian = mixture.gaussians[slot] or Gaussian(
            Values(centre), Values(variance)
        )
        if "m" in rules.parameters:
            gaussian.mean.array = centre
        if "v" in rules.parameters:
            gaussian.variance.array = variance
        if "w" in rules.parameters:
            mixture.weights[slot] = len(members) / len(vectors)
