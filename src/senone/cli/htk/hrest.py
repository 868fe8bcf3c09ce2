"""HRest: Baum-Welch re-estimation of one model on its own segments."""

from collections.abc import Sequence

from senone.cli.htk.command_line import CommandLine, Flag
from senone.cli.htk.data_flags import SOURCE_FORMAT
from senone.cli.htk.label_flags import LABEL_INPUT_FLAGS, SEGMENT_LABEL
from senone.cli.htk.model_data import ROUND_FLAGS, load_segments
from senone.cli.htk.model_flags import (
    BINARY,
    MACRO_FILES,
    OUTPUT_DIRECTORY,
    save_single_model,
    update_flags,
    update_rules,
)
from senone.formats.hmm_reader import read_single_model
from senone.hmm.isolated import reestimate
from senone.runtime import devices

COMMAND_LINE = CommandLine(
    "HRest",
    "re-estimate one model from its segments by Baum-Welch",
    (
        Flag("-t", "keep_short", "also try segments with fewer frames than the model has states"),
        *(SEGMENT_LABEL, *ROUND_FLAGS, *update_flags(variance_floor=0.0)),
        *(MACRO_FILES, BINARY, OUTPUT_DIRECTORY, SOURCE_FORMAT, *LABEL_INPUT_FLAGS),
    ),
    operands=("model",),
    files="data ...",
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    rules, hmms = update_rules(given), read_single_model(given.macro_files, given.model)
    (model,) = hmms.models.values()
    segments = load_segments(given, hmms, 1 if given.keep_short else len(model.states), given.min_segments)
    devices.start()
    rounds = reestimate(hmms, segments, rules, given.max_rounds, given.tolerance)
    save_single_model(given, hmms)
    if given.trace:
        for index, (value, count, _) in enumerate(rounds):
            change = f"  change = {value - rounds[index - 1].log_likelihood:10.5f}" if index else ""
            print(f"Ave LogProb at iter {index + 1} = {value:10.5f} using {count} examples{change}")
        outcome = "converged" if rounds and rounds[-1].converged else "aborted"
        print(f"Estimation {outcome} at iteration {len(rounds)}")
