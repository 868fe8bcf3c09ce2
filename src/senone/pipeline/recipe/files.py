"""Hydra reads the files of a recipe through this module, which allows only plain values, within limits."""

import math
import re
from pathlib import Path
from typing import Any, ClassVar

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from senone.core.errors import InputError
from senone.core.files import read_text
from senone.core.plain import flattened
from senone.core.resources import CONF, RECIPES
from senone.formats.yaml_config import MAX_DEPTH, read_yaml
from senone.pipeline.recipe.references import ALLOWED, UNKNOWN_INTERPOLATION, children

MAX_DEFAULTS = 256

_HYDRA_KEYS = ("hydra.run.dir", "hydra.sweep.dir", "hydra.job.name")
_ALWAYS_SO = (("hydra.job.chdir", False), ("hydra.output_subdir", None))
_FOLLOWERS = {
    "reader.randomizationSeed": "seed",
    "model.bands": "features.numChans",
    "augmentation.bands": "features.numChans",
}


class RecipeSource(FileConfigSource):
    """This source gives Hydra a folder of configs, which `read_recipe` reads."""

    _choices: ClassVar[dict[Path, int]] = {}

    @classmethod
    def install(cls) -> None:
        """Call this before each recipe is composed."""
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
    """Count the files that an entry of `defaults` names.

    >>> _num_files("a"), _num_files({"model": "a"}), _num_files({"model": ["a", "b"]})
    (1, 1, 2)
    """
    return sum(map(_num_files, children(entry).values())) or 1


def read_recipe(file: Path) -> dict[str, Any]:
    plain = read_yaml(file)
    if chosen := re.search(r"hydra/(launcher|sweeper)", str(plain.get("defaults"))):
        raise InputError(file, f"remove {chosen[0]} from its `defaults`, and put it on the command line")
    for key, value in flattened(plain).items():
        if (
            key.partition(".")[0].lower() == "hydra"
            and key not in _HYDRA_KEYS
            and (key, value) not in _ALWAYS_SO
        ):
            raise InputError(
                file,
                f"a recipe cannot have `hydra` keys other than {', '.join(_HYDRA_KEYS)}, so remove {key}; "
                "launchers and sweepers are set on the command line",
            )
        if UNKNOWN_INTERPOLATION.search(str(value)):
            raise InputError(file, f"{key} is {value}, but {ALLOWED}")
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
