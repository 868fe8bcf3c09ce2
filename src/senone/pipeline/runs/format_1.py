"""Runs of format 1 recorded no identity, so their data are recognised by the traces that they left."""

from pathlib import Path

import numpy as np

from senone.core.errors import InputError
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus
from senone.formats.tensor_file import read_tensors
from senone.pipeline.check import no_remarks
from senone.pipeline.report.runs import ScoredSet
from senone.pipeline.runs.folder import HELD_OUT_SPLITS, OTHER_DATA
from senone.pipeline.settings import AnyExperiment, CostsName, TrainJob
from senone.pipeline.stages.data import Data, prepare
from senone.scoring.protocols import Protocol
from senone.training.checks import checked
from senone.training.data import load_data
from senone.training.file_names import MODEL_FILE, all_checkpoints
from senone.training.stored_model import named_arrays

_TOLERANCE = 1e-5  # a hundred times what another kind of CPU changes


def check_corpus(folder: Path, recipe: AnyExperiment, corpus: Corpus, progress: Progress) -> None:
    check_held_out_sets(folder, corpus)
    if isinstance(recipe, TrainJob):
        with no_remarks():
            check_training_set(folder, recipe, prepare(corpus, recipe, progress), progress)


def check_held_out_sets(folder: Path, corpus: Corpus) -> None:
    """Refuse a corpus whose dev or test set has other labels or lengths than those that the run scored."""
    for split in HELD_OUT_SPLITS:
        scored = ScoredSet(folder, split, Protocol.PLAIN, CostsName.UNIT, None)
        if scored.has_transcriptions and scored.origins:
            theirs = {
                key: (scored.origins[key].num_samples, tuple(label.name for label in labels))
                for key, labels in scored.references.items()
            }
            if theirs != {u.key: (u.num_samples, u.phones) for u in corpus.splits.get(split, ())}:
                raise _refusal(folder, split)


def check_training_set(folder: Path, settings: TrainJob, data: Data, progress: Progress) -> None:
    """Refuse a training set whose means, deviations or label counts are not those in the run's models."""
    sets = checked(settings, data.sets["train"], None)
    network = load_data(settings, sets, progress).set_statistics(sets.network)
    ours = named_arrays({"normalizers": network.normalizers, "log_priors": network.log_priors})
    _, theirs = read_tensors([*all_checkpoints(folder), folder / MODEL_FILE][0], "model")
    for name, values in ours.items():
        stored = theirs.get(name, np.empty(0))
        if stored.shape != values.shape or not np.allclose(stored, values, _TOLERANCE, _TOLERANCE):
            raise _refusal(folder, "train")


def _refusal(folder: Path, split: str) -> InputError:
    hint = "if the files did not, corpus.speakerFolders=false gives the split of senone 0.1"
    return InputError(folder, OTHER_DATA.format(f"{split} changed; {hint}"))
