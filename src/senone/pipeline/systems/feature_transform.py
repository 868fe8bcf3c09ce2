"""From a front end's features to those that triphones read: speakers' means, LDA with MLLT, and fMLLR."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from senone.core.cache import fingerprint
from senone.core.plain import from_plain, to_plain
from senone.features.htk_front_end import HtkFrontEnd
from senone.graphs.graph import Graph
from senone.hmm.adaptation import Adapter
from senone.hmm.mixtures import Mixtures
from senone.hmm.settings import FmllrSettings
from senone.hmm.transforms import spliced, transformed
from senone.pipeline.stages.features import CorpusFeatures
from senone.pipeline.systems.acoustic import Arrays, Header, arrays_under, named_under
from senone.reader.feature_source import FeatureSource


@dataclass(frozen=True, eq=False)
class FeatureTransform:
    """Calling it gives the transformed frames of each utterance of a stream. It never reads a label."""

    matrix: np.ndarray | None = None
    """This affine transform takes the first `num_statics` values of the frames within `context`."""
    num_statics: int = 0
    context: int = 0
    adapter: Adapter | None = None

    def __call__(self, source: FeatureSource) -> list[np.ndarray]:
        utterances = less_speaker_means(source)
        if self.matrix is not None:
            utterances = [transformed(self.spliced(frames), self.matrix) for frames in utterances]
        return self.adapter(utterances, source.speakers) if self.adapter and utterances else utterances

    @property
    def dim(self) -> int:
        """This is the width of its result, if it has an LDA matrix."""
        assert self.matrix is not None
        return len(self.matrix)

    @property
    def digest(self) -> str:
        """This is the same for a transform and for its stored form."""
        header, arrays = self.stored()
        values = {name: hashlib.sha256(arrays[name].tobytes()).hexdigest() for name in sorted(arrays)}
        return fingerprint(header, values)

    def spliced(self, frames: np.ndarray) -> np.ndarray:
        return spliced(frames[:, : self.num_statics], self.context)

    def stored(self) -> tuple[Header, Arrays]:
        """Give a JSON object and named arrays, from which `restore` makes this transform."""
        header: Header = {"num_statics": self.num_statics, "context": self.context}
        arrays = {} if self.matrix is None else {"matrix": self.matrix}
        if adapter := self.adapter:
            header["fmllr"], arrays["is_speech"] = to_plain(adapter.settings), adapter.is_speech
            for part in ("independent", "adapted", "graph"):
                arrays |= named_under(part, vars(getattr(adapter, part)))
        return header, arrays

    @classmethod
    def restore(cls, header: Header, arrays: Arrays) -> Self:
        adapter = None
        if "fmllr" in header:
            adapter = Adapter(
                Mixtures(**arrays_under("independent", arrays)),
                Mixtures(**arrays_under("adapted", arrays)),
                Graph(**arrays_under("graph", arrays)),
                arrays["is_speech"],
                from_plain(FmllrSettings, header["fmllr"]),
            )
        return cls(arrays.get("matrix"), header["num_statics"], header["context"], adapter)


def less_speaker_means(source: FeatureSource) -> list[np.ndarray]:
    """Read each utterance with its speaker's mean taken off, where the front end took off its own.

    The utterances' means are those that the front end found, so that long pauses have no part in them.
    """
    utterances = list(map(source.read, range(len(source.keys))))
    names, speakers = np.unique(source.speakers, return_inverse=True)
    if len(names) == len(utterances) or not isinstance(source, CorpusFeatures):
        return utterances
    front_end = source.archive.front_end
    if not (isinstance(front_end, HtkFrontEnd) and source.archive.kind.has("Z")):
        return utterances
    plain = replace(front_end, target_kind=str(front_end.kind.without("ZDATNE")))
    raw, width = replace(source, archive=replace(source.archive, front_end=plain)), plain.dim
    width -= front_end.kind.has("N") and not front_end.kind.has("E")
    means = np.array([(raw.read(n)[:, :width] - x[:, :width]).mean(axis=0) for n, x in enumerate(utterances)])
    # The frames of a long pause are all alike, and count as one.
    lengths = np.array([1 + np.count_nonzero(np.diff(frames[:, 0])) for frames in utterances])
    sums = np.zeros((len(names), width))
    np.add.at(sums, speakers, means * lengths[:, None])
    offsets = means - (sums / np.bincount(speakers, lengths)[:, None])[speakers]
    offsets = np.pad(offsets, [(0, 0), (0, source.file_dim - width)]).astype(np.float32)
    return list(map(np.add, utterances, offsets))
