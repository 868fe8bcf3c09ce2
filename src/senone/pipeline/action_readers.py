"""Which files `eval`, `cv` and `write` read."""

from dataclasses import replace
from pathlib import Path

from senone.core.errors import InputError, SenoneError
from senone.core.plain import folded, from_plain, merged, to_plain
from senone.core.progress import Progress
from senone.corpora.load import load_corpus
from senone.pipeline.action_settings import CorpusSet, EvalJob
from senone.pipeline.preparation import prepare
from senone.pipeline.runs.folder import CONFIG_FILE, stored_settings
from senone.pipeline.settings import NetworkExperiment
from senone.pipeline.target_stage import Targets
from senone.reader.settings import ReaderSettings
from senone.training.file_names import CHECKPOINTS_FOLDER
from senone.training.task import Task


def action_reader(job: EvalJob, task: Task, streams: tuple[str, ...], progress: Progress) -> ReaderSettings:
    """The block that the model was validated with, or that of `job.set`, under the job's changes.

    The files of a `senone run` lie in the cache. If they are gone, they are made again from its corpus.
    """
    stored = _with_label_lists(task)
    reader = _changed(stored, job, task).with_streams(streams)
    lost = [
        path for path in reader.files.values() if path in stored.files.values() and not Path(path).exists()
    ]
    experiment = _experiment(job.model_path) if job.set or lost else None
    if experiment is None:
        if job.set:
            raise InputError(job.model_path, "is not from `senone run`, so it has no sets; name the files")
        return reader

    split, corpus = (job.set or CorpusSet.DEV).value, load_corpus(experiment.corpus, progress)
    if split not in corpus.splits:
        raise SenoneError(f"{corpus.name} has no {split} set")
    prepared = prepare(experiment, corpus, progress, labelled=bool(reader.label_streams)).readers[split]
    for name in streams:
        if name not in prepared.streams and folded(name) not in map(folded, job.reader):
            raise SenoneError(
                f"a run makes no labels for set={split}; give your own as reader.{name}.mlfFile"
            )
    return _changed(replace(prepared, streams=stored.streams | prepared.streams), job, task).with_streams(
        streams
    )


def _with_label_lists(task: Task) -> ReaderSettings:
    """The model carries its labels, so a list of them that is gone is written again."""
    streams = dict(task.reader.streams)
    for name, stream in task.reader.label_streams.items():
        if stream.label_mapping_file and not stream.label_mapping_file.exists():
            label_list = Targets(task.streams[name].labels, {}).files().label_list
            streams[name] = replace(stream, label_mapping_file=label_list)
    return replace(task.reader, streams=streams)


def _changed(base: ReaderSettings, job: EvalJob, task: Task) -> ReaderSettings:
    reader = from_plain(ReaderSettings, merged(to_plain(base), job.reader), "reader")
    for name, stream in reader.label_streams.items():
        before = base.label_streams.get(name)
        if before and stream.mlf_file == before.mlf_file and stream.mlf_file_list != before.mlf_file_list:
            reader.streams[name] = replace(stream, mlf_file=None)  # it would win over the new list
    if strangers := sorted(reader.streams.keys() - task.streams.keys()):
        raise SenoneError(f"the model has no stream {strangers[0]}; it has {', '.join(task.streams)}")
    return reader


def _experiment(model_path: Path) -> NetworkExperiment | None:
    """The settings of the `senone run` whose folder, model or checkpoint this is."""
    folder = model_path if model_path.is_dir() else model_path.parent
    folder = folder.parent if folder.name == CHECKPOINTS_FOLDER else folder
    settings = stored_settings(folder) if (folder / CONFIG_FILE).is_file() else {}
    return from_plain(NetworkExperiment, settings) if "corpus" in settings else None
