"""From a command's arguments to its checked settings."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from senone.core.errors import SenoneError
from senone.core.plain import folded, folded_keys, from_plain, to_plain
from senone.formats.yaml_config import yaml_text
from senone.pipeline.action_settings import EvalJob
from senone.pipeline.recipe.composition import Composer, composer
from senone.pipeline.recipe.overrides import Plain, parse_overrides
from senone.pipeline.settings import EXPERIMENTS, AnyExperiment, Job, NetworkExperiment, System

AnyJob = TypeVar("AnyJob", bound=Job)
Action = TypeVar("Action", bound=EvalJob)

Recipes = Callable[[dict[str, str]], Composer]

PRINT_CONFIG = "--print-config"
MULTIRUN = ("-m", "--multirun")


def read_job(kind: type[AnyJob], arguments: Sequence[str], recipes: Recipes = composer) -> AnyJob | None:
    """A recipe of a network with its overrides, or None if it was only to be printed."""
    choices, changes = job_overrides(arguments)
    for_run_only = folded_keys(NetworkExperiment) - folded_keys(kind)
    for key in (*choices, *changes):
        if folded(key) in for_run_only:
            raise SenoneError(f"`{key}` is for `senone run`; `senone train` starts from HTK files")
    plain = recipes(choices)(changes)
    if _system(plain) is not System.NETWORK:
        raise SenoneError(f"recipe={plain['recipe']} has no network; it is for `senone run`")
    return _filled(
        kind, {key: value for key, value in plain.items() if folded(key) not in for_run_only}, arguments
    )


def read_experiment(arguments: Sequence[str], recipes: Recipes = composer) -> AnyExperiment | None:
    """Like `read_job`, for a recipe of any system."""
    choices, changes = job_overrides(arguments)
    plain = recipes(choices)(changes)
    return _filled(EXPERIMENTS[_system(plain)], plain, arguments)


def is_sweep(arguments: Sequence[str]) -> bool:
    return any(flag in arguments for flag in MULTIRUN)


@contextmanager
def suggesting_a_sweep(arguments: Sequence[str]) -> Iterator[None]:
    """For a fault in a value that looks like several."""
    try:
        yield
    except SenoneError as error:
        values = (argument.partition("=")[2] for argument in arguments)
        if any(re.fullmatch(r"[^\[{'\"]+,.+", value) and value in str(error) for value in values):
            raise SenoneError(f"{error}. For a run with each value, add --multirun") from None
        raise


def job_overrides(arguments: Sequence[str]) -> tuple[dict[str, str], Plain]:
    return parse_overrides([argument for argument in arguments if argument != PRINT_CONFIG])


def _system(plain: Plain) -> System:
    named = (from_plain(System, value, "system") for key, value in plain.items() if folded(key) == "system")
    return next(named, System.NETWORK)


def _filled(kind: type[AnyJob], plain: Plain, arguments: Sequence[str]) -> AnyJob | None:
    job = from_plain(kind, plain)
    if PRINT_CONFIG in arguments:
        print(yaml_text(to_plain(job)), end="")
        return None
    return job


def read_action(kind: type[Action], arguments: Sequence[str]) -> Action:
    """The first argument may be the run's folder, with no `modelPath=` before it."""
    if arguments and ("=" not in arguments[0] or Path(arguments[0]).exists()):
        arguments = [f"modelPath={arguments[0]}", *arguments[1:]]
    choices, changes = parse_overrides(arguments)
    if choices:
        raise SenoneError(f"the model carries its own settings, so leave out {next(iter(choices))}=")
    if "modelpath" not in map(folded, changes):
        raise SenoneError("name the run's folder or the model file first, or set modelPath")
    return from_plain(kind, changes)
