"""A run's data: indexed, checked and measured before anything is compiled."""

import logging
from dataclasses import dataclass

import numpy as np

from senone.core.errors import Faults, SenoneError, first_few
from senone.core.progress import Progress
from senone.nets.network import Network
from senone.reader.dataset import index_dataset
from senone.reader.reader import Reader
from senone.reader.settings import ReaderSettings
from senone.reader.statistics import Statistics
from senone.runtime import processes
from senone.training.evaluation import Evaluator
from senone.training.feed import Feed
from senone.training.objective import build_network
from senone.training.settings import Augmentation, Criterion, TrainingSettings
from senone.training.sharing import MeshSharing, Sharing
from senone.training.task import Task, check_streams, define_task
from senone.training.transcripts import alignable

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingData:
    task: Task
    feed: Feed
    dev: Evaluator | None
    statistics: Statistics
    augmentation: Augmentation | None

    def new_network(self, task: Task) -> Network:
        """With its first weights, and the training set's statistics."""
        network = build_network(task)
        check_mode(network, task.reader)
        for name in network.normalizers:
            network.set_statistics(name, self.statistics.mean(name), self.statistics.inv_std(name))
        for name, output in task.outputs.items():
            if output.criterion is Criterion.CROSS_ENTROPY:
                prior = self.statistics.mean(name)
                # CNTK's floor of -85 would make a state that was never seen win every frame.
                network.set_log_prior(name, np.log(np.where(prior > 0, prior, 1)))
        return network


def reader_blocks(settings: TrainingSettings) -> list[ReaderSettings]:
    """That of training and, if there is one, that of validation."""
    for name, stream in settings.cv_reader.feature_streams.items() if settings.cv_reader else ():
        if stream.scp_file is None:
            raise SenoneError(f"validation needs its own list of features: set cvReader.{name}.scpFile")
    return [settings.reader, *filter(None, [settings.cv_reader])]


def load_data(settings: TrainingSettings, progress: Progress) -> TrainingData:
    datasets = []
    with Faults() as faults:
        for block in reader_blocks(settings):
            with faults.caught():
                datasets.append(index_dataset(block))
    task = define_task(settings, datasets[0])
    mesh = processes.device_mesh(settings.parallel)
    sharing = Sharing() if mesh is None else MeshSharing(mesh)
    feed, dev = Feed(Reader(settings.reader, alignable(task, datasets[0], "training")), sharing), None
    if settings.cv_reader:
        check_streams(task, datasets[1], (*task.inputs, *task.outputs))
        dev = Evaluator(task, sharing.own(alignable(task, datasets[1], "validation")), settings.precision)

    dataset = feed.reader.dataset
    statistics = Statistics(dataset)
    with progress.task("Reading", sharing.own(dataset).num_frames) as advance:
        for table in feed.load():
            statistics.add(table)
            advance(len(table.before))
        if dev:
            dev.load(keep=feed.resident)
    statistics.sums = {name: processes.total(sums) for name, sums in statistics.sums.items()}
    _describe(task, feed, statistics)
    return TrainingData(task, feed, dev, statistics, settings.augmentation)


def _describe(task: Task, feed: Feed, statistics: Statistics) -> None:
    dataset = feed.reader.dataset
    logger.info("Training on %s utterances, %s frames", f"{len(dataset.keys):,}", f"{dataset.num_frames:,}")
    for name, index in dataset.features.items():
        if any(index.context):
            logger.info(
                "%s: %d frames of %d values make %d", name, sum(index.context) + 1, index.file_dim, index.dim
            )
    for name, output in task.outputs.items():
        if output.criterion is Criterion.CROSS_ENTROPY:
            labels = zip(task.streams[name].labels, statistics.mean(name), strict=True)
            if unseen := [label for label, prior in labels if not prior]:
                logger.warning(
                    "%d of the %s never occur in training: %s", len(unseen), name, first_few(unseen)
                )


def check_mode(network: Network, reader: ReaderSettings) -> None:
    if reader.frame_mode and network.is_recurrent:
        raise SenoneError("this model reads sequences, so it needs reader.frameMode=false")
    if reader.truncated and not network.is_causal:
        raise SenoneError("this model reads later frames too, so it needs reader.truncated=false")
