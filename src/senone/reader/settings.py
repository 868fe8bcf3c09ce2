"""The `reader` block has CNTK's keys and defaults."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import get_type_hints

from senone.core.errors import SenoneError
from senone.core.plain import flattened, from_plain, spelling, to_plain
from senone.core.schedule import Schedule, parse_number

MAX_CONTEXT_FRAMES = 1001


class ReaderType(Enum):
    """This says whose rule makes minibatches of whole utterances: by count, or by frame budget."""

    LEGACY = "HTKMLFReader"
    DESERIALIZERS = "HTKDeserializers"


class ReadMethod(Enum):
    BLOCK_RANDOMIZE = "blockRandomize"
    ROLLING_WINDOW = "rollingWindow"
    NONE = "none"


class MinibatchMode(Enum):
    PARTIAL = "partial"
    FULL = "full"


class FeatureType(Enum):
    REAL = "real"


class LabelType(Enum):
    CATEGORY = "category"


def frames_in(dim: int, frame_dim: int) -> int | None:
    """Give the odd number of frames that make `dim` values, if there is one.

    >>> frames_in(792, 72), frames_in(792, 39), frames_in(144, 72)
    (11, None, None)
    """
    frames, remainder = divmod(dim, frame_dim)
    return frames if not remainder and frames % 2 and 0 < frames <= MAX_CONTEXT_FRAMES else None


@dataclass(frozen=True)
class FittedDim:
    """A recipe writes this as its `dim` so that it suits features of any width."""

    usual: int
    """This is the `dim` wherever an odd number of frames makes it."""
    else_frames: int


@dataclass(frozen=True)
class FeatureStream:
    scp_file: Path | None = None
    dim: int | FittedDim | None = None
    """This is the file's width if there is a `context_window`; else the final width, which implies the
    context."""
    context_window: str = "1"
    prefix_path_in_scp: str = ""
    expand_to_utterance: bool = False
    type: FeatureType = FeatureType.REAL

    def __post_init__(self) -> None:
        self.written_context()

    def dim_for(self, frame_dim: int) -> int | None:
        """Give `dim` as a number, for features of this width."""
        if not isinstance(self.dim, FittedDim):
            return self.dim
        if any(self.written_context()):
            return frame_dim
        return frame_dim * (frames_in(self.dim.usual, frame_dim) or self.dim.else_frames)

    def written_context(self) -> tuple[int, int]:
        """Give the frames that `context_window` adds on the left and on the right."""
        try:
            numbers = [parse_number(part, int) for part in str(self.context_window).split(":")]
        except ValueError:
            numbers = []
        if len(numbers) == 1 and numbers[0] % 2:
            numbers = [numbers[0] // 2] * 2
        if len(numbers) != 2 or min(numbers) < 0 or sum(numbers) >= MAX_CONTEXT_FRAMES:
            raise SenoneError(
                f"contextWindow is an odd width or left:right, at most {MAX_CONTEXT_FRAMES} frames in all, "
                f"not {self.context_window!r}"
            )
        return numbers[0], numbers[1]


@dataclass(frozen=True)
class LabelStream:
    mlf_file: Path | None = None
    mlf_file_list: Path | None = None
    label_mapping_file: Path | None = None
    label_dim: int | None = field(default=None, metadata={"aliases": ["dim"]})
    phone_boundaries: bool = False
    label_type: LabelType = field(default=LabelType.CATEGORY, metadata={"aliases": ["type"]})


@dataclass(frozen=True)
class ReaderSettings:
    streams: dict[str, FeatureStream | LabelStream] = field(default_factory=dict, metadata={"inline": True})
    reader_type: ReaderType = ReaderType.LEGACY
    read_method: ReadMethod = ReadMethod.BLOCK_RANDOMIZE
    randomize: str = "auto"
    randomization_window: int | None = None
    """This is the deserializers' key for the window in frames."""
    randomization_seed: int = 0
    use_mersenne_twister_rand: bool = True
    minibatch_mode: MinibatchMode = MinibatchMode.PARTIAL
    frame_mode: bool = True
    truncated: bool = False
    truncation_length: int | None = None
    nbruttsineachrecurrentiter: Schedule[int] = field(default=Schedule((1,)))
    max_utterance_length: int = 10_000
    page_file_path: Path | None = None
    verbosity: int = 0
    # The keys below are ours.
    length_buckets: int = 0
    """Sort the utterances of this many minibatches by length, so that little padding is computed."""
    row_length: int | None = None
    """Lay the utterances end to end, and cut them where labels start into rows of this many frames."""
    budget_from_utterances_left: bool = False
    """This is the published ATR503 script's rule: the frame budget is at most the count of
    utterances left."""
    path_map: tuple[str, ...] = ()
    skip_unlabelled: bool = False
    length_tolerance: int = 0

    def __post_init__(self) -> None:
        # Python callers write these as in a config: `minibatch_mode="full"`, or one count for all epochs.
        for name in ("reader_type", "read_method", "minibatch_mode", "nbruttsineachrecurrentiter"):
            kind, value = get_type_hints(ReaderSettings)[name], to_plain(getattr(self, name))
            object.__setattr__(self, name, from_plain(kind, value, f"reader.{spelling(name)}"))
        slots = self.nbruttsineachrecurrentiter.values
        marked = any(stream.phone_boundaries for stream in self.label_streams.values())
        paged = self.read_method is ReadMethod.ROLLING_WINDOW
        by_budget = self.whole_utterances and self.reader_type is ReaderType.DESERIALIZERS
        length = self.truncation_length
        for wrong, cause in [
            (self.window_frames < 0, "the shuffling window must not be negative"),
            (
                not self.use_mersenne_twister_rand,
                "useMersenneTwisterRand=false, the C library's shuffle, is not supported; leave the key out",
            ),
            (min(slots) < 1, "nbruttsineachrecurrentiter must be at least 1"),
            (self.frame_mode and max(slots) > 1, "nbruttsineachrecurrentiter above 1 needs frameMode=false"),
            (self.frame_mode and self.truncated, "truncated=true needs frameMode=false"),
            (self.frame_mode and marked, "phoneBoundaries=true needs frameMode=false"),
            (
                paged and not self.frame_mode,
                "readMethod=rollingWindow serves frames only; use blockRandomize",
            ),
            (length is not None and not self.truncated, "truncationLength needs truncated=true"),
            (length is not None and length < 1, "truncationLength must be at least 1"),
            (self.length_buckets and not self.whole_utterances, "lengthBuckets needs whole utterances"),
            (self.row_length is not None and self.row_length < 2, "rowLength must be null or at least 2"),
            (
                self.row_length and (self.length_buckets or by_budget or not self.whole_utterances),
                "rowLength needs frameMode=false, truncated=false, lengthBuckets=0 "
                "and readerType=HTKMLFReader",
            ),
            (min(self.length_buckets, self.length_tolerance) < 0, "counts must not be negative"),
            (
                max(slots) > 1 and (by_budget or length is not None),
                "nbruttsineachrecurrentiter has no effect where minibatchSize is a frame budget "
                "(readerType=HTKDeserializers, or truncationLength); leave it at 1",
            ),
            (
                self.budget_from_utterances_left and not by_budget,
                "budgetFromUtterancesLeft needs whole utterances and readerType=HTKDeserializers",
            ),
        ]:
            if wrong:
                raise SenoneError(f"reader: {cause}")

    @property
    def feature_streams(self) -> dict[str, FeatureStream]:
        """These are in alphabetical order, as in CNTK. The first, the primary stream, lists
        the utterances."""
        named = sorted(self.streams.items(), key=lambda item: item[0].lower())
        return {name: stream for name, stream in named if isinstance(stream, FeatureStream)}

    @property
    def label_streams(self) -> dict[str, LabelStream]:
        return {name: stream for name, stream in self.streams.items() if isinstance(stream, LabelStream)}

    @property
    def files(self) -> dict[str, str]:
        """These are the streams' files, under keys such as `features.scpFile`."""
        keys = flattened(to_plain(self.streams))
        return {key: path for key, path in keys.items() if path and key.endswith(("File", "FileList"))}

    @property
    def whole_utterances(self) -> bool:
        return not (self.frame_mode or self.truncated)

    @property
    def window_frames(self) -> float:
        """This is the width of the shuffling window: 0 for no shuffling, infinity for the whole corpus."""
        word = str(self.randomize).strip().lower()
        if word in ("none", "false") or self.read_method is ReadMethod.NONE:
            return 0
        if word in ("auto", "true"):
            return math.inf if self.randomization_window is None else self.randomization_window
        if self.randomization_window is not None:
            raise SenoneError(f"reader.randomize is {word}, so leave randomizationWindow out")
        try:
            return parse_number(word, int)
        except ValueError:
            cause = f"reader.randomize is auto, none or a number of frames, not {self.randomize!r}"
            raise SenoneError(cause) from None

    def truncated_shape(self, minibatch_size: int, epoch: int) -> tuple[int, int]:
        """Give steps and slots. Without a `truncation_length`, CNTK reads `minibatchSize` as that."""
        if self.truncation_length:
            return self.truncation_length, max(1, minibatch_size // self.truncation_length)
        return minibatch_size, self.nbruttsineachrecurrentiter.at(epoch)

    def fitted(self, frame_dim: Callable[[str], int | None]) -> "ReaderSettings":
        """Each `dim` becomes a number. `frame_dim` gives the width of a stream's features, if it is known."""
        streams = dict(self.streams)
        for name, stream in self.feature_streams.items():
            if isinstance(stream.dim, FittedDim):
                width = frame_dim(name)
                streams[name] = replace(stream, dim=stream.dim_for(width) if width else stream.dim.usual)
        return replace(self, streams=streams)

    def with_streams(self, names: Collection[str]) -> "ReaderSettings":
        return replace(self, streams={name: stream for name, stream in self.streams.items() if name in names})
