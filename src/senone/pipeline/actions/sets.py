"""Which data `eval`, `cv`, `write` and `decode` read."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from senone.core.errors import Faults, InputError, SenoneError
from senone.core.plain import from_plain, merged, to_plain
from senone.core.progress import Progress
from senone.pipeline.actions.settings import CorpusSet, EvalJob
from senone.pipeline.runs.folder import CONFIG_FILE, stored_job
from senone.pipeline.settings import NetworkExperiment
from senone.pipeline.stages.corpus import corpus_of_run
from senone.pipeline.stages.data import Preparation
from senone.reader.dataset import Dataset, index_all_features, index_labels, sound_part
from senone.reader.feature_source import FeatureSource
from senone.reader.label_index import numbered
from senone.reader.settings import ReaderSettings
from senone.training.file_names import CHECKPOINTS_FOLDER, MODEL_FILE
from senone.training.task import Task, check_streams

logger = logging.getLogger(__name__)


def run_folder_of(model_path: Path) -> Path | None:
    """Give the folder of the run whose folder, model or checkpoint this is."""
    folder = model_path if model_path.is_dir() else model_path.parent
    folder = folder.parent if folder.name == CHECKPOINTS_FOLDER else folder
    return folder if (folder / CONFIG_FILE).is_file() else None


def action_set(job: EvalJob, task: Task, streams: tuple[str, ...], progress: Progress) -> Dataset:
    """Read these streams from the files that the job names, and else from what validated the model."""
    folder = run_folder_of(job.model_path)
    recipe, split = folder and stored_job(folder), (job.set or CorpusSet.DEV).value
    if not (folder and isinstance(recipe, NetworkExperiment)):
        if job.set:
            raise InputError(job.model_path, "is not from `senone run`, so it has no sets; name the files")
        dataset = listed_set(changed_block(task.reader, job.reader, task).with_streams(streams), task)
    elif _names_every_file(
        block := changed_block(recipe.block(split), job.reader, task).with_streams(streams)
    ):
        dataset = listed_set(block, task)
    else:
        corpus = corpus_of_run(recipe, folder, progress)
        if split not in corpus.splits:
            raise SenoneError(f"{corpus.name} has no {split} set")
        stage = Preparation(
            corpus, recipe, progress, model=folder if (folder / MODEL_FILE).is_file() else None
        )
        with Faults() as faults:
            features: Mapping[str, FeatureSource]
            if any(stream.scp_file for stream in block.feature_streams.values()):
                features = index_all_features(block, faults)
            else:
                features = {n: x for n, x in stage.features(split).features.items() if n in streams}
            dataset = stage.labelled(Dataset(dict(features), {}), block, faults)
        check_streams(task, dataset, streams)
    logger.info("%s: %d utterances, %d frames", dataset.primary.origin, len(dataset.keys), dataset.num_frames)
    return dataset


def listed_set(block: ReaderSettings, task: Task) -> Dataset:
    """Index a block's files. The model carries its labels, so it needs no list of them."""
    with Faults() as faults:
        dataset, labels = Dataset(dict(index_all_features(block, faults)), {}), {}
        for name, stream in block.label_streams.items():
            is_listed = stream.label_mapping_file and stream.label_mapping_file.exists()
            is_numbered = not stream.label_mapping_file and task.streams[name].labels == numbered(
                task.streams[name].dim
            )
            with faults.caught():
                names = None if is_listed or is_numbered else task.streams[name].labels
                labels[name] = index_labels(name, block, dataset, faults, names)
    dataset = sound_part(replace(dataset, labels=labels), block, faults)
    check_streams(task, dataset, tuple(block.streams))
    return dataset


def changed_block(base: ReaderSettings, changes: Mapping[str, Any], task: Task) -> ReaderSettings:
    block = from_plain(ReaderSettings, merged(to_plain(base), changes), "reader")
    for name, stream in block.label_streams.items():
        before = base.label_streams.get(name)
        if before and stream.mlf_file == before.mlf_file and stream.mlf_file_list != before.mlf_file_list:
            block.streams[name] = replace(stream, mlf_file=None)  # it would win over the new list
    if strangers := sorted(block.streams.keys() - task.streams.keys()):
        raise SenoneError(f"the model has no stream {strangers[0]}; it has {', '.join(task.streams)}")
    return block


def _names_every_file(block: ReaderSettings) -> bool:
    labels = (stream.mlf_file or stream.mlf_file_list for stream in block.label_streams.values())
    return all((*labels, *(stream.scp_file for stream in block.feature_streams.values())))
