"""Error rates from a finished model, with other settings or on other data. Its own run is never changed."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from senone.core.cache import fingerprint
from senone.core.errors import InputError, SenoneError, first_few
from senone.core.files import read_text, write_text
from senone.core.plain import from_plain
from senone.core.progress import SILENT, Progress
from senone.core.user_code import require_trust, resolve
from senone.corpora.corpus import Corpus, phones_of
from senone.corpora.load import UNSEEN_PHONES
from senone.criteria.user import UserProxy
from senone.pipeline.actions.decode_lists import listed_data
from senone.pipeline.actions.sets import run_folder_of
from senone.pipeline.actions.settings import DecodeJob
from senone.pipeline.check import no_remarks
from senone.pipeline.decoding import Decoder
from senone.pipeline.report.runs import Run, read_run
from senone.pipeline.runs.folder import (
    CONFIG_FILE,
    claimed,
    recorded_settings,
    stored_job,
)
from senone.pipeline.runs.format_1 import check_held_out_sets
from senone.pipeline.runs.identity import (
    SOURCE_FOLDER,
    Identity,
    corpus_digests,
    data_digests,
    dataset_digest,
    file_digests,
)
from senone.pipeline.runs.results import score_and_store
from senone.pipeline.settings import AnyExperiment, DatasetJob, Experiment, ScoredJob, TrainJob
from senone.pipeline.stages.corpus import announce, corpus_of, corpus_of_run
from senone.pipeline.stages.data import Data, Preparation, prepare
from senone.pipeline.stages.decoders import decoders_for, word_decoder
from senone.pipeline.stages.references import References
from senone.pipeline.systems.kinds import fitter_for
from senone.pipeline.systems.network import NetworkModel
from senone.pipeline.systems.system import PHONES, WORDS, System
from senone.runtime import devices
from senone.training.checks import index_sets
from senone.training.file_names import METRICS_FILE
from senone.training.stored_model import model_file

_OF_THE_MODEL = ("train_seconds", "epoch", "max_epochs", "alignments", "unaligned", "files", "precision")


def decode(job: DecodeJob, progress: Progress = SILENT) -> Run:
    """Decode and score into a run folder of its own, which by default lies inside the model's run."""
    devices.start(job.device)
    system, source = System.load(job.model_path, job.trust), _source_of(job)
    trained_with = stored_job(source)
    kind: type[ScoredJob] = type(trained_with) if isinstance(trained_with, AnyExperiment) else DatasetJob
    if job.corpus and kind is DatasetJob:
        raise InputError(
            source, "is not from `senone run`, so it decodes no corpus; give reader.features.scpFile=LIST"
        )
    recipe = from_plain(kind, job.applied_to(recorded_settings(trained_with)))

    stored = Identity.read(source) or Identity.of(trained_with)
    if job.reader or not isinstance(recipe, AnyExperiment):
        data, references = listed_data(job, recipe, system)
        digests = {split: dataset_digest(dataset) for split, dataset in data.whole.items()}
        digests["references"] = fingerprint(repr(references.labels))
    else:
        assert isinstance(trained_with, AnyExperiment)
        corpus = _corpus(recipe, trained_with, system, source, progress)
        data, references = (
            _corpus_data(Preparation(corpus, recipe, progress, model=job.model_path), system),
            References.of_corpus(corpus, recipe.scoring),
        )
        digests = {split: each for split, each in corpus_digests(corpus).items() if split in data.whole}
    identity = replace(
        stored, data={k: x for k, x in stored.data.items() if k not in ("dev", "test")} | digests
    )

    model = model_file(job.model_path)
    name = fingerprint(recorded_settings(recipe), identity, list(file_digests([model]).values()))[:8]
    folder = job.out or source / f"decode-{name}"
    if folder.resolve() == source.resolve():
        raise InputError(folder, "is the model's own run, which decoding never changes; choose another `out`")
    with claimed(recipe, folder, identity, resumes=False) as is_done:
        if not is_done:
            system, decoders = _decoders(job, recipe, trained_with, system, source, folder, progress)
            if data.corpus and isinstance(recipe, Experiment) and not job.corpus and WORDS not in decoders:
                decoders |= word_decoder(recipe, system.units, data.corpus, folder)  # an older run has none
            decoders = {level: each for level, each in decoders.items() if level in references.labels}
            if "test" not in data.whole or "dev" not in data.whole:
                decoders = _with_stored_weights(decoders, system)
            if (source / SOURCE_FOLDER).is_dir():
                shutil.copytree(source / SOURCE_FOLDER, folder / SOURCE_FOLDER, dirs_exist_ok=True)
            if (source / METRICS_FILE).is_file():
                write_text(folder / METRICS_FILE, read_text(source / METRICS_FILE))
            earlier = read_run(source).results
            details = {key: earlier[key] for key in _OF_THE_MODEL if key in earlier} | {"model": str(model)}
            score_and_store(system, decoders, data, references, recipe, details, folder, progress)
    return read_run(folder)


