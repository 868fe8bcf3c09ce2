"""HERest: one Baum-Welch pass over whole utterances, for all models at once."""

import logging
import math
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

from senone.cli.htk.command_line import Arguments, CommandLine, Flag
from senone.cli.htk.data_flags import SOURCE_FORMAT
from senone.cli.htk.label_flags import LABEL_INPUT_FLAGS
from senone.cli.htk.model_data import load_data, load_transcripts
from senone.cli.htk.model_flags import (
    BINARY,
    MODEL_SET_FLAGS,
    OUTPUT_DIRECTORY,
    OUTPUT_EXTENSION,
    load_model_set,
    output_path,
    save_model_set,
    update_flags,
    update_rules,
)
from senone.core.errors import SenoneError, first_few
from senone.core.files import write_text
from senone.formats.hmm_set import HmmSet, Model
from senone.formats.htk_strings import quote_string
from senone.hmm.embedded import Accumulator, EmbeddedStep, Pass, model_chains
from senone.runtime import devices

log = logging.getLogger(__name__)

PASS_FLAGS = (
    Flag("-m", "min_occurrences", "a model that occurs less often stays as it is", int, default=3),
    Flag("-s", "statistics", "write each model's count and state occupancies to this file", str),
    *update_flags(variance_floor=0.0),
    *(*MODEL_SET_FLAGS, BINARY, OUTPUT_DIRECTORY, OUTPUT_EXTENSION),
)
COMMAND_LINE = CommandLine(
    "HERest",
    "re-estimate all models by one pass of embedded Baum-Welch",
    (
        Flag("-p", "part", "write the accumulator HERN.acc; with 0, update from accumulators", int),
        Flag(
            "-t",
            "beam",
            "beam; for an utterance that it loses, a step and a limit",
            float,
            optional=(float, float),
        ),
        *(*PASS_FLAGS, SOURCE_FORMAT, *LABEL_INPUT_FLAGS),
    ),
    operands=("model_list",),
    files="data ...",
    outputs={"statistics": None},
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    if (given.part or 0) < 0:
        raise SenoneError(f"-p {given.part}: give 1 or more for a part of the data, or 0 to join the parts")
    rules, hmms = update_rules(given), load_model_set(given)
    devices.start()
    step = EmbeddedStep(hmms)
    if given.part == 0:
        totals = reduce(Accumulator.plus, map(step.read, given.files))
    else:
        totals = _accumulate(given, hmms, step)
    if given.part:
        step.write(output_path(given, f"HER{given.part}.acc"), totals)
    else:
        save_pass(given, hmms, step.update(totals, rules, given.min_occurrences))


def save_pass(given: Arguments, hmms: HmmSet, result: Pass) -> None:
    if rare := [name for name, model in _physical(hmms, result).items() if model in result.frozen]:
        log.warning(
            "%d models occur under %d times, and stay as they are: %s",
            len(rare),
            given.min_occurrences,
            first_few(rare),
        )
    save_model_set(given, hmms)
    if given.statistics:
        write_text(given.statistics, _statistics(hmms, result))
    if given.trace:
        print(f"Reestimation complete - average log prob per frame = {result.log_likelihood_per_frame:e}")
        print(f"     - total frames seen          = {result.num_frames:e}")


def _accumulate(given: Arguments, hmms: HmmSet, step: EmbeddedStep) -> Accumulator:
    data = load_data(given, hmms)
    transcripts = model_chains(hmms, load_transcripts(given, data.names, hmms.models, given.model_list))
    totals = step.accumulate(transcripts, data.frames, beam=given.beam)
    for name, frames, value in zip(data.names, data.frames, totals.log_likelihoods.tolist(), strict=True):
        if math.isinf(value):
            log.warning("%s is left out: no path through its labels takes its %d frames", name, len(frames))
        elif given.trace:
            print(f" Processing Data: {Path(name).name}")
            print(f" Utterance prob per frame = {value / max(len(frames), 1):e}")
    return totals


def _physical(hmms: HmmSet, result: Pass) -> dict[str, Model]:
    return {
        name: part
        for (_, name), part in hmms.macros.items()
        if isinstance(part, Model) and part in result.visits
    }


def _statistics(hmms: HmmSet, result: Pass) -> str:
    physical, lines = _physical(hmms, result), list[str]()
    for name in sorted(physical):
        count, *occupancies = result.visits[physical[name]].tolist()
        start = f"{len(lines) + 1:4d} {quote_string(name, always=True):>14} {round(count):4d} "
        lines.append(start + "".join(f" {occupancy:10f}" for occupancy in occupancies) + "\n")
    return "".join(lines)
