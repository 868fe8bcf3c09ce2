"""The sets that `senone decode` takes from lists of features, and their references."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from senone.core.errors import InputError, SenoneError, first_few
from senone.formats.label_file import entry_labels
from senone.formats.mlf import read_mlf
from senone.formats.scp import key_of
from senone.pipeline.actions.sets import changed_block, listed_set
from senone.pipeline.actions.settings import DecodeJob
from senone.pipeline.check import no_remarks
from senone.pipeline.settings import ScoredJob, TrainJob
from senone.pipeline.stages.data import Data
from senone.pipeline.stages.references import References, Transcriptions, phones_of_labels
from senone.pipeline.systems.network import NetworkModel
from senone.pipeline.systems.system import System
from senone.reader.dataset import Dataset
from senone.reader.keys import join_keys
from senone.reader.overlap import check_unseen
from senone.training.task import Task

_SENONE_NAME = re.compile(r".+_s\d+_\d+")


def listed_data(job: DecodeJob, recipe: ScoredJob, system: System) -> tuple[Data, References]:
    """`reader` names the test set. Dev is what validated the training, under the changes of `cvReader`."""
    if not (isinstance(system.acoustic, NetworkModel) and isinstance(recipe, TrainJob)):
        raise SenoneError("HMMs decode a corpus; for lists of features, use `senone htk HVite`")
    task, base = system.acoustic.model.task, recipe.cv_reader or recipe.reader
    changes = {"dev": job.cv_reader, "test": job.reader}
    has_dev = job.cv_reader or (recipe.cv_reader and recipe.cv_reader.files)
    if not (has_dev or job.reader):
        raise SenoneError("name the features to decode, as in reader.features.scpFile=test.scp")
    tied = system.units if system.units and system.units.contexts else None
    labels = task.streams[task.first_output].labels
    if not tied and labels and all(map(_SENONE_NAME.fullmatch, labels)):
        raise SenoneError(
            "the model's labels are tied states, whose trees it lacks; to decode senones, train with "
            "`senone run alignment=tri2`"
        )
    sets, said = {}, {}
    for split in ["dev"] * bool(has_dev) + ["test"] * bool(job.reader):
        block = changed_block(base, changes[split], task)
        sets[split] = listed_set(block.with_streams(task.inputs), task)
        keys = sets[split].keys
        said[split] = _entries(job.references, keys) if job.references else {}
        if (split == "dev" and len(said[split]) < len(keys)) or not job.references:
            labelled = listed_set(block.with_streams((*task.inputs, task.first_output)), task)
            said[split] = phones_of_labels(labelled, task.first_output, tied)
        if missing := [key for key in keys if key not in said[split]]:
            raise SenoneError(
                f"there are no references for {first_few(missing)}; give them as references=MLF"
            )
    if "test" in sets and (train := _training_features(recipe, task)):
        check_unseen(train, {"test": sets["test"]})
    lists = ", ".join(Path(each.primary.origin).name for each in sets.values())
    return Data(sets, sets), References.of_sets(said, recipe.scoring, f"HTK files ({lists})")


def _training_features(recipe: TrainJob, task: Task) -> Dataset | None:
    """A model may have outlived its training files."""
    with suppress(SenoneError), no_remarks():
        return listed_set(recipe.reader.with_streams(task.inputs), task)
    return None


def _entries(files: Sequence[Path], keys: list[str]) -> Transcriptions:
    """Give the phones of the keys that these MLFs have."""
    entries = {}
    for file in files:
        for entry in read_mlf(file):
            if key_of(entry.name) in entries:
                raise InputError(file, f"{key_of(entry.name)} has a second entry", entry.line)
            entries[key_of(entry.name)] = file, entry
    matches = zip(keys, join_keys(keys, entries, files[0]), strict=True)
    return {key: entry_labels(*entries[match]).segments for key, match in matches if match}
