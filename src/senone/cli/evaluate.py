"""senone eval RUN [reader.features.scpFile=LIST reader.labels.mlfFile=MLF] [KEY=VALUE ...]

The loss and error of a run's model, or of a model file, on labelled features.
The reader's keys default to those that the run was validated with; set=train reads a run's training set.
"""

from collections.abc import Sequence

from senone.cli.console import ConsoleProgress
from senone.cli.display import criteria_text
from senone.cli.jobs import read_action
from senone.pipeline.actions.settings import EvalJob


def main(arguments: Sequence[str]) -> None:
    job = read_action(EvalJob, arguments)
    from senone.pipeline.actions.evaluation import evaluate  # JAX loads only once the settings are right

    console = ConsoleProgress()
    model, tally = evaluate(job, console)
    for name in model.task.outputs:
        console.say(
            f"Epoch {model.epoch}, {name}: {criteria_text(*tally.of_output(name))}, {tally.frames} frames"
        )
