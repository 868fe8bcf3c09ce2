"""Hydra composes a recipe and applies the overrides. The result is plain settings."""

import difflib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import compose, initialize
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Override, OverrideType, ValueType
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from senone.core.errors import InputError, SenoneError
from senone.core.plain import flattened, folded, merged
from senone.core.resources import RECIPES
from senone.core.user_code import require_trust
from senone.nets.settings import ModelSettings
from senone.pipeline.recipe.catalogue import Catalogue
from senone.pipeline.recipe.files import RecipeSource, read_recipe
from senone.pipeline.recipe.overrides import SEARCH_PATH, Choices, Plain, catalogue_of
from senone.pipeline.recipe.references import resolved, respelled, value_at
from senone.pipeline.recipe.values import parsed, quoted

_STORED_RECIPE = "_own_recipe_"
_CODE_KEY = re.compile(r"model\.type|outputs\.[^.]+\.criterion|(pretraining\.)?sgd\.optimizer")


@dataclass(frozen=True)
class Config:
    """A config is what Hydra makes of a command line, before any settings class has checked it."""

    written: Plain
    """Each `${...}` still stands here."""
    plain: Plain
    sweep_dir: str | None


Composer = Callable[[Plain], Config]
"""A composer applies changes to one recipe with its chosen groups."""


def composed(choices: Choices, changes: Plain) -> Plain:
    """Give the recipe with the chosen groups and the changes, and its interpolations resolved."""
    return composer(choices)(changes).plain


def composer(choices: Choices) -> Composer:
    """Reading the files is the slow part, so a sweep does it once for all jobs with the same choices."""
    catalogue = catalogue_of(choices)
    recipe, file = catalogue.recipe, catalogue.file
    words = {key: choice for key, choice in choices.items() if key not in ("recipe", SEARCH_PATH)}
    groups = {key: choice for key, choice in words.items() if catalogue.group(re.sub("^[+~]|@.*", "", key))}
    own = _own_recipe(file, groups) if file else {"defaults": [f"/{recipe}"]}
    with _faults_of(catalogue), _hydra_of_our_own():
        base = merged({"recipe": file.stem if file else recipe}, _from_files(catalogue, own, groups))
        for key in words.keys() - groups.keys():
            _check_deletion(resolved(base), key.lstrip("~"), words[key])

    def changed(changes: Plain) -> Config:
        _refuse_misspelt_streams(base, changes)
        with _faults_of(catalogue):
            written = _overridden(base, changes, words)
            _fit_to_module(written, changes if "type" in _block(changes, "model") else merged(own, changes))
            plain = with_cv_reader_defaults(resolved(written))
        hydra = plain.pop("hydra")
        if hydra["run"]["dir"] and not value_at(plain, "out"):
            plain = merged(plain, {"out": hydra["run"]["dir"]})
        for key, path in code_paths(plain).items():  # a file alone must not make us import anything
            require_trust(path, list(code_paths(changes).values()), recipe, key)
        return Config(written, plain, hydra["sweep"]["dir"] or None)

    return changed


