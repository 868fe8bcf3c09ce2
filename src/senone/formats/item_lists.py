"""HHEd's item lists, such as `{(*-a+*,a).state[2-4].mix}`, and the parts of models that they name."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from fnmatch import translate
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.formats.hmm_set import Mixture, Model
from senone.formats.scanner import Scanner

_KEYWORD = re.compile(r"[A-Za-z]+")
_INDEX = re.compile(r"[0-9]{1,9}")


class Kind(Enum):
    """The value of each kind of item is the letter of its macros, and its name in a message."""

    MODEL = "h", "models"
    TRANSITIONS = "t", "transition matrices"
    STATE = "s", "states"
    WEIGHTS = "w", "stream weights"
    MIXTURE = "p", "whole mixtures"
    GAUSSIAN = "m", "mixture components"
    MEAN = "u", "means"
    VARIANCE = "v", "variances"

    def __init__(self, letter: str, plural: str) -> None:
        self.letter, self.plural = letter, plural


class ItemSet(NamedTuple):
    kind: Kind
    patterns: tuple[str, ...]
    states: Sequence[range] = ()
    streams: Sequence[range] = (range(1, 2),)
    components: Sequence[range] = ()


class Item(NamedTuple):
    """An item is the place of a part: a field of its owner, or an index if the owner is a list."""

    model: str
    state: int
    """As HTK numbers it, or 0 outside a state."""
    owner: Any
    key: str | int

    @property
    def part(self) -> Any:
        return self.owner[self.key] if isinstance(self.key, int) else getattr(self.owner, self.key)

    def put(self, part: object) -> None:
        if isinstance(self.key, int):
            self.owner[self.key] = part
        else:
            setattr(self.owner, self.key, part)


class NameIndex:
    """An index finds the names that fit patterns with `*` and `?`, without trying each name."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._found: dict[str, list[int]] = {}

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    @cached_property
    def _array(self) -> NDArray[np.str_]:
        return np.array(self.names, str)

    def fitting(self, patterns: Iterable[str]) -> NDArray[np.bool_]:
        fits = np.zeros(len(self.names), bool)
        for pattern in patterns:
            if pattern not in self._found:
                whole = re.compile(translate(pattern.replace("[", "[[]")))
                piece = max(re.split(r"[*?]", pattern), key=len)
                near = np.flatnonzero(np.strings.find(self._array, piece) >= 0).tolist()
                self._found[pattern] = [row for row in near if whole.match(self.names[row])]
            fits[self._found[pattern]] = True
        return fits


def scan_item_list(scanner: Scanner, kinds: Sequence[Kind]) -> list[ItemSet]:
    """Take a list whose items are all of one of these kinds."""
    scanner.expect("{", "an item list such as {*.state[2-4]}")
    start, sets = scanner.start, list[ItemSet]()
    while not sets or scanner.accept(","):
        sets.append(_item_set(scanner, scanner.patterns()))
        first, kind = sets[0].kind, sets[-1].kind
        if kind != first:
            raise scanner.fault(f"one list cannot hold both {first.plural} and {kind.plural}", start)
        if kind not in kinds:
            wanted = ", ".join(kind.plural for kind in kinds)
            raise scanner.fault(f"these items are {kind.plural}, but the command takes {wanted}", start)
    scanner.expect("}", "',' or '}'")
    return sets


def _item_set(scanner: Scanner, patterns: tuple[str, ...]) -> ItemSet:
    if not (word := _step(scanner, "transP", "state")):
        return ItemSet(Kind.MODEL, patterns)
    if word == "transP":
        return ItemSet(Kind.TRANSITIONS, patterns)
    items = ItemSet(Kind.STATE, patterns, _indices(scanner))
    if not (word := _step(scanner, "weights", "stream", "mix")):
        return items
    if word == "weights":
        return items._replace(kind=Kind.WEIGHTS)
    if word == "stream":
        items = items._replace(streams=_indices(scanner))
        _step(scanner, "mix")
    if not scanner.sees("["):
        return items._replace(kind=Kind.MIXTURE)
    items = items._replace(components=_indices(scanner))
    kinds = {"": Kind.GAUSSIAN, "mean": Kind.MEAN, "cov": Kind.VARIANCE}
    return items._replace(kind=kinds[_step(scanner, "mean", "cov")])


def _step(scanner: Scanner, *keywords: str) -> str:
    """Take a dot and one of the keywords, in any case, or nothing if no dot follows."""
    if not scanner.accept("."):
        return ""
    word = (scanner.match(_KEYWORD) or "").lower()
    for keyword in keywords:
        if word == keyword.lower():
            return keyword
    raise scanner.expected(" or ".join(keywords))


def _indices(scanner: Scanner) -> list[range]:
    def index() -> int:
        if not (digits := scanner.match(_INDEX)):
            raise scanner.expected("an index")
        return int(digits)

    scanner.expect("[", "indices such as [2-4]")
    spans: list[range] = []
    while not spans or scanner.accept(","):
        first = index()
        last = index() if scanner.accept("-") else first
        if last < first:
            raise scanner.fault(f"the range {first}-{last} runs backwards")
        spans.append(range(first, last + 1))
    scanner.expect("]", "',' or ']'")
    return spans


def find_items(sets: Sequence[ItemSet], models: Mapping[str, Model], index: NameIndex) -> list[Item]:
    """Find each place once, however many names lead to it.

    The order is HTK's, on which ties depend: models come forwards, and sets and indices backwards.
    """
    found: dict[tuple[int, str | int], Item] = {}
    for items in reversed(sets):
        seen: set[Model] = set()
        for pattern in items.patterns:
            for row in np.flatnonzero(index.fitting([pattern])).tolist():
                name = index.names[row]
                if (model := models[name]) not in seen:
                    seen.add(model)
                    for item in reversed(list(_items_of(items, name, model))):
                        found.setdefault((id(item.owner), item.key), item)
    return list(found.values())


def _items_of(items: ItemSet, name: str, model: Model) -> Iterator[Item]:
    if items.kind is Kind.TRANSITIONS:
        yield Item(name, 0, model, "transitions")
    for number in _within(items.states, 2, len(model.states)):
        state = model.states[number - 2]
        if items.kind is Kind.STATE:
            yield Item(name, number, model.states, number - 2)
            continue
        if items.kind is Kind.WEIGHTS:
            yield Item(name, number, state, "stream_weights")
            continue
        for stream in _within(items.streams, 1, len(state.streams)):
            if not isinstance(mixture := state.streams[stream - 1], Mixture):
                continue
            if items.kind is Kind.MIXTURE:
                yield Item(name, number, state.streams, stream - 1)
                continue
            for index, gaussian in mixture.live():
                if not any(index + 1 in span for span in items.components):
                    continue
                if items.kind is Kind.GAUSSIAN:
                    yield Item(name, number, mixture.gaussians, index)
                else:
                    yield Item(name, number, gaussian, "mean" if items.kind is Kind.MEAN else "variance")


def _within(spans: Sequence[range], first: int, count: int) -> list[int]:
    return sorted(
        {number for span in spans for number in range(max(span.start, first), min(span.stop, first + count))}
    )
