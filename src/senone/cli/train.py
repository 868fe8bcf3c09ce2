"""senone train [recipe=RECIPE] reader.features.scpFile=LIST reader.labels.mlfFile=MLF
             reader.labels.labelMappingFile=LIST [cvReader.features.scpFile=LIST] [KEY=VALUE ...]

Training alone, from HTK files. It validates after each epoch if there is a cvReader, whose other keys
default to the reader's. The same command resumes a run that was stopped.

With -m or --multirun, KEY=A,B makes a run for each combination.
"""

from collections.abc import Sequence
from functools import partial

from senone.cli.console import ConsoleProgress
from senone.cli.display import epoch_printer
from senone.cli.jobs import read_or_sweep, recipes_help
from senone.pipeline.recipe.jobs import job_and_config
from senone.pipeline.settings import TrainJob


def more_help() -> str:
    return recipes_help(["model", "reader", "SGD"])


def main(arguments: Sequence[str]) -> None:
    if (job := read_or_sweep("train", partial(job_and_config, TrainJob), arguments)) is None:
        return
    from senone.pipeline.run import train  # JAX loads only once the settings are right

    console = ConsoleProgress(quiet=not job.parallel.is_writer)
    if finished := train(job, console, epoch_printer(console)):
        console.say(f"The model, metrics, checkpoints and report.html are in {finished.folder}")
