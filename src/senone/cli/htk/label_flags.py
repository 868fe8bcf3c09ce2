"""The flags by which every tool finds its labels, and writes them."""

from collections.abc import Sequence

from senone.cli.htk.command_line import Arguments, Flag
from senone.core.errors import SenoneError
from senone.core.files import StrPath
from senone.core.inputs import FileKind, note_input, plan_output
from senone.formats.label_file import LabelFormat
from senone.formats.label_store import LabelStore, label_name, write_labels


def _label_format(word: str) -> LabelFormat:
    if word.upper() not in LabelFormat.__members__:
        raise SenoneError(f"the supported label formats are {', '.join(LabelFormat.__members__)}")
    return LabelFormat[word.upper()]


def _output_format(word: str) -> LabelFormat:
    if word.upper() != LabelFormat.HTK.name:
        raise SenoneError("labels are written in the format HTK only")
    return LabelFormat.HTK


LABEL_FILE_FLAGS = (
    Flag("-G", "label_format", "read labels in this format: HTK, TIMIT or ESPS", _label_format),
    Flag("-I", "label_mlfs", "look labels up in this MLF", str, repeats=True),
)
"""For tools whose file arguments are themselves label files."""

SEGMENT_LABEL = Flag("-l", "label", "use only the segments with this label", str)
LABEL_INPUT_FLAGS = (
    *LABEL_FILE_FLAGS,
    Flag("-L", "label_directory", "look labels up in this directory", str),
    Flag("-X", "label_extension", "extension of label files", str, default="lab"),
)
"""For tools that look up the labels of each data file."""

SENTENCE_ENDS = Flag("-s", "sentence_ends", "sentence start and end (default !ENTER !EXIT)", (str, str))


def label_output_flags(extension_letter: str = "-y", extension: str = "rec") -> tuple[Flag, ...]:
    return (
        Flag("-i", "output_mlf", "write the labels to this MLF", str),
        Flag("-l", "output_directory", "directory of the output labels; '*' in an MLF matches any", str),
        Flag(extension_letter, "output_extension", "extension of the output labels", str, default=extension),
        Flag("-P", "output_format", "write labels in this format: HTK", _output_format),
    )


def label_store(given: Arguments) -> LabelStore:
    """The store that `LABEL_INPUT_FLAGS` or `LABEL_FILE_FLAGS` describe."""
    for mlf in given.label_mlfs:
        note_input(mlf, FileKind.MLF)
    return LabelStore(
        given.label_mlfs,
        getattr(given, "label_directory", None),
        getattr(given, "label_extension", "lab"),
        given.label_format or LabelFormat.HTK,
    )


def write_output_labels(given: Arguments, labels: Sequence[tuple[StrPath, list[str]]]) -> None:
    """Write the `format_labels` lines of each data file where `label_output_flags` say."""
    if given.output_mlf:
        plan_output(given.output_mlf, FileKind.MLF)
    else:
        for path, _ in labels:
            plan_output(label_name(path, given.output_directory, given.output_extension), FileKind.LABELS)
    write_labels(labels, given.output_mlf, given.output_directory, given.output_extension)
