"""From a corpus to a data set for each of its sets: first the features, then the labels."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from senone.core.errors import Faults, InputError, SenoneError, first_few, gathering
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus
from senone.corpora.trainable import check_alignable
from senone.features.front_end import FrontEnd
from senone.graphs.units import Units
from senone.pipeline.settings import Experiment, NetworkExperiment
from senone.pipeline.stages.features import CorpusFeatures, FeatureArchive
from senone.pipeline.stages.hop_search import Hop, published_hops
from senone.pipeline.stages.targets import TargetMaker, Targets
from senone.pipeline.stages.transformed import TransformedArchive
from senone.pipeline.stages.triphones import check_triphones, trained_triphones
from senone.pipeline.systems.feature_transform import FeatureTransform
from senone.pipeline.systems.system import stored_transforms
from senone.reader.dataset import Dataset, index_labels, sound_part
from senone.reader.feature_index import context_of
from senone.reader.label_index import LabelIndex, label_names
from senone.reader.settings import LabelStream, ReaderSettings

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    """A run's data sets, by name."""

    sets: Mapping[str, Dataset]
    """Train and dev have the labels that a network learns, and lack what it cannot learn from."""
    whole: Mapping[str, Dataset]
    """These have every utterance, because all are scored."""
    corpus: Corpus | None = None
    alignments: str = ""
    """This says in words where the labels come from."""
    unaligned: tuple[str, ...] = ()

    @classmethod
    def of(cls, train: Dataset, dev: Dataset | None, test: Dataset | None = None) -> "Data":
        sets = {split: each for split, each in (("train", train), ("dev", dev), ("test", test)) if each}
        return cls(sets, sets)

    def check_callers_sets(self, reader: ReaderSettings, decoded: str | None) -> None:
        """Refuse sets that were prepared with other features, or with labels that spell other phones."""
        train, archives = self.sets["train"], self._archives
        for split, dataset in self.sets.items():
            other = Data.of(dataset, None)
            if archives and other._archives and other._making != self._making:
                raise SenoneError(
                    f"train and {split} were prepared with other features or at another sample rate"
                )
        if archives and decoded in train.labels and reader.label_streams[decoded].phone_boundaries:
            labels = train.labels[decoded]
            if set(labels.names).isdisjoint(next(iter(archives.values())).corpus.phones):
                raise SenoneError(
                    f"CTC learns whole phones, but the sets have the labels {first_few([*labels.names])}; "
                    "prepare them with the same recipe"
                )

    @property
    def _making(self) -> object:
        return self.front_ends, self.sample_rate

    @property
    def _archives(self) -> dict[str, FeatureArchive]:
        sources = self.sets["train"].features
        made = {name: each.archive for name, each in sources.items() if isinstance(each, CorpusFeatures)}
        return made if len(made) == len(sources) else {}

    @property
    def front_ends(self) -> dict[str, FrontEnd]:
        """There are none unless all the features were made from a corpus's audio."""
        return {name: archive.front_end for name, archive in self._archives.items()}

    @property
    def transforms(self) -> dict[str, FeatureTransform]:
        archives = self._archives.items()
        return {name: each.transform() for name, each in archives if isinstance(each, TransformedArchive)}

    @property
    def sample_rate(self) -> int | None:
        return next((archive.utterances[0].rate for archive in self._archives.values()), None)


def prepare(
    corpus: Corpus,
    recipe: Experiment,
    progress: Progress,
    *,
    dry_run: bool = False,
    faults: Faults | None = None,
    model: Path | None = None,
) -> Data:
    """Make what the recipe learns from. A dry run makes the same checks, but no features and no aligner."""
    stage = Preparation(corpus, recipe, progress, dry_run, model)
    whole = {split: stage.features(split) for split in corpus.splits}
    if not isinstance(recipe, NetworkExperiment):
        return Data(whole, whole, corpus)
    with gathering(faults) as faults:
        if recipe.feature_transform:
            check_alignable(
                corpus, recipe.features.num_frames, recipe.transforming_triphones.monophones.num_states
            )
            check_triphones(corpus, recipe.transforming_triphones)
        sets = {
            split: stage.labelled(whole[split], recipe.block(split), faults) for split in ("train", "dev")
        }
    if not (name := recipe.phone_stream) or name not in sets["train"].labels:
        return Data(whole | sets, whole, corpus)
    stream = recipe.reader.label_streams[name]
    _check_phones(name, stream, sets["train"].labels[name], corpus)
    own = stream.mlf_file or stream.mlf_file_list
    origin, unaligned = (str(own), ()) if own else (stage.targets(name).origin, stage.targets(name).unaligned)
    logger.info("Labels: %s", origin)
    return Data(whole | sets, whole, corpus, origin, unaligned)


