"""HHEd: edit a set of models. Of its commands, mixture splitting (MU) is supported."""

from collections.abc import Sequence

from senone.cli.htk.command_line import CommandLine, Flag
from senone.cli.htk.model_flags import (
    BINARY,
    MODEL_SET_FLAGS,
    OUTPUT_DIRECTORY,
    OUTPUT_EXTENSION,
    load_model_set,
    output_path,
    save_model_set,
    saves_binary,
)
from senone.core.errors import InputError
from senone.formats.hmm_edits import read_edit_script
from senone.formats.hmm_writer import write_hmm_set
from senone.hmm.splitting import split_mixtures

COMMAND_LINE = CommandLine(
    "HHEd",
    "split mixture components, or gather models into one file",
    (
        Flag("-w", "single_file", "write all models and macros to this one file", str),
        *(*MODEL_SET_FLAGS, BINARY, OUTPUT_DIRECTORY, OUTPUT_EXTENSION),
    ),
    operands=("script", "model_list"),
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    commands, hmms = read_edit_script(given.script), load_model_set(given)
    for command in commands:
        if not (mixtures := command.mixtures(hmms)):
            raise InputError(given.script, "the items match no state with Gaussians", command.line)
        split_mixtures(hmms, command.components, mixtures, increment=command.is_increment)
        if given.trace:
            print(f"MU {'+' * command.is_increment}{command.components}: {len(mixtures)} mixtures")
    if given.single_file:
        write_hmm_set(output_path(given, given.single_file), hmms, binary=saves_binary(given))
    else:
        save_model_set(given, hmms)
