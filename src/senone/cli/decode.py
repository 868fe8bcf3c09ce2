"""senone decode RUN [decoding=CHOICE] [corpus=CORPUS corpus.root=DIR] [out=DIR] [KEY=VALUE ...]

Error rates from a finished model, without training. It takes the keys of `decoding`, `wordDecoding`,
`scoring` and `corpus`. The result is a run folder, by default inside RUN, whose own results never change.

  senone decode exp/dnn decoding=trigram
  senone decode exp/dnn corpus=folder corpus.root=/data/other

After `senone train`, name the features of a test set. Its references are the phones that the reader's labels
spell, or those of references=MLF. The decoder's weights are tuned on the set that validated the training.

  senone decode exp/mine reader.features.scpFile=test.scp references=test.mlf
"""

from collections.abc import Sequence

from senone.cli.console import ConsoleProgress
from senone.cli.display import show_run
from senone.cli.jobs import read_action
from senone.pipeline.actions.settings import DecodeJob


def main(arguments: Sequence[str]) -> None:
    job = read_action(DecodeJob, arguments, groups=("corpus", "decoding"))
    from senone.pipeline.actions.decode import decode  # JAX loads only once the settings are right

    console = ConsoleProgress()
    show_run(console, decode(job, console))
