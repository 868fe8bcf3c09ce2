"""A run's data are read and measured before anything is compiled."""

import logging
from dataclasses import dataclass

from senone.core.progress import Progress
from senone.nets.network import Network
from senone.reader.dataset import Dataset
from senone.reader.reader import Reader
from senone.reader.statistics import Statistics
from senone.runtime import processes
from senone.training.checks import Checked
from senone.training.evaluation import Evaluator
from senone.training.feed import Feed
from senone.training.settings import Augmentation, TrainingSettings
from senone.training.sharing import MeshSharing, Sharing
from senone.training.task import Task

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    task: Task
    feed: Feed
    dev: Evaluator | None
    statistics: Statistics
    augmentation: Augmentation | None

    def set_statistics(self, network: Network) -> Network:
        """Give a new network the training set's means, deviations and priors."""
        for name in network.normalizers:
            network.set_statistics(name, self.statistics.mean(name), self.statistics.inv_std(name))
        for name, criterion in self.task.outputs.items():
            if (log_prior := criterion.log_prior(self.statistics.mean(name))) is not None:
                network.set_log_prior(name, log_prior)
        return network


def load_data(settings: TrainingSettings, sets: Checked, progress: Progress) -> TrainingData:
    task, mesh = sets.task, processes.device_mesh(settings.parallel)
    sharing = Sharing() if mesh is None else MeshSharing(mesh)
    feed = Feed(Reader(settings.reader, sets.train), sharing)
    dev = Evaluator(task, sharing.own(sets.dev), settings.precision) if sets.dev else None
    dataset = feed.reader.dataset
    statistics = Statistics(dataset)
    with progress.task("Reading", sharing.own(dataset).num_frames) as advance:
        for table in feed.load():
            statistics.add(table)
            advance(len(table.before))
        if dev:
            dev.load(keep=feed.resident)
    statistics.sums = {name: processes.total(sums) for name, sums in statistics.sums.items()}
    _describe(dataset)
    return TrainingData(task, feed, dev, statistics, settings.augmentation)


def _describe(dataset: Dataset) -> None:
    logger.info("Training on %s utterances, %s frames", f"{len(dataset.keys):,}", f"{dataset.num_frames:,}")
    for name, index in dataset.features.items():
        if any(index.context):
            logger.info(
                "%s: %d frames of %d values make %d", name, sum(index.context) + 1, index.file_dim, index.dim
            )
