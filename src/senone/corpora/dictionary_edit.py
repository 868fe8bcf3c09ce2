"""HDMan merges pronunciation dictionaries and edits their entries."""

import re
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from functools import partial

from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath
from senone.corpora.label_edit import find_runs, in_context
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
    "DC": Syntax("N A..."),
    "CR": Syntax("X L Y R"),
    "DD": Syntax("W [A]..."),
    "FW": Syntax("W..."),
    "LC": Syntax("[X]"),
    "RC": Syntax("[X]"),
    "TC": Syntax("[X] [Y]"),
    **dict.fromkeys(("UW", "LW", "UP", "LP", "IR"), Syntax("")),
}
WORD_BOUNDARY = "#"
_STRESS = re.compile(r"(?<=.)[012]$")

Phones = tuple[str, ...]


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


def edit_dictionary(
    dictionary: Dictionary, script: Sequence[Command], boundary: str = WORD_BOUNDARY
) -> Dictionary:
    """Run a script, during which each pronunciation has the `boundary` at both ends.

    >>> source = {"a": (Pronunciation("a", ("AH0",), "a"),)}
    >>> script = [Command("RS", ("cmu",)), Command("LP"), Command("AS", ("sp", "sil"))]
    >>> [pronunciation.models for pronunciation in edit_dictionary(source, script)["a"]]
    [('ah', 'sp'), ('ah', 'sil')]
    """
    editor = _Editor(script, boundary)
    entries = [
        _spoken(entry, (boundary, *entry.models, boundary))
        for entries in dictionary.values()
        for entry in entries
    ]
    for command in script:
        entries = editor.apply(command, entries)
    return _sorted_without_repeats(
        _spoken(entry, entry.models[editor.inside(entry.models)]) for entry in entries
    )


class _Editor:
    def __init__(self, script: Sequence[Command], boundary: str) -> None:
        self._boundary = boundary
        self._sets = {each.arguments[0]: each.arguments[1:] for each in script if each.name == "DC"}

    def apply(self, command: Command, entries: list[Pronunciation]) -> list[Pronunciation]:
        match command.name, command.arguments:
            case "AS", endings:
                return [self._ended(entry, ending) for entry in entries for ending in endings]
            case "MP", (new, *run):
                return [_spoken(entry, _merged(entry.models, new, tuple(run))) for entry in entries]
            case "CR", (new, left, old, right):
                return [
                    _spoken(entry, self._replaced(entry.models, new, left, old, right)) for entry in entries
                ]
            case "RP", (new, *olds):
                return self._substituted(entries, dict.fromkeys(olds, (new,)))
            case "SP", (split, *parts):
                return self._substituted(entries, {split: tuple(parts)})
            case "DP", deleted:
                return self._substituted(entries, dict.fromkeys(deleted, ()))
            case "RS", _:
                return self._substituted(
                    entries, {each: (_STRESS.sub("", each),) for each in _phones(entries)}
                )
            case "UP" | "LP" as name, ():
                return self._substituted(
                    entries, {each: (_recased(each, name),) for each in _phones(entries)}
                )
            case "LC" | "RC" | "TC", _:
                add_contexts = partial(in_context, command=command, boundaries={self._boundary})
                return [self._edited(entry, add_contexts) for entry in entries]
            case "FW", words:
                return [self._with_own_phones(entry) if entry.word in words else entry for entry in entries]
            case "UW" | "LW" as name, ():
                return [_spelt(entry, _recased(entry.word, name)) for entry in entries]
            case "RW", (new, *olds):
                return [_spelt(entry, new) if entry.word in olds else entry for entry in entries]
            case "DW", deleted:
                return [entry for entry in entries if entry.word not in deleted]
            case "DD", (word, *start):
                return [entry for entry in entries if entry.word != word or not self._starts(entry, start)]
            case "IR" | "DC", _:  # these act before the edits
                return entries
        raise SenoneError(f"{command.name} {' '.join(command.arguments)} is no edit of a dictionary")

    def inside(self, models: Phones) -> slice:
        """Give the part within the boundaries, of which MP may have consumed either."""
        return slice(models[:1] == (self._boundary,), len(models) - (models[-1:] == (self._boundary,)))

    def _edited(self, entry: Pronunciation, edit: Callable[[Phones], Sequence[str]]) -> Pronunciation:
        models, part = entry.models, self.inside(entry.models)
        return _spoken(entry, (*models[: part.start], *edit(models[part]), *models[part.stop :]))

    def _substituted(self, entries: list[Pronunciation], table: dict[str, Phones]) -> list[Pronunciation]:
        def substitute(phones: Phones) -> list[str]:
            return [new for phone in phones for new in table.get(phone, (phone,))]

        return [self._edited(entry, substitute) for entry in entries]

    def _ended(self, entry: Pronunciation, ending: str) -> Pronunciation:
        return self._edited(entry, lambda phones: (*phones, ending))

    def _with_own_phones(self, entry: Pronunciation) -> Pronunciation:
        return self._edited(entry, lambda phones: [f"{entry.word}.{phone}" for phone in phones])

    def _starts(self, entry: Pronunciation, phones: list[str]) -> bool:
        return list(entry.models[self.inside(entry.models)][: len(phones)]) == phones

    def _replaced(self, models: Phones, new: str, left: str, old: str, right: str) -> Phones:
        def fits(phone: str, context: str) -> bool:
            return context in ("*", phone) or phone in self._sets.get(context, ())

        edited = list(models)
        for index in range(1, len(models) - 1):
            if models[index] == old and fits(edited[index - 1], left) and fits(models[index + 1], right):
                edited[index] = new
        return tuple(edited)


def _phones(entries: list[Pronunciation]) -> set[str]:
    return {phone for entry in entries for phone in entry.models}


def _recased(text: str, command_name: str) -> str:
    return text.upper() if command_name.startswith("U") else text.lower()


def _spoken(entry: Pronunciation, models: Phones) -> Pronunciation:
    if models == entry.models:
        return entry
    return Pronunciation(entry.word, models, entry.output, entry.probability, entry.line)


def _spelt(entry: Pronunciation, word: str) -> Pronunciation:
    return replace(entry, word=word, output=word if entry.output == entry.word else entry.output)


def _merged(models: Phones, new: str, run: Phones) -> Phones:
    if run[0] not in models:
        return models
    return tuple(new if found else models[index] for index, found in find_runs(models, run))


def _sorted_without_repeats(entries: Iterable[Pronunciation]) -> Dictionary:
    words: dict[str, dict[tuple[str, ...], Pronunciation]] = {}
    for entry in entries:
        words.setdefault(entry.word, {}).setdefault(entry.models, entry)
    return {word: tuple(words[word].values()) for word in sorted(words)}
