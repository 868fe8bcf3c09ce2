"""`results.json`: a run's figures, with all that is needed to know what they mean; and its page."""

import json
import logging
import platform
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import senone
from senone.core.files import write_text
from senone.corpora.corpus import Corpus
from senone.formats.tensor_file import FORMAT_VERSION
from senone.pipeline.report.pages import write_run_page
from senone.pipeline.report.runs import Origin
from senone.pipeline.runs.folder import RESULTS_FILE, UTTERANCES_FILE
from senone.pipeline.runs.published import Comparison
from senone.pipeline.scoring_stage import Scored
from senone.pipeline.settings import Experiment
from senone.runtime.devices import device_name

logger = logging.getLogger(__name__)

Results = dict[str, Any]

_LIBRARIES = ("jax", "flax", "optax", "numpy")


class Finished(NamedTuple):
    folder: Path
    results: Results
    comparisons: list[Comparison]
    """With CNTK's published figures, if the corpus is standard TIMIT."""


def announce_corpus(corpus: Corpus) -> None:
    sizes = ", ".join(f"{len(utterances):,} {split}" for split, utterances in corpus.splits.items())
    logger.info("Corpus: %s; %s utterances", corpus.name, sizes)
    for remark in corpus.remarks:
        logger.info("%s", remark)


def write_results(
    folder: Path,
    settings: Experiment,
    corpus: Corpus,
    phones: Scored | None,
    words: Scored | None = None,
    **details: Any,
) -> Results:
    """A set that was not scored is null. `details` are the system's own, such as `train_seconds`.

    The page is made from what is then in the folder.
    """
    results = {
        "format_version": FORMAT_VERSION,
        "recipe": settings.recipe,
        "corpus": settings.corpus.name.value,
        "corpus_description": corpus.name,
        "standard_timit": corpus.is_standard_timit,
        "protocol": settings.scoring.protocol_for(corpus).value,
        "costs": settings.scoring.costs.value,
        **_figures(phones, "per"),
        **({"words": _figures(words, "wer")} if words else {}),
        **details,
        "remarks": list(corpus.remarks),
        "device": device_name(),
        "versions": {
            "senone": senone.__version__,
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _LIBRARIES},
        },
    }
    if phones:
        origins = {each.key: Origin.entry(each) for each in corpus.dev + corpus.test}
        _write_json(folder / UTTERANCES_FILE, origins)
    _write_json(folder / RESULTS_FILE, results)
    write_run_page(folder)
    return results


def _write_json(file: Path, content: Results) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    write_text(file, text.encode(errors="backslashreplace").decode())  # a file's name need not be UTF-8


def _figures(scored: Scored | None, rate_name: str) -> Results:
    figures: Results = {"dev": None, "test": None}
    if scored:
        figures |= {split: {rate_name: each.per, **asdict(each)} for split, each in scored.counts.items()}
        figures["decoding"] = {"method": scored.decoder.settings.method.value, **asdict(scored.weights)}
    return figures
