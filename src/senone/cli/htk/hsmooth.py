"""HSmooth updates discrete triphones from HERest's accumulators, with deleted interpolation."""

from collections.abc import Sequence

from senone.cli.htk.command_line import CommandLine, Flag
from senone.cli.htk.herest import PASS_FLAGS, save_pass
from senone.cli.htk.model_flags import load_model_set, update_rules
from senone.core.errors import SenoneError
from senone.hmm.embedded import EmbeddedStep
from senone.hmm.smoothing import smoothed_totals
from senone.runtime import devices

COMMAND_LINE = CommandLine(
    "HSmooth",
    "update discrete triphones from the accumulators of HERest -p, and smooth each towards its phone",
    (Flag("-c", "steps", "steps of the search for each state's weight", int, default=16), *PASS_FLAGS),
    operands=("model_list",),
    files="accumulators ...",
    outputs={"statistics": None},
)


def main(arguments: Sequence[str]) -> None:
    given = COMMAND_LINE.parse(arguments)
    rules, hmms = update_rules(given), load_model_set(given)
    if not hmms.is_discrete:
        raise SenoneError("HSmooth is for discrete models; update Gaussian ones with HERest -p 0")
    if len(given.files) < 2:
        raise SenoneError("HSmooth needs the accumulators of two or more parts of the data")
    devices.start()
    step = EmbeddedStep(hmms)
    totals = smoothed_totals(hmms, list(map(step.read, given.files)), given.steps)
    save_pass(given, hmms, step.update(totals, rules, given.min_occurrences))
