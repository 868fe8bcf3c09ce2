"""A command line with several values for some keys becomes the keys of each job."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

from hydra.core.override_parser.types import Glob, Transformer

from senone.core.errors import SenoneError
from senone.core.plain import folded
from senone.pipeline.recipe.catalogue import group_choices, recipe_names
from senone.pipeline.recipe.overrides import SEARCH_PATH, catalogue_of, split_word, without_flags
from senone.pipeline.recipe.values import CALL, parsed, typed_value

MAX_JOBS = 1000

Point = dict[str, str]
"""A point gives each key one of its values, as typed."""

_QUOTED = re.compile(r"""\s*(["']).*?\1\s*(?=,|$)""", re.DOTALL)

logger = logging.getLogger(__name__)


@dataclass
class Grid:
    values: dict[str, list[str]] = field(default_factory=dict)
    """Each key has its values, as typed. In a search, a range or an interval stays one text."""
    signs: dict[str, str] = field(default_factory=dict)
    """Each key has the `+` or `~` that stood before it, if any."""
    launcher: list[str] = field(default_factory=list)
    sweeper: list[str] = field(default_factory=list)
    """These words choose Optuna and set it up. A plain grid has none."""
    hydra: list[str] = field(default_factory=list)
    """These are Hydra's other keys, which are the same for all jobs."""
    out: str | None = None

    @property
    def swept(self) -> list[str]:
        return [key for key, values in self.values.items() if len(values) > 1 or is_span(values[0])]

    def points(self) -> list[Point]:
        """List every combination. The last key varies fastest."""
        return [dict(zip(self.values, each, strict=True)) for each in product(*self.values.values())]

    def words(self, point: Point) -> list[str]:
        return [*self.hydra, *(f"{self.signs[key]}{key}={text}" for key, text in point.items())]


def is_span(text: str) -> bool:
    """Tell whether a value is one of Hydra's ranges or intervals."""
    return bool(CALL.fullmatch(text)) and (parsed(text).is_range_sweep() or parsed(text).is_interval_sweep())


def read_grid(arguments: Sequence[str]) -> Grid:
    """Sort the words of a sweep, and list the values of each key.

    >>> read_grid(["seed=range(2)", "inputs=[a,b],[a]", "corpus.root='/a,b'"]).values
    {'seed': ['0', '1'], 'inputs': ['[a,b]', '[a]'], 'corpus.root': ["'/a,b'"]}
    """
    grid, texts = Grid(), dict[str, tuple[str, str, str]]()
    for word in without_flags(arguments):
        sign, key, text = split_word(re.sub(r"^\+*hydra\.sweeper\.params\.", "", word))
        if key.startswith(("hydra/launcher", "hydra.launcher.")):
            grid.launcher.append(f"{key}={text}" if key == "hydra/launcher" else word)
        elif key.startswith(("hydra/sweeper", "hydra.sweeper.")):
            grid.sweeper.append(f"{key}={text}")
        elif folded(key) in ("out", "hydra.sweep.dir"):
            grid.out = typed_value(text)
        elif key == "hydra.run.dir":
            logger.warning(
                "hydra.run.dir is for a single run; this sweep's folder is hydra.sweep.dir, or out"
            )
        elif key.startswith(("hydra.", "hydra/")) and key != SEARCH_PATH:
            grid.hydra.append(word)
        else:
            texts.pop(folded(key), None)  # the last one wins, as in a single run
            texts[folded(key)] = sign, key, text
    _check_sweeper(grid)
    for sign, key, text in texts.values():
        grid.signs[key] = sign
        grid.values[key] = [text] if grid.sweeper and is_span(text) else _values(key, text, texts)
    if not grid.sweeper and math.prod(map(len, grid.values.values())) > MAX_JOBS:
        raise SenoneError(f"a sweep has at most {MAX_JOBS:,} jobs; split this one")
    return grid


def _check_sweeper(grid: Grid) -> None:
    keys = dict(word.split("=", 1) for word in grid.sweeper)
    name = keys.pop("hydra/sweeper", "basic").lower()
    if name not in ("basic", "optuna"):
        raise SenoneError(f"there is no hydra/sweeper={name}; choose from basic, optuna")
    if name == "basic":
        if keys:
            raise SenoneError(
                f"{next(iter(keys))} is not for a plain grid; remove it, or use hydra/sweeper=optuna"
            )
        grid.sweeper.clear()


def _values(key: str, text: str, texts: dict[str, tuple[str, str, str]]) -> list[str]:
    """Hydra expands its functions. A plain list keeps its items as typed, so that paths need no quotes."""
    items = list(_items(text))
    if text and not all(items):
        raise SenoneError(f"{key}={text} lacks a value; write a list as {key}=A,B with no spaces")
    values = []
    for item in items:
        if not (CALL.fullmatch(item) and (sweep := parsed(item)).is_sweep_override()):
            values.append(item)
        elif sweep.is_interval_sweep():
            raise SenoneError(f"{key}={text} has no list of values; to search it, add hydra/sweeper=optuna")
        elif isinstance(pattern := sweep.value(), Glob):
            values += pattern.filter(_options(key, texts))
        else:
            found = islice(sweep.sweep_iterator(), MAX_JOBS + 1)
            values += [each if isinstance(each, str) else Transformer.str(each) for each in found]
    if not values:
        raise SenoneError(f"{key}={text} gives no value")
    return list(dict.fromkeys(values))


def _options(key: str, texts: dict[str, tuple[str, str, str]]) -> list[str]:
    """List what a glob chooses from: the recipes, or a config group."""
    choices = {SEARCH_PATH: texts[SEARCH_PATH][2]} if SEARCH_PATH in texts else {}
    if folded(key) == "recipe":
        folders = catalogue_of(choices).folders
        return recipe_names() + sorted(file.stem for folder in folders for file in folder.glob("*.yaml"))
    if "recipe" in texts:
        choices["recipe"] = typed_value(_values("recipe", texts["recipe"][2], texts)[0])
    catalogue = catalogue_of(choices)
    return group_choices(catalogue.group(key.partition("@")[0]) or key, catalogue.folders)


def _items(text: str) -> Iterator[str]:
    """Split at the commas outside quotes, brackets and calls."""
    start = depth = 0
    quoted, call = _QUOTED.match(text), CALL.match(text)
    for index, letter in enumerate(text):
        if quoted and index < quoted.end():
            continue
        opening, closing = ("[{(", "]})") if call else ("[{", "]}")
        depth = max(0, depth + (letter in opening) - (letter in closing))
        if letter == "," and not depth:
            yield text[start:index].strip()
            start = index + 1
            quoted, call = _QUOTED.match(text, start), CALL.match(text[start:].lstrip())
    yield text[start:].strip()
