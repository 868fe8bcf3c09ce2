"""MakeProtoHMMSet: write a prototype model for each name in a list."""

from collections.abc import Sequence
from pathlib import Path

from senone.cli.htk.command_line import CommandLine
from senone.core.errors import InputError
from senone.core.inputs import FileKind, plan_output
from senone.formats.hmm_reader import read_model_list
from senone.formats.hmm_set import HmmSet
from senone.formats.hmm_writer import write_hmm_set
from senone.formats.prototype_config import read_prototype_config
from senone.hmm.prototypes import prototype

COMMAND_LINE = CommandLine("MakeProtoHMMSet", "write a prototype for each model", operands=("description",))


def main(arguments: Sequence[str]) -> None:
    config = read_prototype_config(COMMAND_LINE.parse(arguments).description)
    names = dict(read_model_list(config.model_list).values())
    for name, line in names.items():
        if Path(name).name != name or name == ".." or not name.isprintable():
            raise InputError(config.model_list, f"{name!r} cannot be the name of a file", line)
        plan_output(Path(config.directory, name), FileKind.MODELS)
    model = prototype(config.num_states, config.widths, config.sizes, config.is_discrete)
    for name in names:
        write_hmm_set(Path(config.directory, name), HmmSet.of(config.kind, config.widths, {name: model}))
