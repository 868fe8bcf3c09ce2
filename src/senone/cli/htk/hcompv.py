"""HCompV: give a model the global mean and variance of the data."""

from collections.abc import Sequence

from senone.cli.htk.command_line import CommandLine, Flag
from senone.cli.htk.data_flags import SOURCE_FORMAT
from senone.cli.htk.label_flags import LABEL_INPUT_FLAGS, SEGMENT_LABEL
from senone.cli.htk.model_data import load_segments
from senone.cli.htk.model_flags import (
    BINARY,
    MACRO_FILES,
    OUTPUT_DIRECTORY,
    OUTPUT_NAME,
    output_path,
    save_single_model,
)
from senone.core.errors import SenoneError
from senone.core.inputs import FileKind, plan_output
from senone.formats.hmm_reader import read_single_model
from senone.formats.hmm_writer import write_hmm_set
from senone.hmm.prototypes import flat_start, set_variance_floors

COMMAND_LINE = CommandLine(
    "HCompV",
    "give every Gaussian of a model the global variance",
    (
        Flag("-f", "floor_scale", "also write vFloors: this times the global variance", float),
        Flag("-m", "means", "set the means too"),
        Flag("-v", "variance_floor", "variance floor", float, default=0.0),
        *(
            SEGMENT_LABEL,
            MACRO_FILES,
            BINARY,
            OUTPUT_DIRECTORY,
            OUTPUT_NAME,
            SOURCE_FORMAT,
            *LABEL_INPUT_FLAGS,
        ),
    ),
    operands=("model",),
    files="data ...",
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    if given.floor_scale is not None and given.floor_scale <= 0:
        raise SenoneError(f"-f {given.floor_scale:g}: must be above 0")
    hmms = read_single_model(given.macro_files, given.model)
    segments = load_segments(given, hmms, min_frames=0, min_segments=1)
    variances = flat_start(hmms, segments, means=given.means, least_variance=given.variance_floor)
    floors_file = output_path(given, "vFloors")
    if given.floor_scale:
        plan_output(floors_file, FileKind.MODELS)
    save_single_model(given, hmms)
    if given.floor_scale:
        names = set_variance_floors(hmms, [given.floor_scale * variance for variance in variances])
        write_hmm_set(floors_file, hmms, names, options=False)
    if given.trace:
        print(f"{sum(map(len, segments))} speech frames accumulated")
