"""The steps of HTK's walk-through: HQuant, and then HInit, HRest and HERest on discrete models."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from senone.core.errors import SenoneError, first_few
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus
from senone.features.front_end import FrontEnd
from senone.features.labelled_frames import frames_by_label
from senone.features.quantisation import make_codebook, quantise
from senone.features.streams import standard_widths
from senone.formats.codebook import read_codebook, write_codebook
from senone.formats.hmm_set import HmmSet
from senone.formats.hmm_writer import write_hmm_set
from senone.formats.parameter_kind import ParameterKind
from senone.hmm.embedded import embedded_pass, model_chains
from senone.hmm.isolated import MIN_SEGMENTS, initialise, reestimate
from senone.hmm.prototypes import prototype
from senone.hmm.settings import UpdateRules
from senone.pipeline.runs.folder import CODEBOOK_FILE
from senone.pipeline.settings import DiscreteSettings
from senone.pipeline.stages.features import FeatureArchive
from senone.pipeline.systems.hmms import TrainedHmms, cached_hmms

_REVISION = 2
"""Raise this when the steps change, so that cached models are trained again."""


def check_discrete(corpus: Corpus, front_end: FrontEnd, settings: DiscreteSettings) -> None:
    """Refuse what training would stumble over, before any features are made."""
    if not all(utterance.is_timed for utterance in corpus.train):
        raise SenoneError("discrete models start from label times; for untimed labels, use recipe=timit/gmm")
    standard_widths(front_end.kind, front_end.dim, len(settings.codebook.sizes))
    no_codes = [np.empty((front_end.num_frames(u.num_samples, u.rate), 0)) for u in corpus.train]
    segments = _segments(corpus, no_codes, front_end.period_100ns, settings.num_states)
    if rare := [name for name, pieces in segments.items() if len(pieces) < MIN_SEGMENTS]:
        raise SenoneError(
            f"the labels {first_few(rare)} have under {MIN_SEGMENTS} training segments of "
            f"{settings.num_states} frames; merge them with others in labelScript"
        )


def trained_discrete_hmms(
    corpus: Corpus, front_end: FrontEnd, settings: DiscreteSettings, progress: Progress
) -> TrainedHmms:
    archive = FeatureArchive(corpus, "train", front_end, progress)
    kind, sizes = front_end.kind, settings.codebook.sizes
    widths = standard_widths(kind, front_end.dim, len(sizes))
    floored = UpdateRules(weight_floor=settings.probability_floor)

    def train(folder: Path) -> HmmSet:
        features = archive.all_frames()
        with progress.task("Making the codebook", 1):
            codebook = make_codebook(np.concatenate(features), kind, widths, settings.codebook)
        write_codebook(folder / CODEBOOK_FILE, codebook)
        codebook = read_codebook(folder / CODEBOOK_FILE)  # rounded, as recognition will find it
        codes = [quantise(frames, kind, codebook) for frames in features]
        segments = _segments(corpus, codes, front_end.period_100ns, settings.num_states)

        models = {name: prototype(settings.num_states, widths, sizes, is_discrete=True) for name in segments}
        hmms = HmmSet.of(ParameterKind.parse(f"{kind}_V"), widths, models)
        write_hmm_set(folder / "proto.mmf", hmms)
        for tool, step, rules in (("HInit", initialise, UpdateRules()), ("HRest", reestimate, floored)):
            with progress.task(tool, len(models)) as advance:
                for name, model in models.items():
                    step(replace(hmms, models={name: model}), segments[name], rules, settings.segment_rounds)
                    advance(1)
            write_hmm_set(folder / f"{tool.lower()}.mmf", hmms)
        chains = model_chains(hmms, [utterance.phones for utterance in corpus.train])
        with progress.task("HERest", settings.passes * len(codes)) as advance:
            for _ in range(settings.passes):
                embedded_pass(hmms, chains, codes, floored, advance=advance)
        return hmms

    labels = repr([utterance.segments for utterance in corpus.train])
    return cached_hmms([_REVISION, settings, archive.identity, labels, corpus.phones], train)


def _segments(
    corpus: Corpus, codes: list[np.ndarray], period_100ns: int, min_frames: int
) -> dict[str, list[np.ndarray]]:
    """Give each label's stretches of the training set that are long enough for its states."""
    found = frames_by_label(
        codes, (utterance.segments for utterance in corpus.train), period_100ns, min_frames
    )
    return {name: found[name] for name in corpus.phones}
