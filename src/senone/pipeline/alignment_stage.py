"""Forced alignment: the state of each frame, by HMMs or by a trained network, cached between runs."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from senone.core.cache import cached_stage
from senone.core.files import read_text, write_text
from senone.core.progress import Progress
from senone.core.segment import TICKS_PER_SECOND, Segment
from senone.corpora.corpus import Corpus, Utterance
from senone.corpora.frame_targets import FrameSegment
from senone.formats.hmm_set import HmmSet
from senone.graphs.graph import NULL, Graph
from senone.hmm.emissions import Emissions
from senone.hmm.network import Lexicon, one_model_words
from senone.hmm.topology import model_graphs, state_labels
from senone.pipeline.feature_stage import feature_frames, features_identity
from senone.pipeline.settings import FrontEndSettings
from senone.pipeline.target_stage import TargetFiles, Targets, framing, timed_lines
from senone.pipeline.trained_hmms import TrainedHmms
from senone.pipeline.words import forced_words, forcing_dictionary
from senone.search.batches import Emit
from senone.search.viterbi import best_paths

logger = logging.getLogger(__name__)

_REVISION = 1
"""Raise this when alignments change, so that cached ones are made again."""
_UNALIGNED_FILE, _STARTS_FILE = "unaligned.list", "starts.json"


class Aligner(NamedTuple):
    hmms: HmmSet
    """Their transitions, and the order of their states."""
    front_end: FrontEndSettings
    inputs_of: Callable[[str], Sequence[np.ndarray]]
    """A set's frames: what `emit` scores or, without it, the states' scores themselves."""
    emit: Emit | None
    identity: str
    """Changes whenever the models do."""


def hmm_aligner(trained: TrainedHmms, corpus: Corpus, progress: Progress) -> Aligner:
    model = trained.model

    def inputs_of(split: str) -> list[np.ndarray]:
        return model.observations(feature_frames(corpus.splits[split], model.front_end, split, progress))

    return Aligner(
        model.hmms, model.front_end, inputs_of, Emissions.of(model.hmms).scores, trained.folder.name
    )


class _States(NamedTuple):
    """An utterance's states, in order."""

    classes: np.ndarray
    starts_100ns: np.ndarray


_Found = Sequence[tuple[Utterance, _States]]


def aligned_states(
    aligner: Aligner, corpus: Corpus, front_end: FrontEndSettings, progress: Progress
) -> TargetFiles:
    """State labels of train and dev, for the frames of `front_end`, which need not be the aligner's."""

    def write(folder: Path, found: _Found) -> None:
        names = state_labels(aligner.hmms)
        lines = {u.key: timed_lines(_on_frames(states, names, _centres(u, front_end))) for u, states in found}
        Targets(names, lines).write(folder)

    frames = [framing(utterance, front_end) for utterance in corpus.train + corpus.dev]
    return TargetFiles(*_cached_alignment(aligner, corpus, write, frames, progress))


class Timed(NamedTuple):
    utterances: tuple[Utterance, ...]
    """These are train and dev, and each of their phones has its times."""
    unaligned: tuple[str, ...] = ()


def aligned_phones(aligner: Aligner, corpus: Corpus, progress: Progress) -> Timed:
    """Untimed phones get times. They stay the phones that are scored, so no variant or pause is added."""

    def write(folder: Path, found: _Found) -> None:
        graphs, starts = model_graphs(aligner.hmms), {}
        for utterance, states in found:
            firsts = np.cumsum([0, *(len(graphs[phone].classes[1:-1]) for phone in utterance.phones[:-1])])
            starts[utterance.key] = states.starts_100ns[firsts].tolist()
        write_text(folder / _STARTS_FILE, json.dumps(starts))

    of_phones = replace(corpus, dictionary={})
    folder, unaligned = _cached_alignment(aligner, of_phones, write, _STARTS_FILE, progress)
    starts = json.loads(read_text(folder / _STARTS_FILE))
    return Timed(tuple(_timed(u, starts[u.key]) for u in corpus.train + corpus.dev), unaligned)


def evenly_timed(corpus: Corpus) -> Timed:
    """The times are of the kind that `aligned_phones` gives, but no model needs training."""
    return Timed(tuple(_timed(u, _even_bounds(u)[:-1].tolist()) for u in corpus.train + corpus.dev))


def _timed(utterance: Utterance, starts_100ns: Sequence[float]) -> Utterance:
    if utterance.is_timed:
        return utterance
    bounds = [*map(round, starts_100ns), round(utterance.seconds * TICKS_PER_SECOND)]
    return replace(utterance, segments=tuple(map(Segment, utterance.phones, bounds, bounds[1:])))


