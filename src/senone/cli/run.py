"""senone run [recipe=RECIPE] [corpus=CORPUS corpus.root=DIR] [KEY=VALUE ...]

From a corpus to a phone error rate: features, alignments, training, decoding and scoring.
The same command resumes a run that was stopped.

  senone run recipe=timit/dnn corpus=timit corpus.root=/data/TIMIT
  senone run recipe=timit/gmm gmm.flatStart=true
  senone run recipe=timit/lstm reader.nbruttsineachrecurrentiter=20 SGD.maxEpochs=5 out=exp/lstm

With -m or --multirun, KEY=A,B or KEY=range(4) makes a run for each combination, and one table.

  senone run -m reader.randomize=none,auto seed=0,1 hydra/launcher=joblib
  senone run -m hydra/sweeper=optuna 'SGD.dropoutRate=interval(0,0.3)' hydra.sweeper.n_trials=10
"""

from collections.abc import Sequence

from senone.cli.console import ConsoleProgress
from senone.cli.display import epoch_printer, show_run
from senone.cli.jobs import read_or_sweep, recipes_help
from senone.pipeline.recipe.jobs import experiment_and_config


def more_help() -> str:
    return recipes_help()


def main(arguments: Sequence[str]) -> None:
    if (settings := read_or_sweep("run", experiment_and_config, arguments)) is None:
        return
    from senone.pipeline.run import run  # JAX loads only once the settings are right

    console = ConsoleProgress(quiet=not settings.parallel.is_writer)
    if finished := run(settings, console, epoch_printer(console)):
        show_run(console, finished)
