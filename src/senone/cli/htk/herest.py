"""HERest: one Baum-Welch pass over whole utterances, for all models at once."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

from senone.cli.htk.command_line import CommandLine, Flag
from senone.cli.htk.data_flags import SOURCE_FORMAT
from senone.cli.htk.label_flags import LABEL_INPUT_FLAGS
from senone.cli.htk.model_data import load_data, load_transcripts
from senone.cli.htk.model_flags import (
    BINARY,
    MODEL_SET_FLAGS,
    OUTPUT_DIRECTORY,
    OUTPUT_EXTENSION,
    load_model_set,
    save_model_set,
    update_flags,
    update_rules,
)
from senone.core.files import write_text
from senone.formats.hmm_set import HmmSet, Model
from senone.formats.htk_strings import quote_string
from senone.hmm.embedded import Pass, embedded_pass, model_chains
from senone.runtime import devices

log = logging.getLogger(__name__)

COMMAND_LINE = CommandLine(
    "HERest",
    "re-estimate all models by one pass of embedded Baum-Welch",
    (
        Flag("-m", "min_occurrences", "a model that occurs less often stays as it is", int, default=3),
        Flag("-s", "statistics", "write each model's count and state occupancies to this file", str),
        Flag("-t", "beam", "accepted for HTK's scripts; the pass is exact", float, optional=(float, float)),
        *update_flags(variance_floor=0.0),
        *(*MODEL_SET_FLAGS, BINARY, OUTPUT_DIRECTORY, OUTPUT_EXTENSION, SOURCE_FORMAT, *LABEL_INPUT_FLAGS),
    ),
    operands=("model_list",),
    files="data ...",
    outputs={"statistics": None},
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    rules, hmms = update_rules(given), load_model_set(given)
    data = load_data(given, hmms)
    transcripts = model_chains(hmms, load_transcripts(given, data.names, hmms.models, given.model_list))
    devices.start()
    result = embedded_pass(hmms, transcripts, data.frames, rules, given.min_occurrences)
    for name, frames, value in zip(data.names, data.frames, result.log_likelihoods.tolist(), strict=True):
        if math.isinf(value):
            log.warning("%s is left out: no path through its labels takes its %d frames", name, len(frames))
        elif given.trace:
            print(f" Processing Data: {Path(name).name}")
            print(f" Utterance prob per frame = {value / max(len(frames), 1):e}")
    for name, model in hmms.models.items():
        if model in result.frozen:
            log.warning("%s occurs under %d times, and stays as it is", name, given.min_occurrences)
    save_model_set(given, hmms)
    if given.statistics:
        write_text(given.statistics, _statistics(hmms, result))
    if given.trace:
        print(f"Reestimation complete - average log prob per frame = {result.log_likelihood_per_frame:e}")
        print(f"     - total frames seen          = {result.num_frames:e}")


def _statistics(hmms: HmmSet, result: Pass) -> str:
    physical = {name: part for (_, name), part in hmms.macros.items() if isinstance(part, Model)}
    lines: list[str] = []
    for name in sorted(name for name, model in physical.items() if model in result.visits):
        count, *occupancies = result.visits[physical[name]].tolist()
        start = f"{len(lines) + 1:4d} {quote_string(name, always=True):>14} {round(count):4d} "
        lines.append(start + "".join(f" {occupancy:10f}" for occupancy in occupancies) + "\n")
    return "".join(lines)
