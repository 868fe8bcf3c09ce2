"""senone write RUN out=DIR [set=SET | reader.features.scpFile=LIST] [outputNodeNames=NODE] [KEY=VALUE ...]

A network's values as an HTK file for each utterance, with a list of those files.
NODE is ScaledLogLikelihood (the default), logits, logPosterior, or a hidden layer such as layer2, taken
before its activation. writer.NODE.scpFile=LIST names each output file, as in CNTK, in place of out=DIR.
SET is train, dev (the default) or test, of the corpus of a `senone run`.
"""

from collections.abc import Sequence

from senone.cli.console import ConsoleProgress
from senone.cli.display import show_written
from senone.cli.jobs import read_action
from senone.pipeline.actions.settings import WriteJob


def main(arguments: Sequence[str]) -> None:
    job = read_action(WriteJob, arguments)
    from senone.pipeline.actions.write import write_nodes  # JAX loads only once the settings are right

    console = ConsoleProgress()
    show_written(console, write_nodes(job, console))
