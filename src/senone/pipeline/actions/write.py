"""CNTK's `write`: a network's values for each utterance, as HTK files or in one NumPy archive."""

import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import numpy as np

from senone.core.errors import InputError, SenoneError
from senone.core.files import replacing, write_text
from senone.core.inputs import check_planned_outputs, guarding_inputs, note_input, plan_output
from senone.core.plain import flattened, folded, to_plain
from senone.core.progress import SILENT, Progress
from senone.formats.parameter_file import holds_audio, write_parameters
from senone.formats.parameter_kind import USER
from senone.formats.scp import read_path_list
from senone.pipeline.actions.sets import action_set, changed_block
from senone.pipeline.actions.settings import WriteJob, WriterStream
from senone.reader.dataset import Dataset
from senone.reader.settings import ReaderSettings
from senone.runtime import devices
from senone.training.inference import SCALED_LOG_LIKELIHOOD, Inference, find_node
from senone.training.stored_model import Model


@guarding_inputs(planned_only=True)
def write_nodes(job: WriteJob, progress: Progress = SILENT) -> dict[str, Path]:
    """Write each node's values as an HTK file for each utterance, and give the list of each node's files."""
    devices.start(job.device)
    note_named_files(job)
    model = Model.load(job.model_path, job.trust)
    dataset = action_set(job, model.task, model.task.inputs, progress)
    inference, reader = (
        Inference(model.task, model.network, job.precision),
        changed_block(model.task.reader, job.reader, model.task),
    )
    writer = {folded(name): stream for name, stream in job.writer.items()}
    names = job.output_node_names or tuple(job.writer) or (SCALED_LOG_LIKELIHOOD,)
    if unused := writer.keys() - set(map(folded, names)):
        raise SenoneError(f"writer has a block for {unused.pop()}, which is not in outputNodeNames")

    if job.out and job.out.suffix.lower() == ".npz":
        if writer:
            raise SenoneError("an .npz file takes all the nodes, so leave `writer` out")
        nodes = [find_node(model.task, model.network, name)[0] for name in names]
        _write_archive(job.out, nodes, inference, dataset, progress)
        return dict.fromkeys(nodes, job.out)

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


def _write_archive(
    file: Path, nodes: list[str], inference: Inference, dataset: Dataset, progress: Progress
) -> None:
    """Each array has its utterance's key or, with several nodes, `NODE/key`."""
    check_written_files([file])
    with replacing(file) as written, zipfile.ZipFile(written, "w") as archive:
        for node in nodes:
            with progress.task(f"Writing {node}", dataset.num_frames) as advance:
                for key, values in zip(dataset.keys, inference.values(dataset, node, advance), strict=True):
                    name = f"{node}/{key}" if len(nodes) > 1 else key
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.lib.format.write_array(member, values)


def note_named_files(job: object) -> None:
    """Note as inputs all the files that a job's settings name, whether or not it has read them yet."""
    for key, value in flattened(to_plain(job)).items():
        if isinstance(value, str) and key != "out":
            note_input(value)


def _file_name(key: str) -> Path:
    """Keep the file below the output folder, whatever folders the key names."""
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
