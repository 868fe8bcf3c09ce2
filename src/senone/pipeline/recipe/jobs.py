"""The words of a command line become the checked settings of a run."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from senone.core.errors import SenoneError
from senone.core.plain import folded, folded_keys, from_plain
from senone.pipeline.recipe.composition import Composer, Config, composer
from senone.pipeline.recipe.overrides import Choices, Plain, parse_overrides
from senone.pipeline.recipe.references import value_at
from senone.pipeline.settings import EXPERIMENTS, AnyExperiment, Job, NetworkExperiment, SystemKind

AnyJob = TypeVar("AnyJob", bound=Job)
Recipes = Callable[[Choices], Composer]
Compose = Callable[[Sequence[str], Recipes], tuple[AnyJob, Config]]


def compose_recipe(overrides: Sequence[str]) -> AnyExperiment:
    """Give the settings of `senone run` with these words, of which `recipe=` is one.

    >>> compose_recipe(["recipe=timit/gmm", "gmm.passes=2"]).gmm.passes
    2
    """
    return experiment_and_config(overrides)[0]


def experiment_and_config(words: Sequence[str], recipes: Recipes = composer) -> tuple[AnyExperiment, Config]:
    choices, changes = parse_overrides(words)
    config = recipes(choices)(changes)
    return from_plain(EXPERIMENTS[_system(config.plain)], config.plain), config


def job_and_config(
    kind: type[AnyJob], words: Sequence[str], recipes: Recipes = composer
) -> tuple[AnyJob, Config]:
    """Fill `kind` from a network's recipe, without the blocks that only `senone run` has."""
    choices, changes = parse_overrides(words)
    for_run_only = folded_keys(NetworkExperiment) - folded_keys(kind)
    for key in (*(key.lstrip("+~").rpartition("@")[2].partition(".")[0] for key in choices), *changes):
        if folded(key) in for_run_only:
            raise SenoneError(f"`{key}` is for `senone run`; `senone train` starts from HTK files")
    config = recipes(choices)(changes)
    if _system(config.plain) is not SystemKind.NETWORK:
        raise SenoneError(f"recipe={config.plain['recipe']} has no network; it is for `senone run`")
    plain = {key: value for key, value in config.plain.items() if folded(key) not in for_run_only}
    return from_plain(kind, plain), config


def _system(plain: Plain) -> SystemKind:
    return from_plain(SystemKind, value_at(plain, "system") or SystemKind.NETWORK.value, "system")
