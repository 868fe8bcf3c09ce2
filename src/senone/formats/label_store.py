"""Finding and writing the labels of a data file as HTK's tools do, in folders and in MLFs."""

import logging
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from senone.core.errors import Faults, InputError, SenoneError, first_few
from senone.core.files import StrPath, numbered_lines, write_text
from senone.formats.label_file import LabelFormat, Labels, entry_labels, read_labels_as_htk
from senone.formats.mlf import HEADER, MlfEntry, read_mlf, write_mlf

log = logging.getLogger(__name__)


def label_name(data_path: StrPath, directory: str | None, extension: str) -> str:
    """The path with another extension and, if one is given, another directory.

    >>> label_name("feat/a.mfc", None, "lab"), label_name("feat/a.mfc", "*", "rec")
    ('feat/a.lab', '*/a.rec')
    """
    folder, base = posixpath.split(str(data_path).replace("\\", "/"))
    stem = posixpath.splitext(base)[0]
    return posixpath.join(folder if directory is None else directory, f"{stem}.{extension}")


def is_mlf(path: StrPath) -> bool:
    return Path(path).is_file() and next((line for _, line in numbered_lines(path)), "") == HEADER


class PatternIndex:
    """Which of many MLF patterns match a name, without trying each of them.

    >>> PatternIndex(["*/a.lab", "b.lab", "*/?.*", "*/a.lab"]).matches("dr1/a.lab")
    [0, 2, 3]
    """

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._by_name: dict[str, list[int]] = {}
        self._by_ending: dict[str, list[int]] = {}
        self._by_piece: dict[str, list[int]] = {}
        for index, pattern in enumerate(patterns):
            pieces = pattern.replace("?", "*").split("*")
            if len(pieces) == 1:
                self._by_name.setdefault(pattern, []).append(index)
            elif len(pieces) == 2 and pattern[0] == "*":
                self._by_ending.setdefault(pieces[1], []).append(index)
            else:
                self._by_piece.setdefault(max(pieces, key=len), []).append(index)
        self._ending_lengths = set(map(len, self._by_ending))
        self._piece_lengths = set(map(len, self._by_piece))

    def matches(self, name: str) -> list[int]:
        """The positions of the matching patterns, rising."""
        rooted = f"/{name}"  # so that `*/x.lab` matches a bare `x.lab`
        found = set(self._by_name.get(name, ()))
        for length in self._ending_lengths:
            found.update(self._by_ending.get(rooted[len(rooted) - length :], ()))
        for length in self._piece_lengths:
            for start in range(len(rooted) - length + 1):
                for index in self._by_piece.get(rooted[start : start + length], ()):
                    pattern = self._patterns[index].replace("[", "[[]")
                    if fnmatchcase(rooted if pattern.startswith("*/") else name, pattern):
                        found.add(index)
        return sorted(found)


class LabelStore:
    """Labels by name: the first matching entry of the MLFs (`-I`), or else the real file.

    `directory`, `extension` and `format` are HTK's `-L`, `-X` and `-G`.
    """

    def __init__(
        self,
        mlfs: Sequence[StrPath] = (),
        directory: str | None = None,
        extension: str = "lab",
        format: LabelFormat = LabelFormat.HTK,
    ) -> None:
        self.mlfs, self.directory, self.extension, self.format = mlfs, directory, extension, format
        self._entries = [(path, entry) for path in mlfs for entry in read_mlf(path)]
        self._index = PatternIndex([entry.pattern.replace("\\", "/") for _, entry in self._entries])
        self._matched: set[int] = set()
        self._warn_of_hidden_entries()

    def name_for(self, data_path: StrPath) -> str:
        return label_name(data_path, self.directory, self.extension)

    def labels_for(self, data_path: StrPath) -> Labels:
        """The labels that belong to a feature, audio or hypothesis file."""
        return self.find(self.name_for(data_path))

    def find(self, name: str) -> Labels:
        """The labels that go by exactly this name."""
        matches = self._index.matches(name)
        self._matched.update(matches)
        for index in matches:
            path, entry = self._entries[index]
            if not entry.redirect:
                return entry_labels(path, entry, self.format)
            for candidate in _redirected(path, entry, name):
                if candidate.is_file():
                    return read_labels_as_htk(candidate, self.format)
        if self.mlfs and not Path(name).exists():
            searched = first_few(list(map(str, self.mlfs)))
            raise InputError(name, f"no entry of {searched} matches this name, and there is no such file")
        return read_labels_as_htk(name, self.format)

    def read_all(self, files: Iterable[str], faults: Faults) -> Iterator[tuple[str, Labels]]:
        """A tool's label files, and every entry of those that are MLFs, by name. Bad ones go to `faults`."""
        for file in files:
            with faults.caught():
                if not is_mlf(file):
                    labels = self.find(file)
                    if not labels.segments:
                        log.warning("%s has no labels", file)
                    yield file, labels
                    continue
                for entry in read_mlf(file):
                    if entry.redirect:
                        raise InputError(file, "an entry that points to a folder is for -I only", entry.line)
                    with faults.caught():
                        yield entry.pattern, entry_labels(file, entry, self.format)

    def unused_patterns(self, extension: str) -> list[str]:
        """The MLFs' entries with this extension that no name has matched so far."""
        return [
            entry.pattern
            for index, (_, entry) in enumerate(self._entries)
            if index not in self._matched and entry.pattern.endswith(f".{extension}") and not entry.redirect
        ]

    def _warn_of_hidden_entries(self) -> None:
        first_body: dict[str, list[str]] = {}
        hidden = [
            f"{path}:{entry.line}"
            for path, entry in self._entries
            if not entry.redirect and first_body.setdefault(entry.pattern, entry.body) != entry.body
        ]
        if hidden:
            log.warning("these entries repeat an earlier name and are never used: %s", first_few(hidden))


def _redirected(path: StrPath, entry: MlfEntry, name: str) -> list[Path]:
    """`-> "dir"` is the base name in dir; `=> "dir"` goes on with more and more of the name's folders."""
    arrow, folder = entry.redirect[:2], entry.redirect[2:].strip().strip('"')
    if not folder:
        raise InputError(path, f"expected a folder in double quotes after {arrow}", entry.line)
    parts = [part for part in name.split("/") if part]
    depth = len(parts) if arrow == "=>" else 1
    return [Path(folder, *parts[-count:]) for count in range(1, depth + 1)]


def write_labels(
    labels: Iterable[tuple[StrPath, list[str]]], mlf: StrPath | None, directory: str | None, extension: str
) -> None:
    """Write the label lines of each data file to one MLF, or else to a file each: HTK's `-i`, `-l` and `-y`.

    Nothing is written until all the lines are there.
    """
    named: dict[str, tuple[StrPath, list[str]]] = {}
    for data_path, lines in labels:
        name = label_name(data_path, directory, extension)
        if name in named:
            raise SenoneError(
                f"the labels of both {named[name][0]} and {data_path} would be named {name}; "
                "give the inputs different names, or leave out -l to keep their folders"
            )
        if mlf is None and "*" in name:
            raise SenoneError(f"{name} is a pattern, not a file name; write an MLF with -i, or give -l DIR")
        named[name] = data_path, lines
    if mlf is not None:
        write_mlf(mlf, ((name, lines) for name, (_, lines) in named.items()))
        return
    for name, (_, lines) in named.items():
        write_text(name, "".join(f"{line}\n" for line in lines))
