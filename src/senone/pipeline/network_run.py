"""The two jobs that train a network: from HTK files, and from a corpus to an error rate."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from senone.core.plain import to_plain
from senone.core.progress import SILENT, Progress
from senone.corpora.corpus import Corpus
from senone.corpora.load import load_corpus
from senone.learners.settings import SgdSettings
from senone.pipeline.decoding import Decoder
from senone.pipeline.network_scores import frame_scores
from senone.pipeline.preparation import Prepared, prepare
from senone.pipeline.report.pages import write_run_page
from senone.pipeline.report.runs import read_run
from senone.pipeline.report.tensorboard import event_log, require_tensorboard
from senone.pipeline.reuse import reusing_training
from senone.pipeline.runs.folder import claimed
from senone.pipeline.runs.format_1 import check_held_out_sets, check_training_set
from senone.pipeline.runs.identity import Identity, corpus_digests
from senone.pipeline.runs.published import compare, published_curve
from senone.pipeline.runs.results import Finished, announce_corpus, write_results
from senone.pipeline.scoring_stage import Unit, decode_and_score
from senone.pipeline.settings import REGIONS_STREAM, NetworkExperiment, TrainJob
from senone.runtime import devices
from senone.training.checkpoints import EpochRecord
from senone.training.checks import index_sets
from senone.training.file_names import MODEL_FILE
from senone.training.settings import FinalEpoch
from senone.training.stored_model import DECODER, FRONT_ENDS, PRECISION, SAMPLE_RATE, Model
from senone.training.train import Trained, train
from senone.training.trainer import OnEpoch, ignore_epoch


def train_job(
    job: TrainJob, progress: Progress = SILENT, on_epoch: OnEpoch = ignore_epoch
) -> tuple[Path, Model]:
    if job.tensorboard:
        require_tensorboard()
    devices.start(job.device, job.parallel)
    check_traces = partial(check_training_set, settings=job, progress=progress)
    with claimed(job, Identity.of(job), check_traces) as (folder, is_finished):
        if is_finished:
            _log_again(job, folder)
            return folder, Model.load(folder, [job.model.type])
        trained = _train(job, folder, progress, on_epoch)
        if job.parallel.is_writer:
            trained.model.save(folder / MODEL_FILE)
            write_run_page(folder)
    return folder, trained.model


def _log_again(job: TrainJob, folder: Path) -> None:
    if job.tensorboard and job.parallel.is_writer:
        with event_log(folder):
            pass


def run_experiment(
    settings: NetworkExperiment, progress: Progress = SILENT, on_epoch: OnEpoch = ignore_epoch
) -> Finished | None:
    """Of several processes, all but the writer stop after training, and give None."""
    curve = published_curve(settings.published) if settings.published else {}
    if settings.tensorboard:
        require_tensorboard()
    devices.start(settings.device, settings.parallel)
    corpus = load_corpus(settings.corpus, progress)
    phones = Unit.phones(corpus, settings.scoring)
    announce_corpus(corpus)

    def check_traces(folder: Path) -> None:
        check_held_out_sets(folder, corpus)
        job = _training_settings(settings, corpus, prepare(settings, corpus, progress))
        check_training_set(folder, job, progress)

    with claimed(settings, Identity.of(settings, corpus_digests(corpus)), check_traces) as (
        folder,
        is_finished,
    ):
        if is_finished:
            _log_again(settings, folder)
            run = read_run(folder)
            comparisons = compare(run.metrics, curve) if corpus.is_standard_timit else []
            return Finished(folder, run.results, comparisons) if settings.parallel.is_writer else None
        prepared = prepare(settings, corpus, progress)
        job = _training_settings(settings, corpus, prepared)
        trained = reusing_training(settings, folder, lambda: _train(job, folder, progress, on_epoch))
        if not settings.parallel.is_writer:
            return None

        front_ends = {name: settings.front_end(name) for name in settings.reader.feature_streams}
        attachments = {
            FRONT_ENDS: front_ends,
            SAMPLE_RATE: corpus.train[0].rate,
            PRECISION: settings.precision,
        }
        model, scored = replace(trained.model, attachments=to_plain(attachments)), None
        if decoder := _decoder(settings, trained):

            def scores_of(split: str) -> list[np.ndarray]:
                return frame_scores(model, prepared.readers[split], split, settings.precision, progress)

            period = settings.features.period_100ns * settings.model.frame_stride
            scored = decode_and_score(decoder, scores_of, period, phones, folder, progress)
            model.attachments[DECODER], arrays = decoder.stored(scored.weights)
            model.attached_arrays.update(arrays)

        model.save(folder / MODEL_FILE)
        results = write_results(
            folder,
            settings,
            corpus,
            scored,
            train_seconds=trained.seconds,
            epoch=model.epoch,
            max_epochs=settings.sgd.max_epochs,
            alignments=prepared.alignments,
            unaligned=list(prepared.unaligned),
            files={split: reader.files for split, reader in prepared.readers.items()},
            seed=settings.seed,
            precision=settings.precision.value,
        )
    return Finished(folder, results, compare(trained.history, curve) if corpus.is_standard_timit else [])


def _train(job: TrainJob, folder: Path, progress: Progress, on_epoch: OnEpoch) -> Trained:
    if not (job.tensorboard and job.parallel.is_writer):
        return train(job, *index_sets(job), folder, progress, on_epoch)
    with event_log(folder) as log:

        def on_epoch_logged(record: EpochRecord, sgd: SgdSettings) -> None:
            on_epoch(record, sgd)
            if sgd is job.sgd:  # pre-training counts epochs of its own
                log(record)

        return train(job, *index_sets(job), folder, progress, on_epoch_logged)


def _training_settings(settings: NetworkExperiment, corpus: Corpus, prepared: Prepared) -> TrainJob:
    settings = replace(settings, reader=prepared.readers["train"], cv_reader=prepared.readers.get("dev"))
    if corpus.test:
        return settings
    # Dev is the set that is reported, so it must steer nothing.
    adjust = replace(settings.sgd.auto_adjust, use_cv_set_control_lr_if_cv_exists=False)
    return replace(settings, final_epoch=FinalEpoch.LAST, sgd=replace(settings.sgd, auto_adjust=adjust))


def _decoder(settings: NetworkExperiment, trained: Trained) -> Decoder | None:
    """For the first output, unless that is not phones, as in an autoencoder."""
    task = trained.model.task
    output, labels = task.outputs[task.first_output], trained.dataset.labels.get(task.first_output)
    if labels is None or task.first_output == REGIONS_STREAM:
        return None
    if output.blank is not None:
        sentences = (runs.ids.tolist() for runs in labels.utterances)
        return Decoder.for_ctc(labels.names, output.blank, sentences, settings.decoding)
    alignments = (
        list(zip(runs.ids.tolist(), np.diff(runs.ends, prepend=0).tolist(), strict=True))
        for runs in labels.utterances
        if runs.ends is not None
    )
    return Decoder.for_hybrid(labels.names, alignments, settings.decoding)
