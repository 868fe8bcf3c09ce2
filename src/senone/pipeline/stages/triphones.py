"""Tied-state triphones of a corpus, stage by stage. Each stage is cached, and starts from the one before."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from senone.core.cache import cached_stage
from senone.core.errors import SenoneError, first_few
from senone.core.files import read_text, write_text
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus, phones_of
from senone.corpora.trainable import check_alignable
from senone.features.front_end import FrontEnd
from senone.formats.tensor_file import read_tensors, write_tensors
from senone.graphs.lexicon import one_model_words
from senone.graphs.phone_loop import NO_PHONE
from senone.graphs.units import Units
from senone.hmm.adaptation import Adapter, senone_loop
from senone.hmm.emissions import Emissions
from senone.hmm.mixtures import StateFrames, reestimated
from senone.hmm.settings import TriphoneSettings
from senone.hmm.tied_states import read_phone_questions
from senone.hmm.transforms import lda, transformed
from senone.hmm.triphone_files import has_htk_names, trees_text
from senone.hmm.triphones import PhoneAlignment, Triphones, tied_triphones
from senone.hmm.viterbi_training import Features, FmllrFeatures, MlltFeatures, train_triphones
from senone.pipeline.decoding.aligner import align
from senone.pipeline.decoding.words import forced_words, forcing_dictionary
from senone.pipeline.runs.folder import TREES_FILE
from senone.pipeline.stages.alignments import Aligner
from senone.pipeline.stages.features import FeatureArchive
from senone.pipeline.stages.monophones import trained_monophones
from senone.pipeline.stages.passes import PassLog
from senone.pipeline.systems.acoustic import arrays_under, named_under
from senone.pipeline.systems.feature_transform import FeatureTransform
from senone.pipeline.systems.hmms import FEATURES, TrainedHmms
from senone.pipeline.systems.system import System
from senone.pipeline.systems.triphones import TriphoneModel
from senone.reader.feature_source import FeatureSource
from senone.training.file_names import METRICS_FILE

_REVISION = 1
"""Raise this when training changes, so that cached models are trained again."""
_FILE, _KIND = "triphones.safetensors", "triphones"
_SILENCE_NAMES = ("sil", "pau", "h#", "sp")
_LEAST_VARIANCE = 1e-6
_BEAM = 200


class TrainedTriphones(NamedTuple):
    model: TriphoneModel
    """Its `transform` gives the features that it reads."""
    system: System
    """This holds the model with its front end and units."""
    files: dict[str, str]
    """This has the texts of the passes' log and of the trees."""
    identity: str
    """This changes with whatever the models depend on."""
    seconds: float
    """This includes the earlier stages."""
    aligned: list[int]
    """These are the places in the training set of the utterances that were learnt from."""
    alignment: PhoneAlignment
    """Training ended with this alignment of them."""


def trained_triphones(
    corpus: Corpus, front_end: FrontEnd, settings: TriphoneSettings, progress: Progress
) -> TrainedTriphones:
    """Only the training set is used, but every phone of the corpus gets a model in every context."""
    earlier: TrainedTriphones | TrainedHmms
    if settings.earlier:
        earlier = trained_triphones(corpus, front_end, settings.earlier, progress)
    else:
        earlier = trained_monophones(corpus, front_end, settings.monophones, progress)

    def build(folder: Path) -> None:
        began = time.perf_counter()
        stage = _Stage(corpus, front_end, settings, progress, earlier)
        model, alignment = stage.train(folder)
        header, arrays = model.stored()
        header |= {"seconds": earlier.seconds + time.perf_counter() - began, "aligned": stage.start[0]}
        write_tensors(
            folder / _FILE, _KIND, header, {**arrays, **named_under("alignment", alignment._asdict())}
        )

    questions = settings.questions and read_text(settings.questions)
    speakers = [utterance.speaker for utterance in corpus.train]
    inputs = [_REVISION, earlier.identity, replace(settings, questions=None), questions, speakers]
    folder = cached_stage("hmms", inputs, build)
    header, arrays = read_tensors(folder / _FILE, _KIND)
    model = TriphoneModel.restore(header, arrays, folder / _FILE, ())
    return TrainedTriphones(
        model,
        System(model, {FEATURES: front_end}, None, model.hmms.units),
        {path.name: read_text(path) for path in folder.iterdir() if path.name in (METRICS_FILE, TREES_FILE)},
        folder.name,
        header["seconds"],
        header["aligned"],
        PhoneAlignment(**arrays_under("alignment", arrays)),
    )


