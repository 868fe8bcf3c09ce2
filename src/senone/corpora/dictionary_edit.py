"""HDMan merges pronunciation dictionaries and edits their entries."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath
from senone.corpora.label_edit import find_runs
from senone.formats.dictionary import Dictionary, Pronunciation
from senone.formats.edit_script import Command, Syntax, read_edit_script

COMMANDS = {
    "AS": Syntax("A..."),
    "RP": Syntax("X A..."),
    "MP": Syntax("X A..."),
    "SP": Syntax("X A..."),
    "DP": Syntax("A..."),
    "RW": Syntax("X W..."),
    "DW": Syntax("W..."),
    "RS": Syntax("cmu"),
    **dict.fromkeys(("UW", "LW", "UP", "LP", "IR"), Syntax("")),
}
_STRESS = re.compile(r"(?<=.)[012]$")


def read_dictionary_script(path: StrPath) -> tuple[Command, ...]:
    script = read_edit_script(path, COMMANDS)
    for name, arguments, line in script:
        if name == "RS" and arguments != ("cmu",):
            raise InputError(path, f"RS knows the stress marks of 'cmu' only, not of {arguments[0]!r}", line)
    return script


def merge_dictionaries(
    sources: Sequence[Dictionary], words: Container[str] | None = None, *, from_all: bool = False
) -> Dictionary:
    """Take each of `words`, or every word, from the first source that has it, or else from all that do."""
    seen: set[str] = set()
    taken: list[Pronunciation] = []
    for source in sources:
        for word, pronunciations in source.items():
            if (words is None or word in words) and (from_all or word not in seen):
                seen.add(word)
                taken += pronunciations
    return _sorted_without_repeats(taken)


def edit_dictionary(dictionary: Dictionary, script: Sequence[Command]) -> Dictionary:
    """
    >>> source = {"a": (Pronunciation("a", ("AH0",), "a"),)}
    >>> script = [Command("RS", ("cmu",)), Command("LP"), Command("AS", ("sp", "sil"))]
    >>> [pronunciation.models for pronunciation in edit_dictionary(source, script)["a"]]
    [('ah', 'sp'), ('ah', 'sil')]
    """
    entries = [entry for pronunciations in dictionary.values() for entry in pronunciations]
    for command in script:
        entries = _apply(command, entries)
    return _sorted_without_repeats(entries)


def _apply(command: Command, entries: list[Pronunciation]) -> list[Pronunciation]:
    match command.name, command.arguments:
        case "AS", endings:
            return [_spoken(entry, (*entry.models, ending)) for entry in entries for ending in endings]
        case "MP", (new, *run):
            return [_spoken(entry, _merged(entry.models, new, tuple(run))) for entry in entries]
        case "RP", (new, *old):
            return _substituted(entries, dict.fromkeys(old, (new,)))
        case "SP", (split, *parts):
            return _substituted(entries, {split: tuple(parts)})
        case "DP", deleted:
            return _substituted(entries, dict.fromkeys(deleted, ()))
        case "RS", _:
            return _substituted(entries, {phone: (_STRESS.sub("", phone),) for phone in _phones(entries)})
        case "UP" | "LP" as name, ():
            return _substituted(entries, {phone: (_recased(phone, name),) for phone in _phones(entries)})
        case "UW" | "LW" as name, ():
            return [_spelt(entry, _recased(entry.word, name)) for entry in entries]
        case "RW", (new, *old):
            return [_spelt(entry, new) if entry.word in old else entry for entry in entries]
        case "DW", deleted:
            return [entry for entry in entries if entry.word not in deleted]
        case "IR", ():  # acts when the source is read
            return entries
    raise SenoneError(f"{command.name} {' '.join(command.arguments)} is no edit of a dictionary")


def _phones(entries: list[Pronunciation]) -> set[str]:
    return {phone for entry in entries for phone in entry.models}


def _recased(text: str, command_name: str) -> str:
    return text.upper() if command_name.startswith("U") else text.lower()


def _spoken(entry: Pronunciation, models: tuple[str, ...]) -> Pronunciation:
    if models == entry.models:
        return entry
    return Pronunciation(entry.word, models, entry.output, entry.probability, entry.line)


def _spelt(entry: Pronunciation, word: str) -> Pronunciation:
    return replace(entry, word=word, output=word if entry.output == entry.word else entry.output)


def _substituted(entries: list[Pronunciation], table: dict[str, tuple[str, ...]]) -> list[Pronunciation]:
    return [
        _spoken(entry, tuple([new for phone in entry.models for new in table.get(phone, (phone,))]))
        for entry in entries
    ]


def _merged(models: tuple[str, ...], new: str, run: tuple[str, ...]) -> tuple[str, ...]:
    if run[0] not in models:
        return models
    return tuple(new if found else models[index] for index, found in find_runs(models, run))


def _sorted_without_repeats(entries: Iterable[Pronunciation]) -> Dictionary:
    words: dict[str, dict[tuple[str, ...], Pronunciation]] = {}
    for entry in entries:
        words.setdefault(entry.word, {}).setdefault(entry.models, entry)
    return {word: tuple(words[word].values()) for word in sorted(words)}