def _cached_alignment(
    aligner: Aligner, corpus: Corpus, write: Callable[[Path, _Found], None], form: object, progress: Progress
) -> tuple[Path, tuple[str, ...]]:
    """The result is the folder that `write` fills, and the unaligned keys. `form` tells writers apart."""
    utterances = corpus.train + corpus.dev
    dictionary = forcing_dictionary(corpus) if corpus.dictionary else one_model_words(corpus.phones)
    transcripts = {u.key: forced_words(u) if corpus.dictionary else u.phones for u in utterances}

    def build(folder: Path) -> None:
        lexicon, found, unaligned = Lexicon(aligner.hmms, dictionary, dictionary), [], []
        for split in ("train", "dev"):
            members, inputs = corpus.splits[split], aligner.inputs_of(split)
            graphs = [lexicon.transcript_network(transcripts[u.key]).states.graph for u in members]
            with progress.task(f"Aligning {split}", len(members)) as advance:
                paths = best_paths(graphs, inputs, aligner.emit, advance)
            for utterance, graph, path in zip(members, graphs, paths, strict=True):
                if path:
                    states = _states_along(graph, path.arcs, _centres(utterance, aligner.front_end))
                else:
                    states = _even_states(utterance, model_graphs(aligner.hmms))
                    unaligned.append(utterance.key)
                found.append((utterance, states))
        write(folder, found)
        write_text(folder / _UNALIGNED_FILE, "".join(f"{key}\n" for key in unaligned))

    data = [features_identity(utterances, [aligner.front_end]), repr([u.segments for u in utterances])]
    inputs = [_REVISION, aligner.identity, data, repr(transcripts), dictionary, form]
    folder = cached_stage("alignments", inputs, build)
    if unaligned := read_text(folder / _UNALIGNED_FILE).split():
        logger.warning(
            "%d utterances have fewer frames than states and cannot be aligned, so their phones are split "
            "evenly: %s",
            len(unaligned),
            ", ".join(unaligned),
        )
    return folder, tuple(unaligned)


def evenly_aligned(hmms: HmmSet, corpus: Corpus, front_end: FrontEndSettings) -> TargetFiles:
    """Labels of the same kind as `aligned_states` gives, for which no model needs training."""
    names, graphs = state_labels(hmms), model_graphs(hmms)
    lines = {
        u.key: timed_lines(_on_frames(_even_states(u, graphs), names, _centres(u, front_end)))
        for u in corpus.train + corpus.dev
    }
    return Targets(names, lines).files()


def _centres(utterance: Utterance, front_end: FrontEndSettings) -> np.ndarray:
    """The time in 100 ns that each frame describes."""
    num_frames, period, window = framing(utterance, front_end)
    return np.arange(num_frames) * period + window / 2


def _states_along(graph: Graph, arcs: np.ndarray, centres: np.ndarray) -> _States:
    """A state starts half way between its first frame and the one before."""
    nodes = graph.targets[arcs]
    nodes = nodes[graph.classes[nodes] != NULL]
    firsts = np.flatnonzero(np.diff(nodes, prepend=0))
    return _States(graph.classes[nodes[firsts]], np.append(0, (centres[:-1] + centres[1:]) / 2)[firsts])


def _even_bounds(utterance: Utterance) -> np.ndarray:
    """Untimed phones share the utterance equally."""
    bounds = np.linspace(0, utterance.seconds * TICKS_PER_SECOND, len(utterance.segments) + 1)
    if utterance.is_timed:
        bounds[1:-1] = [segment.start_100ns for segment in utterance.segments[1:]]
    return bounds


def _even_states(utterance: Utterance, graphs: Mapping[str, Graph]) -> _States:
    """States share their phone's time equally."""
    bounds = _even_bounds(utterance)
    classes = [graphs[phone].classes[1:-1] for phone in utterance.phones]
    spans = zip(bounds, bounds[1:], map(len, classes), strict=False)
    return _States(np.concatenate(classes), np.concatenate([np.linspace(*s, endpoint=False) for s in spans]))


def _on_frames(states: _States, names: Sequence[str], centres: np.ndarray) -> list[FrameSegment]:
    """Each frame takes the state at its centre. With a longer shift, a short state may get none."""
    bounds = [*np.searchsorted(centres, states.starts_100ns).tolist(), len(centres)]
    segments = map(FrameSegment, (names[each] for each in states.classes), bounds, bounds[1:])
    return [segment for segment in segments if segment.end_frame > segment.start_frame]