def triphone_aligner(
    corpus: Corpus, front_end: FrontEnd, settings: TriphoneSettings, progress: Progress
) -> Aligner:
    """The states are tied only in training, so those of monophones stand in for them until then."""
    check_alignable(corpus, front_end.num_frames, settings.monophones.num_states)
    check_triphones(corpus, settings)

    def trained() -> tuple[System, str]:
        triphones = trained_triphones(corpus, front_end, settings, progress)
        system, model = triphones.system, triphones.model
        if settings.fmllr:  # adapting is slow, so the result is cached for a network that reads it too
            bare = replace(model, transform=FeatureTransform())
            system = replace(system, acoustic=bare, transforms={FEATURES: model.transform})
        return system, triphones.identity

    units = Units.of_states(corpus.phones, settings.monophones.num_states)
    return Aligner(f"the tied-state triphones of {settings.name}", units, trained)


def check_triphones(corpus: Corpus, settings: TriphoneSettings) -> None:
    """Refuse before any training the silences and questions that do not suit the corpus."""
    spelt = (each.models for variants in forcing_dictionary(corpus).values() for each in variants)
    phones = sorted({*corpus.phones}.union(*spelt if corpus.dictionary else ()))
    if unknown := [phone for phone in settings.silence or () if phone not in phones]:
        raise SenoneError(f"triphones.silence names phones that the corpus lacks: {first_few(unknown)}")
    if set(silence_of(corpus, settings)).issuperset(phones_of(corpus.train)):
        raise SenoneError("every phone counts as silence; name the true ones, or none, in triphones.silence")
    if settings.questions:
        read_phone_questions(settings.questions, phones)


def silence_of(corpus: Corpus, settings: TriphoneSettings) -> tuple[str, ...]:
    """Give the phones of silence. The first is the one that most often stands at an utterance's edge."""
    edges = [phone for each in corpus.train for phone in (each.phones[0], each.phones[-1])]
    usual = (
        phone
        for phone in corpus.phones
        if phone.lower() in _SILENCE_NAMES or 2 * edges.count(phone) > len(edges)
    )
    return tuple(
        sorted(usual if settings.silence is None else settings.silence, key=edges.count, reverse=True)
    )


