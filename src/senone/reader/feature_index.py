"""An index tells where each utterance of a feature stream lies on disk."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import Faults, InputError, SenoneError, first_few, gathering
from senone.formats.parameter_file import ParameterHeader, check_utterance_size, read_frames, read_header
from senone.formats.parameter_kind import ParameterKind
from senone.formats.scp import ScpEntry, foreign_cause, read_scp
from senone.reader.feature_source import FeatureSource
from senone.reader.keys import join_keys
from senone.reader.settings import FeatureStream, frames_in

_NO_HEADER = ParameterHeader(0, 0, ParameterKind.parse("USER"), 0)


class Stored(NamedTuple):
    entry: ScpEntry
    header: ParameterHeader
    frames: range
    """This is empty if the utterance is faulty, which only happens while faults are being gathered."""


@dataclass(frozen=True, eq=False)
class FeatureIndex(FeatureSource):
    """The frames are in the HTK files that a list names."""

    scp_file: Path
    utterances: Sequence[Stored]

    @property
    def origin(self) -> Path:
        return self.scp_file

    @property
    def file_dim(self) -> int:
        return self.utterances[0].header.dim

    @property
    def period_100ns(self) -> int:
        return max(stored.header.period_100ns for stored in self.utterances)

    @property
    def lengths(self) -> list[int]:
        return [len(stored.frames) for stored in self.utterances]

    @property
    def keys(self) -> list[str]:
        return [stored.entry.key for stored in self.utterances]

    def select(self, indices: Sequence[int]) -> Self:
        return replace(self, utterances=[self.utterances[index] for index in indices])

    def joined_to(self, primary: "FeatureIndex") -> "FeatureIndex":
        """Put the utterances in the order of the primary stream."""
        keys = self.keys
        if not any(stored.entry.aliased for stored in self.utterances):
            folder = posixpath.commonprefix(keys).rpartition("/")[0]
            keys = [key.removeprefix(f"{folder}/") for key in keys]
        position = {key: index for index, key in enumerate(keys)}
        matches = join_keys(primary.keys, position, self.scp_file)
        missing = [key for key, match in zip(primary.keys, matches, strict=True) if match is None]
        surplus = sorted(position.keys() - set(matches))
        if missing or surplus:
            raise InputError(
                self.scp_file,
                f"its keys disagree with {primary.scp_file}: {len(missing)} are only there "
                f"({first_few(missing, 2) or 'none'}), and {len(surplus)} only here "
                f"({first_few(surplus, 2) or 'none'})",
            )
        return self.select([position[match] for match in matches if match is not None])

    def read(self, index: int) -> NDArray[np.float32]:
        entry, header, frames = self.utterances[index]
        return read_frames(entry.path, frames.start, len(frames), header)


def index_features(
    name: str, stream: FeatureStream, path_map: Sequence[str], faults: Faults | None = None
) -> FeatureIndex:
    """Read the list and every file's header, and check that they agree."""
    if stream.scp_file is None:
        raise SenoneError(f"the stream {name!r} has no list of features: set reader.{name}.scpFile")
    headers: dict[str, ParameterHeader | None] = {}
    utterances: list[Stored] = []
    first, told_to_remap, context = None, False, (0, 0)
    with gathering(faults) as faults:
        for entry in read_scp(stream.scp_file, stream.prefix_path_in_scp, path_map, faults):
            stored = Stored(entry, _NO_HEADER, range(0))
            try:
                if entry.path not in headers:
                    headers[entry.path] = None  # a bad archive is reported once, not for each utterance
                    headers[entry.path] = _header(entry.path, first)
                if header := headers[entry.path]:
                    stored = Stored(entry, header, _frames(entry, header))
                    first = first or stored
            except SenoneError as error:
                foreign = foreign_cause(entry.path)
                if not (foreign and told_to_remap):  # one rule mends them all
                    faults.add(InputError(stream.scp_file, foreign or str(error), entry.line))
                told_to_remap |= bool(foreign)
            utterances.append(stored)
        if first:
            with faults.caught():
                context = context_of(name, stream, first.header.dim, stream.scp_file)
    return FeatureIndex(stream.scp_file, utterances, context=context)


def first_file_dim(stream: FeatureStream, path_map: Sequence[str]) -> int | None:
    """Give the width in the list's first sound file. Faults are left to `index_features`."""
    with suppress(SenoneError, OSError):
        if stream.scp_file and stream.scp_file.is_file():  # a pipe can be read only once
            for entry in read_scp(stream.scp_file, stream.prefix_path_in_scp, path_map, Faults()):
                with suppress(SenoneError):
                    return _header(entry.path, None).dim
    return None


def _layout(header: ParameterHeader) -> str:
    """Describe what all files of a stream must share, which is neither compression nor a checksum."""
    return f"{header.dim} values of {header.kind.without('CK')} every {header.period_100ns / 1e4:g} ms"


def _header(path: str, first: Stored | None) -> ParameterHeader:
    header = read_header(path)
    if header.kind.base in ("WAVEFORM", "DISCRETE"):
        raise InputError(path, f"holds {header.kind} data, not feature vectors")
    if first and _layout(header) != _layout(first.header):
        raise InputError(path, f"has {_layout(header)}, but {first.entry.path} has {_layout(first.header)}")
    return header


def _frames(entry: ScpEntry, header: ParameterHeader) -> range:
    frames = range(header.num_frames) if entry.frames is None else entry.frames
    if not header.num_frames:
        raise InputError(entry.path, "has no frames")
    if frames.stop > header.num_frames:
        cause = f"has {header.num_frames} frames, so the range [{frames[0]},{frames[-1]}] runs past its end"
        raise InputError(entry.path, cause)
    check_utterance_size(len(frames), header.dim, entry.path)
    return frames


def context_of(name: str, stream: FeatureStream, file_dim: int, source: object) -> tuple[int, int]:
    """Give the frames on the left and on the right. `source` says where the features are, for errors."""
    written, dim = stream.written_context(), stream.dim_for(file_dim)
    if dim is None or dim == file_dim:
        return written
    found = f"reader.{name}.dim is {dim}, but the features in {source} have {file_dim} values"
    if any(written):
        raise SenoneError(f"{found}; with a contextWindow, dim is the width in the files")
    if not (width := frames_in(dim, file_dim)):
        raise SenoneError(
            f"{found}; dim must be an odd multiple of that, such as {11 * file_dim} for 11 frames"
        )
    return width // 2, width // 2
