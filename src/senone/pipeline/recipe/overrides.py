"""The normaliser sorts the words of a command line, and spells them as Hydra needs them."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from senone.core.errors import SenoneError
from senone.core.plain import folded, folded_keys, merged
from senone.formats.yaml_config import MAX_DEPTH, TOO_DEEP
from senone.pipeline.recipe.catalogue import DEFAULT_RECIPE, Catalogue, group_choices, group_names
from senone.pipeline.recipe.values import quoted, typed_value
from senone.pipeline.settings import EXPERIMENTS

Plain = dict[str, Any]
Choices = dict[str, str]
"""These words decide which files Hydra reads. A key keeps its `+` or `~`, and its `@package`."""

SEARCH_PATH = "hydra.searchpath"

_FLAGS = {"-cn": "--config-name", "-cp": "--config-path", "-cd": "--config-dir"}
_ALWAYS_SO = ("hydra.job.chdir=false", "hydra.output_subdir=null", "hydra.mode=run")
_SETTINGS = {key for kind in EXPERIMENTS.values() for key in folded_keys(kind)}

logger = logging.getLogger(__name__)


def take_flag(words: Sequence[str], *names: str) -> tuple[list[str], list[str]]:
    """Give the values of a flag, and the other words.

    >>> take_flag(["-cd", "a", "seed=1", "--config-dir=b"], "--config-dir", "-cd")
    (['a', 'b'], ['seed=1'])
    """
    values, others, waiting = [], [], iter(words)
    for word in waiting:
        name, equals, value = word.partition("=")
        if name not in names:
            others.append(word)
        elif value := value if equals else next(waiting, ""):
            values.append(value)
        else:
            raise SenoneError(f"{name} needs a value after it")
    return values, others


def without_flags(words: Sequence[str]) -> list[str]:
    """Turn the flags that say where the configs are into overrides.

    >>> without_flags(["-cd", "my conf", "--config-name=mine", "seed=1"])
    ["recipe='mine'", "hydra.searchpath=['my conf']", 'seed=1']
    """
    given = {}
    for short, long in _FLAGS.items():
        given[short], words = take_flag(words, short, long)
    names = given["-cn"] or ["config" for each in given["-cp"] if Path(each, "config.yaml").is_file()]
    folders = ",".join(map(quoted, given["-cp"] + given["-cd"]))
    recipe = [f"recipe={quoted(name)}" for name in names[-1:]]
    return [*recipe, *([f"{SEARCH_PATH}=[{folders}]"] if folders else []), *words]


def split_word(word: str) -> tuple[str, str, str]:
    """Give an override's sign, key and text. Deleting a key sets it to null, which gives it its default.

    >>> split_word("+SGD.maxEpochs= 5"), split_word("~cvReader"), split_word("~seed=0")
    (('+', 'SGD.maxEpochs', '5'), ('~', 'cvReader', 'null'), ('~', 'seed', '0'))
    """
    if word.startswith("-"):
        raise SenoneError(f"there is no flag {word.partition('=')[0]} here; --help lists the flags")
    key, equals, text = (f"{word}=null" if word.startswith("~") and "=" not in word else word).partition("=")
    sign = key.strip()[:1] if key.strip().startswith(("+", "~")) else ""
    key = key.strip().lstrip("+~")
    path = key.split(".")
    if not (equals and all(path)):
        raise SenoneError(f"expected key=value, such as SGD.maxEpochs=5, but found {word!r}")
    if len(path) > MAX_DEPTH:
        raise SenoneError(f"{path[0]}: {TOO_DEEP}")
    return (
        sign,
        key.lower() if is_hydra_key(key) and not key.startswith("hydra.sweeper.p") else key,
        text.strip(),
    )


def is_hydra_key(key: str) -> bool:
    return re.split("[./]", key)[0].lower() == "hydra"


def catalogue_of(choices: Choices) -> Catalogue:
    folders = typed_value(choices.get(SEARCH_PATH, "[]"))
    search_path = [str(each) for each in (folders if isinstance(folders, list) else [folders])]
    return Catalogue.of(choices.get("recipe", DEFAULT_RECIPE), search_path)


def parse_overrides(words: Sequence[str]) -> tuple[Choices, Plain]:
    """Give the choices of recipe and config groups, and the other keys as nested blocks.

    >>> parse_overrides(["Corpus=timit", "corpus.root=/a b#c", "SGD.momentumPerMB=0:0.9"])
    ({'corpus': 'timit'}, {'corpus': {'root': '/a b#c'}, 'SGD': {'momentumPerMB': '0:0.9'}})
    """
    choices: Choices = {}
    others = []
    for sign, key, text in _for_one_run(without_flags(words)):
        if key == SEARCH_PATH:
            choices[key] = text
        elif folded(key) == "recipe" and isinstance(name := typed_value(text), str):
            choices["recipe"] = name
        else:
            others.append((sign, key, text))
    catalogue = catalogue_of(choices)
    changes: Plain = {}
    for sign, key, text in others:
        value = typed_value(text)
        if group := _group(catalogue, sign, key, value):
            choices = {known: each for known, each in choices.items() if known.lstrip("+~") != group}
            choices[sign + group] = value or ""
            continue
        if sign == "~" and value is not None:
            choices[sign + key], value = text, None
        changes = merged(changes, _nested(key, value))
    return choices, changes


def parse_keys(overrides: Sequence[str]) -> Plain:
    """Give the keys of a command that has no recipe, as nested blocks. `corpus=timit` stays text.

    >>> parse_keys(["decoding.lmWeights=[1,2]", "out=a b#c", "corpus=timit"])
    {'decoding': {'lmWeights': [1, 2]}, 'out': 'a b#c', 'corpus': 'timit'}
    """
    words = [
        (key, None if sign == "~" else typed_value(text)) for sign, key, text in map(split_word, overrides)
    ]
    keys: Plain = {}
    for key, value in words:
        keys = merged(keys, _nested("out" if key == "hydra.run.dir" else key, value))
    return keys


def _nested(key: str, value: Any) -> Any:
    for name in reversed(key.split(".")):
        value = {name: value}
    return value


def _for_one_run(words: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    for sign, key, text in map(split_word, words):
        if key == "hydra.run.dir":
            yield sign, "out", text
        elif not is_hydra_key(key) or key in (SEARCH_PATH, "hydra.job.name"):
            yield sign, key, text
        elif key == "hydra.sweep.dir":
            logger.warning("hydra.sweep.dir is for sweeps; this run's folder is hydra.run.dir, or out")
        elif re.match(r"hydra[./](launcher|sweeper)\b", key):
            raise SenoneError(f"{key} is for sweeps; add --multirun to `senone run` or `senone train`")
        elif f"{key}={text}".lower() not in _ALWAYS_SO:
            raise SenoneError(
                f"senone does not take {key}={text}; leave it out. Of Hydra's keys it takes hydra.run.dir, "
                "hydra.sweep.dir, hydra.job.name, hydra.searchpath, and those of launchers and sweepers"
            )


def _group(catalogue: Catalogue, sign: str, key: str, value: Any) -> str | None:
    """Give `group` or `group@package` if the word chooses from a config group, or drops one."""
    name, at, package = key.partition("@")
    group = None if "." in name else catalogue.group(name)
    if at and not group:
        raise SenoneError(f"there is no config group {name}; choose from {', '.join(group_names())}")
    if not group:
        return None
    known, is_setting = group_choices(group, catalogue.folders), folded(key) in _SETTINGS
    if value is None:
        return group + at + package if sign == "~" and not is_setting else None
    if isinstance(value, str) and value.removesuffix(".yaml") in known:
        return group + at + package
    if is_setting and not (isinstance(value, str) and group in group_names()):
        return None  # as when the user has a folder that is named `out`
    raise SenoneError(f"there is no {group}={value}; choose from {', '.join(known)}")
