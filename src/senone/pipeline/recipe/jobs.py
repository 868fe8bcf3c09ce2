"""From the words of a command line to the checked settings of a run."""

from collections.abc import Sequence

from senone.core.errors import SenoneError
from senone.core.plain import folded, folded_keys, from_plain
from senone.pipeline.recipe.composition import composed
from senone.pipeline.recipe.overrides import Plain, parse_overrides
from senone.pipeline.settings import EXPERIMENTS, AnyExperiment, NetworkExperiment, System, TrainJob


def compose_recipe(overrides: Sequence[str]) -> AnyExperiment:
    """Give the settings of `senone run` with these words, of which `recipe=` is one."""
    plain = composed(*parse_overrides(overrides))
    return from_plain(EXPERIMENTS[_system(plain)], plain)


def compose_training(overrides: Sequence[str]) -> TrainJob:
    """Give the settings of `senone train` with these words, of which `recipe=` is one."""
    choices, changes = parse_overrides(overrides)
    for_run_only = folded_keys(NetworkExperiment) - folded_keys(TrainJob)
    for key in (*choices, *changes):
        if folded(key) in for_run_only:
            raise SenoneError(f"`{key}` is for `senone run`; `senone train` starts from HTK files")
    plain = composed(choices, changes)
    if _system(plain) is not System.NETWORK:
        raise SenoneError(f"recipe={plain['recipe']} has no network; it is for `senone run`")
    return from_plain(TrainJob, {k: value for k, value in plain.items() if folded(k) not in for_run_only})


def _system(plain: Plain) -> System:
    named = (from_plain(System, value, "system") for key, value in plain.items() if folded(key) == "system")
    return next(named, System.NETWORK)
