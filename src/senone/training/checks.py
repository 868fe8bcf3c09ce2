"""These checks find all that they can about a training run before any frame is read."""

from typing import NamedTuple

from senone.core.errors import Faults, SenoneError, gathering
from senone.core.progress import Progress
from senone.nets.network import Network
from senone.reader.dataset import Dataset, index_dataset
from senone.reader.fitting import check_suits
from senone.reader.reader import Reader
from senone.reader.settings import ReaderSettings
from senone.training.initial_weights import started_from
from senone.training.objective import build_network
from senone.training.settings import TrainingSettings
from senone.training.task import Task, check_streams, define_task
from senone.training.transcripts import alignable


class Checked(NamedTuple):
    """The checks leave a task, its untrained network, and the utterances that it can learn from."""

    task: Task
    network: Network
    train: Dataset
    dev: Dataset | None


def index_sets(
    settings: TrainingSettings, faults: Faults | None = None, read_frames: Progress | None = None
) -> tuple[Dataset, Dataset | None]:
    """Index the files of `reader` and `cvReader`. With `read_frames`, read and check every frame too.

    With `faults`, faulty utterances are noted there and set aside, unless none is left to train on.
    """
    for name, stream in settings.cv_reader.feature_streams.items() if settings.cv_reader else ():
        if stream.scp_file is None:
            raise SenoneError(f"validation needs its own list of features: set cvReader.{name}.scpFile")
    sets = {}
    with gathering(faults) as found:
        for split, block in (("train", settings.reader), ("dev", settings.cv_reader)):
            with found.caught():
                if block:
                    sets[split] = index_dataset(block, found, read_frames)
        if "train" not in sets:
            raise found.errors[-1]
    return sets["train"], sets.get("dev")


def check_task(
    settings: TrainingSettings, train: Dataset, dev: Dataset | None, faults: Faults | None = None
) -> Task:
    """Make every check that training makes before it reads a frame, and say what it would leave out."""
    task, network, *_ = checked(settings, train, dev, faults)
    if settings.init:
        started_from(network, task, settings.init, settings.user_paths)
    return task


def checked(
    settings: TrainingSettings, train: Dataset, dev: Dataset | None, faults: Faults | None = None
) -> Checked:
    """Make the checks of `check_task`, and keep what they make."""
    check_suits(settings.reader, train)
    task = define_task(settings, train)
    with gathering(faults) as faults:
        with faults.caught():
            train = Reader(settings.reader, alignable(task, train, "training")).dataset
        with faults.caught():
            if dev:
                check_streams(task, dev, (*task.inputs, *task.outputs))
                dev = alignable(task, dev, "validation")
        for name, criterion in task.outputs.items():
            criterion.check_training_set(name, train)
        network = build_network(task)
        with faults.caught():
            _check_mode(network, settings.reader)
    return Checked(task, network, train, dev)


def _check_mode(network: Network, reader: ReaderSettings) -> None:
    if reader.frame_mode and network.is_recurrent:
        raise SenoneError("this model reads sequences, so it needs reader.frameMode=false")
    if reader.truncated and not network.is_causal:
        raise SenoneError("this model reads later frames too, so it needs reader.truncated=false")
    network.check_reach(reader.truncated)
