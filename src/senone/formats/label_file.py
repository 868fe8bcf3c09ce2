"""Label files in HTK's, TIMIT's and ESPS's formats, alone or as the entries of an MLF."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import takewhile
from typing import NamedTuple

from senone.core.errors import Faults, InputError, SenoneError
from senone.core.files import StrPath, numbered_lines
from senone.core.segment import TICKS_PER_SECOND, Segment, Transcription
from senone.formats.htk_strings import is_number, quote_string, split_tokens
from senone.formats.mlf import HEADER, MlfEntry
from senone.formats.written_names import are_bare_names, split_fields, unquoted

ALTERNATIVE = "///"
SHARED_TIMES = "several phones share this line's times; give each its own line and times, or remove all times"
_TRIPHONE = re.compile(r"(?:[^+-]+-)?([^+]+)(?:\+[^+]+)?")
_COMMON_LINE = re.compile(r"(\d{1,18}) (\d{1,18}) ([A-Za-z][\w#+-]*)(?: (-?\d+\.\d+))?", re.ASCII)
"""Most lines are like this, and reading them in one step halves the time."""
_QUOTING = re.compile(r"""["'\\]""")
_MAX_LEVELS = 3
"""HVite writes the state, the model and the word."""
_MAX_TIME_100NS = 2**62
_MILLISECOND = TICKS_PER_SECOND // 1000


class LabelFormat(Enum):
    HTK = "htk"
    """`[start [end]] name [score] {name [score]}`, in units of 100 ns."""
    TIMIT = "timit"
    """`start end name`, in samples."""
    ESPS = "esps"
    """A header that ends with a `#` line, and then `end colour name`, in seconds."""


class Labels(NamedTuple):
    """A transcription and where it came from."""

    path: StrPath
    segments: Transcription
    lines: tuple[int, ...]
    """The line of `path` that holds each segment."""
    alternatives: tuple["Labels", ...] = ()
    """The further transcriptions, after each `///`. Training and scoring do not use them."""
    written: tuple[str, ...] = ()
    """Each name as the file spells it, if any has quotes or backslashes."""

    @property
    def names(self) -> list[str]:
        return [segment.name for segment in self.segments]

    def fault(self, index: int, cause: str) -> InputError:
        """An error that points at a segment."""
        return InputError(self.path, cause, self.lines[index])


def read_labels(path: StrPath, format: LabelFormat = LabelFormat.HTK, sample_rate: float = 16000) -> Labels:
    """This reads labels as people write them; see `parse_labels`.

    `sample_rate` is the number of time units in a second, for TIMIT's format only: 1 reads seconds.
    """
    return parse_labels(path, list(numbered_lines(path)), format, sample_rate)


def parse_labels(
    path: StrPath, lines: list[tuple[int, str]], format: LabelFormat = LabelFormat.HTK, rate: float = 16000
) -> Labels:
    """Without times, every name on a line is a label. Quotes are HTK's only where HTK would write them."""
    has_quoting = bool(_QUOTING.search("".join(line for _, line in lines)))
    first_version = list(takewhile(lambda each: each[1] != ALTERNATIVE, lines))
    rows = [split_fields(line) for _, line in first_version]
    if format is not LabelFormat.ESPS and [HEADER] not in rows and are_bare_names(rows):
        labels = _bare_names(path, [number for number, _ in first_version], rows)
    else:
        if has_quoting and format is LabelFormat.HTK:
            lines = [(number, " ".join(map(_kept_whole, split_fields(line)))) for number, line in lines]
        labels = _parse(path, lines, format, rate)
        for index, segment in enumerate(labels.segments):
            if len(segment.above) >= _MAX_LEVELS:
                raise labels.fault(index, SHARED_TIMES)
    if not has_quoting:
        return labels
    segments = tuple(segment._replace(name=unquoted(segment.name)) for segment in labels.segments)
    return labels._replace(segments=segments, written=tuple(labels.names))


def _kept_whole(field: str) -> str:
    return quote_string(field) if _QUOTING.search(field) else field