def _source_of(job: DecodeJob) -> Path:
    if folder := run_folder_of(job.model_path):
        return folder
    raise InputError(job.model_path, f"is in no run's folder, and decoding needs the run's {CONFIG_FILE}")


def _own_corpus(recipe: AnyExperiment, source: Path, progress: Progress) -> Corpus:
    corpus = corpus_of_run(recipe, source, progress)
    if not (stored := Identity.read(source)):
        check_held_out_sets(source, corpus)
        return corpus
    changed = stored.changed_data(data_digests(recipe, corpus_digests(corpus)))
    if parts := [part for part in changed if part != "init"]:  # a model may outlive the one it began from
        raise InputError(source, f"was trained and scored on other data: {first_few(parts)} changed since")
    return corpus


def _corpus(
    recipe: AnyExperiment, trained_with: AnyExperiment, system: System, source: Path, progress: Progress
) -> Corpus:
    """Give the corpus to be scored, which must not hold out any audio that the model learnt from."""
    if recipe.corpus == trained_with.corpus:
        corpus = _own_corpus(recipe, source, progress)
        announce(corpus)
        return corpus
    corpus, learnt = corpus_of(recipe, progress), set[str]()
    with suppress(SenoneError):  # the model may have outlived its corpus
        learnt = set(file_digests(each.audio.path for each in corpus_of(trained_with).train).values())
    held_out = file_digests(each.audio.path for each in corpus.dev + corpus.test)
    if seen := [str(path) for path, digest in held_out.items() if digest in learnt]:
        raise SenoneError(
            f"the model was trained on {len(seen)} of the files to be scored: {first_few(seen)}"
        )
    remark = f"The model was trained on another corpus, {read_run(source).corpus}, and so was its n-gram."
    remarks = [remark, *(each for each in corpus.remarks if not each.startswith(UNSEEN_PHONES))]
    if system.units and (unseen := sorted(set(phones_of(corpus.dev + corpus.test)) - {*system.units.phones})):
        remarks.append(f"The model does not know these phones: {first_few(unseen)}.")
    corpus = replace(corpus, is_standard_timit=False, remarks=tuple(remarks))
    announce(corpus)
    return corpus


def _corpus_data(stage: Preparation, system: System) -> Data:
    corpus = stage.corpus
    sets = {split: stage.features(split, system.sample_rate) for split in corpus.splits if split != "train"}
    return Data(sets, sets, corpus)


def _decoders(
    job: DecodeJob,
    recipe: ScoredJob,
    trained_with: AnyExperiment | TrainJob,
    system: System,
    source: Path,
    folder: Path,
    progress: Progress,
) -> tuple[System, dict[str, Decoder]]:
    """The stored decoders serve unless the method or the n-gram changes, which takes the training set."""
    wanted = recipe.decoding
    if (stored := system.decoders.get(PHONES)) and stored.decoder.settings.has_graph_of(wanted):
        decoders = {PHONES: replace(stored.decoder, settings=wanted)}
        if WORDS in system.decoders and isinstance(recipe, Experiment):
            decoders[WORDS] = replace(system.decoders[WORDS].decoder, settings=recipe.word_decoding)
        return system, decoders
    if isinstance(trained_with, DatasetJob):
        raise InputError(
            source,
            "learnt from data sets in Python, which another decoding.method or ngramOrder needs again; "
            "give those keys to senone.train",
        )
    if isinstance(system.acoustic, NetworkModel):
        for each in system.acoustic.model.task.outputs.values():
            if isinstance(each, UserProxy) and each.is_class:  # a mere loss function has no say in decoding
                require_trust(str(each.criterion), job.trust, source / CONFIG_FILE)
                resolve(str(each.criterion))
    with no_remarks():
        if isinstance(trained_with, AnyExperiment):
            corpus = _own_corpus(trained_with, source, progress)
            data = prepare(corpus, trained_with, progress, model=job.model_path)
        else:
            data = Data.of(*index_sets(trained_with))
        found = fitter_for(trained_with, data, progress).decoding_units(system.acoustic)
    if found is None:
        raise InputError(source, "has nothing to decode, because its first output is not phones")
    if system.units and system.units.contexts:  # trees that were grown again need not be the model's own
        found = system.units, found[1]
    system = replace(system, front_ends=data.front_ends, sample_rate=data.sample_rate, units=found[0])
    return system, decoders_for(recipe, *found, data.corpus, folder)


def _with_stored_weights(decoders: dict[str, Decoder], system: System) -> dict[str, Decoder]:
    """Where nothing can be tuned, a decoder with the run's own settings keeps the run's weights."""
    kept = dict(decoders)
    for level, (stored, weights) in system.decoders.items():
        if level in decoders and decoders[level].settings == stored.settings:
            lm_weight, penalty = (weights.lm_weight,), (weights.insertion_penalty,)
            fixed = replace(stored.settings, lm_weights=lm_weight, insertion_penalties=penalty)
            kept[level] = replace(stored, settings=fixed)
    return kept
