"""Every fault in the data of a job, found in one pass and without training.

A faulty utterance is noted and set aside, and the later checks go on with the sound ones.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from senone.core.errors import Faults, SenoneError, first_few
from senone.core.progress import SILENT, Progress
from senone.corpora.corpus import Corpus, Utterance
from senone.corpora.load import load_corpus
from senone.corpora.trainable import check_alignable, check_dead_audio
from senone.features.front_end import extract_features
from senone.formats.hmm_set import HmmSet
from senone.formats.parameter_file import ParameterHeader
from senone.formats.scp import ScpEntry
from senone.hmm.prototypes import prototype
from senone.pipeline.alignment_stage import Timed, evenly_aligned, evenly_timed
from senone.pipeline.discrete_stage import check_discrete, relabelled
from senone.pipeline.network_scores import network_aligner
from senone.pipeline.preparation import Stages
from senone.pipeline.runs.results import announce_corpus
from senone.pipeline.scoring_stage import Unit
from senone.pipeline.settings import (
    AnyExperiment,
    DiscreteExperiment,
    FrontEndSettings,
    GmmExperiment,
    NetworkExperiment,
    TrainJob,
)
from senone.pipeline.target_stage import TargetFiles
from senone.reader.dataset import (
    Dataset,
    check_feature_lengths,
    index_all_labels,
    sound_part,
)
from senone.reader.feature_index import FeatureIndex, Stored, context_of
from senone.reader.settings import ReaderSettings
from senone.training.checks import check_task, index_sets

logger = logging.getLogger(__name__)

_LABELS_SHOWN = 200

FrameCounts = dict[str, list[int]]
"""By set, the frames of each utterance."""


def check_training(job: TrainJob, progress: Progress = SILENT) -> FrameCounts:
    """Read every list, label and frame that `senone train` would, and raise all their faults together."""
    with Faults() as faults:
        train, dev = index_sets(job, faults, read_frames=progress)
        for name, labels in train.labels.items():
            logger.info("%d %s: %s", labels.dim, name, first_few(list(labels.names), _LABELS_SHOWN))
        check_task(job, train, dev, faults)
    return {split: each.lengths.tolist() for split, each in (("train", train), ("dev", dev)) if each}


def check_experiment(settings: AnyExperiment, progress: Progress = SILENT) -> FrameCounts:
    """The same for `senone run`. All audio is decoded and turned into features, which are not kept."""
    with Faults() as faults:
        corpus = load_corpus(settings.corpus, progress, faults)
        announce_corpus(corpus)
        logger.info("%d phones: %s", len(corpus.phones), " ".join(corpus.phones))
        corpus = _sound_corpus(corpus, _front_ends(settings), faults, progress)
        if not (corpus.train and corpus.dev):
            raise SenoneError("train or dev has no sound utterance, so the recipe itself was not checked")
        with faults.caught():
            check_dead_audio(corpus, progress)
        if isinstance(settings, DiscreteExperiment) and settings.label_script:
            corpus = relabelled(corpus, settings.label_script)
        with faults.caught():
            Unit.phones(corpus, settings.scoring)
        if isinstance(settings, NetworkExperiment):
            _check_network(settings, corpus, faults, progress)
        elif isinstance(settings, GmmExperiment):
            _name_unalignable(corpus, settings.features, settings.gmm.num_states)
        else:
            check_discrete(corpus, settings.features, settings.discrete)
    count = settings.features.num_frames
    return {split: [count(u.num_samples, u.rate) for u in each] for split, each in corpus.splits.items()}


def _front_ends(settings: AnyExperiment) -> list[FrontEndSettings]:
    if not isinstance(settings, NetworkExperiment):
        return [settings.features]
    used = [settings.front_end(name) for name in settings.reader.feature_streams]
    return list(dict.fromkeys(filter(None, [*used, settings.alignment.features])))


def _sound_corpus(
    corpus: Corpus, front_ends: Sequence[FrontEndSettings], faults: Faults, progress: Progress
) -> Corpus:
    """The utterances that have labels, and that give features."""
    sources = [utterance.audio for utterance in corpus.utterances if utterance.num_samples]
    for front_end in front_ends:
        with (
            faults.caught(),
            progress.task(f"Trying {front_end.kind.base} features", len(sources)) as advance,
        ):
            for _ in extract_features(front_end, sources):
                advance(1)

    def sound(utterances: tuple[Utterance, ...]) -> tuple[Utterance, ...]:
        labelled = (utterance for utterance in utterances if utterance.segments)
        return tuple(
            u for u in labelled if all(each.num_frames(u.num_samples, u.rate) for each in front_ends)
        )

    return replace(corpus, train=sound(corpus.train), dev=sound(corpus.dev), test=sound(corpus.test))


def _name_unalignable(corpus: Corpus, front_end: FrontEndSettings, num_states: int) -> None:
    if short := check_alignable(corpus, front_end.num_frames, num_states):
        logger.warning("%d utterances have fewer frames than states: %s", len(short), first_few(short))


def _check_network(settings: NetworkExperiment, corpus: Corpus, faults: Faults, progress: Progress) -> None:
    rehearsal = _Rehearsal(settings, corpus, progress)
    readers = rehearsal.prepared().readers
    datasets = {}
    for split in ("train", "dev"):
        with faults.caught():
            features = rehearsal.features(readers[split], faults)
            dataset = Dataset(dict(features), index_all_labels(readers[split], features, faults))
            datasets[split] = sound_part(dataset, readers[split], faults)
    if "train" in datasets:
        job = replace(settings, reader=readers["train"], cv_reader=readers["dev"])
        check_task(job, datasets["train"], datasets.get("dev"), faults)


@dataclass(frozen=True)
class _Rehearsal(Stages):
    """A run's preparation in which frames are only counted, and no aligner is trained."""

    _lists: dict[Path, list[Stored]] = field(default_factory=dict)

    def feature_list(
        self, utterances: Sequence[Utterance], front_ends: Sequence[FrontEndSettings], split: str
    ) -> Path:
        first, stored = front_ends[0], []
        for line, (utterance, front_end) in enumerate(zip(utterances, front_ends, strict=True), 1):
            count = front_end.num_frames(utterance.num_samples, utterance.rate)
            header = ParameterHeader(count, first.period_100ns, first.kind, first.dim)
            stored.append(Stored(ScpEntry(utterance.key, "", None, line, True), header, range(count)))
        name = Path(f"the {first.kind} features of {split} (list {len(self._lists) + 1})")
        self._lists[name] = stored
        return name

    def features(self, block: ReaderSettings, faults: Faults) -> dict[str, FeatureIndex]:
        """The streams of a prepared block, with no frames behind them."""
        features: dict[str, FeatureIndex] = {}
        for name, stream in block.feature_streams.items():
            assert stream.scp_file
            stored, context = self._lists[stream.scp_file], (0, 0)
            with faults.caught():
                context = context_of(name, stream, stored[0].header.dim, "this recipe")
            features[name] = FeatureIndex(stream.scp_file, stored, context=context)
            with faults.caught():
                check_feature_lengths(
                    features[name], next(iter(features.values())), stream.expand_to_utterance
                )
        return features

    def aligned_phones(self) -> Timed:
        return evenly_timed(self.corpus)

    def aligned_states(self, front_end: FrontEndSettings) -> tuple[TargetFiles, str]:
        alignment, corpus = self.settings.alignment, self.corpus
        if alignment.run:
            hmms = network_aligner(alignment.run, corpus, self.progress).hmms
        else:
            models = {phone: prototype(alignment.gmm.num_states, [1], [1]) for phone in corpus.phones}
            hmms = HmmSet.of(front_end.kind, [1], models)
            _name_unalignable(corpus, alignment.features or self.settings.features, alignment.gmm.num_states)
        return evenly_aligned(hmms, corpus, front_end), "forced alignment, which is left to the run"
