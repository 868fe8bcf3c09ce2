"""Pronunciation dictionaries as people have them: CMUdict's, Sphinx's, Kaldi's, MFA's and HTK's.

A line is `WORD [output] probabilities phones # comment`, of which only the word and its phones are needed.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from senone.core.errors import Faults, InputError, SenoneError
from senone.core.files import StrPath, numbered_lines
from senone.formats.dictionary import Pronunciation
from senone.formats.htk_strings import is_number
from senone.formats.written_names import PhoneSpellings, is_measure, split_fields, unquoted

VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")

_COMMENT_LINE = re.compile(r"(?:#|//)\s|##|;;|#\S*$")
_TRAILING_COMMENT = re.compile(r"\s(?:#|;;|//(?!\S))")
"""Kaldi's disambiguation symbols, such as `#1`, go the same way."""
_TABBED_WORDS = re.compile(r"[^\s\"]+(?: [^\s\d.\[(]\S*)+(?=\t)")
_SILENCE_COLUMNS = 4
"""MFA and Kaldi may follow a pronunciation's probability with three figures for the silence around it."""


class _Entry(NamedTuple):
    line: int
    word: str
    output: str | None
    fields: list[str]
    """The probabilities and the phones."""
    comment: list[str]

    @property
    def numbers(self) -> list[str]:
        return list(takewhile(is_number, self.fields))


def read_lexicon(path: StrPath, spellings: PhoneSpellings, *, quoted_words: bool) -> list[Pronunciation]:
    """`WORD(2)` is a further pronunciation of `WORD`. With `quoted_words`, words lose HTK's quotes."""
    lines = [(number, line) for number, line in numbered_lines(path) if not _COMMENT_LINE.match(line)]
    if not lines:
        raise InputError(path, "the file lists no words")
    is_tabbed = 2 * sum(line[len(line.split()[0]) :].startswith("\t") for _, line in lines) > len(lines)
    entries = [_entry(number, line, is_tabbed, quoted_words) for number, line in lines]
    columns, phone_of, pronunciations = _Columns(entries), dict[str, str](), []
    with Faults() as faults:
        for entry in entries:
            try:
                probability, phones = columns.split(entry)
                for written in phones:
                    if written not in phone_of:
                        phone_of[written] = unquoted(written)
                        spellings.add(written, f"{path}:{entry.line}")
            except SenoneError as error:
                faults.add(InputError(path, str(error), entry.line))
                continue
            output = entry.word if entry.output is None else entry.output
            models = tuple(map(phone_of.__getitem__, phones))
            pronunciations.append(Pronunciation(entry.word, models, output, probability, entry.line))
        for entry in entries:
            if len(entry.comment) > 1 and entry.comment[0] == "#" and set(entry.comment[1:]) <= set(phone_of):
                cause = 'phones follow the #, which starts a comment; remove it, or write "#" for a phone'
                faults.add(InputError(path, cause, entry.line))
    return pronunciations


def _entry(number: int, line: str, is_tabbed: bool, quoted_words: bool) -> _Entry:
    end = comment.start() if (comment := _TRAILING_COMMENT.search(line)) else len(line)
    text = line[:end].rstrip()
    several_words = _TABBED_WORDS.match(text) if is_tabbed else None
    word = several_words[0] if several_words else (split_fields(text) if quoted_words else text.split())[0]
    fields, output = split_fields(text[len(word) :]), None
    if fields and VARIANT_NUMBER.fullmatch(f"_{fields[0]}", 1):
        del fields[0]
    if fields and (first := unquoted(fields[0])).startswith("[") and first.endswith("]"):
        output, fields = first[1:-1], fields[1:]
    word = VARIANT_NUMBER.sub("", unquoted(word) if quoted_words else word)
    return _Entry(number, word, output, fields, line[end:].split())


class _Columns:
    """This tells probabilities from phones that are named by numbers, by how the whole file uses them."""

    def __init__(self, entries: list[_Entry]) -> None:
        leading = [entry.numbers for entry in entries]
        self._has_fractions = any(is_measure(number) for numbers in leading for number in numbers)
        self._always = all(numbers and (numbers[0] == "1" or is_measure(numbers[0])) for numbers in leading)
        self._has_numbered_phones = any(
            field.isdigit()
            for entry, numbers in zip(entries, leading, strict=True)
            for field in entry.fields[len(numbers) :] or numbers[1:]
        )

    def split(self, entry: _Entry) -> tuple[float, list[str]]:
        """The entry gives its probability and its phones."""
        count = self._count(entry)
        probability, phones = float(entry.fields[0]) if count else 1.0, entry.fields[count:]
        if not 0 < probability <= 1:
            raise SenoneError(
                f"the probability of {entry.word!r} must be above 0 and at most 1, not {probability:g}"
            )
        if not phones and entry.output != "":  # HTK's `<s> []` is silent by design
            raise SenoneError(f"the word {entry.word!r} has no phones")
        if phones and phones[0].startswith("[") and len(phones[0]) > 1 and "]" not in phones[0]:
            raise SenoneError(f"the output symbol {phones[0]!r} lacks its ], or has a space in it")
        if stray := [phone for phone in phones if is_measure(phone.replace(",", "."))]:
            raise SenoneError(f"{stray[0]} is no phone; a probability comes before the phones, as in 0.5")
        return probability, phones

    def _count(self, entry: _Entry) -> int:
        if not (numbers := entry.numbers):
            return 0
        measures = max((place for place, each in enumerate(numbers, 1) if is_measure(each)), default=0)
        if measures > 1 or (len(numbers) == _SILENCE_COLUMNS and not self._has_numbered_phones):
            return max(measures, min(len(numbers), _SILENCE_COLUMNS))
        if measures or self._always:
            return 1
        if numbers[0] != "1" or (self._has_numbered_phones and not self._has_fractions):
            return 0
        if self._has_fractions and not self._has_numbered_phones:
            return 1
        raise SenoneError(f'the 1 after {entry.word!r} may be a probability or a phone; write 1.0 or "1"')
