"""From a corpus to a reader block for each of its sets: first the features, then the targets."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from senone.core.errors import InputError, SenoneError, first_few
from senone.core.plain import from_plain
from senone.core.progress import Progress
from senone.core.resources import CONF
from senone.corpora.corpus import Corpus, Utterance
from senone.corpora.frame_targets import state_names
from senone.features.htk_front_end import HtkFrontEnd
from senone.formats.label_list import read_label_list
from senone.formats.yaml_config import read_yaml
from senone.graphs.state_labels import phone_and_state
from senone.pipeline.alignment_stage import Aligner, Timed, aligned_phones, aligned_states, hmm_aligner
from senone.pipeline.feature_stage import feature_list
from senone.pipeline.gmm_stage import trained_monophones
from senone.pipeline.hop_search import Hop, published_hops
from senone.pipeline.network_scores import network_aligner
from senone.pipeline.settings import REGIONS_STREAM, AlignmentSource, FrontEndSettings, NetworkExperiment
from senone.pipeline.target_stage import (
    REGIONS,
    TargetFiles,
    Targets,
    ctc_labels,
    dialect_regions,
    split_states,
    transcript_lines,
)
from senone.reader.feature_index import context_of
from senone.reader.label_index import label_names
from senone.reader.settings import FeatureStream, LabelStream, ReaderSettings

logger = logging.getLogger(__name__)


class Prepared(NamedTuple):
    readers: dict[str, ReaderSettings]
    """By set. The test set's has no labels."""
    alignments: str
    """Where the frame labels come from, in words."""
    unaligned: tuple[str, ...]
    """The utterances that forced alignment found no path for."""


def prepare(
    settings: NetworkExperiment, corpus: Corpus, progress: Progress, *, labelled: bool = True
) -> Prepared:
    _check_streams(settings, corpus)
    return Stages(settings, corpus, progress).prepared(labelled)


def _check_streams(settings: NetworkExperiment, corpus: Corpus) -> None:
    """The reader would find these faults too, but only after the features and the aligner."""
    counts = {}
    for name, stream in settings.reader.feature_streams.items():
        front_end = settings.front_end(name)
        context_of(name, stream, front_end.dim, "this recipe")
        counts[name] = [front_end.num_frames(u.num_samples, u.rate) for u in corpus.utterances]
    for first, second in pairwise(counts):
        if counts[first] != counts[second]:
            raise SenoneError(
                f"the streams {first} and {second} have different numbers of frames; give streamFeatures "
                "the TARGETRATE and WINDOWSIZE of features"
            )


