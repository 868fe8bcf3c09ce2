"""A dataset's streams are joined by key and checked against each other."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from senone.core.errors import Faults, InputError, SenoneError, first_few, gathering
from senone.core.left_out import refuse_most
from senone.core.progress import SILENT, Progress
from senone.core.segment import FRAME_100NS
from senone.formats.mlf import read_mlf
from senone.reader.arrays import array_streams
from senone.reader.feature_index import FeatureIndex, index_features
from senone.reader.feature_source import FeatureSource
from senone.reader.label_index import NO_RUNS, LabelIndex, label_names, mlf_files, read_runs
from senone.reader.settings import ReaderSettings
from senone.reader.shuffle import Indices, offsets

logger = logging.getLogger(__name__)

CHUNK_FRAMES = 90_000
MAX_FRAMES = 2**31 - 1


class LeftOut(NamedTuple):
    keys: list[str]
    frames: int
    reason: str


@dataclass(frozen=True)
class Dataset:
    """A set of utterances has named streams of features and of labels.

    Frames are numbered through all the utterances, in the order of the first stream of features.
    """

    features: dict[str, FeatureSource]
    labels: dict[str, LabelIndex]
    chunk_frames: int = field(default_factory=lambda: CHUNK_FRAMES)
    """A chunk, the unit that is loaded and freed, ends once it has more frames than this."""
    left_out: tuple[LeftOut, ...] = ()
    is_training_set: bool = False
    """A training set must keep at least half of its utterances and of its frames."""

    @staticmethod
    def from_arrays(
        features: Sequence[ArrayLike],
        labels: Sequence[ArrayLike],
        *,
        names: Sequence[str] | None = None,
        keys: Sequence[str] | None = None,
    ) -> "Dataset":
        """Make a set with the streams `features` and `labels` from arrays in memory.

        Args:
            features: A `[frames, dim]` array for each utterance.
            labels: An array of class ids for each utterance: one id for each frame or, for CTC, a transcript.
            names: The name of each class. By default it is its id.
            keys: The name of each utterance.

        >>> data = Dataset.from_arrays([np.zeros((3, 2)), np.ones((2, 2))], [[0, 0, 1], [2, 2]])
        >>> data.num_frames, data.dims
        (5, {'features': 2, 'labels': 3})
        """
        source, index = array_streams(features, labels, names, keys)
        return Dataset({"features": source}, {"labels": index})

    @property
    def primary(self) -> FeatureSource:
        return next(iter(self.features.values()))

    @cached_property
    def keys(self) -> list[str]:
        return self.primary.keys

    @cached_property
    def speakers(self) -> list[str]:
        """This is each utterance's speaker or, where that is unknown, its own key."""
        return self.primary.speakers

    @cached_property
    def lengths(self) -> Indices:
        return np.array(self.primary.lengths, np.int64)

    @cached_property
    def starts(self) -> Indices:
        """These are each utterance's first frame, and then the number of frames."""
        return offsets(self.lengths)

    @property
    def num_frames(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def chunks(self) -> Indices:
        """These are each chunk's first utterance, and then the number of utterances."""
        firsts = [0]
        while firsts[-1] < len(self.keys):
            full = np.searchsorted(self.starts, self.starts[firsts[-1]] + self.chunk_frames, "right")
            firsts.append(min(int(full), len(self.keys)))
        return np.array(firsts)

    @property
    def dims(self) -> dict[str, int]:
        """This is each stream's width as a network sees it."""
        return {name: index.dim for group in (self.features, self.labels) for name, index in group.items()}

    def locate(self, frames: Indices) -> tuple[Indices, Indices]:
        """Give the utterance of each frame, and the frame's place in it."""
        utterances = np.searchsorted(self.starts, frames, "right") - 1
        return utterances, frames - self.starts[utterances]

    def label_starts(self, stream: str) -> list[Indices]:
        """Give each utterance's frames at which the labels of a stream with `phoneBoundaries` start."""
        pairs = zip(self.labels[stream].utterances, self.lengths.tolist(), strict=True)
        return [runs.starts(length, keep_every_label=True) for runs, length in pairs]

    def untimed(self, stream: str) -> list[str]:
        """Give the utterances whose labels have no times."""
        pairs = zip(self.keys, self.labels[stream].utterances, strict=True)
        return [key for key, runs in pairs if runs.ends is None]

    def without(self, unwanted: Sequence[bool], reason: str) -> "Dataset":
        """Leave utterances out, and say which and why."""
        if not any(unwanted):
            return self
        names = [key for key, out in zip(self.keys, unwanted, strict=True) if out]
        kept = [index for index, out in enumerate(unwanted) if not out]
        if not kept:
            raise InputError(self.primary.origin, f"no utterance is left: all {len(names)} {reason}")
        gone = LeftOut(names, int(self.lengths[np.array(unwanted)].sum()), reason)
        rest = replace(self.select(kept), left_out=(*self.left_out, gone))
        if self.is_training_set:
            rest = rest.for_training()
        logger.warning(
            "left out %d of %d utterances, which %s: %s", len(names), len(unwanted), reason, ", ".join(names)
        )
        return rest

    def for_training(self) -> "Dataset":
        """The set is refused if most of it is left out, for all reasons together, so far or later."""
        why = "; ".join(f"{len(each.keys)} {each.reason} ({first_few(each.keys)})" for each in self.left_out)
        utterances = sum(len(each.keys) for each in self.left_out)
        frames = sum(each.frames for each in self.left_out)
        refuse_most(utterances, utterances + len(self.keys), "utterances", why)
        refuse_most(frames, frames + self.num_frames, "frames", why)
        return replace(self, is_training_set=True)

    def select(self, utterances: Sequence[int]) -> "Dataset":
        return replace(
            self,
            features={name: index.select(utterances) for name, index in self.features.items()},
            labels={name: index.select(utterances) for name, index in self.labels.items()},
        )


def index_dataset(
    settings: ReaderSettings, faults: Faults | None = None, read_frames: Progress | None = None
) -> Dataset:
    """Read the lists, headers and labels, and report every fault among them.

    With `faults`, faulty utterances are noted there and set aside. `read_frames` checks the frames too.
    """
    if settings.verbosity:
        logger.warning("reader.verbosity has no effect: whatever is left out is always reported")
    with gathering(faults) as faults:
        features = index_all_features(settings, faults)
        for source in features.values() if read_frames else ():
            _check_frames(source, faults, read_frames or SILENT)
        dataset = Dataset(dict(features), index_all_labels(settings, features, faults))
    return sound_part(dataset, settings, faults)


def sound_part(dataset: Dataset, settings: ReaderSettings, faults: Faults) -> Dataset:
    """Set faulty utterances aside. If a whole stream is at fault, later checks could only repeat that."""
    if not faults.errors:
        return usable(dataset)
    sizes = [list(source.lengths) for source in dataset.features.values()]
    sizes += [[len(runs.ids) for runs in index.utterances] for index in dataset.labels.values()]
    sound = np.flatnonzero(np.all(sizes, axis=0)).tolist()
    if len(sizes) < len(settings.streams) or not sound:
        raise faults.errors[-1]
    return dataset.select(sound)


def _check_frames(source: FeatureSource, faults: Faults, progress: Progress) -> None:
    with progress.task(f"Reading {Path(source.origin).name}", len(source.keys)) as advance:
        for index, length in enumerate(source.lengths):
            with faults.caught():
                if length:
                    source.read(index)
            advance(1)


def usable(dataset: Dataset) -> Dataset:
    """Leave out the utterances that have no labels, or more of them than frames."""
    streams = [index.utterances for index in dataset.labels.values()]
    dataset = dataset.without(
        [any(runs is NO_RUNS for runs in each) for each in zip(*streams, strict=True)], "have no labels"
    )
    if dataset.num_frames > MAX_FRAMES:
        raise SenoneError(f"the corpus has {dataset.num_frames:,} frames; the limit is {MAX_FRAMES:,}")
    for index in dataset.labels.values():
        if index.phone_boundaries:
            crowded = [len(runs.ids) > n for runs, n in zip(index.utterances, dataset.lengths, strict=True)]
            return dataset.without(crowded, "have more labels than frames")
    return dataset


def index_all_labels(
    settings: ReaderSettings, features: Mapping[str, FeatureSource], faults: Faults
) -> dict[str, LabelIndex]:
    """Index the label streams that can be read, in the order of the features."""
    unlabelled, labels = Dataset(dict(features), {}), {}
    for name in settings.label_streams:
        with faults.caught():
            labels[name] = index_labels(name, settings, unlabelled, faults)
    return labels


def index_labels(
    name: str,
    settings: ReaderSettings,
    dataset: Dataset,
    faults: Faults,
    names: tuple[str, ...] | None = None,
) -> LabelIndex:
    """Read one stream's MLFs for the utterances of `dataset`. `names` stand in for a `labelMappingFile`."""
    stream, keys = settings.label_streams[name], dataset.keys
    files, are_numbered = mlf_files(name, stream, settings.path_map), not (names or stream.label_mapping_file)
    names = names or label_names(name, stream)
    runs = read_runs(files, stream, names, keys, faults, are_numbered)
    missing = [key for key, found in zip(keys, runs, strict=True) if found is None]
    if missing and not settings.skip_unlabelled:
        faults.add(_unlabelled(files[0], missing, len(keys)))
    labels = LabelIndex(names, [found or NO_RUNS for found in runs], stream.phone_boundaries)
    with faults.caught():
        _check_label_lengths(dataset, labels, settings.length_tolerance)
    return labels


def _unlabelled(mlf: Path, missing: list[str], total: int) -> InputError:
    advice = "reader.skipUnlabelled=true leaves them out"
    if len(missing) == total and (entry := next(read_mlf(mlf), None)):
        advice = f'its entries are named as in "{entry.pattern}", and each name must be the end of a key'
    cause = f"has no labels for {len(missing)} of {total} utterances ({first_few(missing)})"
    return InputError(mlf, f"{cause}; {advice}")


def index_all_features(settings: ReaderSettings, faults: Faults) -> dict[str, FeatureIndex]:
    """Index the feature streams that can be read, in the order of the first. Only its list is
    indispensable."""
    streams = settings.feature_streams
    if not streams:
        raise SenoneError("the reader has no feature stream: set reader.features.scpFile")
    first = next(iter(streams))
    if streams[first].expand_to_utterance:
        raise SenoneError(f"reader.{first} is the first stream by name, so it cannot have expandToUtterance")
    features = {first: index_features(first, streams[first], settings.path_map, faults)}
    for name in list(streams)[1:]:
        with faults.caught():
            index = index_features(name, streams[name], settings.path_map, faults)
            features[name] = index.joined_to(features[first])
            check_feature_lengths(features[name], features[first], streams[name].expand_to_utterance)
    return features


def check_feature_lengths(index: FeatureIndex, primary: FeatureIndex, expanded: bool) -> None:
    wrong = [
        (ours, wanted)
        for ours, theirs in zip(index.utterances, primary.utterances, strict=True)
        if ours.frames
        and theirs.frames
        and len(ours.frames) != (wanted := 1 if expanded else len(theirs.frames))
    ]
    if wrong:
        (entry, _, frames), wanted = wrong[0]
        source = "expandToUtterance needs" if expanded else f"{primary.scp_file} has"
        cause = f"{entry.key} has {len(frames)} frames, but {source} {wanted} ({len(wrong)} differ)"
        raise InputError(index.scp_file, cause, entry.line)


def _check_label_lengths(dataset: Dataset, labels: LabelIndex, tolerance: int) -> None:
    mended, frameless, advice = [], 0, "see reader.lengthTolerance"
    if (period := dataset.primary.period_100ns) != FRAME_100NS:
        advice = f"label times count 10 ms for each frame, although these are {period / 1e4:g} ms apart"
    with Faults() as faults:
        for key, length, runs in zip(dataset.keys, dataset.lengths.tolist(), labels.utterances, strict=True):
            if runs.ends is None or not length:
                continue
            frameless += int((runs.ends[0] == 0) + np.count_nonzero(runs.ends[1:] == runs.ends[:-1]))
            if abs(int(runs.ends[-1]) - length) > tolerance:
                cause = f"the labels of {key} cover {runs.ends[-1]} frames, but its features have {length}"
                faults.add(runs.fault(f"{cause} ({advice})"))
            elif runs.ends[-1] != length:
                mended.append(key)
    if mended:
        logger.warning(
            "fitted the labels of %d utterances to their features: %s", len(mended), first_few(mended)
        )
    if frameless and not labels.phone_boundaries:
        logger.warning("%d labels are too short to be the target of any frame", frameless)