@dataclass(frozen=True)
class _Stage:
    corpus: Corpus
    front_end: FrontEnd
    settings: TriphoneSettings
    progress: Progress
    earlier: TrainedTriphones | TrainedHmms

    def train(self, folder: Path) -> tuple[TriphoneModel, PhoneAlignment]:
        """Leave the log of the passes and the trees in `folder`."""
        log = PassLog(folder, self.earlier.files)
        settings, (members, alignment), phones = self.settings, self.start, self._phones
        source = self._archive.source().select(members)
        transform, features = self._features(source)
        floor = settings.monophones.variance_floor * np.maximum(
            features.frames.var(axis=0, dtype=float), _LEAST_VARIANCE
        )
        edge = phones.index(self._silence[0]) if self._silence else None
        questions = read_phone_questions(settings.questions, phones, edge) if settings.questions else None
        leaves = settings.sizes(len(features.frames))[0]
        hmms, questions, trees = tied_triphones(
            phones, features.frames, alignment, leaves, floor, questions, edge
        )
        if has_htk_names(hmms):
            write_text(folder / TREES_FILE, trees_text(hmms, questions, trees))

        def realign(hmms: Triphones) -> PhoneAlignment:
            return self._aligned(hmms.units, hmms.mixtures.emissions, members, features.utterances)[1]

        with self.progress.task(f"Training {settings.name}", settings.passes) as advance:

            def on_pass(gaussians: int, log_likelihood: float) -> None:
                log(settings.name, gaussians, log_likelihood)
                advance(1)

            is_speech = hmms.is_speech(self._silence)
            hmms, alignment = train_triphones(
                hmms, features, alignment, realign, settings, floor, is_speech, on_pass
            )

        if isinstance(features, MlltFeatures):
            transform = replace(transform, matrix=features.matrix)
        elif settings.fmllr:
            senones = hmms.senones_of(alignment)
            adapted, plain = (
                StateFrames(frames, senones, hmms.num_senones)
                for frames in (features.frames, np.concatenate(transform(source)))
            )
            independent = reestimated(hmms.mixtures, adapted, floor, learnt=plain)[0]
            graph = senone_loop(senones, hmms.num_senones)
            transform = replace(
                transform, adapter=Adapter(independent, hmms.mixtures, graph, is_speech, settings.fmllr)
            )
        return TriphoneModel(hmms, transform), alignment

    def _features(self, source: FeatureSource) -> tuple[FeatureTransform, Features]:
        """Give the transform that this stage starts with, and the features that it goes on to improve."""
        if isinstance(self.earlier, TrainedHmms):
            return FeatureTransform(), Features(FeatureTransform()(source))
        hmms, transform = self.earlier.model.hmms, self.earlier.model.transform
        utterances, senones = transform(source), hmms.senones_of(self.earlier.alignment)
        is_speech = hmms.is_speech(self._silence)[senones]
        if self.settings.fmllr:
            features = FmllrFeatures(utterances, source.speakers, self.settings.fmllr)
            features.improve(
                hmms.mixtures, StateFrames(features.frames, senones, hmms.num_senones), is_speech
            )
            return transform, features

        assert self.settings.lda
        transform = FeatureTransform(
            None, self.front_end.kind.num_statics(self.front_end.dim), self.settings.lda.context
        )
        ends = np.cumsum(source.lengths)[:-1]
        speech = (
            (transform.spliced(frames)[kept], classes[kept])
            for frames, classes, kept in zip(
                utterances, np.split(senones, ends), np.split(is_speech, ends), strict=True
            )
            if kept.any()
        )
        matrix = lda(speech, hmms.num_senones, self.settings.lda.dim)
        return transform, MlltFeatures(
            [transformed(transform.spliced(x), matrix) for x in utterances], matrix
        )

    @cached_property
    def start(self) -> tuple[list[int], PhoneAlignment]:
        """These are the utterances that can be aligned, and their alignment by the stage before."""
        if isinstance(self.earlier, TrainedTriphones):
            return self.earlier.aligned, self.earlier.alignment
        hmms, every = self.earlier.model.hmms, range(len(self.corpus.train))
        return self._aligned(self.earlier.model.units, Emissions.of(hmms), every, self._archive.all_frames())

    def _aligned(
        self, units: Units, emissions: Emissions, members: Sequence[int], utterances: Sequence[np.ndarray]
    ) -> tuple[list[int], PhoneAlignment]:
        corpus, edge = self.corpus, len(units.models)
        dictionary = forcing_dictionary(corpus) if corpus.dictionary else one_model_words(corpus.phones)
        spoken = [corpus.train[member] for member in members]
        transcripts = [forced_words(each) if corpus.dictionary else each.phones for each in spoken]
        paths = align(units, dictionary, transcripts, utterances, emissions.scores, beam=_BEAM)
        found, contexts, durations = [], [], []
        for member, frames, path in zip(members, utterances, paths, strict=True):
            if path:
                phones = np.pad(path.phones[path.phones != NO_PHONE], 1, constant_values=edge)
                found.append(member)
                contexts.append(np.column_stack([phones[:-2], phones[1:-1], phones[2:]]))
                durations.append(np.diff(path.first_frames, append=len(frames)).reshape(len(phones) - 2, -1))
        return found, PhoneAlignment(np.concatenate(contexts), np.concatenate(durations))

    @cached_property
    def _archive(self) -> FeatureArchive:
        return FeatureArchive(self.corpus, "train", self.front_end, self.progress)

    @property
    def _phones(self) -> tuple[str, ...]:
        hmms = self.earlier.model.hmms
        return hmms.phones if isinstance(hmms, Triphones) else tuple(hmms.models)

    @cached_property
    def _silence(self) -> tuple[str, ...]:
        return silence_of(self.corpus, self.settings)