@dataclass(frozen=True)
class Stages:
    """`feature_list`, `aligned_states` and `aligned_phones` are the slow steps, which a check replaces."""

    settings: NetworkExperiment
    corpus: Corpus
    progress: Progress

    @cached_property
    def hops(self) -> dict[str, Hop]:
        """Empty unless each utterance has a frame shift of its own."""
        return published_hops(self.corpus) if self.settings.hop_search else {}

    @cached_property
    def timed(self) -> Timed:
        """Where the corpus has no label times, the aligner finds them."""
        utterances = self.corpus.train + self.corpus.dev
        return Timed(utterances) if all(u.is_timed for u in utterances) else self.aligned_phones()

    def prepared(self, labelled: bool = True) -> Prepared:
        settings, corpus = self.settings, self.corpus
        if labelled and REGIONS_STREAM in settings.reader.label_streams:
            self.targets(REGIONS_STREAM)  # a corpus without regions is refused before any slow stage
        dev_block = settings.cv_reader or settings.reader
        blocks = {"train": settings.reader, "dev": dev_block, "test": dev_block}
        readers = {split: self.with_features(blocks[split], split) for split in corpus.splits}
        if not labelled:
            return Prepared(readers, "", ())

        targets = {name: self.targets(name) for name in settings.reader.label_streams}
        for name, (files, _) in targets.items():
            for split in ("train", "dev"):
                given = blocks[split].label_streams.get(name, settings.reader.label_streams[name])
                readers[split].streams[name] = given if _has_ids(given, files) else _filled_in(given, files)

        if settings.phone_stream is None:
            return Prepared(readers, "", ())
        _check_phones(settings.phone_stream, readers["train"], corpus)
        files, source = targets[settings.phone_stream]
        logger.info("Labels: %s", source)
        return Prepared(readers, source, files.unaligned)

    def feature_list(
        self, utterances: Sequence[Utterance], front_ends: Sequence[FrontEndSettings], split: str
    ) -> Path:
        return feature_list(utterances, front_ends, split, self.progress)

    def with_features(self, block: ReaderSettings, split: str) -> ReaderSettings:
        """The block with its lists of features filled in, and without labels."""
        utterances, hops = self.corpus.splits[split], self.hops
        if hops and split == "train":
            utterances = tuple(utterance for utterance in utterances if hops[utterance.key].fits)
        streams: dict[str, FeatureStream | LabelStream] = {}
        for name, stream in block.feature_streams.items():
            if stream.scp_file:
                key = f"{'reader' if split == 'train' else 'cvReader'}.{name}.scpFile"
                raise SenoneError(f"`run` makes the features itself; for {key}, use `senone train`")
            front_ends = [
                hops[u.key].front_end if hops else self.settings.front_end(name) for u in utterances
            ]
            streams[name] = replace(stream, scp_file=self.feature_list(utterances, front_ends, split))
        return replace(block, streams=streams)

    def targets(self, name: str) -> tuple[TargetFiles, str]:
        """A label stream's files, for train and dev, and their source in words."""
        settings, phones = self.settings, self.corpus.phones
        stream, utterances = settings.reader.label_streams[name], self.corpus.train + self.corpus.dev
        front_end = settings.front_end(next(iter(settings.reader.feature_streams), ""))
        names = ctc_labels(phones) if stream.phone_boundaries else state_names(phones)

        if own := _own_mlf(stream):
            return Targets(REGIONS if name == REGIONS_STREAM else names, {}).files(), str(own)
        if name == REGIONS_STREAM:
            return dialect_regions(utterances, front_end).files(), "dialect regions"
        if self.hops:
            lines = {u.key: self.hops[u.key].lines for u in utterances}
            return Targets(names, lines).files(), "label times, stretched"
        if not stream.phone_boundaries and settings.alignment.source is not AlignmentSource.SPLIT:
            return self.aligned_states(front_end)

        is_delayed = name in settings.outputs and settings.outputs[name].needs_times
        needs_times = not stream.phone_boundaries or settings.reader.row_length or is_delayed
        timed = self.timed if needs_times else Timed(utterances)
        if stream.phone_boundaries:
            lines = {u.key: transcript_lines(u, front_end) for u in timed.utterances}
            targets, source = Targets(names, lines), "transcripts"
        else:
            targets, source = split_states(timed.utterances, phones, front_end), "each phone split in three"
        if timed.utterances != utterances:
            source += ", timed by forced alignment"
        return targets.files()._replace(unaligned=timed.unaligned), source

    def aligned_phones(self) -> Timed:
        # Diagonal Gaussians suit cepstra, and not the filter banks that a network takes.
        mfcc = from_plain(HtkFrontEnd, read_yaml(CONF / "features" / "mfcc.yaml"))
        return aligned_phones(self._aligner(mfcc)[0], self.corpus, self.progress)

    def aligned_states(self, front_end: FrontEndSettings) -> tuple[TargetFiles, str]:
        aligner, described = self._aligner(self.settings.features)
        files = aligned_states(aligner, self.corpus, front_end, self.progress)
        return files, f"forced alignment by {described}"

    def _aligner(self, default_front_end: FrontEndSettings) -> tuple[Aligner, str]:
        alignment, corpus, progress = self.settings.alignment, self.corpus, self.progress
        if alignment.run:
            return network_aligner(alignment.run, corpus, progress), f"the network of {alignment.run}"
        gmm = trained_monophones(corpus, alignment.features or default_front_end, alignment.gmm, progress)
        return hmm_aligner(gmm, corpus, progress), f"{alignment.gmm.mixtures[-1]}-Gaussian monophones"


def _own_mlf(stream: LabelStream) -> Path | None:
    return stream.mlf_file or stream.mlf_file_list


def _has_ids(stream: LabelStream, files: TargetFiles) -> bool:
    """A user's MLF of other labels than ours, such as genders, may number them instead of naming them."""
    return bool(_own_mlf(stream)) and stream.label_dim not in (None, len(read_label_list(files.label_list)))


def _filled_in(stream: LabelStream, files: TargetFiles) -> LabelStream:
    """The user's own files outrank ours."""
    stream = replace(stream, label_mapping_file=stream.label_mapping_file or files.label_list)
    return stream if _own_mlf(stream) else replace(stream, mlf_file=files.mlf)


def _check_phones(name: str, reader: ReaderSettings, corpus: Corpus) -> None:
    """A user's own label list must lead back to the corpus's phones, or nothing could be scored."""
    stream = reader.label_streams[name]
    if stream.label_mapping_file is None:
        raise SenoneError(
            f"reader.{name} is the first output, which is decoded, so it needs a labelMappingFile"
        )
    names = label_names(name, stream)
    if stream.phone_boundaries:
        phones, advice = set(names), "CTC learns whole phones, not their states"
    else:
        phones = {phone_and_state(label)[0] for label in names}
        advice = "a phone's states are named as in aa_s2, aa_s3 and aa_s4, or aa[2], aa[3] and aa[4]"
    if missing := [phone for phone in corpus.phones if phone not in phones]:
        raise InputError(
            stream.label_mapping_file, f"has no labels for the phones {first_few(missing)}; {advice}"
        )