@contextmanager
def _hydra_of_our_own() -> Iterator[None]:
    """The caller may be a Hydra program itself, and gets its own Hydra back."""
    state = GlobalHydra.instance()
    callers, state.hydra = state.hydra, None
    try:
        with initialize(config_path=None, job_name="senone", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = callers


def _from_files(catalogue: Catalogue, own: Plain, groups: Choices) -> Plain:
    search = ",".join(quoted(f"{RecipeSource.scheme()}://{home}") for home in catalogue.homes)

    def with_groups(words: list[str]) -> Any:
        RecipeSource.install()
        RecipeSource.count_defaults(catalogue.file or RECIPES, own)
        ConfigStore.instance().store(_STORED_RECIPE, own)  # under a name that no file has
        words = [f"{SEARCH_PATH}=[{search}]", "hydra/output=unset", *words]
        return OmegaConf.to_container(compose(_STORED_RECIPE, words, return_hydra_config=True))

    present = {}
    if any(re.search("[+@]", key) for key in groups):
        with suppress(HydraException):  # the recipe may be incomplete without its groups
            present = {folded(key): key for key in with_groups([])["hydra"]["runtime"]["choices"]}
    words = []
    for key, choice in groups.items():
        name = present.get(folded(key.lstrip("+~")))  # `+` replaces a group that is there already
        key = key if name is None else "~" * key.startswith("~") + name
        words.append(f"{key}={quoted(choice.removesuffix('.yaml'))}" if choice else key)
    plain = with_groups(words)
    hydra = plain["hydra"]
    return plain | {
        "hydra": {
            "run": {"dir": hydra["run"]["dir"]},
            "sweep": {"dir": hydra["sweep"]["dir"]},
            "job": {"name": hydra["job"]["name"]},
            "runtime": {"cwd": hydra["runtime"]["cwd"], "choices": hydra["runtime"]["choices"]},
        }
    }


def _overridden(base: Plain, changes: Plain, choices: Choices) -> Any:
    """Have Hydra apply each change as `++key=value`, with the key spelt as the recipe spells it."""
    leaves = list(_leaves(changes))
    named = {**choices, **{key: value for key, value in leaves if not re.match(r"(?i)out$|hydra\.", key)}}
    dirname = ",".join(sorted(f"{key}={value}" for key, value in named.items())).replace("${", "{")
    overrides = []
    for key, value in leaves:
        name = respelled(base, key)
        overrides.append(
            Override(OverrideType.FORCE_ADD, name, ValueType.ELEMENT, value, None, f"{key}={value}")
        )
    touched = {
        each.key_or_group.partition(".")[0] for each in overrides
    }  # OmegaConf's nodes are slow to make
    config = OmegaConf.create({key: block for key, block in base.items() if key in touched})
    ConfigLoaderImpl._apply_overrides_to_config(overrides, config)  # `compose` would read every file again
    changed: Any = OmegaConf.to_container(config)
    return merged(deepcopy(base) | changed, {"hydra": {"job": {"override_dirname": dirname}}})


def _leaves(block: Plain, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in block.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _check_deletion(plain: Plain, key: str, text: str) -> None:
    """`~key=value` deletes a key only if it has that value."""
    value = value_at(plain, key)
    if str(value).lower() != text.strip("'\"").lower() and parsed(text).value() != value:
        found = "the recipe does not set it" if value is None else f"it is {value} in the recipe"
        raise SenoneError(f"cannot delete {key}={text}: {found}. To delete it anyway, write ~{key}")


@contextmanager
def _faults_of(catalogue: Catalogue) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError(catalogue.recipe, "its `defaults` lead back to itself") from None
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        cause = hydra_message(error)
        if absent := re.match(
            r"Could not override '([^']+)'\..*append to your default list use (\S+)", cause
        ):
            # A shipped recipe has every group that its system can take.
            way = f"add one with {absent[2]}" if catalogue.folders else "choose another recipe"
            cause = f"has no {absent[1]} to replace; leave out {absent[1]}=, or {way}"
        elif unset := re.match(r"Interpolation key '([^']+)' not found", cause):
            cause = f"nothing sets {unset[1]}, so ${{{unset[1]}}} has no value"
        elif cause.startswith("Error merging override") and error.__cause__:
            cause += f": {str(error.__cause__).splitlines()[0]}"
        raise InputError(catalogue.recipe, cause) from None


def hydra_message(error: Exception) -> str:
    """Give an error's first paragraph, on one line."""
    return " ".join(str(error).split("\n\n")[0].split())


def _own_recipe(file: Path, groups: Choices) -> Plain:
    own = read_recipe(file)
    if not (own.get("defaults") or _block(own, "features") or _block(own, "reader")):
        raise InputError(file, "a recipe builds on another: start it with `defaults: [/timit/dnn, _self_]`")
    if "defaults" not in own and (group := next((key for key in groups if key[0] != "+"), None)):
        raise InputError(
            file, f"has no `defaults` for {group}= to replace; change its keys, as in {group}.KEY="
        )
    return own


def _block(plain: Plain, key: str) -> Plain:
    """Give a block with its keys folded. One that is absent is empty."""
    block = value_at(plain, key)
    return {folded(name): value for name, value in block.items()} if isinstance(block, dict) else {}


def _refuse_misspelt_streams(base: Plain, changes: Plain) -> None:
    """Any name makes a stream, so `reader.feature.dim` would quietly add one. `features2` is meant to."""
    streams = [name for name, value in _block(base, "reader").items() if isinstance(value, dict)]
    for block in ("reader", "cvReader"):
        for name, value in _block(changes, block).items():
            close = difflib.get_close_matches(name, streams, n=1, cutoff=0.8)
            if close and isinstance(value, dict) and not (name.startswith(close[0]) or name[-1].isdigit()):
                raise SenoneError(
                    f"the recipe has no stream {block}.{name}; did you mean {block}.{close[0]}?"
                )


def code_paths(plain: Plain) -> dict[str, str]:
    """Give the keys that name something to import, each with its dotted path.

    >>> code_paths({"model": {"type": "dnn"}, "SGD": {"optimizer": "optax.adam"}, "out": "a.b"})
    {'SGD.optimizer': 'optax.adam'}
    """
    values = {key: str(value).strip() for key, value in flattened(plain).items()}
    return {key: text for key, text in values.items() if "." in text and _CODE_KEY.fullmatch(folded(key))}


def _fit_to_module(plain: Plain, written: Plain) -> None:
    """A user's module replaces the recipe's encoder, whose keys go too. Those `written` beside it stay."""
    model, kind = value_at(plain, "model"), str(value_at(plain, "model.type"))
    if "." in kind and "${" not in kind:
        foreign = ModelSettings.foreign_keys(kind) - _block(written, "model").keys()
        for key in [key for key in model if folded(key) in foreign]:
            del model[key]


def with_cv_reader_defaults(plain: Plain) -> Plain:
    """`cvReader` takes from `reader` whatever it does not say, except the lists of features."""
    given, reader = value_at(plain, "cvReader"), value_at(plain, "reader")
    if not (given and isinstance(given, dict) and isinstance(reader, dict)):
        return plain
    listed = {
        folded(name) for name, s in given.items() if isinstance(s, dict) and "mlffilelist" in map(folded, s)
    }
    inherited = dict(reader)
    for name, stream in reader.items():
        if isinstance(stream, dict):
            own = {"scpfile", "mlffile"} if folded(name) in listed else {"scpfile"}
            inherited[name] = {key: None if folded(key) in own else value for key, value in stream.items()}
    key = next(key for key in plain if folded(key) == "cvreader")
    return {**plain, key: merged(inherited, given)}
