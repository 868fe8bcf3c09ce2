"""From a command line with lists of values to the keys of each job."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob
from hydra.errors import HydraException

from senone.core.errors import SenoneError
from senone.core.plain import folded
from senone.pipeline.recipe.composition import group_choices, recipe_names
from senone.pipeline.recipe.overrides import is_hydra_key, key_and_text, typed_value

MAX_JOBS = 1000

_FUNCTION = re.compile(r"(range|glob)\(.*\)")
_CHOICE = re.compile(r"choice\((.*)\)")
_QUOTED = re.compile(r"""\s*(["']).*?\1\s*(?=,|$)""", re.DOTALL)


@dataclass(frozen=True)
class Grid:
    values: dict[str, list[str]]
    """Each key's values, as typed."""
    launcher: list[str]
    """The arguments for Hydra."""
    out: str | None

    @property
    def swept(self) -> list[str]:
        return [key for key, values in self.values.items() if len(values) > 1]

    def points(self) -> list[dict[str, str]]:
        """The last key varies fastest."""
        return [dict(zip(self.values, each, strict=True)) for each in product(*self.values.values())]


def read_grid(arguments: Sequence[str]) -> Grid:
    """
    >>> read_grid(["seed=range(2)", "inputs=[a,b],[a]", "corpus.root='/a,b'"]).values
    {'seed': ['0', '1'], 'inputs': ['[a,b]', '[a]'], 'corpus.root': ["'/a,b'"]}
    """
    launcher = []
    keys: dict[str, tuple[str, list[str]]] = {}
    for argument in arguments:
        key, text = key_and_text(argument)
        if is_hydra_key(key):
            launcher.append(argument)
            continue
        keys.pop(folded(key), None)  # the last one wins, as in a single run
        keys[folded(key)] = key, [text] if folded(key) == "out" else _values(key, text)
    out = typed_value(keys.pop("out")[1][0]) if "out" in keys else None
    if math.prod(len(values) for _, values in keys.values()) > MAX_JOBS:
        raise SenoneError(f"a sweep has at most {MAX_JOBS:,} jobs; split this one")
    return Grid(dict(keys.values()), launcher, out)


def _values(key: str, text: str) -> list[str]:
    listed = (
        choice[1] if (choice := _CHOICE.fullmatch(text)) else text
    )  # Hydra would escape a schedule's colons
    values = _hydra_values(key, text) if _FUNCTION.fullmatch(text) else list(_items(listed))
    if text and not (values and all(values)):
        raise SenoneError(f"{key}={text} lacks a value; write a list as {key}=A,B with no spaces")
    return list(dict.fromkeys(values))


def _items(text: str) -> Iterator[str]:
    """Split at the commas outside quotes and brackets."""
    start = depth = 0
    quoted = _QUOTED.match(text)
    for index, letter in enumerate(text):
        if quoted and index < quoted.end():
            continue
        depth = max(0, depth + (letter in "[{") - (letter in "]}"))
        if letter == "," and not depth:
            yield text[start:index].strip()
            start = index + 1
            quoted = _QUOTED.match(text, start)
    yield text[start:].strip()


def _hydra_values(key: str, text: str) -> list[str]:
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
        if isinstance(pattern := override.value(), Glob):
            return pattern.filter(recipe_names() if folded(key) == "recipe" else group_choices(key))
        return list(islice(override.sweep_string_iterator(), MAX_JOBS + 1))
    except (HydraException, ValueError):
        raise SenoneError(f"cannot read {key}={text}; write range(START,STOP,STEP), or A,B,C") from None
