"""A cursor over HHEd's free-form texts, which places each fault by line and column."""

import math
import re

from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath, read_text
from senone.formats.htk_strings import QUOTED_STRING, is_number, unquote

_SPACE = re.compile(r"(?:[\s\ufeff]+|#.*)*")
_BLANKS = re.compile(r"[\s\ufeff]*")
_WORD = re.compile(r"\S+")
_STRING = re.compile(rf"""{QUOTED_STRING}|(?!["'])(?:[^\s\\]|\\.)+""")
_PATTERN = re.compile(rf"""{QUOTED_STRING}|(?!["'])(?:[^\s\\,.(){{}}]|\\.)+""")
_NAME = re.compile(rf"(?![{{}}])(?:{_STRING.pattern})")
_LINE_END = re.compile(r"[^\S\n]*(?:[#\n]|\Z)")
_NUMBER = re.compile(r"[^\s{]+")


class Scanner:
    """A scanner hands out the pieces of one file, which any white space may part."""

    def __init__(self, path: StrPath) -> None:
        self.path, self._text = path, read_text(path)
        self._position = 0
        self.start = 0
        """Where the piece that was last looked for begins."""

    def has_more(self) -> bool:
        """Pass over the comments before the next command or entry, and say whether there is one."""
        self._skip(_SPACE)
        return self._position < len(self._text)

    def recover(self, resumption: re.Pattern[str]) -> None:
        """Go on, after a fault, at the next place of this form."""
        match = resumption.search(self._text, self._position)
        self._position = match.start() if match else len(self._text)

    def at_line_end(self) -> bool:
        return _LINE_END.match(self._text, self._position) is not None

    @property
    def line(self) -> int:
        return self._text.count("\n", 0, self.start) + 1

    def match(self, pattern: re.Pattern[str]) -> str | None:
        """Take the next piece if it has this form."""
        self._skip(_BLANKS)
        if not (match := pattern.match(self._text, self._position)):
            return None
        self._position = match.end()
        return match[0]

    def sees(self, mark: str) -> bool:
        self._skip(_BLANKS)
        return self._text.startswith(mark, self._position)

    def accept(self, mark: str) -> bool:
        """Take a bracket or another mark if it comes next."""
        found = self.sees(mark)
        self._position += found * len(mark)
        return found

    def expect(self, mark: str, what: str = "") -> None:
        if not self.accept(mark):
            raise self.expected(what or repr(mark))

    def string(self, what: str, form: re.Pattern[str] = _STRING) -> str:
        if (written := self.match(form)) is None:
            if self._text.startswith(('"', "'"), self.start):
                raise self.fault(f"the quote {self._text[self.start]} is never closed")
            raise self.expected(what)
        return self.value_of(written)

    def value_of(self, written: str) -> str:
        """Undo the quotes and escapes of the piece last taken."""
        try:
            return unquote(written)
        except SenoneError as error:
            raise self.fault(str(error)) from None

    def name(self, what: str) -> str:
        """Take a string that comes before a list in braces."""
        return self.string(what, _NAME)

    def argument(self, what: str) -> str:
        """Take a string from the present line."""
        if self.at_line_end():
            raise self.fault(f"expected {what}, found the end of the line", self._position)
        return self.string(what)

    def patterns(self) -> tuple[str, ...]:
        """Take one pattern of models' names, or several in round brackets."""
        grouped, found = self.accept("("), list[str]()
        while not found or (grouped and self.accept(",")):
            found.append(self.string("a model's name or a pattern", _PATTERN))
        if grouped:
            self.expect(")", "',' or ')'")
        return tuple(found)

    def number(self, what: str, low: float = 0, high: float = math.inf) -> float:
        written = self.match(_NUMBER) or ""
        if not (is_number(written) and low <= float(written) <= high and math.isfinite(float(written))):
            bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise self.expected(f"{what} {bounds}")
        return float(written)

    def whole(self, what: str, low: int = 0, high: float = math.inf) -> int:
        if (value := self.number(what, low, high)) != int(value):
            raise self.expected(f"{what} that is a whole number")
        return int(value)

    def expected(self, what: str) -> InputError:
        word = _WORD.match(self._text, self.start)
        return self.fault(f"expected {what}, found {repr(word[0][:30]) if word else 'the end of the file'}")

    def fault(self, cause: str, position: int | None = None) -> InputError:
        """Make an error at a position, by default that of the piece last looked for."""
        position = min(self.start if position is None else position, len(self._text.rstrip()))
        column = position - self._text.rfind("\n", 0, position)
        return InputError(self.path, f"column {column}: {cause}", self._text.count("\n", 0, position) + 1)

    def _skip(self, space: re.Pattern[str]) -> None:
        match = space.match(self._text, self._position)
        assert match  # it may be empty
        self.start = self._position = match.end()
