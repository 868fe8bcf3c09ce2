"""Writing what was found in recordings: as a table, MLF, CTM, JSON or TextGrids."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path
from typing import BinaryIO, NamedTuple

from senone.core.files import replacing, write_text
from senone.core.text import printable
from senone.formats.ctm import format_ctm
from senone.formats.label_file import format_labels
from senone.formats.mlf import HEADER
from senone.formats.textgrid import format_textgrid
from senone.formats.timed_labels import Interval, TimedLabels


class OutputFormat(Enum):
    """The values are the suffixes of their files."""

    TEXT = "txt"
    MLF = "mlf"
    CTM = "ctm"
    JSON = "json"
    TEXTGRID = "textgrid"


class Result(NamedTuple):
    key: str
    """Distinct, printable, and usable as a file's name."""
    path: str
    found: TimedLabels


def formatted(results: Iterable[Result], format: OutputFormat, unit: str) -> Iterator[str]:
    """A file's text, a recording at a time. JSON and TextGrid hold all the tiers, and the others `unit`."""
    yield {OutputFormat.MLF: f"{HEADER}\n", OutputFormat.JSON: "["}.get(format, "")
    for index, (key, path, found) in enumerate(results):
        shown, intervals = os.fsencode(path).decode(errors="replace"), found.tiers[unit]
        match format:
            case OutputFormat.TEXT:
                yield _table(shown, intervals)
            case OutputFormat.MLF:
                lines = format_labels(tuple(interval.segment for interval in intervals))
                yield "\n".join([f'"*/{mlf_name(key)}.rec"', *lines, ".\n"])
            case OutputFormat.CTM:
                yield format_ctm(key, intervals)
            case OutputFormat.JSON:
                tiers = {name: [each._asdict() for each in tier] for name, tier in found.tiers.items()}
                entry = {"key": key, "audio": shown, "seconds": found.seconds, **tiers}
                yield (",\n" if index else "\n") + json.dumps(entry, ensure_ascii=False)
            case OutputFormat.TEXTGRID:
                yield format_textgrid(found)
    yield "\n]\n" if format is OutputFormat.JSON else ""


def mlf_name(key: str) -> str:
    """An entry's name ends at a quote, and a backslash in it parts folders."""
    return re.sub(r'["\\]', "_", key)


def is_folder_of_files(format: OutputFormat, out: Path) -> bool:
    return format is OutputFormat.TEXTGRID and out.suffix.lower() != f".{format.value}"


def write_results(results: Iterable[Result], format: OutputFormat, unit: str, out: Path | BinaryIO) -> None:
    if not isinstance(out, Path):
        for piece in formatted(results, format, unit):
            out.write(piece.encode())
            out.flush()
    elif is_folder_of_files(format, out):
        for result in results:
            write_text(out / f"{result.key}.TextGrid", format_textgrid(result.found))
    else:
        with replacing(out) as file:
            write_results(results, format, unit, file)


def _table(path: str, intervals: Iterable[Interval]) -> str:
    rows = (f"{start:9.3f} {end:9.3f}  {printable(label)}\n" for label, start, end in intervals)
    return f"{printable(path)}\n{''.join(rows)}"
