"""A command's arguments become its checked settings, which it may only print."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from senone.core.errors import SenoneError
from senone.core.plain import flattened, folded, from_plain, merged
from senone.core.resources import CONF
from senone.formats.yaml_config import read_yaml, yaml_text
from senone.pipeline.actions.settings import ModelJob
from senone.pipeline.recipe.catalogue import group_choices, group_names, recipe_names
from senone.pipeline.recipe.composition import Config, composer
from senone.pipeline.recipe.jobs import AnyJob, Compose, experiment_and_config, job_and_config
from senone.pipeline.recipe.overrides import Plain, parse_keys, take_flag
from senone.pipeline.recipe.references import respelled, value_at
from senone.pipeline.runs.folder import applicable_settings
from senone.pipeline.settings import AnyExperiment

Action = TypeVar("Action", bound=ModelJob)

PRINT_CONFIG = "--print-config"
MULTIRUN = ("-m", "--multirun", "hydra.mode=multirun")

FLAGS_HELP = """
  --cfg job               show every key with its value, and run nothing; --resolve also resolves ${...},
                          and --package BLOCK shows one block. --print-config is --cfg job --resolve
  --config-dir, -cd DIR   also look for recipes and groups in DIR; --config-path (-cp) does the same
  --config-name, -cn NAME the same as recipe=NAME
"""


@dataclass(frozen=True)
class Printing:
    """Hydra's `--cfg job` and its companions ask for the settings in place of a run."""

    resolves: bool
    package: str

    @classmethod
    def taken(cls, arguments: Sequence[str]) -> tuple["Printing | None", list[str]]:
        """Give what the arguments ask to be printed, and the other arguments."""
        kinds, arguments = take_flag(arguments, "--cfg", "-c")
        packages, arguments = take_flag(arguments, "--package", "-p")
        others = [each for each in arguments if each not in (PRINT_CONFIG, "--resolve", "--run", "-r")]
        if set(kinds) - {"job"}:
            raise SenoneError(f"senone cannot show --cfg {kinds[-1]}; --cfg job shows the settings of a run")
        if kinds or PRINT_CONFIG in arguments:
            return cls("--resolve" in arguments or not kinds, "".join(packages[-1:])), others
        if packages or "--resolve" in arguments:
            raise SenoneError("--resolve and --package change what is printed; add --cfg job")
        return None, others

    def text(self, plain: Plain, config: Config) -> str:
        shown: Any = plain if self.resolves else _with_references(plain, config.written)
        if self.package in ("", "_global_"):
            return yaml_text(shown)
        package = respelled(shown, self.package)
        if not any(f"{key}.".startswith(f"{package}.") for key in flattened(shown)):
            raise SenoneError(f"there is no --package {self.package}; choose from {', '.join(shown)}")
        block = value_at(shown, package)
        if isinstance(block, dict):
            return f"# @package {package}\n{yaml_text(block)}"
        return yaml_text(block).removesuffix("...\n")


def _with_references(value: Any, written: Any) -> Any:
    if isinstance(written, str) and "${" in written and "hydra" not in written:
        return written
    if isinstance(value, dict):
        return {key: _with_references(each, value_at(written, key)) for key, each in value.items()}
    return value


def read_job(kind: type[AnyJob], arguments: Sequence[str]) -> AnyJob | None:
    """Give the settings of a network's recipe with its overrides, or None if they were only to be printed."""
    return _read(partial(job_and_config, kind), arguments)


def read_experiment(arguments: Sequence[str]) -> AnyExperiment | None:
    """Do as `read_job` does, for a recipe of any system."""
    return _read(experiment_and_config, arguments)


def _read(compose: Compose[AnyJob], arguments: Sequence[str]) -> AnyJob | None:
    printing, words = Printing.taken(arguments)
    job, config = compose(words, composer)
    if printing:
        print(printing.text(applicable_settings(job), config), end="")
    return None if printing else job


def read_or_sweep(command: str, compose: Compose[AnyJob], arguments: Sequence[str]) -> AnyJob | None:
    """Give the settings of the one job to run, or None once they are printed or a whole sweep has run."""
    if any(argument.lower() in MULTIRUN for argument in arguments):
        from senone.cli.sweep.main import sweep

        sweep(command, arguments, compose)
        return None
    try:
        return _read(compose, arguments)
    except SenoneError as error:
        values = (argument.partition("=")[2] for argument in arguments)
        if any(re.fullmatch(r"[^\[{('\"]+,.+", value) and value in str(error) for value in values):
            raise SenoneError(f"{error}. For a run with each value, add --multirun") from None
        raise


def recipes_help(groups: Sequence[str] = ()) -> str:
    """List the flags, the recipes, and the choices of these config groups or of all."""
    recipes = textwrap.indent(textwrap.fill(", ".join(recipe_names()), 100, break_on_hyphens=False), "  ")
    choices = "".join(
        f"  {name + ':':<11}{', '.join(group_choices(name))}\n" for name in groups or group_names()
    )
    return (
        f"{FLAGS_HELP}\nRecipes, for recipe=NAME:\n{recipes}\n\nConfig groups, for GROUP=CHOICE:\n{choices}"
    )


def read_action(kind: type[Action], arguments: Sequence[str], groups: Sequence[str] = ()) -> Action:
    """The first argument may be the run's folder, with no `modelPath=` before it.

    A choice of one of `groups` gives that block the keys of its file.
    """
    if arguments and ("=" not in arguments[0] or Path(arguments[0]).exists()):
        arguments = [f"modelPath={arguments[0]}", *arguments[1:]]
    chosen: Plain = {}
    others = []
    for argument in arguments:
        key, _, choice = argument.partition("=")
        name = next(
            (name for name in ("recipe", *group_names()) if folded(name) == folded(key.lstrip("+"))), ""
        )
        if name and name not in groups and not choice.startswith("{"):
            raise SenoneError(f"the model carries its own settings, so leave out {name}=")
        if name in groups and choice not in group_choices(name):
            raise SenoneError(f"there is no {name}={choice}; choose from {', '.join(group_choices(name))}")
        if name in groups:
            chosen[name] = read_yaml(CONF / name / f"{choice}.yaml")
        else:
            others.append(argument)
    keys = merged(chosen, parse_keys(others))
    if "modelpath" not in map(folded, keys):
        raise SenoneError("name the run's folder or the model file first, or set modelPath")
    return from_plain(kind, keys)
