"""Master label files, as named entries of label lines. What a line means is up to the caller."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from senone.core.errors import InputError
from senone.core.files import StrPath, replacing, stripped_lines
from senone.formats.written_names import unquoted

HEADER = "#!MLF!#"

_OCTAL_BYTES = re.compile(r"(?:\\[23][0-7]{2}){2,}")


class MlfEntry(NamedTuple):
    pattern: str
    """The name without its quotes, such as `*/si1027.lab`."""
    line: int
    """The number of the line that holds the name. `body[i]` is line `line + 1 + i`."""
    body: list[str]
    """The stripped lines up to the closing dot, blank ones included."""
    redirect: str = ""
    """What follows the name in HTK's `"pattern" -> "folder"` form, which has no body."""

    @property
    def name(self) -> str:
        """The pattern with the letters that HTK wrote in octal. Other backslashes part Windows folders."""
        return _OCTAL_BYTES.sub(lambda match: unquoted(match[0]), self.pattern)

    @property
    def numbered_lines(self) -> list[tuple[int, str]]:
        """The lines of the body that are not blank, each with its number in the file."""
        return [(number, line) for number, line in enumerate(self.body, self.line + 1) if line]


def read_mlf(path: StrPath) -> Iterator[MlfEntry]:
    """The entries in file order, read one at a time."""
    lines = stripped_lines(path)
    number, seen_header = 0, False
    for line in lines:
        number += 1
        if line == HEADER:  # joining files with `cat` repeats it
            seen_header = True
        elif line and not seen_header:
            raise InputError(path, f"an MLF must start with {HEADER}, not {line[:40]!r}", number)
        elif line:
            entry = _read_entry(path, line, number, lines)
            number += 0 if entry.redirect else len(entry.body) + 1
            yield entry
    if not seen_header:
        raise InputError(path, f"the file is empty; an MLF must start with {HEADER}")


def _read_entry(path: StrPath, head: str, number: int, lines: Iterator[str]) -> MlfEntry:
    pattern, quote, rest = head[1:].partition('"')
    rest = rest.strip()
    if not (head[0] == '"' and quote) or (rest and not rest.startswith(("->", "=>"))):
        raise InputError(path, f"expected an entry's name in double quotes, found {head[:60]!r}", number)
    if rest:
        return MlfEntry(pattern, number, [], rest)
    body: list[str] = []
    for line in lines:
        if line == ".":
            return MlfEntry(pattern, number, body)
        if line.endswith(('.lab"', '.rec"')) and line[0] == '"':
            break
        body.append(line)
    raise InputError(path, f'the entry "{pattern}" has no closing line with a single dot', number)


def write_mlf(path: StrPath, entries: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Write each pattern with its label lines."""
    with replacing(path) as file:
        file.write(f"{HEADER}\n".encode())
        for pattern, body in entries:
            lines = ('"."' if line == "." else line for line in body)  # a bare dot would end the entry
            file.write("\n".join([f'"{pattern}"', *lines, ".\n"]).encode())
