"""A run's folder: its name, its record of the settings, and keeping other runs out of it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product, starmap
from pathlib import Path
from typing import Any

from senone.core.cache import fingerprint
from senone.core.errors import InputError, SenoneError, first_few
from senone.core.files import locked, read_text, write_text
from senone.core.plain import flattened, from_plain, to_plain, without_defaults
from senone.formats.tensor_file import FORMAT_VERSION
from senone.formats.yaml_config import read_yaml, yaml_text
from senone.pipeline.runs.identity import IDENTITY_FILE, Identity, code_digests, decoded_output
from senone.pipeline.settings import (
    EXPERIMENTS,
    AnyExperiment,
    DatasetJob,
    Experiment,
    Job,
    NetworkExperiment,
    ScoredJob,
    SystemKind,
    TrainJob,
)
from senone.training.file_names import (
    CHECKPOINTS_FOLDER,
    METRICS_FILE,
    MODEL_FILE,
    all_checkpoints,
    epoch_model,
    state_file,
    stored_states,
)

CONFIG_FILE = "config.yaml"
RESULTS_FILE = "results.json"
UTTERANCES_FILE = "utterances.json"
PAGE_FILE = "report.html"
FAILURE_FILE = "error.txt"
MODELS_FILE, MODEL_LIST_FILE, CODEBOOK_FILE = "models.mmf", "models.list", "codebook"
TREES_FILE = "trees"
ALIGNMENTS_FILE, STATE_LIST_FILE = "alignments.mlf", "states.list"
WORD_LATTICE_FILE, DICTIONARY_FILE = "words.slf", "words.dict"
HELD_OUT_SPLITS = ("dev", "test")
WORDS_INFIX = "words."
MAX_EPOCHS_KEY = "SGD.maxEpochs"

_CONFIG_MARK = "# The settings of a senone run"
_CONFIG_HEADER = f"{_CONFIG_MARK}, format {FORMAT_VERSION}. Pass this file as recipe=FILE to repeat it.\n"
AFTER_TRAINING = ("decoding", "wordDecoding", "scoring")
_UNRECORDED = ("out", "parallel")
_ELSEWHERE = "choose another `out`"
OTHER_DATA = "holds a run on other data ({}); " + _ELSEWHERE
_FINISHED = ".finished"
_READER_KEYS_OF_NO_EFFECT = ("pageFilePath", "verbosity", "useMersenneTwisterRand")
_NO_EFFECT = (
    *("out", "device", "tensorboard"),
    *(f"{block}.{key}" for block in ("reader", "cvReader") for key in _READER_KEYS_OF_NO_EFFECT),
)
_UNTRAINED_STATE, _UNTRAINED_MODEL = state_file(Path(), 0, 0).name, epoch_model(Path(), 0).name


def transcriptions_file(split: str, kind: str, infix: str = "") -> str:
    """`kind` is "hypotheses" or "references"."""
    return f"{split}.{infix}{kind}.mlf"


def _our_files() -> tuple[str, ...]:
    scored = product(HELD_OUT_SPLITS, ("hypotheses", "references"), ("", WORDS_INFIX))
    return (
        *(CONFIG_FILE, RESULTS_FILE, METRICS_FILE, MODEL_FILE, CHECKPOINTS_FOLDER, PAGE_FILE),
        *(IDENTITY_FILE, UTTERANCES_FILE, *starmap(transcriptions_file, scored)),
        *(MODELS_FILE, MODEL_LIST_FILE, TREES_FILE, CODEBOOK_FILE, "proto.mmf", "hinit.mmf", "hrest.mmf"),
        *(ALIGNMENTS_FILE, STATE_LIST_FILE, WORD_LATTICE_FILE, DICTIONARY_FILE),
    )


def is_file_of_a_run(path: Path) -> bool:
    """Whether a run keeps its own record or result under this name."""
    return path.name in _our_files() and _has_our_config(path.parent)


def _has_our_config(folder: Path) -> bool:
    config = folder / CONFIG_FILE
    return config.is_file() and read_text(config).startswith(_CONFIG_MARK)


def deciding_settings(plain: dict[str, Any]) -> dict[str, Any]:
    """What decides the result so far. More epochs only add to it, unless the rate decays by them."""
    keys = {key: value for key, value in flattened(plain).items() if key not in _NO_EFFECT}
    keys = {key: value for key, value in keys.items() if not key.startswith("parallel.")}
    if all(value is None for key, value in keys.items() if key.startswith("SGD.cosineDecay")):
        keys.pop(MAX_EPOCHS_KEY, None)
    return keys


def naming_settings(job: Job) -> dict[str, Any]:
    """For the names of folders, which a release that adds a setting must not change."""
    return deciding_settings(without_defaults(job))


def _epochs_done(folder: Path) -> int:
    metrics = folder / METRICS_FILE
    return len(read_text(metrics).splitlines()) if metrics.is_file() else 0


def folder_of(job: Job, data: str = "") -> Path:
    """Give `out`, or else a name under `exp/` that the same settings and the same `data` always give."""
    if job.out:
        return job.out
    corpus = [job.corpus.name] if isinstance(job, Experiment) else [data] * bool(data)
    name = "-".join([re.sub(r"\W+", "-", job.recipe), *corpus, fingerprint(naming_settings(job))[:8]])
    name += suffix_for_other_code([job], [Path("exp", name)])
    epochs = flattened(to_plain(job)).get(MAX_EPOCHS_KEY)
    if epochs is not None and _epochs_done(Path("exp", name)) > epochs:
        name += f"-{epochs}-epochs"
    return Path("exp", name)


def suffix_for_other_code(jobs: Sequence[Job], folders: Iterable[Path]) -> str:
    """Give what sets a default name apart if these folders hold runs of edited code, or of another output."""
    code = {path: digest for job in jobs for path, digest in code_digests(job).items()}
    decoded = {decoded_output(job) for job in jobs}
    for stored in filter(None, map(Identity.read, filter(_holds_work, folders))):
        if stored.changed_code(code) or (len(jobs) == 1 and stored.decoded not in decoded):
            return "-" + fingerprint(code, sorted(map(str, decoded)))[:6]
    return ""


def applicable_settings(job: Job) -> dict[str, Any]:
    """Give every setting but those of an aligner that the job has no use for."""
    plain = to_plain(job)
    if isinstance(job, NetworkExperiment) and not job.may_align:
        del plain["alignment"]
    elif "run" in plain.get("alignment", ()):
        del plain["alignment"]["features"]
    return plain


def recorded_settings(job: Job) -> dict[str, Any]:
    """What `config.yaml` holds."""
    return {key: value for key, value in to_plain(job).items() if key not in _UNRECORDED}


def training_name(job: Job) -> str:
    """The same for jobs that differ only in what follows training."""
    others = (*_UNRECORDED, *AFTER_TRAINING)
    return fingerprint({key: value for key, value in without_defaults(job).items() if key not in others})


def has_ended(folder: Path) -> bool:
    """Whether the last command that wrote here ran to its end."""
    return any(folder.glob(f"{_FINISHED}*"))


def is_finished(job: Job, folder: Path) -> bool:
    """For a folder that `check_folder` accepts."""
    result = RESULTS_FILE if isinstance(job, ScoredJob) else METRICS_FILE
    if not all((folder / name).exists() for name in (CONFIG_FILE, MODEL_FILE, result)):
        return False
    done, wanted = (flattened(each).get(MAX_EPOCHS_KEY) for each in (stored_settings(folder), to_plain(job)))
    return done == wanted and has_ended(folder)


def check_folder(settings: dict[str, Any], folder: Path, identity: Identity | None = None) -> None:
    """Refuse a folder whose contents a run with these recorded settings and this identity would overwrite."""
    if not _holds_work(folder):
        return
    stored = Identity.read(folder) if identity else None
    changes = _changed_settings(folder, settings)
    if identity and stored:
        if parts := stored.changed_data(identity.data):
            changes = changes or [f"{first_few(parts)} changed"]
            raise InputError(folder, OTHER_DATA.format(first_few(changes, 3)))
        changes = [change for change in changes if not change.startswith("corpus.")]  # the same data, moved
        if stored.decoded != identity.decoded:
            changes.append(f"the first output is {stored.decoded} there and {identity.decoded} here")
    elif identity:  # format 1 said `false` where the folders now decide, and the sets themselves are compared
        changes = [change for change in changes if not change.startswith("corpus.speakerFolders is False")]
    if changes:
        reusable = "SGD" in settings and all(change.startswith(AFTER_TRAINING) for change in changes)
        advice = _ELSEWHERE + (", or use `senone decode`, which trains nothing" if reusable else "")
        raise InputError(folder, f"holds a run with other settings ({first_few(changes, 3)}); {advice}")
    if identity and stored and (edited := stored.changed_code(identity.code)):
        cause = f"holds a run of other code: {edited[0]} has changed since, and the old source is kept there"
        raise InputError(folder, f"{cause}; {_ELSEWHERE}")


def reserve(settings: dict[str, Any], folder: Path) -> None:
    """Record a run that is yet to start, or to go on."""
    with locked(folder, wait=False):
        check_folder(settings, folder)
        _record(settings, folder)


def _record(settings: dict[str, Any], folder: Path) -> None:
    saved = [] if _holds_work(folder) else all_checkpoints(folder)
    unused = [file for file in saved if file.name == _UNTRAINED_STATE]
    for file in (*unused, *folder.glob(f"{_FINISHED}*")):
        file.unlink()
    write_text(folder / CONFIG_FILE, _CONFIG_HEADER + yaml_text(settings))


@contextmanager
def claimed(
    job: TrainJob | ScoredJob,
    folder: Path,
    identity: Identity,
    check_traces: Callable[[], None] = lambda: None,
    resumes: bool = True,
) -> Iterator[bool]:
    """Take a folder that is sure to hold this run or none, and tell whether that run has finished.

    No other process writes there meanwhile. `check_traces` vouches for the data of a run without an identity.
    A job that `resumes` needs the checkpoints of the model that is there, and keeps its source.
    """
    if not job.parallel.is_writer:
        yield is_finished(job, folder)
        return
    with locked(folder, wait=False):
        check_folder(recorded_settings(job), folder, identity)
        if _holds_work(folder) and not Identity.read(folder):
            check_traces()
        if is_finished(job, folder):
            yield True
            return
        is_lost = isinstance(job, TrainJob) and (folder / MODEL_FILE).exists() and not stored_states(folder)
        if resumes and is_lost:
            raise InputError(folder, f"has lost its checkpoints, so its training cannot go on; {_ELSEWHERE}")
        _record(recorded_settings(job), folder)
        identity.write(folder, with_source=resumes)
        yield False
        (folder / _FINISHED).touch()


def has_format_1_features(folder: Path) -> bool:
    """Tell whether the folder holds a run that began in format 1, and so must go on with its features."""
    identity = Identity.read(folder)
    return _holds_work(folder) and (identity is None or identity.has_format_1_features)


def _holds_work(folder: Path) -> bool:
    """A run that stopped before its first saved step, say on a bad file, has nothing to lose."""
    if not _has_our_config(folder):
        if taken := [name for name in _our_files() if (folder / name).exists()]:
            raise InputError(
                folder, f"already has {first_few(taken)}, not from a senone run; choose another `out`"
            )
        return False
    saved = {file.name for file in all_checkpoints(folder)}
    return bool(saved - {_UNTRAINED_STATE, _UNTRAINED_MODEL}) or any(
        (folder / name).exists() for name in (RESULTS_FILE, MODEL_FILE)
    )


def stored_settings(folder: Path) -> dict[str, Any]:
    if not (plain := read_yaml(folder / CONFIG_FILE)):
        raise InputError(folder / CONFIG_FILE, "is damaged: it holds no settings")
    return plain


def stored_job(folder: Path) -> TrainJob | AnyExperiment:
    """Give the settings of the run in a folder. A key that was added after the run has its default."""
    plain = stored_settings(folder)
    if "system" in plain:
        return from_plain(EXPERIMENTS[from_plain(SystemKind, plain["system"])], plain)
    return from_plain(DatasetJob if "decoding" in plain else TrainJob, plain)


def completed_settings(folder: Path) -> dict[str, Any]:
    """Give `stored_job` as plain values or, for a sweep's job with a bad value, what the folder has."""
    try:
        return recorded_settings(stored_job(folder))
    except SenoneError:
        return stored_settings(folder)


def _changed_settings(folder: Path, plain: dict[str, Any]) -> list[str]:
    ours, theirs = deciding_settings(plain), deciding_settings(completed_settings(folder))
    changes = [
        f"{key} is {theirs.get(key)} there and {ours.get(key)} here"
        for key in {**theirs, **ours}
        if ours.get(key) != theirs.get(key)
    ]
    done, wanted = _epochs_done(folder), flattened(plain).get(MAX_EPOCHS_KEY)
    if wanted is not None and done > wanted:
        changes.append(f"it has {done} epochs, and {MAX_EPOCHS_KEY} is {wanted}")
    return changes