def _bare_names(path: StrPath, numbers: list[int], rows: list[list[str]]) -> Labels:
    seconds = {row[1]: number for number, row in zip(numbers, rows, strict=True) if len(row) == 2}
    widths = list(map(len, rows))
    is_mostly_single = len(rows) > 3 and max(widths) == 2 and widths.count(1) > widths.count(2)
    if is_mostly_single and seconds.keys().isdisjoint(row[0] for row in rows):
        name, number = next(iter(seconds.items()))
        cause = f"{name} may be the next label, or the word that starts here"
        raise InputError(path, f"{cause}; give it a line of its own, or remove it", number)
    places = tuple(number for number, row in zip(numbers, rows, strict=True) for _ in row)
    return Labels(path, tuple(Segment(name) for row in rows for name in row), places)


def read_labels_as_htk(path: StrPath, format: LabelFormat = LabelFormat.HTK) -> Labels:
    """HTK's tools take further names on a line for higher levels, and all quotes for their own."""
    return _parse(path, numbered_lines(path), format, 16000)


def entry_labels(path: StrPath, entry: MlfEntry, format: LabelFormat = LabelFormat.HTK) -> Labels:
    """This reads an entry of the MLF `path` as HTK's tools do."""
    return _parse(path, entry.numbered_lines, format, 16000)


def _parse(path: StrPath, lines: Iterable[tuple[int, str]], format: LabelFormat, rate: float) -> Labels:
    is_htk = format is LabelFormat.HTK
    if format is LabelFormat.ESPS:
        lines = _after_esps_header(path, iter(lines))
    segments: list[Segment] = []
    numbers: list[int] = []
    versions = [(segments, numbers)]
    line = ""
    with Faults() as faults:
        for number, line in lines:
            if line == HEADER:
                raise InputError(path, "this is an MLF, but the labels of one utterance are expected", number)
            try:
                if line == ALTERNATIVE:
                    segments, numbers = [], []
                    versions.append((segments, numbers))
                    continue
                if is_htk:
                    segments.append(_htk_segment(line))
                elif format is LabelFormat.TIMIT:
                    segments.append(_timit_segment(line, TICKS_PER_SECOND / rate))
                else:
                    segments.append(_esps_segment(line, segments[-1].end_100ns or 0 if segments else 0))
                numbers.append(number)
            except SenoneError as error:
                faults.add(InputError(path, str(error), number))
    last_end = segments[-1].end_100ns if segments else None
    if format is not LabelFormat.ESPS and last_end is not None and last_end < _MILLISECOND:
        _refuse_seconds(path, line, numbers[-1])
    first, *others = (Labels(path, tuple(segments), tuple(numbers)) for segments, numbers in versions)
    return first._replace(alternatives=tuple(others)) if others else first


def _refuse_seconds(path: StrPath, last_line: str, number: int) -> None:
    """Times in seconds would all round to nearly nothing."""
    for time in last_line.split()[:2]:
        if "." in time and float(time) > 0:
            cause = f"the time {time} looks like seconds; convert the times, or read the file as ESPS"
            raise InputError(path, cause, number)


