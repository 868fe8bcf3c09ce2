"""A label stream's MLFs become runs of label ids, by CNTK's rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import Faults, InputError, SenoneError, gathering
from senone.core.segment import FRAME_100NS
from senone.formats.htk_strings import is_number
from senone.formats.label_list import read_label_list
from senone.formats.mlf import MlfEntry, read_mlf
from senone.formats.scp import key_of, read_path_list
from senone.formats.written_names import are_bare_names, unquoted
from senone.graphs.units import Units
from senone.reader.keys import endings, join_keys
from senone.reader.settings import LabelStream

MAX_LABELS = 2**20


class Runs(NamedTuple):
    """These are one utterance's labels."""

    ids: NDArray[np.int32]
    ends: NDArray[np.int32] | None
    """This is the frame after each label's last one, or None in an untimed transcript."""
    file: Path | None = None
    line: int | None = None

    def fault(self, cause: str) -> SenoneError:
        """Make an error that names the labels' place, if they come from a file."""
        return InputError(self.file, cause, self.line) if self.file else SenoneError(cause)

    def durations(self, num_frames: int) -> NDArray[np.int64]:
        """Give the number of frames whose target each label is."""
        return np.diff(self.starts(num_frames, keep_every_label=False), append=num_frames)

    def starts(self, num_frames: int, keep_every_label: bool) -> NDArray[np.int64]:
        """Give the frame at which each label starts, or `num_frames` if it gets none."""
        order = np.arange(len(self.ids))
        starts = order * num_frames // len(order) if self.ends is None else np.r_[0, self.ends[:-1]]
        if keep_every_label:  # one that is shorter than a frame takes a frame from its neighbours
            starts = order + np.minimum(np.maximum.accumulate(starts - order), num_frames - len(order))
        return np.minimum(starts, num_frames)

    def per_frame(
        self, num_frames: int, keep_every_label: bool
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Give the id of each frame, and the frames at which labels start. The last label covers what is
        left."""
        starts = self.starts(num_frames, keep_every_label)
        return np.repeat(self.ids, np.diff(starts, append=num_frames)), starts[starts < num_frames]


NO_RUNS = Runs(np.zeros(0, np.int32), None)
"""This stands for labels that are missing or faulty, until their utterance is left out."""


@dataclass(frozen=True)
class LabelIndex:
    names: tuple[str, ...]
    utterances: Sequence[Runs]
    phone_boundaries: bool = False
    units: Units | None = None
    """These say what the labels mean. With None, that follows from their names."""

    @property
    def dim(self) -> int:
        return len(self.names)

    def select(self, indices: Sequence[int]) -> "LabelIndex":
        return replace(self, utterances=[self.utterances[index] for index in indices])


def numbered(count: int) -> tuple[str, ...]:
    """Name labels that have no names by their ids."""
    return tuple(map(str, range(count)))


def label_names(name: str, stream: LabelStream) -> tuple[str, ...]:
    """Give the label list or, where the MLFs hold numeric ids, those numbers."""
    if stream.label_mapping_file is None:
        if stream.label_dim is None or not 0 < stream.label_dim <= MAX_LABELS:
            raise SenoneError(
                f"set reader.{name}.labelMappingFile to the list of labels or, if the MLF has numeric ids "
                f"in its fourth column, reader.{name}.labelDim to their count (at most {MAX_LABELS:,})"
            )
        return numbered(stream.label_dim)
    names = read_label_list(stream.label_mapping_file)
    if stream.label_dim not in (None, len(names)):
        cause = f"lists {len(names)} labels, but reader.{name}.labelDim is {stream.label_dim}"
        raise InputError(stream.label_mapping_file, cause)
    return names


def mlf_files(name: str, stream: LabelStream, path_map: Sequence[str]) -> list[Path]:
    if stream.mlf_file is not None:
        return [stream.mlf_file]
    if stream.mlf_file_list is None:
        raise SenoneError(f"the stream {name!r} has no labels: set reader.{name}.mlfFile")
    return read_path_list(stream.mlf_file_list, path_map)


def read_runs(
    files: Sequence[Path],
    stream: LabelStream,
    names: Sequence[str],
    keys: Sequence[str],
    faults: Faults | None = None,
    are_numbered: bool = False,
) -> list[Runs | None]:
    """Give each key's labels, or None where it has no entry. Entries that no key uses are not parsed."""
    wanted = {ending for key in keys for ending in endings(key)}
    ids = _LabelIds(names)
    found: dict[str, Runs] = {}
    with gathering(faults) as faults:
        for file in files:
            for entry in read_mlf(file):
                if entry.redirect:
                    raise InputError(
                        file, "the reader needs the labels in the MLF, not in a folder", entry.line
                    )
                if (key := key_of(entry.name)) in found:
                    cause = f"the key {key!r} also has an entry at {found[key].file}:{found[key].line}"
                    faults.add(InputError(file, cause, entry.line))
                elif key in wanted:
                    found[key] = NO_RUNS._replace(file=file, line=entry.line)
                    with faults.caught():
                        found[key] = _EntryParser(file, entry, stream, are_numbered).runs(ids)
    return [found[match] if match else None for match in join_keys(keys, found, files[0])]


class _LabelIds(dict[str, int]):
    """A label is looked up as it is written or, failing that, without HTK's quotes and escapes."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__((name, index) for index, name in enumerate(names))
        self._by_value = {unquoted(name): index for name, index in self.items()}

    def __missing__(self, label: str) -> int:
        if (value := unquoted(label)) not in self._by_value:
            raise KeyError(label)
        return self.get(value, self._by_value[value])


class _EntryParser:
    """This converts whole columns at once, and looks for the line at fault only when that fails."""

    def __init__(self, file: Path, entry: MlfEntry, stream: LabelStream, are_numbered: bool) -> None:
        self.file, self.entry, self.stream, self.are_numbered = file, entry, stream, are_numbered
        self.rows = [line.split() for line in entry.body if line]

    def fault(self, row: int, cause: str) -> InputError:
        return InputError(self.file, cause, self.entry.numbered_lines[row][0])

    def runs(self, ids: dict[str, int]) -> Runs:
        if not self.rows:
            raise InputError(self.file, f'the entry "{self.entry.pattern}" has no labels', self.entry.line)
        widths = list(map(len, self.rows))
        columns = list(zip(*self.rows, strict=False))
        rows: Sequence[int] = range(len(widths))
        if self.are_numbered:
            if bad := [row for row, width in enumerate(widths) if width != 4]:
                raise self.fault(bad[0], "without a labelMappingFile, a line is: start end name id")
            labels, ends = columns[3], self.ends(columns)
        elif self.stream.phone_boundaries and are_bare_names(self.rows):
            labels, ends = tuple(label for row in self.rows for label in row), None
            rows = np.repeat(rows, widths).tolist()
        elif min(widths) >= 3 and not _is_untimed(self.rows[0], ids):
            labels, ends = columns[2], self.ends(columns)
        elif not _is_untimed(self.rows[0], ids):
            raise self.fault(widths.index(min(widths)), "expected: start end label")
        elif self.stream.phone_boundaries:
            labels, ends = columns[0], None
        else:
            raise self.fault(0, "the labels have no times, which training on frames needs; align them first")
        try:
            return Runs(
                np.array([ids[label] for label in labels], np.int32), ends, self.file, self.entry.line
            )
        except KeyError as error:
            label = error.args[0]
            raise self.fault(rows[labels.index(label)], self.unknown(label, len(ids))) from None

    def unknown(self, label: str, count: int) -> str:
        if self.are_numbered:
            return f"the id {label!r} is not a number below labelDim, {count}"
        cause = f"the label {label!r} is not in {self.stream.label_mapping_file or 'the label list'}"
        if re.fullmatch(r"s\d+", label):
            cause += f"; this is raw aligner output, which needs converting to names such as aa_{label}"
        return cause

    def whole_times(self, columns: list[tuple[str, ...]]) -> NDArray[np.int64]:
        """Give the starts and the ends as `[2, labels]`."""
        try:
            return np.array([list(map(int, column)) for column in columns[:2]], np.int64)
        except (ValueError, OverflowError):
            times = [[_whole(time) for time in row[:2]] for row in self.rows]
        if bad := [row for row, pair in enumerate(times) if None in pair]:
            raise self.fault(bad[0], "the start and the end must be whole numbers, in 100 ns or frames")
        return np.array(times, np.int64).T

    def ends(self, columns: list[tuple[str, ...]]) -> NDArray[np.int32]:
        times = self.whole_times(columns)
        spans = times[1] - times[0]
        if spans.min() < 0:
            raise self.fault(int(np.argmax(spans < 0)), "the label ends before it starts")
        if spans.max() >= FRAME_100NS - 1:  # otherwise, by CNTK's rule, the times already count frames
            times = (times + FRAME_100NS // 2) // FRAME_100NS
        starts, ends = times
        steps = starts - np.append(0, ends[:-1])
        if steps.any():
            row = int(np.flatnonzero(steps)[0])
            kind = "a gap" if steps[row] > 0 else "an overlap"
            raise self.fault(
                row, f"{kind}: the label starts at frame {starts[row]}, not {(starts - steps)[row]}"
            )
        return ends.clip(max=2**31 - 1).astype(np.int32)


def _whole(time: str) -> int | None:
    """Scripts leave times such as `458.00001`, as in CNTK's own dialect labels, and `1e+07`."""
    if is_number(time) and 0 <= (value := float(time)) < 2**53 and abs(value - round(value)) < 1e-3:
        return round(value)
    return None


def _is_untimed(row: list[str], ids: dict[str, int]) -> bool:
    return len(row) == 1 or (row[0] in ids and not row[0].isdigit())
