"""HLEd: edit label files."""

from collections.abc import Sequence
from contextlib import suppress

from senone.cli.htk.command_line import CommandLine, Flag
from senone.cli.htk.label_flags import LABEL_FILE_FLAGS, label_output_flags, label_store, write_output_labels
from senone.core.errors import Faults, InputError
from senone.core.inputs import FileKind, note_input
from senone.corpora.label_edit import LabelEditor
from senone.formats.dictionary import read_dictionary, write_word_list
from senone.formats.label_file import Labels, format_labels, without_context
from senone.formats.label_store import is_mlf

COMMAND_LINE = CommandLine(
    "HLEd",
    "edit label files",
    (
        Flag("-b", "without_times", "leave the times out"),
        Flag("-d", "dictionary", "the dictionary for EX", str),
        Flag("-m", "strip_contexts", "reduce l-p+r to p before editing"),
        Flag("-n", "label_list", "write the list of all output labels to this file", str),
        *LABEL_FILE_FLAGS,
        *label_output_flags("-X", "lab"),
    ),
    ("script",),
    files="labels ...",
    outputs={"label_list": None},
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    editor = LabelEditor.read(given.script, read_dictionary(given.dictionary) if given.dictionary else None)
    for file in given.files:
        with suppress(InputError):  # reading it names the fault
            note_input(file, FileKind.MLF if is_mlf(file) else None)
    outputs, names = [], dict[str, None]()
    with Faults() as faults:
        for name, labels in label_store(given).read_all(given.files, faults):
            with faults.caught():
                note_input(labels.path, FileKind.LABELS)
                versions = editor.edit_labels(_stripped(labels) if given.strip_contexts else labels)
                if given.without_times:
                    versions = [
                        tuple(each._replace(start_100ns=None) for each in version) for version in versions
                    ]
                outputs.append((name, format_labels(*versions)))
                names |= {segment.name: None for version in versions for segment in version}
    write_output_labels(given, outputs)
    if given.label_list:
        write_word_list(given.label_list, names)


def _stripped(labels: Labels) -> Labels:
    segments = tuple(segment._replace(name=without_context(segment.name)) for segment in labels.segments)
    return labels._replace(segments=segments, alternatives=tuple(map(_stripped, labels.alternatives)))
