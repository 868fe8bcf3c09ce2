"""senone prepare [recipe=RECIPE] [corpus=CORPUS corpus.root=DIR] [out=DIR] [KEY=VALUE ...]

A corpus's features, labels and lists, as HTK files in one folder. It takes the keys of `senone run`, and
trains nothing but the aligner. It ends by showing the `senone train` line that reads those files.
"""

import shlex
from collections.abc import Sequence

from senone.cli.console import ConsoleProgress
from senone.cli.jobs import read_experiment
from senone.pipeline.settings import TrainJob


def main(arguments: Sequence[str]) -> None:
    if (recipe := read_experiment(arguments)) is None:
        return
    from senone.pipeline.actions.prepare import write_prepared  # JAX loads only once the settings are right

    console = ConsoleProgress()
    folder, keys = write_prepared(recipe, console)
    console.say(f"The features, labels and lists are in {folder}")
    if isinstance(recipe, TrainJob):
        words = [shlex.quote(f"{key}={path}") for key, path in keys.items()]
        console.say(" \\\n    ".join([f"  senone train recipe={shlex.quote(recipe.recipe)}", *words]))