@dataclass(frozen=True)
class Preparation:
    """The two steps of `prepare`, which `senone eval` may also take one at a time."""

    corpus: Corpus
    recipe: Experiment
    progress: Progress
    is_dry_run: bool = False
    model: Path | None = None
    """The features are for this stored model, so they take its own transforms."""
    _targets: dict[str, Targets] = field(default_factory=dict)

    def features(self, split: str, sample_rate: int | None = None) -> Dataset:
        """Give a set's feature streams. The audio is converted to `sample_rate`, if that is given."""
        sources, hops = {}, self._hops
        for name, front_end in self.recipe.front_ends.items():
            own = {key: hop.front_end for key, hop in hops.items()}
            archive = FeatureArchive(self.corpus, split, front_end, self.progress, sample_rate, own)
            context = (0, 0)
            if isinstance(self.recipe, NetworkExperiment):
                stream = self.recipe.block(split).feature_streams[name]
                context = context_of(name, stream, width := self.recipe.frame_dim(name), "this recipe")
                if name in self.recipe.transformed_streams:
                    archive = TransformedArchive.of(archive, lambda: self._transform, width)
            sources[name] = archive.source(context)
        first, *others = sources
        for name in others:
            if not np.array_equal(sources[name].lengths, sources[first].lengths):
                raise SenoneError(
                    f"the streams {first} and {name} have different numbers of frames; give streamFeatures "
                    "the TARGETRATE and WINDOWSIZE of features"
                )
        for source in () if self.is_dry_run else sources.values():
            source.archive.make()
        dataset = Dataset(dict(sources), {})
        if hops and split == "train":
            return dataset.select([index for index, key in enumerate(dataset.keys) if hops[key].fits])
        return dataset

    def labelled(self, dataset: Dataset, block: ReaderSettings, faults: Faults) -> Dataset:
        """Add the block's label streams. A user's own MLF or label list outranks ours."""
        labels = {}
        for name, stream in block.label_streams.items():
            if not (stream.mlf_file or stream.mlf_file_list):
                labels[name] = _label_index(self.targets(name), name, stream, dataset.keys)
                continue
            ours = (
                None
                if stream.label_mapping_file
                else self._maker.recipe.label_source(name).names(self.corpus)
            )
            # An MLF of other labels than ours, such as genders, may number them instead of naming them.
            names = ours if ours and stream.label_dim in (None, len(ours)) else None
            with faults.caught():
                labels[name] = index_labels(name, block, dataset, faults, names)
        return sound_part(replace(dataset, labels=labels), block, faults)

    def targets(self, stream: str) -> Targets:
        if stream not in self._targets:
            self._targets[stream] = self._maker.recipe.label_source(stream).targets(self._maker, stream)
        return self._targets[stream]

    @cached_property
    def _transform(self) -> FeatureTransform:
        """A network that starts from another's weights must also keep that one's transform."""
        recipe = self.recipe
        assert isinstance(recipe, NetworkExperiment)
        if (run := self.model or recipe.init) and (stored := stored_transforms(run)):
            return next(iter(stored.values()))
        settings = recipe.transforming_triphones
        return trained_triphones(self.corpus, recipe.features, settings, self.progress).model.transform

    @cached_property
    def _hops(self) -> dict[str, Hop]:
        """This is empty unless each utterance has a frame shift of its own."""
        is_searched = isinstance(self.recipe, NetworkExperiment) and self.recipe.hop_search
        return published_hops(self.corpus) if is_searched else {}

    @cached_property
    def _maker(self) -> TargetMaker:
        assert isinstance(self.recipe, NetworkExperiment)
        return TargetMaker(self.recipe, self.corpus, self._hops, self.progress, self.is_dry_run)


def _label_index(targets: Targets, name: str, stream: LabelStream, keys: list[str]) -> LabelIndex:
    if missing := [key for key in keys if key not in targets.runs]:
        raise SenoneError(
            f"a run makes labels only for train and dev, and so none for {first_few(missing)}; "
            f"give your own as reader.{name}.mlfFile"
        )
    runs = [targets.runs[key] for key in keys]
    if stream.label_mapping_file is None:
        if stream.label_dim not in (None, len(targets.names)):
            raise SenoneError(
                f"there are {len(targets.names)} labels, but reader.{name}.labelDim is {stream.label_dim}"
            )
        return LabelIndex(targets.names, runs, stream.phone_boundaries, targets.units)
    names = label_names(name, stream)
    place = {label: index for index, label in enumerate(names)}
    used = np.unique(np.concatenate([each.ids for each in runs])).tolist()
    if absent := [targets.names[index] for index in used if targets.names[index] not in place]:
        raise InputError(stream.label_mapping_file, f"lacks the labels {first_few(absent)}")
    ids = np.array([place.get(label, 0) for label in targets.names], np.int32)
    return LabelIndex(names, [each._replace(ids=ids[each.ids]) for each in runs], stream.phone_boundaries)


def _check_phones(name: str, stream: LabelStream, labels: LabelIndex, corpus: Corpus) -> None:
    """A user's own labels must lead back to the corpus's phones, or nothing could be scored."""
    if stream.phone_boundaries:
        phones, advice = set(labels.names), "CTC learns whole phones, not their states"
    else:
        phones = set((labels.units or Units.from_names(labels.names)).models)
        advice = "a phone's states are named as in aa_s2, aa_s3 and aa_s4, or aa[2], aa[3] and aa[4]"
    if missing := [phone for phone in corpus.phones if phone not in phones]:
        if stream.label_mapping_file is None:
            raise SenoneError(
                f"reader.{name} is the first output, which is decoded, so it needs a labelMappingFile"
            )
        raise InputError(
            stream.label_mapping_file, f"has no labels for the phones {first_few(missing)}; {advice}"
        )
