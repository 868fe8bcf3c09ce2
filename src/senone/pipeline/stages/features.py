"""The features of a corpus's set, which are made on first use and cached between runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from senone.core.cache import cached_stage
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus, Utterance
from senone.features.front_end import FrontEnd, extract_features
from senone.features.passages import speech_features
from senone.features.resampling import resampled, resampled_length
from senone.formats.audio import Audio
from senone.formats.parameter_file import write_archive
from senone.formats.parameter_kind import ParameterKind
from senone.formats.scp import write_archive_scp
from senone.reader.feature_index import FeatureIndex, index_features
from senone.reader.feature_source import FeatureSource
from senone.reader.settings import FeatureStream
from senone.reader.shuffle import Indices

_REVISION = 2
"""Raise this when a front end's values change, so that cached features are made again."""
ARCHIVE_FILE, _LIST_FILE = "features.htk", "features.scp"


def framing(corpus: Corpus, utterance: Utterance, front_end: FrontEnd) -> tuple[int, int, int]:
    """Give the number of frames, their period, and the window that starts at a frame's time."""
    period = front_end.true_period_100ns(utterance.rate)
    return (
        front_end.num_frames(utterance.num_samples, utterance.rate),
        front_end.period_100ns if corpus.has_format_1_features else period,
        front_end.window_100ns,
    )


def frame_centres(corpus: Corpus, utterance: Utterance, front_end: FrontEnd) -> np.ndarray:
    """Give the time in 100 ns that each frame describes."""
    num_frames, period, window = framing(corpus, utterance, front_end)
    return np.arange(num_frames) * period + window / 2


@dataclass(frozen=True, eq=False)
class FeatureArchive:
    """One front end's features for one set. All but the frames themselves is known without making them."""

    corpus: Corpus
    split: str
    front_end: FrontEnd
    progress: Progress
    sample_rate: int | None = None
    """The audio is converted to this rate, if one is given."""
    own_front_ends: Mapping[str, FrontEnd] = field(default_factory=dict)
    """Utterances with these keys have another frame shift."""

    @property
    def utterances(self) -> tuple[Utterance, ...]:
        return self.corpus.splits[self.split]

    @property
    def dim(self) -> int:
        return self.front_end.dim

    @property
    def kind(self) -> ParameterKind:
        return self.front_end.kind

    @cached_property
    def lengths(self) -> Indices:
        counts = []
        for each in self.utterances:
            rate = self.sample_rate or each.rate
            num_samples = resampled_length(each.num_samples, each.rate, rate)
            counts.append(self._front_end_of(each).num_frames(num_samples, rate))
        return np.array(counts, np.int64)

    @cached_property
    def identity(self) -> list[object]:
        """This changes whenever the features do, and is found without reading the audio.

        `cp -p` and `tar` keep a file's time of modification, but nothing can keep its time of change.
        """
        states = (Path(utterance.audio.path).stat() for utterance in self.utterances)
        audio = [
            [utterance.key, str(utterance.audio), state.st_size, state.st_mtime_ns, state.st_ctime_ns]
            for utterance, state in zip(self.utterances, states, strict=True)
        ]
        front_ends = [
            [repr(each), len(list(run))] for each, run in groupby(self.utterances, self._front_end_of)
        ]
        return [_REVISION, front_ends, self.sample_rate, self.corpus.has_format_1_features, audio]

    def make(self) -> FeatureIndex:
        """Make the features, unless the cache has them."""
        return self._index

    def all_frames(self) -> list[NDArray[np.float32]]:
        return list(map(self._index.read, range(len(self.utterances))))

    @cached_property
    def _index(self) -> FeatureIndex:
        scp_file = cached_stage("features", self.identity, self._write) / _LIST_FILE
        return index_features(self.split, FeatureStream(scp_file), ())

    def _front_end_of(self, utterance: Utterance) -> FrontEnd:
        return self.own_front_ends.get(utterance.key, self.front_end)

    def _write(self, folder: Path) -> None:
        lengths = write_archive(folder / ARCHIVE_FILE, self._frames(), self.front_end.period_100ns, self.kind)
        keys = (utterance.key for utterance in self.utterances)
        write_archive_scp(folder / _LIST_FILE, ARCHIVE_FILE, zip(keys, lengths, strict=True))

    def _frames(self) -> Iterator[NDArray[np.float32]]:
        title = f"{self.front_end.kind.base} features of {self.split}"
        with self.progress.task(title, len(self.utterances)) as advance:
            for front_end, run in groupby(self.utterances, self._front_end_of):
                for frames in extract_features(partial(self._features, front_end), (u.audio for u in run)):
                    advance(1)
                    yield frames

    def _features(self, front_end: FrontEnd, audio: Audio) -> NDArray[np.float32]:
        audio = resampled(audio, self.sample_rate or audio.rate)
        return front_end(audio) if self.corpus.has_format_1_features else speech_features(front_end, audio)

    def source(self, context: tuple[int, int] = (0, 0)) -> "CorpusFeatures":
        return CorpusFeatures(context=context, archive=self, members=list(range(len(self.utterances))))


@dataclass(frozen=True, eq=False, kw_only=True)
class CorpusFeatures(FeatureSource):
    """Some utterances of an archive, as a stream of a data set."""

    archive: FeatureArchive
    members: list[int]

    @property
    def utterances(self) -> tuple[Utterance, ...]:
        return tuple(map(self.archive.utterances.__getitem__, self.members))

    @property
    def keys(self) -> list[str]:
        return [utterance.key for utterance in self.utterances]

    @property
    def speakers(self) -> list[str]:
        return [utterance.speaker or utterance.key for utterance in self.utterances]

    @property
    def lengths(self) -> Indices:
        return self.archive.lengths[self.members]

    @property
    def file_dim(self) -> int:
        return self.archive.dim

    @property
    def period_100ns(self) -> int:
        return self.archive.front_end.period_100ns

    @property
    def origin(self) -> str:
        return f"the {self.archive.split} set"

    def select(self, indices: Sequence[int]) -> "CorpusFeatures":
        return replace(self, members=[self.members[index] for index in indices])

    def read(self, index: int) -> NDArray[np.float32]:
        return self.archive.make().read(self.members[index])
