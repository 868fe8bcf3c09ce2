"""The flags by which the model tools read and write their HMMs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from senone.cli.htk.command_line import Arguments, Flag
from senone.core.errors import SenoneError
from senone.core.files import StrPath, replacing
from senone.core.inputs import FileKind, plan_output
from senone.formats.hmm_reader import read_hmm_set
from senone.formats.hmm_set import MIN_WEIGHT, HmmSet, MacroName
from senone.formats.hmm_writer import HmmWriter
from senone.hmm.settings import UpdateRules

MACRO_FILES = Flag("-H", "macro_files", "load this file of models and macros", str, repeats=True)
OUTPUT_DIRECTORY = Flag(
    "-M", "model_output", "directory for the models; without it, -H files are replaced", str
)
BINARY = Flag("-B", "binary", "write the models in binary")
OUTPUT_NAME = Flag("-o", "output_name", "name of the new model, if not the old one's", str)
OUTPUT_EXTENSION = Flag("-o", "output_extension", "extension of the new model files", str)
MODEL_SET_FLAGS = (
    MACRO_FILES,
    Flag("-d", "model_directory", "directory of the models that have a file each", str, default="."),
    Flag("-x", "model_extension", "extension of those files", str),
)
GATHERED = "newMacros"


def update_flags(variance_floor: float) -> tuple[Flag, ...]:
    return (
        Flag("-u", "parameters", "update t)ransitions m)eans v)ariances w)eights", str, default="tmvw"),
        Flag(
            "-v", "variance_floor", "variance floor, unless varFloor macros are loaded", float, variance_floor
        ),
        Flag(
            "-w", "weight_floor", "floor of mixture weights and codes, in units of 1e-5", float, default=0.0
        ),
    )


def update_rules(given: Arguments) -> UpdateRules:
    return UpdateRules(given.parameters, given.variance_floor, given.weight_floor * MIN_WEIGHT)


def load_model_set(given: Arguments) -> HmmSet:
    return read_hmm_set(
        given.macro_files, given.model_list, given.model_directory, given.model_extension or ""
    )


def output_path(given: Arguments, path: StrPath) -> Path:
    """The file of that name in the directory of -M, or without -M the path itself."""
    return Path(given.model_output, Path(path).name) if given.model_output else Path(path)


def saves_binary(given: Arguments) -> bool:
    return bool(given.binary or given.config.get("SAVEBINARY", bool, False))


def save_model_set(given: Arguments, hmms: HmmSet) -> None:
    """Files keep their names, but models that had a file each are gathered, unless KEEPDISTINCT is set."""
    files: list[tuple[StrPath, list[MacroName]]] = []
    gathered: list[MacroName] = []
    for path, names in hmms.files.items():
        if path in given.macro_files or given.config.get("KEEPDISTINCT", bool, False):
            target, extension = (
                Path(path if path in given.macro_files else Path(path).name),
                given.output_extension,
            )
            files.append((target.parent / f"{target.stem}.{extension}" if extension else target, names))
        else:
            gathered += names
    _write(given, hmms, files + ([(GATHERED, gathered)] if gathered else []))


def save_single_model(given: Arguments, hmms: HmmSet) -> None:
    """The model's own file takes the name that -o gives, as does the model."""
    (old,) = hmms.models
    new = Path(getattr(given, "output_name", None) or old).name

    def renamed(name: MacroName) -> MacroName:
        return ("h", new) if name == ("h", old) else name

    if new != old and ("h", new) in hmms.macros:
        raise SenoneError(f"-o {new}: a model of that name is already loaded")
    files = [
        (path if path in given.macro_files else new, list(map(renamed, names)))
        for path, names in hmms.files.items()
    ]
    macros = {renamed(name): part for name, part in hmms.macros.items()}
    _write(given, replace(hmms, macros=macros), files)


def _write(given: Arguments, hmms: HmmSet, files: Sequence[tuple[StrPath, list[MacroName]]]) -> None:
    writer, contents = HmmWriter(hmms, saves_binary(given)), dict[Path, bytes]()
    for path, macros in files:
        if (target := output_path(given, path)) in contents:
            raise SenoneError(f"two model files have one name, so they cannot both be written to {target}")
        contents[target] = writer.encode(macros)
        plan_output(target, FileKind.MODELS)
    for target, data in contents.items():
        with replacing(target) as file:
            file.write(data)
