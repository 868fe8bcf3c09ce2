"""From a recipe to plain settings: Hydra composes it, and the command line's changes are laid over it."""

import difflib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from senone.core.errors import InputError, SenoneError
from senone.core.plain import folded, from_plain, merged
from senone.core.resources import CONF, RECIPES
from senone.nets.settings import BUILT_IN_TYPES, ModelSettings
from senone.pipeline.recipe.files import RecipeSource, read_recipe, resolved
from senone.pipeline.recipe.overrides import Plain

DEFAULT_RECIPE = "timit/dnn"

_STORED_RECIPE = "_own_recipe_"

Composer = Callable[[Plain], Plain]
"""From the changes to the settings of one recipe with its chosen groups."""


def recipe_names() -> list[str]:
    return sorted(str(file.relative_to(RECIPES).with_suffix("")) for file in RECIPES.glob("*/*.yaml"))


def group_choices(group: str, folder: Path = CONF) -> list[str]:
    """`folder` is that of a user's recipe, which may add its own."""
    return sorted({file.stem for home in (CONF, folder) for file in (home / group).glob("*.yaml")})


def composed(choices: dict[str, str], changes: Plain) -> Plain:
    """The recipe with the chosen groups and the changes, and its interpolations resolved."""
    return composer(choices)(changes)


def composer(choices: dict[str, str]) -> Composer:
    """Hydra's part is the slow one, so a sweep does it once for all jobs with the same choices."""
    recipe = choices.get("recipe", DEFAULT_RECIPE)
    groups = {group: choice for group, choice in choices.items() if group != "recipe"}
    file = None
    if recipe.lower().endswith((".yaml", ".yml")):
        file = from_plain(Path, recipe, "recipe")
        folder, name = file.parent, file.stem
    elif recipe in recipe_names():
        folder, name = RECIPES, recipe
    elif recipe.lower().endswith(".cntk"):
        raise SenoneError(f"a CNTK experiment is run with `senone cntk configFile={recipe}`")
    else:
        raise SenoneError(
            f"there is no recipe {recipe!r}; give a .yaml file, or one of {', '.join(recipe_names())}"
        )
    for group, choice in groups.items():
        known = group_choices(group, folder)
        if choice not in known:
            raise SenoneError(f"there is no {group}={choice}; choose from {', '.join(known)}")

    # Hydra takes the first of each name, and a user's config.yaml must not hide the one in CONF.
    homes = (CONF, RECIPES, folder) if (folder / "config.yaml").exists() else (folder, CONF, RECIPES)
    search = ",".join("'{}://{}'".format(RecipeSource.scheme(), str(h).replace("'", "\\'")) for h in homes)
    overrides = [f"hydra.searchpath=[{search}]", *(f"{group}={choice}" for group, choice in groups.items())]
    RecipeSource.install()
    with _faults_of(recipe), initialize(config_path=None, job_name="senone", version_base="1.3"):
        own = _own_recipe(file, groups) if file else {"defaults": [f"/{name}"]}
        RecipeSource.count_defaults(file or RECIPES, own)
        ConfigStore.instance().store(_STORED_RECIPE, own)  # under a name that no file has
        base = merged({"recipe": name}, OmegaConf.to_container(compose(_STORED_RECIPE, overrides)))

    def changed(changes: Plain) -> Plain:
        _refuse_misspelt_streams(base, changes)
        plain = merged(deepcopy(base), changes)
        _fit_to_module(plain, changes if "type" in _block(changes, "model") else merged(own, changes))
        with _faults_of(recipe):
            plain = with_cv_reader_defaults(resolved(plain))
        _refuse_unnamed_module(recipe, plain, changes)
        return plain

    return changed


@contextmanager
def _faults_of(recipe: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError(recipe, "its `defaults` lead back to itself") from None
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        cause = hydra_message(error)
        if unknown := re.match(r"Could not override '(\w+)'", cause):  # Hydra's advice to add it would fail
            cause = f"has no {unknown[1]} to replace; leave out {unknown[1]}=, or choose another recipe"
        raise InputError(recipe, cause) from None


def hydra_message(error: Exception) -> str:
    """Its first paragraph, on one line."""
    return " ".join(str(error).split("\n\n")[0].split())


def _own_recipe(file: Path, groups: dict[str, str]) -> Plain:
    own = read_recipe(file)
    if not (own.get("defaults") or _block(own, "features") or _block(own, "reader")):
        raise InputError(file, "a recipe builds on another: start it with `defaults: [/timit/dnn, _self_]`")
    if groups and "defaults" not in own:
        group = next(iter(groups))
        raise InputError(
            file, f"has no `defaults` for {group}= to replace; change its keys, as in {group}.KEY="
        )
    return own


def _value_at(plain: Plain, key: str) -> Any:
    return next((value for name, value in plain.items() if folded(name) == folded(key)), None)


def _block(plain: Plain, key: str) -> Plain:
    """Its keys are folded. A block that is absent is empty."""
    block = _value_at(plain, key)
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


def _refuse_unnamed_module(recipe: str, plain: Plain, changes: Plain) -> None:
    """A file alone must not make us import anything."""
    kind = str(_block(plain, "model").get("type"))
    if "." in kind:
        from senone.nets.plugin import TRUST_VARIABLE, is_trusted  # loads JAX

        if not is_trusted(kind, [str(_block(changes, "model").get("type"))]):
            raise InputError(
                recipe,
                f"needs the class {kind}, and importing that runs its code. If you trust it, add "
                f"model.type={kind} to the command, or set {TRUST_VARIABLE}={kind}",
            )


def _fit_to_module(plain: Plain, written: Plain) -> None:
    """A user's module replaces the recipe's encoder, whose keys go too. Those `written` beside it stay."""
    model, kind = _value_at(plain, "model"), _block(plain, "model").get("type", BUILT_IN_TYPES[0])

    def accepts(encoder: str, key: str) -> bool:
        try:
            return bool(from_plain(ModelSettings, {key: model[key], "type": encoder}))
        except SenoneError:
            return False

    if kind not in BUILT_IN_TYPES:
        for key in [key for key in model if folded(key) not in _block(written, "model")]:
            if not accepts(kind, key) and any(accepts(encoder, key) for encoder in BUILT_IN_TYPES):
                del model[key]


def with_cv_reader_defaults(plain: Plain) -> Plain:
    """`cvReader` takes from `reader` whatever it does not say, except the lists of features."""
    given, reader = _value_at(plain, "cvReader"), _value_at(plain, "reader")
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
