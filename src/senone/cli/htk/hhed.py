"""HHEd: edit a set of models."""

from collections.abc import Sequence

from senone.cli.htk.command_line import CommandLine, Flag
from senone.cli.htk.model_flags import (
    BINARY,
    GATHERED,
    MODEL_SET_FLAGS,
    OUTPUT_DIRECTORY,
    OUTPUT_EXTENSION,
    load_model_set,
    output_path,
    save_model_set,
    saves_binary,
)
from senone.core.files import write_text
from senone.core.inputs import FileKind, note_input, plan_output
from senone.formats.hmm_edits import read_edit_script
from senone.formats.hmm_set import HmmSet, MacroName
from senone.formats.hmm_writer import write_hmm_set
from senone.hmm.editor import Editor
from senone.hmm.tying import macros_used

COMMAND_LINE = CommandLine(
    "HHEd",
    "clone, tie, cluster and split models",
    (
        Flag("-w", "single_file", "write all models and macros to this one file", str),
        *(*MODEL_SET_FLAGS, BINARY, OUTPUT_DIRECTORY, OUTPUT_EXTENSION),
    ),
    operands=("script", "model_list"),
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    commands, hmms = read_edit_script(given.script), load_model_set(given)
    note_input(given.model_list, FileKind.LABEL_LIST)
    editor = Editor(
        hmms,
        merge_leaves=bool(given.config.get("TREEMERGE", bool, True)),
        pool_leaves=bool(given.config.get("USELEAFSTATS", bool, True)),
    )
    trace = given.trace
    for command in commands:
        if command.name == "TR":
            (trace,) = command.arguments
        elif (line := editor.run(command, given.script)) and trace:
            print(line)
    for path, (kind, _) in editor.outputs.items():
        plan_output(path, kind)
    if given.single_file:
        write_hmm_set(output_path(given, given.single_file), hmms, binary=saves_binary(given))
    else:
        hmms.files = _files(hmms, given.macro_files, bool(given.config.get("KEEPDISTINCT", bool, False)))
        save_model_set(given, hmms)
    for path, (_, text) in editor.outputs.items():
        write_text(path, text)


def _files(hmms: HmmSet, macro_files: Sequence[str], keep_distinct: bool) -> dict[str, list[MacroName]]:
    """Put new macros in the last -H file, and move each to where it is read before anything that uses it."""
    common = list(macro_files) or [GATHERED]
    old = {name: path for path, names in hmms.files.items() for name in names}
    homes = {
        part: old.get(name) or (name[1] if keep_distinct and name[0] == "h" else common[-1])
        for name, part in hmms.macros.items()
    }
    ranks = {path: rank for rank, path in enumerate(common)}
    for letter in "hsm" if len(set(homes.values())) > 1 else "":
        for user in (part for name, part in hmms.macros.items() if name[0] == letter):
            for used in macros_used(user, homes):
                if homes[used] != homes[user]:
                    homes[used] = common[
                        min(ranks.get(homes[part], len(common) - 1) for part in (used, user))
                    ]
    files: dict[str, list[MacroName]] = {path: [] for path in macro_files}
    for name, part in hmms.macros.items():
        files.setdefault(homes[part], []).append(name)
    return files
