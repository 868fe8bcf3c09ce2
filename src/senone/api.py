"""Training from Python, in a script or a notebook. Each call leaves the caller's process as it found it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from senone.cli.console import showing_progress
from senone.cli.display import epoch_printer, show_run
from senone.core.errors import SenoneError
from senone.core.files import StrPath
from senone.core.progress import Progress
from senone.core.user_code import name_of
from senone.pipeline import run as driver
from senone.pipeline.actions.prepare import prepared_data
from senone.pipeline.recipe import compose_recipe
from senone.pipeline.recipe.jobs import job_and_config
from senone.pipeline.report.runs import Run
from senone.pipeline.settings import DatasetJob, ScoredJob, TrainJob
from senone.pipeline.stages.data import Data
from senone.reader.dataset import Dataset
from senone.runtime import devices
from senone.training.task import inputs_and_outputs
from senone.training.trainer import OnEpoch

Job = TypeVar("Job", bound=ScoredJob)


def run(
    recipe: StrPath,
    overrides: Sequence[str] = (),
    *,
    out: StrPath | None = None,
    model: Any = None,
    optimizer: Any = None,
    loss: Any = None,
) -> Run:
    """Go from a corpus to a phone error rate, as `senone run` does. The same call resumes a stopped run.

    Args:
        recipe: A shipped recipe's name, such as "timit/dnn", or a YAML file.
        overrides: The command line's words, such as `["corpus=timit", "corpus.root=/data/TIMIT"]`.
        out: The run's folder. By default it lies under `exp/`, and its name follows from the settings.
        model: A `flax.nnx.Module` class, which replaces the recipe's encoder.
        optimizer: An Optax optimiser, which replaces the recipe's update rule and its rates.
        loss: A function `loss(logits, targets)` or a `Criterion` class, for the first output.

    Returns:
        The `Run`, with its `results`, its `history` of epochs and its `folder`.

    Example:
        `senone.run("timit/fast", ["seed=1"]).results["test"]["per"]`
    """
    job = _composed(compose_recipe, recipe, overrides, out, model, optimizer, loss)
    return _shown(job, lambda progress, on_epoch: driver.run(job, progress, on_epoch))


def train(
    recipe: StrPath,
    overrides: Sequence[str] = (),
    *,
    train: Dataset,
    dev: Dataset | None = None,
    test: Dataset | None = None,
    out: StrPath | None = None,
    model: Any = None,
    optimizer: Any = None,
    loss: Any = None,
) -> Run:
    """Train a recipe's network on data sets, and score it on `dev` and `test`.

    Args:
        train: The set to learn from, made by `senone.prepare` or `Dataset.from_arrays`.
        dev: The set that is validated on after each epoch.
        test: The set that is only scored. With it, dev also chooses the epoch and the decoder's weights.

    The other arguments and the result are those of `run`.

    Example:
        `senone.train("timit/dnn", train=Dataset.from_arrays(features, labels)).history[-1]["train_loss"]`
    """
    for name, dataset in (("train", train), ("dev", dev), ("test", test)):
        if not (isinstance(dataset, Dataset) or (dataset is None and name != "train")):
            raise SenoneError(f"{name} must be a Dataset; senone.Dataset.from_arrays makes one of arrays")
    job = _composed(
        lambda words: job_and_config(DatasetJob, words)[0], recipe, overrides, out, model, optimizer, loss
    )
    data = Data.of(train, dev, test)
    return _shown(job, lambda progress, on_epoch: driver.train_and_score(job, data, progress, on_epoch))


def prepare(recipe: StrPath, overrides: Sequence[str] = ()) -> dict[str, Dataset]:
    """Make a recipe's features and labels, and train nothing but its aligner.

    Returns:
        A `Dataset` under "train", "dev" and, if the corpus has one, "test". The test set has no labels.

    Example:
        `senone.train("timit/dnn", **senone.prepare("timit/dnn", ["alignment=split"]))`
    """
    job = compose_recipe(_words(recipe, overrides))
    with showing_progress() as console, devices.using(job.device):
        return dict(prepared_data(job, console).sets)


def _words(recipe: StrPath, overrides: Sequence[str]) -> list[str]:
    if isinstance(overrides, str | dict) or not all(isinstance(word, str) for word in overrides):
        raise SenoneError('overrides is a list of words, as in ["SGD.maxEpochs=5", "seed=1"]')
    return [f"recipe={os.fspath(recipe)}", *overrides]


def _composed(
    compose: Callable[[list[str]], Job],
    recipe: StrPath,
    overrides: Sequence[str],
    out: StrPath | None,
    model: Any,
    optimizer: Any,
    loss: Any,
) -> Job:
    """Live objects become dotted paths, so that the settings stay plain values."""
    named = {"model.type": model, "SGD.optimizer": optimizer}
    words = _words(recipe, overrides) + [f"{key}={name_of(x)}" for key, x in named.items() if x is not None]
    job = compose(words)
    if loss is not None:
        if not isinstance(job, TrainJob):
            raise SenoneError(f"{recipe} has no network, so it takes no loss")
        first, *others = inputs_and_outputs(job)[1]
        kept = [f"outputs.{name}.weight=1" for name in others if name not in job.outputs]
        job = compose([*words, f"outputs.{first}.criterion={name_of(loss)}", *kept])
    return replace(job, out=Path(out).expanduser().absolute()) if out is not None else job


def _shown(job: ScoredJob, work: Callable[[Progress, OnEpoch], Run | None]) -> Run:
    with showing_progress(quiet=not job.parallel.is_writer) as console, devices.using(job.device):
        finished = work(console, epoch_printer(console))
        if finished:
            show_run(console, finished)
    return finished  # type: ignore[return-value]  # of several processes, only the writer has a result
