"""HInit: a first estimate of one model, by uniform segmentation and Viterbi training."""

from collections.abc import Sequence

from senone.cli.htk.command_line import CommandLine, Flag
from senone.cli.htk.data_flags import SOURCE_FORMAT
from senone.cli.htk.label_flags import LABEL_INPUT_FLAGS, SEGMENT_LABEL
from senone.cli.htk.model_data import ROUND_FLAGS, load_segments
from senone.cli.htk.model_flags import (
    BINARY,
    MACRO_FILES,
    OUTPUT_DIRECTORY,
    OUTPUT_NAME,
    save_single_model,
    update_flags,
    update_rules,
)
from senone.formats.hmm_reader import read_single_model
from senone.hmm.isolated import initialise
from senone.runtime import devices

COMMAND_LINE = CommandLine(
    "HInit",
    "estimate one model from its segments by Viterbi training",
    (
        Flag("-n", "keep_parameters", "start from the model as it is, without uniform segmentation"),
        *(SEGMENT_LABEL, *ROUND_FLAGS, *update_flags(variance_floor=0.01)),
        *(MACRO_FILES, BINARY, OUTPUT_DIRECTORY, OUTPUT_NAME, SOURCE_FORMAT, *LABEL_INPUT_FLAGS),
    ),
    operands=("model",),
    files="data ...",
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    rules, hmms = update_rules(given), read_single_model(given.macro_files, given.model)
    (model,) = hmms.models.values()
    segments = load_segments(given, hmms, len(model.states), given.min_segments)
    devices.start()
    rounds = initialise(
        hmms, segments, rules, given.max_rounds, given.tolerance, from_scratch=not given.keep_parameters
    )
    save_single_model(given, hmms)
    if given.trace:
        print(f"{len(segments)} Observation Sequences Loaded")
        for index, (value, _, _) in enumerate(rounds):
            change = f"  Change ={value - rounds[index - 1].log_likelihood:12.5f}" if index else ""
            print(f"Iteration {index + 1}: Average LogP ={value:12.5f}{change}")
        outcome = "converged" if rounds and rounds[-1].converged else "aborted"
        print(f"Estimation {outcome} at iteration {len(rounds) + 1}")
        print(f"Output written to directory {given.model_output or 'current'}")
