"""Training runs the pre-training stages and the main one, and then chooses an epoch."""

import logging
import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from senone.core.progress import SILENT, Progress
from senone.nets.network import Network, grown
from senone.nets.settings import LayeredSettings
from senone.reader.dataset import Dataset
from senone.runtime import devices, processes
from senone.training.checkpoints import EpochRecord
from senone.training.checks import checked
from senone.training.data import load_data
from senone.training.file_names import epoch_model
from senone.training.initial_weights import started_from
from senone.training.objective import build_network
from senone.training.settings import FinalEpoch, TrainingSettings
from senone.training.stored_model import Model
from senone.training.trainer import OnEpoch, Trainer, ignore_epoch

logger = logging.getLogger(__name__)


class Trained(NamedTuple):
    model: Model
    history: list[EpochRecord]
    seconds: float
    """This is the time of the training passes, pre-training included."""
    dataset: Dataset


def train(
    settings: TrainingSettings,
    train: Dataset,
    dev: Dataset | None,
    folder: Path,
    progress: Progress = SILENT,
    on_epoch: OnEpoch = ignore_epoch,
) -> Trained:
    """Train into `folder`, or go on from the checkpoints that the same settings left there."""
    devices.start(settings.device, settings.parallel)
    sets = checked(settings, train, dev)
    data = load_data(settings, sets, progress)
    stages = [(settings.model, settings.sgd, folder)]
    if settings.pretraining:
        sgd, models = settings.pretraining.sgd, enumerate(settings.pretraining_models, 1)
        stages[:0] = [(each, sgd, folder / f"pretraining-{depth}") for depth, each in models]

    network: Network | None = None
    seconds = 0.0
    for stage_model, sgd, stage_folder in stages:
        task = replace(data.task, model=stage_model)
        if network is None:
            network = data.set_statistics(sets.network if len(stages) == 1 else build_network(task))
            if settings.init:
                network = started_from(network, task, settings.init, settings.user_paths)
        else:
            network = grown(network, task.model)
        if len(stages) > 1 and isinstance(stage_model, LayeredSettings):
            logger.info("Hidden layers %s", stage_model.layer_sizes)
        history = Trainer(data, task, network, sgd, settings.precision, stage_folder).run(progress, on_epoch)
        seconds += sum(record["seconds"] for record in history)
        by_dev = stage_folder == folder and settings.final_epoch is FinalEpoch.BEST and data.dev
        model = Model.load(epoch_model(stage_folder, _best_epoch(history) if by_dev else len(history)))
        network = model.network
    processes.leave()
    return Trained(model, history, seconds, data.feed.reader.dataset)


def _best_epoch(history: list[EpochRecord]) -> int:
    """Choose by the dev error, and between equals or without one by the dev loss."""
    ranked = [(record["dev_error"] or 0, record["dev_loss"], record["epoch"]) for record in history]
    return min(ranked, default=(0, math.inf, 0))[2]
