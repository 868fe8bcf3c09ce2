"""senone cv RUN [crossValidationInterval=FIRST:STEP:LAST] [reader.features.scpFile=LIST] [KEY=VALUE ...]

The loss and error of a run's model after each epoch, and the best epoch by each.
The reader's keys default to those that the run was validated with.
"""

from collections.abc import Sequence

from senone.cli.console import ConsoleProgress
from senone.cli.display import criteria_text
from senone.cli.jobs import read_action
from senone.pipeline.actions.settings import CvJob


def main(arguments: Sequence[str]) -> None:
    job = read_action(CvJob, arguments)
    from senone.pipeline.actions.evaluation import (
        cross_validate,  # JAX loads only once the settings are right
    )

    console = ConsoleProgress()
    by_epoch = {}
    for model, tally in cross_validate(job, console):
        by_epoch[model.epoch] = tally.overall(model.task)._asdict()
        console.say(f"Epoch {model.epoch}: {criteria_text(**by_epoch[model.epoch])}")
    for measure in ("loss", "error"):
        if ranked := [
            (each[measure], epoch) for epoch, each in by_epoch.items() if each[measure] is not None
        ]:
            console.say(f"The lowest {measure} is that of epoch {min(ranked)[1]}")
