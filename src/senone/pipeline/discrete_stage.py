"""The steps of HTK's walk-through: HLEd, HQuant, and then HInit, HRest and HERest on discrete models."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from senone.core.errors import InputError, SenoneError, first_few
from senone.core.progress import Progress
from senone.core.resources import RECIPES
from senone.corpora.corpus import Corpus, Utterance, phones_of
from senone.corpora.label_edit import LabelEditor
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
from senone.pipeline.feature_stage import feature_frames, features_identity
from senone.pipeline.runs.folder import CODEBOOK_FILE
from senone.pipeline.settings import DiscreteSettings, FrontEndSettings
from senone.pipeline.trained_hmms import TrainedHmms, cached_hmms

_REVISION = 1
"""Raise this when the steps change, so that cached models are trained again."""


def relabelled(corpus: Corpus, script_name: str) -> Corpus:
    """The corpus with the labels that an HLEd script makes of its own."""
    shipped = {file.stem: file for file in RECIPES.glob("htk/*.led")}
    script = shipped.get(script_name) or Path(script_name).expanduser()
    editor = LabelEditor.read(script)

    def edited(utterances: tuple[Utterance, ...]) -> tuple[Utterance, ...]:
        return tuple(replace(each, segments=editor.edit(each.segments)) for each in utterances)

    corpus = replace(corpus, train=edited(corpus.train), dev=edited(corpus.dev), test=edited(corpus.test))
    if emptied := [utterance.key for utterance in corpus.utterances if not utterance.segments]:
        raise InputError(script, f"leaves no label in {first_few(emptied)}")
    classes = phones_of(corpus.utterances)
    remark = f"The error rate is that of the labels made by {script.name}: {first_few(list(classes), 9)}."
    return replace(
        corpus,
        phones=classes,
        has_timit_phones=False,
        is_standard_timit=False,
        remarks=(*corpus.remarks, remark),
    )


def check_discrete(corpus: Corpus, front_end: FrontEndSettings, settings: DiscreteSettings) -> None:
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
    corpus: Corpus, front_end: FrontEndSettings, settings: DiscreteSettings, progress: Progress
) -> TrainedHmms:
    check_discrete(corpus, front_end, settings)
    kind, sizes = front_end.kind, settings.codebook.sizes
    widths = standard_widths(kind, front_end.dim, len(sizes))
    floored = UpdateRules(weight_floor=settings.probability_floor)

    def train(folder: Path) -> HmmSet:
        features = feature_frames(corpus.train, front_end, "train", progress)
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
    data = [features_identity(corpus.train, [front_end]), labels, corpus.phones]
    return cached_hmms([_REVISION, settings, data], train, front_end)


def _segments(
    corpus: Corpus, codes: list[np.ndarray], period_100ns: int, min_frames: int
) -> dict[str, list[np.ndarray]]:
    """Each label's stretches of the training set that are long enough for its states."""
    found = frames_by_label(
        codes, (utterance.segments for utterance in corpus.train), period_100ns, min_frames
    )
    return {name: found[name] for name in corpus.phones}
