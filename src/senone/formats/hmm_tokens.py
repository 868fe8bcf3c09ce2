"""The items of an HMM definition file: keywords with the numbers after them, and macro names.

A keyword is written as `<MEAN>` and followed by text, or as a colon and one byte and followed by big-endian
16-bit integers and 32-bit floats. One file may have both forms.
"""

import os
import re
import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import InputError, SenoneError
from senone.core.files import MAX_TEXT_BYTES, StoredText, StrPath, naming_faults
from senone.core.inputs import FileKind, note_input
from senone.formats.hmm_set import DPROB_ZERO, MAX_WIDTH
from senone.formats.htk_strings import QUOTED_STRING, is_number, unquote

BINARY_KEYWORDS = {
    "<BEGINHMM>": 0, "<ENDHMM>": 2, "<NUMMIXES>": 3, "<NUMSTATES>": 4, "<STREAMINFO>": 5, "<VECSIZE>": 6,
    "<NULLD>": 7, "<POISSOND>": 8, "<GAMMAD>": 9, "<RELD>": 10, "<GEND>": 11,
    "<STATE>": 15, "<TMIX>": 16, "<MIXTURE>": 17, "<STREAM>": 18, "<SWEIGHTS>": 19,
    "<MEAN>": 20, "<VARIANCE>": 21, "<INVCOVAR>": 22, "<GCONST>": 24, "<DURATION>": 25,
    "<TRANSP>": 27, "<DPROB>": 28, "<HMMSETID>": 119,
}  # fmt: skip
"""The byte that stands for each keyword."""
BINARY_FLOAT = np.dtype(">f4")
LARGEST = 1e30
REPEATED = 0x8000
"""This bit of a binary discrete probability says that a byte with its count follows."""

_UNSUPPORTED = {
    **dict.fromkeys(["<FULLC>", "<INVCOVAR>", "<LLTC>", "<LLTCOVAR>", "~i", "~c"], "full covariances"),
    **dict.fromkeys(["<XFORMC>", "<XFORM>", "<INPUTXFORM>", "<PARENTXFORM>", "~x", "~j", "~a"], "transforms"),
    **dict.fromkeys(["<POISSOND>", "<GAMMAD>", "<GEND>", "<RELD>", "<DURATION>", "~d"], "duration models"),
    **dict.fromkeys(["<RCLASS>", "~r", "~b"], "regression classes"),
    "<INVDIAGC>": "inverse variances",
    "<TMIX>": "tied mixtures",
}
_BINARY_HEADS = {f":{chr(code)}": head for head, code in BINARY_KEYWORDS.items()}
_USABLE_BINARY_HEADS = {code: head for code, head in _BINARY_HEADS.items() if head not in _UNSUPPORTED}
_HAS_BINARY = re.compile(rb":[\0-\x08\x0e-\x1f]")
_UTF_16 = re.compile(rb"\xff\xfe|\xfe\xff|([^\0]\0){2}|(\0[^\0]){2}")
_HEAD = rf"""(<\w+>|~[oO])|(~[a-zA-Z])\s*({QUOTED_STRING}|[^\s"'<~][^\s<]*)"""
_TEXT_ITEM = re.compile(rf"(?:{_HEAD})([^<~]*)")
_MIXED_ITEM = re.compile(rf"(?:{_HEAD})([^<~:]*)")
_SPACE, _WORD = re.compile(r"\s+"), re.compile(r"\s*\S+")
_DPROB_RUN = re.compile(r"(\d{1,5})(?:\*(\d{1,5}))?", re.ASCII)

_layout = cache(lambda letters: struct.Struct(f">{letters}"))


