"""The classic schedule that trains Gaussian monophones, from label times or from a flat start."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from senone.core.errors import first_few
from senone.core.progress import SILENT, Progress
from senone.core.segment import FRAME_100NS, Transcription
from senone.features.labelled_frames import frames_by_label
from senone.formats.dictionary import Dictionary
from senone.formats.hmm_set import HmmSet
from senone.formats.parameter_kind import USER, ParameterKind
from senone.graphs.lexicon import Lexicon
from senone.hmm.embedded import embedded_pass, model_chains
from senone.hmm.isolated import MIN_SEGMENTS, initialise, reestimate
from senone.hmm.prototypes import flat_start, prototype, set_variance_floors
from senone.hmm.settings import MonophoneSettings, UpdateRules
from senone.hmm.splitting import split_mixtures
from senone.hmm.topology import model_graphs

log = logging.getLogger(__name__)

_LEAST_GLOBAL_VARIANCE = 1e-6


def train_monophones(
    utterances: Sequence[np.ndarray],
    transcripts: Sequence[Transcription],
    keys: Sequence[str],
    settings: MonophoneSettings,
    *,
    phones: Sequence[str] = (),
    dictionary: Dictionary | None = None,
    kind: ParameterKind = USER,
    period_100ns: int = FRAME_100NS,
    progress: Progress = SILENT,
    on_pass: Callable[[int, float], None] = lambda gaussians, log_likelihood: None,
) -> HmmSet:
    """Train on float32 [frames, dim] utterances. With a dictionary, the transcripts are words.

    There is a model for each of `phones`, and for any other that the transcripts or the dictionary have.
    One that occurs under three times keeps the global mean and variance. `on_pass` is told the number of
    Gaussians in each pass, and the log likelihood of a frame.
    """
    names = [[segment.name for segment in transcript] for transcript in transcripts]
    spelt = [each.models for variants in dictionary.values() for each in variants] if dictionary else names
    inventory = dict.fromkeys([*phones, *sorted({phone for each in spelt for phone in each})])
    widths = [utterances[0].shape[1]]
    hmms = HmmSet.of(
        kind, widths, {phone: prototype(settings.num_states, widths, [1]) for phone in inventory}
    )
    variances = flat_start(hmms, utterances, least_variance=_LEAST_GLOBAL_VARIANCE)
    set_variance_floors(hmms, [settings.variance_floor * variance for variance in variances])

    stages = [count for count in settings.mixtures for _ in range(settings.passes)]
    timed = all(segment.end_100ns is not None for transcript in transcripts for segment in transcript)
    if timed and not settings.flat_start and not dictionary:
        _train_on_segments(hmms, utterances, transcripts, settings, period_100ns, progress)
    else:
        stages = [1] * settings.flat_start_passes + stages
    if dictionary:
        lexicon = Lexicon(model_graphs(hmms), dictionary, (word for each in names for word in each))
        graphs = [lexicon.transcript_network(each).models.graph for each in names]
    else:
        graphs = model_chains(hmms, names)

    with progress.task("Training monophones", len(stages) * len(utterances)) as advance:
        for count in stages:
            split_mixtures(hmms, count)
            result = embedded_pass(hmms, graphs, utterances, UpdateRules(), advance=advance)
            on_pass(count * settings.num_states * len(inventory), result.log_likelihood_per_frame)
    if lost := [keys[index] for index in np.flatnonzero(np.isinf(result.log_likelihoods)).tolist()]:
        log.warning(
            "%d utterances are too short for their states, and were left out: %s", len(lost), first_few(lost)
        )
    if rare := [name for name, model in hmms.models.items() if model in result.frozen]:
        log.warning("%d phones are too rare to train: %s", len(rare), first_few(rare))
    return hmms


def _train_on_segments(
    hmms: HmmSet,
    utterances: Sequence[np.ndarray],
    transcripts: Sequence[Transcription],
    settings: MonophoneSettings,
    period_100ns: int,
    progress: Progress,
) -> None:
    found = frames_by_label(utterances, transcripts, period_100ns, settings.num_states)
    segments = {name: found[name] for name in hmms.models}
    with progress.task("Starting monophones", len(segments)) as advance:
        for name, pieces in segments.items():
            if len(pieces) >= MIN_SEGMENTS:
                alone = replace(hmms, models={name: hmms.models[name]})
                # A loop that no segment used would be closed for good, so transitions wait for Baum-Welch.
                initialise(alone, pieces, UpdateRules("mvw"), settings.segment_rounds)
                reestimate(alone, pieces, UpdateRules(), settings.segment_rounds)
            advance(1)
