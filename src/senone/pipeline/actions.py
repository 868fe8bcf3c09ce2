"""CNTK's actions on a trained model."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from senone.core.errors import InputError, SenoneError
from senone.core.files import write_text
from senone.core.inputs import check_planned_outputs, guarding_inputs, note_input, plan_output
from senone.core.plain import flattened, folded, to_plain
from senone.core.progress import SILENT, Progress
from senone.core.user_code import require_trust, resolve
from senone.formats.parameter_file import holds_audio, write_parameters
from senone.formats.parameter_kind import USER
from senone.formats.scp import read_path_list
from senone.pipeline.action_readers import action_reader
from senone.pipeline.action_settings import CvJob, EvalJob, WriteJob, WriterStream
from senone.reader.dataset import Dataset, index_dataset
from senone.reader.settings import ReaderSettings
from senone.runtime import devices
from senone.training.evaluation import Evaluator
from senone.training.file_names import stored_epochs
from senone.training.inference import SCALED_LOG_LIKELIHOOD, Inference, find_node
from senone.training.stored_model import Model
from senone.training.tally import Tally
from senone.training.task import Task, check_streams
from senone.training.transcripts import alignable

logger = logging.getLogger(__name__)


def evaluate(job: EvalJob, progress: Progress = SILENT) -> tuple[Model, Tally]:
    devices.start(job.device)
    model = Model.load(job.model_path, job.trust)
    evaluator = _labelled_evaluator(job, model.task, progress)
    with progress.task("Evaluating", evaluator.dataset.num_frames) as advance:
        return model, evaluator.tally(model.network, advance)


def cross_validate(job: CvJob, progress: Progress = SILENT) -> Iterator[tuple[Model, Tally]]:
    """Evaluate a run's model of each epoch. Epoch 0 is the untrained one."""
    devices.start(job.device)
    files = stored_epochs(job.model_path)
    if job.cross_validation_interval:
        first, step, last = job.cross_validation_interval.values
        files = {epoch: file for epoch, file in files.items() if epoch in range(first, last + 1, step)}
    if not files:
        raise InputError(job.model_path, "is not a run's folder with checkpoints of the epochs asked for")
    evaluator = None
    for epoch, file in files.items():
        model = Model.load(file, job.trust)
        if evaluator is None:
            evaluator = _labelled_evaluator(job, model.task, progress)
            evaluator.load(keep=True)
        with progress.task(f"Epoch {epoch}", evaluator.dataset.num_frames) as advance:
            tally = evaluator.tally(model.network, advance)
        yield model, tally


@guarding_inputs(planned_only=True)
def write_nodes(job: WriteJob, progress: Progress = SILENT) -> dict[str, Path]:
    """Write each node's values as an HTK file for each utterance, and give the list of each node's files."""
    devices.start(job.device)
    note_named_files(job)
    model = Model.load(job.model_path, job.trust)
    reader = action_reader(job, model.task, model.task.inputs, progress)
    dataset = _dataset(reader, model.task)
    writer = {folded(name): stream for name, stream in job.writer.items()}
    names = job.output_node_names or tuple(job.writer) or (SCALED_LOG_LIKELIHOOD,)
    if unused := writer.keys() - set(map(folded, names)):
        raise SenoneError(f"writer has a block for {unused.pop()}, which is not in outputNodeNames")

    plans = {}
    for name in names:
        node, dim = find_node(model.task, model.network, name)
        if stream := writer.get(folded(name)):
            plans[node] = stream.scp_file, _listed_paths(stream, name, dim, dataset, reader)
        elif job.out:
            plans[node] = job.out / f"{node}.scp", [job.out / node / _file_name(key) for key in dataset.keys]
        else:
            raise SenoneError(f"say where to write {name}: out=DIR, or writer.{name}.scpFile=LIST")
    lists = [scp_file for node, (scp_file, _) in plans.items() if folded(node) not in writer]
    check_written_files([*lists, *(path for _, paths in plans.values() for path in paths)])

    inference = Inference(model.task, model.network, job.precision)
    period = dataset.primary.period_100ns * model.task.model.frame_stride
    for node, (scp_file, paths) in plans.items():
        with progress.task(f"Writing {node}", dataset.num_frames) as advance:
            for path, values in zip(paths, inference.values(dataset, node, advance), strict=True):
                write_parameters(path, values, period, USER)
        if folded(node) not in writer:
            lines = zip(dataset.keys, paths, dataset.lengths, strict=True)
            stride = model.task.model.frame_stride
            write_text(
                scp_file, "".join(f"{key}.htk={path}[0,{(n - 1) // stride}]\n" for key, path, n in lines)
            )
    return {node: scp_file for node, (scp_file, _) in plans.items()}


def note_named_files(job: object) -> None:
    """Note as inputs all the files that a job's settings name, whether or not it has read them yet."""
    for value in flattened(to_plain(job)).values():
        if isinstance(value, str):
            note_input(value)


def _dataset(reader: ReaderSettings, task: Task) -> Dataset:
    dataset = index_dataset(reader)
    check_streams(task, dataset, tuple(reader.streams))
    logger.info("%s: %d utterances, %d frames", dataset.primary.origin, len(dataset.keys), dataset.num_frames)
    return dataset


def _labelled_evaluator(job: EvalJob, task: Task, progress: Progress) -> Evaluator:
    for path in task.user_paths:
        require_trust(path, job.trust, job.model_path)
        resolve(path)
    dataset = _dataset(action_reader(job, task, (*task.inputs, *task.outputs), progress), task)
    return Evaluator(task, alignable(task, dataset, "validation"), job.precision)


def _file_name(key: str) -> Path:
    """Below the output folder, whatever folders the key names."""
    return Path(*(part for part in PurePosixPath(f"{key}.htk").parts if part.strip("/.")))


def _listed_paths(
    stream: WriterStream, name: str, dim: int, dataset: Dataset, reader: ReaderSettings
) -> list[Path]:
    if stream.dim not in (None, dim):
        raise SenoneError(f"writer.{name}.dim is {stream.dim}, but that node has {dim} values")
    paths = read_path_list(stream.scp_file, reader.path_map)
    if len(paths) != len(dataset.keys):
        cause = f"lists {len(paths)} files, but {dataset.primary.origin} has {len(dataset.keys)} utterances"
        raise InputError(stream.scp_file, cause)
    return paths


def check_written_files(paths: Iterable[Path]) -> None:
    """Refuse files of a `write` that are inputs or recordings, or that are named twice."""
    for path in paths:
        if holds_audio(path):
            raise InputError(path, "is an audio file; give the output another name")
        plan_output(path)
    check_planned_outputs()
