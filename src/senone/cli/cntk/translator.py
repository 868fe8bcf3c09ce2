"""Settings are read out of CNTK's blocks, so that each fault has a file and line and no key is lost."""

import dataclasses
import difflib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from senone.cli.cntk.keys import IGNORED, OF_SOME_ACTIONS, Unsupported
from senone.core.errors import Faults, InputError, SenoneError, each_fault
from senone.core.plain import folded, from_plain
from senone.core.schedule import Schedule, parse_number
from senone.formats.cntk_config import Block, Entry
from senone.formats.cntk_source import COMMAND_LINE, Place
from senone.formats.scp import foreign_cause, remap
from senone.learners.settings import cntk_key

Settings = TypeVar("Settings")

_IGNORED = {key.lower() for key in IGNORED}


class Translator:
    def __init__(self, root: Block, path_map: Sequence[str]) -> None:
        self.root, self.path_map = root, tuple(path_map)
        self._known = {key.lower(): key for key in (*IGNORED, *OF_SOME_ACTIONS)}
        self._ignored: list[Entry] = []

    def find(self, block: Block, key: str, *, inherited: bool = True) -> Entry | None:
        self._known[key.lower()] = key
        return block.find(key, inherited=inherited)

    def own(self, key: str) -> Entry | None:
        """Find one of senone's keys, unless the experiment has a variable of that name."""
        return None if key.lower() in self.root.variables else self.find(self.root, key)

    def ignore(self, entry: Entry | None) -> None:
        """Note a key that changes nothing in this experiment, though it might in another."""
        self._ignored += [entry] if entry else []

    def get(self, block: Block, key: str, default: Settings) -> Settings:
        entry = self.find(block, key)
        return self.value(entry, type(default)) if entry else default

    def value(self, entry: Entry, kind: type[Settings]) -> Settings:
        with located(entry.place):
            return from_plain(kind, self._text(entry, kind), entry.name)

    def _text(self, entry: Entry, kind: Any) -> str:
        if kind is bool:
            return entry.text or "false"
        if not entry.text and kind is not str:
            raise entry.place.error(f"{entry.name} has no value")
        if any(get_origin(each) is Schedule for each in (kind, *get_args(kind))):
            return ":".join(entry.items)  # CNTK passes over a colon at the end
        if not (kind in (Path, Path | None) or folded(entry.name) == "prefixpathinscp"):
            return entry.text
        path = remap(entry.text, self.path_map)
        if cause := foreign_cause(path):
            raise entry.place.error(f"{cause}, or set the variable that {entry.name} starts with")
        return path

    def entries(self, kind: Any, block: Block, skip: Collection[str] = ()) -> dict[str, Entry]:
        """Give the entries that a block has or inherits, by field of a settings class."""
        found = {}
        for field in dataclasses.fields(kind):
            key = cntk_key(field.name)
            if field.name in skip or field.metadata.get("inline"):
                continue
            # A deserializer has a `type` too, which is not its streams'.
            entry = self.find(block, key, inherited=key != "type")
            for alias in field.metadata.get("aliases", ()):
                other = self.find(block, alias, inherited=False)
                entry = entry or other
            if entry:
                found[field.name] = entry
        return found

    def filled(
        self, kind: type[Settings], block: Block, entries: Mapping[str, Entry], **given: Any
    ) -> Settings:
        """Give the settings that `entries` spell. A value in `given` stands in for the entry of its name."""
        hints = get_type_hints(kind)
        with Faults() as faults:
            for name, entry in entries.items():
                with faults.caught():
                    given[name] = given[name] if name in given else self.value(entry, hints[name])
        with located(block.place, entries):
            return kind(**given)

    def refuse(self, block: Block, keys: Unsupported, advice: str = "") -> None:
        with Faults() as faults:
            for key, harmless in keys.items():
                if (entry := self.find(block, key)) and not _means(entry, harmless):
                    but = f" except as {key}={harmless}" if harmless else ""
                    cause = f"{entry.name} would change the result, and is not supported{but}{advice}"
                    faults.add(entry.place.error(cause))

    def remarks(self) -> list[str]:
        """Once all is translated: refuse the keys that nobody knows, and list those that do nothing."""
        ignored, idle = list(self._ignored), []
        with Faults() as faults:
            for entry in self.root.walk():
                key = entry.name.lower()
                if key in _IGNORED:
                    ignored.append(entry)
                elif not (entry.used or key in self.root.variables or self._is_other_command(entry)):
                    with faults.caught():
                        self._refuse_unknown(entry)
                    idle.append(f"{entry.name} ({entry.place})")
        names = {entry.name.lower(): entry.name for entry in ignored}
        lists = {
            "Ignored, as they cannot change the result": list(names.values()),
            "Without effect where they stand, as in CNTK": idle,
        }
        return [f"{title}: {', '.join(keys)}" for title, keys in lists.items() if keys]

    def _is_other_command(self, entry: Entry) -> bool:
        return entry.owner is self.root and bool(entry.blocks) and entry.place.file != COMMAND_LINE

    def _refuse_unknown(self, entry: Entry) -> None:
        key = entry.name.lower()
        if key in self._known:
            return
        close = difflib.get_close_matches(key, self._known, n=1, cutoff=0.85)
        is_typed_slip = close and entry.place.file == COMMAND_LINE
        if entry.owner is self.root and not (entry.blocks or is_typed_slip):
            return  # it may be a variable for other files
        advice = f"; did you mean {self._known[close[0]]}?" if close else ""
        raise entry.place.error(
            f"{entry.name} is not a key that senone supports in {entry.owner.name}{advice}"
        )


def _means(entry: Entry, value: str | None) -> bool:
    if entry.blocks or not entry.text or value is None:
        return not (entry.blocks or entry.text)
    with suppress(ValueError):
        return parse_number(entry.text, float) == parse_number(value, float)
    with suppress(SenoneError):
        return from_plain(bool, entry.text) == from_plain(bool, value)
    return entry.text.lower() == value.lower()


@contextmanager
def located(place: Place, entries: Mapping[str, Entry] | None = None) -> Iterator[None]:
    """Put each fault at the first of `entries` that its message names, or else at `place`."""
    places = {folded(name): entry.place for name, entry in (entries or {}).items()}
    try:
        yield
    except SenoneError as raised:
        with Faults() as faults:
            for error in each_fault(raised):
                named = (
                    places[word] for word in map(folded, re.findall(r"\w+", str(error))) if word in places
                )
                faults.add(error if isinstance(error, InputError) else next(named, place).error(str(error)))
