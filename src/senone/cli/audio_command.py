"""`recognize` and `align` both find the recordings that are named, and write their labels, here."""

import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from senone.cli.flags import ModelFlags
from senone.core.errors import Faults, InputError, SenoneError
from senone.core.files import numbered_lines
from senone.core.progress import SILENT, Progress
from senone.corpora.recordings import RECORDING_SUFFIXES, find_recordings
from senone.corpora.walk import Found
from senone.formats.timed_labels import TimedLabels
from senone.formats.timed_output import OutputFormat, Result, is_folder_of_files, write_results
from senone.pipeline.runs.folder import is_file_of_a_run

_FORMATS = {each.name.lower(): each for each in OutputFormat}


class AudioFlags(ModelFlags):
    def __init__(self, command: str) -> None:
        super().__init__(command)
        self.add_argument("audio", metavar="AUDIO", nargs="*", default=[])
        self.add_argument("--list", action="append", default=[], type=Path)
        self.add_argument("--format", "-f", type=str.lower, choices=list(_FORMATS))
        self.add_argument("--words", action="store_true")
        self.add_argument("--device", default="auto")


class AudioCommand:
    """All that can be checked is, before the model is opened. Bad files go to `faults`."""

    def __init__(self, flags: Namespace, faults: Faults) -> None:
        self._out, self._faults = flags.out, faults
        self._unit, self._format = "words" if flags.words else "phones", _format(flags)
        names = [*flags.audio, *chain.from_iterable(map(_listed, flags.list))]
        if not names:
            raise SenoneError("name audio files or folders after the run, or a list of them with --list")
        self.recordings: dict[str, Found] = find_recordings(names, faults)
        self._is_one_file = not (self._out and is_folder_of_files(self._format, self._out))
        if self._format is OutputFormat.TEXTGRID and self._is_one_file and len(self.recordings) > 1:
            raise SenoneError(
                "a TextGrid holds one recording; for several, give --format textgrid --out FOLDER"
            )
        self.protect([*(Path(each.path) for each in self.recordings.values()), *flags.list])

    def protect(self, inputs: Iterable[Path]) -> None:
        """Refuse an output that would replace one of these."""
        if self._out and self._is_one_file:
            _check_output(self._out, inputs)

    def write(self, outcomes: Iterable[TimedLabels | SenoneError], title: str) -> None:
        """`outcomes` are in the order of the recordings. If all of them fail, nothing is written."""
        results = self._results(outcomes, title, _progress() if self._out else SILENT)
        if first := next(results, None):
            sys.stdout.flush()
            write_results(chain([first], results), self._format, self._unit, self._out or sys.stdout.buffer)

    def _results(
        self, outcomes: Iterable[TimedLabels | SenoneError], title: str, progress: Progress
    ) -> Iterator[Result]:
        with progress.task(title, len(self.recordings)) as advance:
            for (key, recording), outcome in zip(self.recordings.items(), outcomes, strict=True):
                advance(1)
                if isinstance(outcome, SenoneError):
                    self._faults.add(outcome)
                else:
                    yield Result(key, recording.path, outcome)


def _listed(path: Path) -> list[str]:
    """HTK's lists, and Windows' "Copy as path", put quotes around a path."""
    return [re.sub(r'^"(.+)"$', r"\1", line) for _, line in numbered_lines(path)]


def _progress() -> Progress:
    from senone.cli.console import ConsoleProgress

    return ConsoleProgress()


def _format(flags: Namespace) -> OutputFormat:
    if flags.format or not flags.out:
        return _FORMATS[flags.format or "text"]
    try:
        return OutputFormat(flags.out.suffix.lower().removeprefix("."))
    except ValueError:
        raise InputError(flags.out, f"its name tells no format; add --format {'|'.join(_FORMATS)}") from None


def _check_output(out: Path, inputs: Iterable[Path]) -> None:
    if out.is_dir():
        raise InputError(out, "is a folder, but this format is one file for all the recordings")
    if is_file_of_a_run(out):
        raise InputError(out, "is one of the run's own files; choose another --out")
    if out.suffix.lower() in (*RECORDING_SUFFIXES, ".safetensors") or out.resolve() in map(
        Path.resolve, inputs
    ):
        raise InputError(out, "is an input, or is named like audio or a model; choose another --out")
