r"""The names on a line of labels or of a dictionary, as people write them.

X-SAMPA's `r\` and `"a` would lose characters under HTK's quoting, so quotes and backslashes are part of a
name unless they are just what HTK writes.
"""

import re
from collections.abc import Sequence

from senone.core.errors import SenoneError
from senone.formats.htk_strings import is_number, unquote

_IN_DOUBLE_QUOTES = r'"(?:[^"\\]|\\.)+"'
_FIELD = re.compile(rf"{_IN_DOUBLE_QUOTES}(?!\S)|\S+")
_AS_HTK_WRITES = re.compile(
    r""""(?:[^"\\]|\\["'\\0-3])+"|'"(?:[^'\\]|\\['\\0-3])*'|(?!["'])(?:\\["'])?(?:[^\\]|\\\\|\\[0-3][0-7]{2})*"""
)
_NUMBERED_PHONE = re.compile(r"\d{1,4}", re.ASCII)
_TIMED_SHAPE = re.compile(r"999?|99a[a9]|(?:99a)+")


def split_fields(line: str) -> list[str]:
    """The fields keep their quotes.

    >>> split_fields('"a b "e "two words"')
    ['"a', 'b', '"e', '"two words"']
    """
    return _FIELD.findall(line) if '"' in line else line.split()


def unquoted(written: str) -> str:
    r"""The name loses the quotes and escapes that HTK gives it, and keeps any others.

    >>> print(*map(unquoted, ['"42"', r"\'em", r"\303\251", '"a', "'a'", r"r\`"]))
    42 'em é "a 'a' r\`
    """
    try:
        return unquote(written) if _AS_HTK_WRITES.fullmatch(written) else written
    except SenoneError:
        return written


def is_measure(field: str) -> bool:
    """A time, a score or a probability is a number that no phone is named by."""
    return is_number(field) and not _NUMBERED_PHONE.fullmatch(field)


def are_bare_names(rows: Sequence[Sequence[str]]) -> bool:
    """The lines of one utterance are bare names if they have no times or scores. A name may be a number.

    >>> are_bare_names([["6", "2", "n", "a", "9"]]), are_bare_names([["0", "21", "a"], ["21", "29", "k"]])
    (True, False)
    """
    if any(is_measure(field) for row in rows for field in row):
        return False
    return 2 * sum(_is_table_row(row, len(rows) > 1) for row in rows) <= len(rows) and not _follow_on(rows)


def _is_table_row(row: Sequence[str], has_neighbours: bool) -> bool:
    """Small times look like numbered phones, so only their places tell them apart."""
    shape = "".join("9" if is_number(field) else "a" for field in row)
    return bool(_TIMED_SHAPE.fullmatch(shape)) or (has_neighbours and shape in ("9a", "a9", "a99"))


def _follow_on(rows: Sequence[Sequence[str]]) -> bool:
    """Each line starts at the time at which the one before ends."""
    if len(rows) < 2 or not all(len(row) > 2 and is_number(row[0]) for row in rows):
        return False
    return [row[0] for row in rows] == ["0", *(row[1] for row in rows[:-1])]


class PhoneSpellings:
    """This keeps one spelling for each phone of a corpus, so that two phones never merge."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[str, str]] = {}

    def add(self, written: str, place: str) -> None:
        phone = unquoted(written)
        if len(phone.split()) != 1:
            raise SenoneError(f"the phone {written} has a space in its name")
        first, first_place = self._first.setdefault(phone, (written, place))
        if first != written:
            raise SenoneError(
                f"{written} here and {first} at {first_place} are both the phone {phone} "
                "under HTK's quoting; spell them alike, or rename one"
            )
