"""The end of a run: its system is tuned and scored, and stored with its results and their page."""

import json
import platform
from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import senone
from senone.core.files import write_text
from senone.core.progress import Progress
from senone.formats.label_file import format_labels
from senone.formats.mlf import write_mlf
from senone.formats.tensor_file import FORMAT_VERSION
from senone.pipeline.decoding import Decoder, Tuned
from senone.pipeline.report.pages import write_run_page
from senone.pipeline.runs.folder import RESULTS_FILE, UTTERANCES_FILE, WORDS_INFIX, transcriptions_file
from senone.pipeline.settings import Experiment, ScoredJob
from senone.pipeline.stages.data import Data
from senone.pipeline.stages.references import References, Transcriptions
from senone.pipeline.stages.scoring import Scored, frame_scores, scored, tuned
from senone.pipeline.systems.system import PHONES, WORDS, System
from senone.runtime.devices import device_name
from senone.training.file_names import MODEL_FILE

Results = dict[str, Any]

_LIBRARIES = ("jax", "flax", "optax", "numpy")


def score_and_store(
    system: System,
    decoders: Mapping[str, Decoder],
    data: Data,
    references: References,
    job: ScoredJob,
    details: Results,
    folder: Path,
    progress: Progress,
) -> None:
    """A set that is not scored is null in the results. `details` are the system's own, such as its epoch."""
    scores = frame_scores(system.acoustic, data.whole, references, progress) if decoders else {}
    system = replace(system, decoders=tuned(decoders, scores, references, progress))
    listed_period = next(iter(data.whole.values())).primary.period_100ns * system.acoustic.frame_stride
    period = system.period_100ns if system.front_ends else listed_period
    found = scored(system.decoders, scores, period, references, progress)

    system.save(folder / MODEL_FILE)
    for level, sets in found.items():
        for split, each in sets.items():
            said = references.labels[level][split]
            heard = dict(zip(said, each.hypotheses, strict=True))
            infix = WORDS_INFIX if level == WORDS else ""
            write_transcriptions(folder / transcriptions_file(split, "hypotheses", infix), heard, "rec")
            write_transcriptions(folder / transcriptions_file(split, "references", infix), said, "lab")
    if found and references.origins:
        _write_json(folder / UTTERANCES_FILE, references.origins)
    words = {WORDS: _figures(found[WORDS], system.decoders[WORDS], "wer")} if WORDS in found else {}
    results = {
        "format_version": FORMAT_VERSION,
        "recipe": job.recipe,
        "corpus": job.corpus.name if isinstance(job, Experiment) else None,
        "corpus_description": references.description,
        "standard_timit": references.is_standard_timit,
        "protocol": references.protocol.value,
        "costs": job.scoring.costs.value,
        **_figures(found.get(PHONES, {}), system.decoders.get(PHONES), "per"),
        **words,
        **details,
        "seed": job.seed,
        "remarks": list(references.remarks),
        "device": device_name(),
        "versions": {
            "senone": senone.__version__,
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _LIBRARIES},
        },
    }
    _write_json(folder / RESULTS_FILE, results)
    write_run_page(folder)


def write_transcriptions(file: Path, transcriptions: Transcriptions, extension: str) -> None:
    write_mlf(file, ((f"*/{key}.{extension}", format_labels(each)) for key, each in transcriptions.items()))


def _write_json(file: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    write_text(file, text.encode(errors="backslashreplace").decode())  # a file's name need not be UTF-8


def _figures(sets: Mapping[str, Scored], decoding: Tuned | None, rate_name: str) -> Results:
    figures: Results = {"dev": None, "test": None}
    figures |= {split: {rate_name: each.counts.per, **asdict(each.counts)} for split, each in sets.items()}
    if decoding:
        figures["decoding"] = {"method": decoding.decoder.settings.method.value, **asdict(decoding.weights)}
    return figures
