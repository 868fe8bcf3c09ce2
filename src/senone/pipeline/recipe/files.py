"""What Hydra and OmegaConf may do with a recipe: read its files our way, and follow plain references."""

import math
import re
from collections.abc import Iterator
from itertools import islice, repeat
from pathlib import Path
from typing import Any, ClassVar

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from senone.core.errors import InputError, SenoneError
from senone.core.files import read_text
from senone.core.plain import flattened
from senone.core.resources import CONF, RECIPES
from senone.formats.yaml_config import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY, read_yaml

MAX_DEFAULTS = 256

_CHARACTERS_PER_VALUE = 100
_FOLLOWERS = {
    "reader.randomizationSeed": "seed",
    "model.bands": "features.numChans",
    "augmentation.bands": "features.numChans",
}
_REFERENCE = re.compile(r"\$\{\s*(\.*)([\w.\[\]-]+)\s*\}")
_UNKNOWN_INTERPOLATION = re.compile(rf"(?!{_REFERENCE.pattern})\$\{{(?!oc\.env:|now:)")
_ALLOWED = "only ${KEY}, ${oc.env:NAME} and ${now:FORMAT} are understood"


class RecipeSource(FileConfigSource):
    """Hydra's folder of configs, read by `read_recipe`."""

    _choices: ClassVar[dict[Path, int]] = {}

    @classmethod
    def install(cls) -> None:
        """Before each recipe."""
        cls._choices.clear()
        Plugins.instance().register(cls)

    @classmethod
    def count_defaults(cls, file: Path, plain: dict[str, Any]) -> None:
        """Files that each name the next one several times multiply Hydra's work. This bounds it."""
        defaults = plain.get("defaults")
        if isinstance(defaults, list) and not any(map(file.is_relative_to, (CONF, RECIPES))):
            cls._choices[file] = max(1, sum(_num_files(entry) for entry in defaults if entry != "_self_"))
            if len(cls._choices) > MAX_DEPTH or math.prod(cls._choices.values()) > MAX_DEFAULTS:
                raise InputError(
                    file,
                    f"too many `defaults`: at most {MAX_DEPTH} of your files may have them, "
                    f"and the product of the lists' lengths is at most {MAX_DEFAULTS}",
                )

    @staticmethod
    def scheme() -> str:
        return "senone"

    def load_config(self, config_path: str) -> ConfigResult:
        file = Path(self.path, self._normalize_file_name(config_path))
        self.count_defaults(file, plain := read_recipe(file))
        return ConfigResult(
            config=OmegaConf.create(plain),
            path=self.full_path(),
            provider=self.provider,
            header=self._get_header_dict(read_text(file)),
        )


def _num_files(entry: Any) -> int:
    """That an entry of `defaults` names.

    >>> _num_files("a"), _num_files({"model": "a"}), _num_files({"model": ["a", "b"]})
    (1, 1, 2)
    """
    return sum(map(_num_files, _children(entry).values())) or 1


def read_recipe(file: Path) -> dict[str, Any]:
    plain = read_yaml(file)
    if "hydra" in plain:
        raise InputError(file, "a recipe cannot have `hydra` keys; choose a launcher on the command line")
    for key, value in flattened(plain).items():
        if _UNKNOWN_INTERPOLATION.search(str(value)):
            raise InputError(file, f"{key} is {value}, but {_ALLOWED}")
    return _with_followers(plain) if "recipe" in plain and "defaults" not in plain else plain


def _with_followers(record: dict[str, Any]) -> dict[str, Any]:
    """A run's `config.yaml` spells every value out. Here the keys that followed others do so again."""
    values = flattened(record)
    for key, leader in _FOLLOWERS.items():
        if values.get(key) == values.get(leader, object()):
            block, name = key.split(".")
            record[block][name] = f"${{{leader}}}"
    if isinstance(dev := record.get("cvReader"), dict):
        record["cvReader"] = {
            key: value
            for key, value in dev.items()
            if isinstance(value, dict) or value != values.get(f"reader.{key}")
        }
    return record


def resolved(plain: dict[str, Any]) -> Any:
    """With each `${...}` replaced by its value."""
    if next(islice(_expansion(plain, plain, [], 0), MAX_VALUES, None), None):
        raise SenoneError(f"with each ${{...}} written out, {TOO_MANY}")
    return OmegaConf.to_container(OmegaConf.create(plain), resolve=True)


def _children(value: Any) -> dict[str, Any]:
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return {str(name): child for name, child in items}


def _expansion(root: dict[str, Any], value: Any, path: list[str], depth: int) -> Iterator[bool]:
    """Yields once for each value that resolving this one would visit. Long text counts as several."""
    if depth > MAX_DEPTH:
        raise SenoneError(f"{'.'.join(path)}: a ${{...}} leads back to itself, or {TOO_DEEP}")
    yield True
    for name, child in _children(value).items():
        yield from _expansion(root, child, [*path, name], depth + 1)
    if not isinstance(value, str):
        return
    yield from repeat(True, len(value) // _CHARACTERS_PER_VALUE)
    if _UNKNOWN_INTERPOLATION.search(value):
        raise SenoneError(f"{'.'.join(path)} is {value}, but {_ALLOWED}")
    for dots, key in _REFERENCE.findall(value):
        target, reached = root, list[str]()
        for name in (path[: -len(dots)] if dots else []) + re.findall(r"[\w-]+", key):
            if not isinstance(target, str):  # else the way leads through another reference
                target, reached = _children(target).get(name, {}), [*reached, name]
        yield from _expansion(root, target, reached, depth + 1)