def _after_esps_header(path: StrPath, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    if not any(line == "#" for _, line in lines):
        raise InputError(path, "not an ESPS label file: no line with a single # ends its header")
    return lines


def _htk_segment(line: str) -> Segment:
    if common := _COMMON_LINE.fullmatch(line):
        start, end, name, written_score = common.groups("0")
        return _timed(name, int(start), int(end), float(written_score))
    if '"' in line or "'" in line or "\\" in line:
        fields, numeric = map(list, zip(*split_tokens(line), strict=True))
    else:
        fields = line.split()
        numeric = [not field[0].isalpha() and is_number(field) for field in fields]
    if numeric == [False]:
        return Segment(fields[0])
    num_times = numeric[0] + (numeric[:2] == [True, True])
    # After two times a whole number can only be the name, which HTK itself writes without quotes.
    if num_times == len(fields) or (numeric[num_times] and not fields[num_times].isdigit()):
        raise SenoneError(f"{line[:60]!r} has no label; put a label that looks like a number in quotes")
    levels = [(fields[num_times], 0.0)]
    for index in range(num_times + 1, len(fields)):
        if not numeric[index]:
            levels.append((fields[index], 0.0))
        elif numeric[index - 1] and index - 1 > num_times:
            raise SenoneError(f"expected '[start [end]] name [score] ...', found {line[:60]!r}")
        else:
            levels[-1] = levels[-1][0], float(fields[index])
    (name, score), above = levels[0], tuple(levels[1:])
    if num_times == 2:
        return _timed(name, _time(fields[0]), _time(fields[1]), score, above)
    return Segment(name, _time(fields[0]) if num_times else None, None, score, above)


def _timit_segment(line: str, ticks_per_unit: float) -> Segment:
    fields = line.split()
    if len(fields) != 3:
        raise SenoneError(f"expected 'start end name', found {line[:60]!r}")
    return _timed(fields[2], _time(fields[0], ticks_per_unit), _time(fields[1], ticks_per_unit))


def _esps_segment(line: str, start_100ns: int) -> Segment:
    fields = line.split()
    if len(fields) != 3:
        raise SenoneError(f"expected 'end colour name', found {line[:60]!r}")
    return _timed(fields[2], start_100ns, _time(fields[0], TICKS_PER_SECOND))


def _time(text: str, ticks_per_unit: float = 1) -> int:
    try:
        if 0 <= (ticks := float(text) * ticks_per_unit) < _MAX_TIME_100NS:
            return round(ticks)
    except ValueError:
        pass
    raise SenoneError(f"{text[:30]!r} is not a time: expected a number from 0 up")


def _timed(
    name: str, start: int, end: int, score: float = 0.0, above: tuple[tuple[str, float], ...] = ()
) -> Segment:
    if end < start:
        times = f"{end / TICKS_PER_SECOND:g} s, before its start at {start / TICKS_PER_SECOND:g} s"
        raise SenoneError(f"the label {name!r} ends at {times}")
    return Segment(name, start, end, score, above)


def format_labels(transcription: Transcription, *alternatives: Transcription) -> list[str]:
    """The lines of an HTK label file. A level's scores are left out if all of them are zero.

    >>> format_labels((Segment("k", 0, 100, above=(("cat", -9.0),)), Segment("42", 100, 200)))
    ['0 100 k cat -9.000000', '100 200 "42"']
    """
    levels = [((segment.name, segment.score), *segment.above) for segment in transcription]
    scored = {level for pairs in levels for level, (_, score) in enumerate(pairs) if score}
    quoted = {name: _quoted(name) for name in {name for pairs in levels for name, _ in pairs}}
    lines = []
    for (_, start, end, _, _), pairs in zip(transcription, levels, strict=True):
        line = "" if start is None else f"{start} " if end is None else f"{start} {end} "
        for level, (name, score) in enumerate(pairs):
            line += f"{quoted[name]} {score:f} " if level in scored else f"{quoted[name]} "
        lines.append(line[:-1])
    for alternative in alternatives:
        lines += [ALTERNATIVE, *format_labels(alternative)]
    return lines


def _quoted(name: str) -> str:
    return quote_string(name, always=name in (".", ALTERNATIVE, HEADER))


def context_name(left: str | None, phone: str, right: str | None) -> str:
    """Name a phone in its context, as HTK does.

    >>> context_name("sil", "aa", "r"), context_name(None, "aa", "r")
    ('sil-aa+r', 'aa+r')
    """
    return f"{left + '-' if left else ''}{phone}{'+' + right if right else ''}"


def without_context(name: str) -> str:
    """The phone in the middle of a triphone's name.

    >>> without_context("k-a+t"), without_context("a+t"), without_context("+noise+")
    ('a', 'a', '+noise+')
    """
    return match[1] if (match := _TRIPHONE.fullmatch(name)) else name
