"""The pieces of an HMM definition file: keywords with the numbers after them, and macro names."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath, read_text
from senone.core.inputs import FileKind, note_input
from senone.formats.htk_strings import QUOTED_STRING, is_number, unquote

_ITEM = re.compile(
    rf"""(?:<(?P<keyword>\w+)>|~[oO]|~(?P<letter>[a-zA-Z])\s*(?P<name>{QUOTED_STRING}|[^\s"'<~][^\s<]*))"""
    r"(?P<rest>[^<~]*)"
)
_UNSUPPORTED = {
    **dict.fromkeys(["<FULLC>", "<INVCOVAR>", "<LLTC>", "<LLTCOVAR>", "~i", "~c"], "full covariances"),
    **dict.fromkeys(["<XFORMC>", "<XFORM>", "<INPUTXFORM>", "<PARENTXFORM>", "~x", "~j", "~a"], "transforms"),
    **dict.fromkeys(["<POISSOND>", "<GAMMAD>", "<GEND>", "<RELD>", "<DURATION>", "~d"], "duration models"),
    **dict.fromkeys(["<RCLASS>", "~r", "~b"], "regression classes"),
    "<INVDIAGC>": "inverse variances",
    "<TMIX>": "tied mixtures",
}


class Item(NamedTuple):
    head: str
    """`<MEAN>`, `~h` and so on; empty at the end of the file."""
    name: str
    """Of a macro."""
    rest: str
    """The text up to the next item."""
    position: int


class Items:
    """A cursor over a file."""

    def __init__(self, path: StrPath) -> None:
        note_input(path, FileKind.MODELS)
        self.path, self._text = path, read_text(path)
        self._position = len(self._text) - len(self._text.lstrip())
        self.last = self.next = self._scan()

    def _scan(self) -> Item:
        start = self._position
        if start == len(self._text):
            return Item("", "", "", len(self._text.rstrip()))
        match = _ITEM.match(self._text, start)
        if not match:
            found = self._text[start : start + 30].splitlines()[0]
            raise self._fault_at(start, f'expected a <Keyword> or a macro such as ~h "name", found {found!r}')
        head = f"<{match['keyword'].upper()}>" if match["keyword"] else f"~{(match['letter'] or 'o').lower()}"
        if head in _UNSUPPORTED:
            raise self._fault_at(start, f"{head}: {_UNSUPPORTED[head]} are not supported")
        if "\0" in match["rest"]:
            raise self._fault_at(start, "binary model files are not supported; save the models as text")
        self._position = match.end()
        try:
            return Item(head, unquote(match["name"] or ""), match["rest"].replace("\ufeff", ""), start)
        except SenoneError as error:
            raise self._fault_at(start, str(error)) from None

    def count(self, keyword: str) -> int:
        return self._text.upper().count(keyword)

    def take(self, head: str) -> Item:
        if self.next.head != head:
            raise self.fault(f"expected {head}, found {self.next.head or 'the end of the file'}", self.next)
        self.last, self.next = self.next, self._scan()
        return self.last

    def numbers(self, head: str, count: int | None = None) -> NDArray[np.float64]:
        """Take an item and the numbers after it."""
        words = self.take(head).rest.split()
        try:
            numbers = np.array(words, np.float64)
        except ValueError:
            numbers = np.array([float(word) if is_number(word) else np.nan for word in words])
        usable = np.abs(numbers) < 1e30
        if not usable.all():
            word, item = words[usable.argmin()], self.last
            position = self._text.find(word, item.position + len(head))
            raise self._fault_at(position, f"expected a finite number after {head}, found {word[:30]!r}")
        if count is not None and len(numbers) != count:
            raise self.fault(f"expected {count} numbers after {head}, found {len(numbers)}")
        return numbers

    def whole(self, value: float, low: int, high: int) -> int:
        """Check a count or an index of the item last taken."""
        if not (low <= value <= high and value == int(value)):
            wanted = low if low == high else f"a whole number from {low} to {high}"
            raise self.fault(f"expected {wanted} after {self.last.head}, found {value:g}")
        return int(value)

    def sized(self, head: str, most: int, axes: int = 1) -> NDArray[np.float64]:
        """Take an item with a size and then a vector, or a square matrix, of that size."""
        numbers = self.numbers(head)
        size = self.whole(numbers[0] if len(numbers) else 0, 1, most)
        if len(numbers) - 1 != size**axes:
            raise self.fault(f"{head} {size} needs {size**axes} numbers, but has {len(numbers) - 1}")
        return numbers[1:].reshape((size,) * axes)

    def fault(self, cause: str, item: Item | None = None) -> InputError:
        """An error at an item, by default the one last taken."""
        return self._fault_at((item or self.last).position, cause)

    def _fault_at(self, position: int, cause: str) -> InputError:
        return InputError(self.path, cause, self._text.count("\n", 0, position) + 1)
