"""From a set's audio to an HTK archive of features and its list, cached between runs."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from senone.core.cache import cached_stage
from senone.core.progress import Progress
from senone.corpora.corpus import Utterance
from senone.features.front_end import FrontEnd, extract_features
from senone.features.passages import speech_features
from senone.formats.parameter_file import write_archive
from senone.formats.scp import write_archive_scp
from senone.reader.feature_index import index_features
from senone.reader.settings import FeatureStream

_REVISION = 2
"""Raise this when a front end's values change, so that cached features are made again."""
_ARCHIVE, _LIST = "features.htk", "features.scp"


def features_identity(utterances: Sequence[Utterance], front_ends: Sequence[FrontEnd]) -> list[object]:
    """What changes when any of these features do, without reading the audio.

    `cp -p` and `tar` keep a file's time of modification, but nothing can keep its time of change.
    """
    states = (Path(utterance.audio.path).stat() for utterance in utterances)
    audio = [
        [utterance.key, str(utterance.audio), state.st_size, state.st_mtime_ns, state.st_ctime_ns]
        for utterance, state in zip(utterances, states, strict=True)
    ]
    return [_REVISION, [[repr(front_end), len(list(run))] for front_end, run in groupby(front_ends)], audio]


def feature_list(
    utterances: Sequence[Utterance], front_ends: Sequence[FrontEnd], split: str, progress: Progress
) -> Path:
    """The SCP file of the utterances' features. Each has its front end; they differ only in frame shift."""

    def frames() -> Iterator[NDArray[np.float32]]:
        with progress.task(f"{front_ends[0].kind.base} features of {split}", len(utterances)) as advance:
            for front_end, pairs in groupby(
                zip(front_ends, utterances, strict=True), key=lambda pair: pair[0]
            ):
                sources = (utterance.audio for _, utterance in pairs)
                for features in extract_features(partial(speech_features, front_end), sources):
                    advance(1)
                    yield features

    def build(folder: Path) -> None:
        lengths = write_archive(folder / _ARCHIVE, frames(), front_ends[0].period_100ns, front_ends[0].kind)
        write_archive_scp(folder / _LIST, _ARCHIVE, zip((u.key for u in utterances), lengths, strict=True))

    return cached_stage("features", features_identity(utterances, front_ends), build) / _LIST


def feature_frames(
    utterances: Sequence[Utterance], front_end: FrontEnd, split: str, progress: Progress
) -> list[NDArray[np.float32]]:
    """Each utterance's [frames, dim] features, from the same cache."""
    scp_file = feature_list(utterances, [front_end] * len(utterances), split, progress)
    index = index_features(split, FeatureStream(scp_file), ())
    return list(map(index.read, range(len(utterances))))