class Items:
    """A cursor reads a file's items. A place is an offset into the file."""

    head = ""
    """The next item is `<MEAN>`, `~h` and so on, or empty at the end of the file."""
    place = 0
    last_head = ""
    last_place = 0
    """The item that was last taken begins here."""

    def __init__(self, path: StrPath) -> None:
        self.path, self._data = path, _read_bytes(path)
        self._is_binary = _HAS_BINARY.search(self._data) is not None
        try:
            if _UTF_16.match(self._data):  # its zero bytes would pass for the binary form
                raise UnicodeError
            # Latin-1 gives a character for each byte, so that places are byte offsets.
            self._text = self._data.decode("latin-1" if self._is_binary else "utf-8").replace("\ufeff", " ")
        except UnicodeError:
            raise InputError(path, "not UTF-8 text, nor HTK's binary form; save it as UTF-8") from None
        self._item = _MIXED_ITEM if self._is_binary else _TEXT_ITEM
        self._name = ""
        self._rest: str | None = None
        """The text after the next item's head, or None if that is binary."""
        self._end = 0
        self._advance(0)

    def _advance(self, start: int) -> None:
        self.last_head, self.last_place = self.head, self.place
        self.place = start
        if self._is_binary and (head := _USABLE_BINARY_HEADS.get(self._text[start : start + 2])):
            self.head, self._rest, self._end = head, None, start + 2
        elif match := self._item.match(self._text, start):
            keyword, letter, self._name, self._rest = match.groups()
            self.head, self._end = _canonical(keyword or letter), match.end()
            if self.head in _UNSUPPORTED:
                raise self._unsupported(self.head)
        else:
            self._advance_past_space(start)

    def _advance_past_space(self, start: int) -> None:
        found = self._text[start : start + 30]
        if not found:
            self.head, self.place = "", start if self._is_binary else len(self._text.rstrip())
        elif found[0].isspace():
            self.place = self.last_place  # as it was before this attempt
            self._advance(self._end_of(_SPACE, start))
        elif self._is_binary and found[:2] in _BINARY_HEADS:
            raise self._unsupported(_BINARY_HEADS[found[:2]])
        else:
            shown = found[:8] if self._is_binary else found.splitlines()[0]
            raise self.fault(f'expected a <Keyword> or a macro such as ~h "name", found {shown!r}', start)

    def _unsupported(self, head: str) -> InputError:
        return self.fault(f"{head}: {_UNSUPPORTED[head]} are not supported", self.place)

    def _unexpected(self, head: str) -> InputError:
        return self.fault(f"expected {head}, found {self.head or 'the end of the file'}", self.place)

    def _cut_short(self) -> InputError:
        return self.fault(f"the file ends inside {self.head}; it was cut short", self.place)

    def count_models(self) -> int:
        """Count the models of a file, by their ~h or else their keywords."""
        return self._text.count('~h "') if self._is_binary else self._text.upper().count("<BEGINHMM>")

    def skip(self, head: str) -> None:
        """Take an item that has no numbers."""
        if self.head != head or (self._rest and not self._rest.isspace()):
            self.numbers(head, "")
        self._advance(self._end)

    def skip_with_word(self) -> None:
        """Take an item and the word after it, which is text in either form."""
        self._advance(self._end if self._rest is not None else self._end_of(_WORD, self._end))

    def _end_of(self, pattern: re.Pattern[str], start: int) -> int:
        return match.end() if (match := pattern.match(self._text, start)) else start

    def name(self, head: str) -> str:
        """Take a macro's letter and name."""
        written = self._name
        self.skip(head)
        try:
            return unquote(written.encode("latin-1").decode() if self._is_binary else written)
        except (SenoneError, UnicodeError) as error:
            raise self.fault(str(error)) from None

    def numbers(self, head: str, letters: str) -> tuple[float, ...]:
        """Take an item with a number for each of the `letters`: h is an integer, and f a float."""
        if self.head != head:
            raise self._unexpected(head)
        if self._rest is None:
            layout = _layout(letters)
            try:
                numbers = layout.unpack_from(self._data, self._end)
            except struct.error:
                raise self._cut_short() from None
            self._end += layout.size
        else:
            numbers = tuple(self._text_numbers())
            if len(numbers) != len(letters):
                cause = f"expected {len(letters)} numbers after {head}, found {len(numbers)}"
                raise self.fault(cause, self.place)
        if not abs(sum(numbers)) < LARGEST:
            raise self.fault(f"expected a finite number after {head}", self.place)
        self._advance(self._end)
        return numbers

    def _text_numbers(self) -> list[float]:
        words = (self._rest or "").split()
        try:
            return list(map(float, words))
        except ValueError:
            word = next(word for word in words if not is_number(word))
            place = self._text.find(word, self.place + len(self.head))
            cause = f"expected a finite number after {self.head}, found {word[:30]!r}"
            raise self.fault(cause, place) from None

    def whole(self, head: str, low: int, high: int) -> int:
        """Take an item with a count or an index."""
        return self.checked(self.numbers(head, "h")[0], low, high)

    def checked(self, value: float, low: int, high: int) -> int:
        """Check a count or an index of the item last taken."""
        if not (low <= value <= high and value == int(value)):
            raise self.fault(_not_whole(self.last_head, value, low, high))
        return int(value)

    def sized(
        self, head: str, most: int = MAX_WIDTH, axes: int = 1, dtype: np.dtype = BINARY_FLOAT
    ) -> NDArray[np.float64]:
        """Take an item with a size and then a vector, or a flat square matrix, of that size."""
        if self.head != head:
            raise self._unexpected(head)
        if self._rest is None:
            size: float = int.from_bytes(self._data[self._end : self._end + 2], signed=True)
            if not 1 <= size <= most and self._end + 2 <= len(self._data):
                raise self.fault(_not_whole(head, size, 1, most), self.place)
            try:
                values = np.frombuffer(self._data, dtype, int(size) ** axes, self._end + 2)
            except ValueError:
                raise self._cut_short() from None
            self._advance(self._end + 2 + values.nbytes)
            return values.astype(np.float64)
        size, *numbers = self._text_numbers() or [0]
        if not (1 <= size <= most and size == int(size)):
            raise self.fault(_not_whole(head, size, 1, most), self.place)
        if len(numbers) != size**axes:
            raise self.fault(
                f"{head} {size:g} needs {size**axes:g} numbers, but has {len(numbers)}", self.place
            )
        self._advance(self._end)
        return np.array(numbers)

    def dprobs(self, size: int) -> list[int]:
        """Take the scaled log probabilities of `size` codes, in which runs have a count."""
        dprobs: list[int] = []
        for value, count in self._binary_runs() if self._rest is None else self._text_runs(self._rest):
            dprobs += [value] * count
            if len(dprobs) > size - (self._rest is None):
                break
        if len(dprobs) != size:
            found = "more" if len(dprobs) > size else len(dprobs)
            raise self.fault(f"<NUMMIXES> says {size} codes, but <DPROB> has {found}", self.place)
        self._advance(self._end)
        return dprobs

    def _binary_runs(self) -> Iterator[tuple[int, int]]:
        while True:
            start = self._end
            value = int.from_bytes(self._data[start : start + 2])
            self._end += 3 if value & REPEATED else 2
            if self._end > len(self._data):
                raise self._cut_short()
            # HTK writes a run of 256 as 0, although it cannot read that itself.
            yield value & ~REPEATED, (self._data[start + 2] or 256) if value & REPEATED else 1

    def _text_runs(self, text: str) -> Iterator[tuple[int, int]]:
        for word in re.sub(r"\s*\*\s*", "*", text).split():
            run = _DPROB_RUN.fullmatch(word)
            if not run or int(run[1]) > DPROB_ZERO:
                raise self.fault(f"expected a number from 0 to {DPROB_ZERO}, found {word[:30]!r}", self.place)
            yield int(run[1]), int(run[2] or 1)

    def fault(self, cause: str, place: int | None = None) -> InputError:
        """Make an error at a place, by default that of the item last taken."""
        place = self.last_place if place is None else place
        if self._is_binary:
            return InputError(self.path, f"at byte {place}: {cause}")
        return InputError(self.path, cause, len(re.findall(r"\r\n?|\n", self._text[:place])) + 1)


def _read_bytes(path: StrPath) -> bytes:
    if isinstance(path, StoredText):
        return path.text.encode()
    note_input(path, FileKind.MODELS)
    with naming_faults(path), Path(path).open("rb") as file:
        if (size := os.fstat(file.fileno()).st_size) > MAX_TEXT_BYTES:
            raise InputError(path, f"the file has {size:,} bytes, and the limit is {MAX_TEXT_BYTES:,}")
        return file.read()


@cache
def _canonical(head: str) -> str:
    return head.lower() if head[0] == "~" else head.upper()


def _not_whole(head: str, value: float, low: int, high: int) -> str:
    wanted = low if low == high else f"a whole number from {low} to {high}"
    return f"expected {wanted} after {head}, found {value:g}"
