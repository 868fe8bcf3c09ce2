"""senone cntk configFile=A.cntk+B.cntk [Name=value ...] [block=[key=value] ...] [--print-config]

Runs a CNTK experiment as it stands, with CNTK's command line. The run's folder is that of modelPath.
It has the actions train, trainRNN, eval, cv and write. Beside CNTK's arguments, it takes:

  model=NAME            a built-in model, in place of a network in NDL or BrainScript
  pathMap=FROM=TO       remaps a Windows drive, share or folder, in the configs and in their lists
  nodeMap=NAME=NODE     says which of the model's nodes a name in outputNodeNames means
  seed=N, device=D      as in `senone train`
  SGD.maxEpochs=5       any dotted key of `senone train`, laid over the translation
  --print-config        writes the equivalent Hydra YAML, and runs nothing
"""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import ExitStack, chdir
from dataclasses import dataclass, field, replace
from pathlib import Path

from senone.cli.cntk.commands import Command, translate
from senone.cli.cntk.translator import Translator
from senone.cli.jobs import PRINT_CONFIG
from senone.core.errors import SenoneError
from senone.core.files import naming_faults
from senone.core.inputs import guarding_inputs
from senone.core.plain import flattened, to_plain
from senone.formats.cntk_config import read_config
from senone.formats.cntk_source import Place, Source
from senone.formats.scp import remap
from senone.formats.yaml_config import yaml_text
from senone.pipeline.recipe.overrides import parse_overrides
from senone.pipeline.recipe.values import typed_value
from senone.pipeline.settings import TrainJob
from senone.runtime.settings import Device


@dataclass
class _Arguments:
    cntk: list[str] = field(default_factory=list)
    dotted: list[str] = field(default_factory=list)
    path_map: list[str] = field(default_factory=list)
    node_map: dict[str, str] = field(default_factory=dict)


@guarding_inputs(planned_only=True)
def main(arguments: Sequence[str]) -> None:
    given = _sorted([argument for argument in arguments if argument != PRINT_CONFIG])
    with ExitStack() as directories:
        parts = _parts(given, directories)
        if not (files := [part for part in parts if isinstance(part, Path)]):
            raise SenoneError("name the experiment, as in: senone cntk configFile=globals.cntk+job.cntk")
        root = read_config(Source(parts, given.path_map), Place(str(files[-1])))
        translator = Translator(root, given.path_map)
        commands = translate(translator, parse_overrides(given.dotted)[1], given.node_map)
        for remark in translator.remarks():
            print(remark, file=sys.stderr)
        if PRINT_CONFIG in arguments:
            print(_as_yaml(commands), end="")
            return
        commands = _on_one_device(commands)
        from senone.cli.cntk.running import run_commands  # JAX loads only once the settings are right

        run_commands(commands)


def _sorted(arguments: Sequence[str]) -> _Arguments:
    given = _Arguments()
    for argument in arguments:
        key, equals, value = (part.strip() for part in argument.partition("="))
        if not equals:
            raise SenoneError(f"expected configFile=FILE or Name=value, but found {argument!r}")
        if key.lower() in ("pathmap", "reader.pathmap"):
            rules = typed_value(value)
            for rule in rules if isinstance(rules, list) else [rules]:
                given.path_map.append(str(rule).replace("\\", "/"))
        elif key.lower() == "out":
            raise SenoneError("the run's folder is that of modelPath, so there is no out=")
        elif key.lower() == "nodemap":
            name, _, node = value.partition("=")
            if not (name and node):
                raise SenoneError(f"a nodeMap rule looks like L2.BFF.FF.P=layer2, not {value!r}")
            given.node_map[name.lower()] = node
        else:
            (given.dotted if "." in key else given.cntk).append(argument)
    return given


def _parts(given: _Arguments, directories: ExitStack) -> list[Path | str]:
    """List the files and arguments in their order, which is also that of `currentDirectory`."""
    parts: list[Path | str] = []
    for argument in given.cntk:
        key, _, value = (part.strip() for part in argument.partition("="))
        if key.lower() == "configfile":
            parts += [_path(name, given) for name in value.split("+") if name]
        elif key.lower() == "currentdirectory":
            parts = [part.absolute() if isinstance(part, Path) else part for part in parts]
            with naming_faults(value):
                directories.enter_context(chdir(_path(value, given)))
        else:
            parts.append(argument)
    return parts


def _path(typed: str, given: _Arguments) -> Path:
    return Path(os.path.expanduser(remap(typed.strip('"'), given.path_map)))  # noqa: PTH111


def _on_one_device(commands: list[Command]) -> list[Command]:
    """A process cannot change its device, so the first command that may use a GPU chooses for all."""
    first = next((each for each in commands if each.job.device is not Device.CPU), commands[0])
    if first.gpu:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        chosen = str(first.gpu) if visible is None else "".join(visible.split(",")[first.gpu :][:1])
        os.environ["CUDA_VISIBLE_DEVICES"] = chosen
    return [replace(each, job=replace(each.job, device=first.job.device)) for each in commands]


def _as_yaml(commands: list[Command]) -> str:
    """Write a document for each training. The other actions take no recipe, so they are command lines."""
    comments, recipes = "", []
    for command in commands:
        plain = {key: value for key, value in to_plain(command.job).items() if key != "recipe"}
        if isinstance(command.job, TrainJob):
            recipes.append(f"# {command.name}: senone train recipe=THIS_FILE.yaml\n{yaml_text(plain)}")
            continue
        action = command.action.lower().replace("test", "eval")
        if action == "cv" and not command.model_path.is_dir():
            plain["modelPath"] = str(command.model_path.parent)
        keys = [
            f"{key}={value}" for key, value in flattened(plain).items() if value not in (None, "", [], {})
        ]
        comments += f"# {command.name}: {' '.join(shlex.join(['senone', action, *keys]).splitlines())}\n"
    return "---\n".join(recipes) + comments
