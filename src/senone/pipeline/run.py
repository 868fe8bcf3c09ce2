"""The one driver: from a corpus, or from data sets, to a trained system and its error rates."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from senone.core.cache import fingerprint
from senone.core.errors import Faults
from senone.core.progress import SILENT, Progress
from senone.pipeline.check import check_quietly, no_remarks
from senone.pipeline.report.pages import write_run_page
from senone.pipeline.report.runs import Run, read_run
from senone.pipeline.report.tensorboard import event_log
from senone.pipeline.runs.folder import claimed, folder_of
from senone.pipeline.runs.format_1 import check_corpus, check_training_set
from senone.pipeline.runs.identity import Identity, corpus_digests, dataset_digest, decoded_output
from senone.pipeline.runs.results import score_and_store
from senone.pipeline.settings import AnyExperiment, DatasetJob, ScoredJob, TrainJob
from senone.pipeline.stages.corpus import announce, corpus_of_run
from senone.pipeline.stages.data import Data, prepare
from senone.pipeline.stages.decoders import decoders_for
from senone.pipeline.stages.references import References
from senone.pipeline.systems.kinds import fitter_for
from senone.pipeline.systems.system import System
from senone.reader.fitting import fitted_to
from senone.reader.overlap import check_unseen
from senone.runtime import devices
from senone.training.checks import index_sets
from senone.training.file_names import MODEL_FILE
from senone.training.trainer import OnEpoch, ignore_epoch


def run(recipe: AnyExperiment, progress: Progress = SILENT, on_epoch: OnEpoch = ignore_epoch) -> Run | None:
    """Run a recipe on its corpus. Of several processes, all but the writer stop after training with None."""
    devices.start(recipe.device, recipe.parallel)
    folder = folder_of(recipe)
    corpus = corpus_of_run(recipe, folder, progress)
    announce(corpus)
    check_quietly(corpus, recipe)

    identity = Identity.of(recipe, corpus_digests(corpus), corpus.has_format_1_features)
    with claimed(
        recipe, folder, identity, partial(check_corpus, folder, recipe, corpus, progress)
    ) as is_done:
        if not is_done:
            data = prepare(corpus, recipe, progress)
            fit_and_score(
                recipe, data, References.of_corpus(corpus, recipe.scoring), folder, progress, on_epoch
            )
    return _finished(recipe, folder)


def fit_and_score(
    job: ScoredJob, data: Data, references: References, folder: Path, progress: Progress, on_epoch: OnEpoch
) -> None:
    fitter = fitter_for(job, data, progress)
    acoustic, details = fitter.fit(folder, on_epoch)
    if job.parallel.is_writer:
        units, sentences = fitter.decoding_units(acoustic) or (None, ())
        system = System(acoustic, data.front_ends, data.sample_rate, units, transforms=data.transforms)
        decoders = decoders_for(job, units, sentences, data.corpus, folder)
        score_and_store(system, decoders, data, references, job, details, folder, progress)


def train(job: TrainJob, progress: Progress = SILENT, on_epoch: OnEpoch = ignore_epoch) -> Run | None:
    """Train a network on the HTK files that the job names, and decode nothing."""
    devices.start(job.device, job.parallel)
    folder, data = folder_of(job), Data.of(*index_sets(job))
    _check_quietly(job, data)
    with claimed(
        job, folder, Identity.of(job), partial(check_training_set, folder, job, data, progress)
    ) as is_done:
        if not is_done:
            acoustic, _ = fitter_for(job, data, progress).fit(folder, on_epoch)
            if job.parallel.is_writer:
                System(acoustic).save(folder / MODEL_FILE)
                write_run_page(folder)
    return _finished(job, folder)


def train_and_score(
    job: DatasetJob, data: Data, progress: Progress = SILENT, on_epoch: OnEpoch = ignore_epoch
) -> Run | None:
    """Train a network on a caller's data sets, and score it on those that are held out."""
    devices.start(job.device, job.parallel)
    is_dev_train = data.sets.get("dev") is data.sets["train"]  # on purpose, to see the model overfit
    sets = {split: each for split, each in data.sets.items() if each.labels or split != "test"}
    sets = dict(zip(sets, fitted_to(job.reader, list(sets.values())), strict=True))
    if "test" in data.sets and "test" not in sets:  # a prepared one has its corpus's phones, not labels
        (sets["test"],) = fitted_to(job.reader.with_streams(job.reader.feature_streams), [data.sets["test"]])
    data = Data(sets, sets)
    data.check_callers_sets(job.reader, decoded_output(job))
    _check_quietly(job, data)
    held_out = sets.keys() - ({"train", "dev"} if is_dev_train else {"train"})
    check_unseen(sets["train"], {split: sets[split] for split in sorted(held_out)})
    identity = Identity.of(job, {split: dataset_digest(each) for split, each in data.sets.items()})
    folder = folder_of(job, f"data-{fingerprint(identity.data)[:6]}")
    with claimed(job, folder, identity) as is_done:
        if not is_done:
            references = References.of_data(data.whole, decoded_output(job), job.scoring)
            if is_dev_train:
                references = replace(references, remarks=("Dev is the training set.", *references.remarks))
            fit_and_score(job, data, references, folder, progress, on_epoch)
    return _finished(job, folder)


def _check_quietly(job: TrainJob, data: Data) -> None:
    with Faults() as faults, no_remarks():
        fitter_for(job, data, SILENT).check(faults)


def _finished(job: TrainJob | ScoredJob, folder: Path) -> Run | None:
    if not job.parallel.is_writer:
        return None
    with event_log(folder, isinstance(job, TrainJob) and job.tensorboard):  # also for a run that had finished
        return read_run(folder)
