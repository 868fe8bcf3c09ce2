"""The arguments that every tool which reads audio or features has."""

from senone.cli.htk.command_line import Arguments, Flag
from senone.core.inputs import note_input
from senone.features.htk_data import FileFormat
from senone.formats.htk_script import DataFile

SOURCE_FORMAT = Flag(
    "-F", "source_format", "format of the data files: HTK, WAV, NIST, NOHEAD", FileFormat.parse
)


def data_files(given: Arguments) -> list[DataFile]:
    files = list(map(DataFile.parse, given.files))
    for file in files:
        note_input(file.path)
    return files
