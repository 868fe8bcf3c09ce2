"""What a run's folder holds, as typed values."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from senone.core.errors import InputError, SenoneError, each_fault
from senone.core.files import StrPath, naming_faults, numbered_lines, read_text
from senone.core.plain import flattened
from senone.core.segment import Transcription
from senone.corpora.corpus import Utterance
from senone.formats.audio import AudioSource, RawFormat
from senone.formats.label_file import entry_labels
from senone.formats.mlf import read_mlf
from senone.pipeline.runs.folder import (
    CONFIG_FILE,
    FAILURE_FILE,
    HELD_OUT_SPLITS,
    MAX_EPOCHS_KEY,
    RESULTS_FILE,
    UTTERANCES_FILE,
    completed_settings,
    has_ended,
    is_file_of_a_run,
    transcriptions_file,
)
from senone.pipeline.runs.identity import Identity
from senone.pipeline.settings import CostsName, ScoringSettings
from senone.scoring.counts import Alignment, ErrorCounts, total_counts
from senone.scoring.protocols import Protocol
from senone.scoring.score import align_utterances
from senone.training.file_names import METRICS_FILE


class Status(Enum):
    FINISHED = "finished"
    UNFINISHED = "unfinished"
    """Still running, stopped, or not yet started."""
    FAILED = "failed"


class Origin(NamedTuple):
    """Where a held-out utterance came from: an entry of `utterances.json`."""

    speaker: str
    audio: AudioSource
    num_samples: int

    @staticmethod
    def entry(utterance: Utterance) -> dict[str, Any]:
        return {
            "speaker": utterance.speaker,
            "audio": str(utterance.audio.path),
            "raw": utterance.audio.raw and asdict(utterance.audio.raw),
            "samples": utterance.num_samples,
        }

    @classmethod
    def of_entry(cls, entry: dict[str, Any]) -> "Origin":
        raw = RawFormat(**entry["raw"]) if entry["raw"] else None
        return cls(entry["speaker"], AudioSource(Path(entry["audio"]), raw), entry["samples"])


@dataclass(frozen=True)
class ScoredSet:
    """A run's dev or test set under one protocol. The MLFs are read when they are first needed."""

    folder: Path
    split: str
    protocol: Protocol
    costs: CostsName
    recorded: ErrorCounts | None
    """The counts in `results.json`, unless they are for another protocol or other costs."""

    @property
    def counts(self) -> ErrorCounts:
        return self.recorded or total_counts(self.alignments.values())

    @property
    def has_transcriptions(self) -> bool:
        return self._mlf("references").is_file() and self._mlf("hypotheses").is_file()

    @cached_property
    def references(self) -> dict[str, Transcription]:
        return _transcriptions(self._mlf("references"))

    @cached_property
    def hypotheses(self) -> dict[str, Transcription]:
        return _transcriptions(self._mlf("hypotheses"))

    @cached_property
    def alignments(self) -> dict[str, Alignment]:
        references, hypotheses = (
            {key: [label.name for label in labels] for key, labels in each.items()}
            for each in (self.references, self.hypotheses)
        )
        costs = ScoringSettings(costs=self.costs).alignment_costs
        try:
            alignments = align_utterances(references, hypotheses, self.protocol, costs)
        except SenoneError as error:
            raise InputError(self.folder, str(each_fault(error)[0])) from None
        if self.recorded not in (None, found := total_counts(alignments.values())):
            cause = f"scores {found}, but {RESULTS_FILE} has {self.recorded}; decode the run again"
            raise InputError(self._mlf("hypotheses"), cause)
        return alignments

    @cached_property
    def origins(self) -> dict[str, Origin]:
        file = self.folder / UTTERANCES_FILE
        if not file.is_file():
            return {}
        with _naming_damage(file):
            entries = json.loads(read_text(file))
            return {key: Origin.of_entry(entries[key]) for key in self.references}

    @cached_property
    def speakers(self) -> dict[str, str]:
        """By key. Empty where the corpus does not tell."""
        speakers = {key: origin.speaker for key, origin in self.origins.items()}
        return speakers if all(speakers.values()) else {}

    def _mlf(self, name: str) -> Path:
        return self.folder / transcriptions_file(self.split, name)


@dataclass(frozen=True)
class Run:
    """A run's folder, as values. `senone.run` and `senone.train` return one."""

    folder: Path
    status: Status
    settings: dict[str, Any]
    """By dotted key, such as `SGD.maxEpochs`."""
    history: list[dict[str, Any]]
    """The lines of `metrics.jsonl`."""
    results: dict[str, Any]
    """`results.json` as it stands. Empty until the run has finished, and after `senone train`."""
    sets: dict[str, ScoredSet]
    """Those of "dev" and "test" that were scored."""
    failure: str = ""
    identity: Identity | None = None

    @property
    def seed(self) -> int | None:
        return self.settings.get("seed")

    @property
    def corpus(self) -> str:
        return self.results.get("corpus_description") or self.settings.get("corpus.name", "HTK files")

    @property
    def scoring(self) -> tuple[Protocol, CostsName] | None:
        return next(((each.protocol, each.costs) for each in self.sets.values()), None)


def read_runs(
    folders: Iterable[StrPath], protocol: Protocol | None = None, costs: CostsName | None = None
) -> list[Run]:
    """Each run once, in the order given. A sweep's folder stands for its jobs."""
    found: dict[Path, Path] = {}
    for folder in folders:
        for run_folder in _run_folders(Path(folder)):
            found.setdefault(run_folder.resolve(), run_folder)
    return [read_run(folder, protocol, costs) for folder in found.values()]


def read_run(folder: StrPath, protocol: Protocol | None = None, costs: CostsName | None = None) -> Run:
    """Given a protocol or costs, the stored hypotheses are scored again. The folder is never changed."""
    folder = Path(folder)
    settings, metrics = flattened(completed_settings(folder)), read_metrics(folder)
    file = folder / RESULTS_FILE
    with _naming_damage(file):
        results = dict(json.loads(read_text(file))) if file.is_file() else {}
        if "max_epochs" in results and results["max_epochs"] != settings.get(MAX_EPOCHS_KEY):
            results = {}  # the run has since been told to go on
        sets = {
            split: _scored_set(folder, split, results, protocol, costs)
            for split in HELD_OUT_SPLITS
            if results.get(split)
        }
    if results or (
        "scoring.costs" not in settings and "system" not in settings and has_ended(folder)
    ):  # `senone train` leaves no results
        return Run(folder, Status.FINISHED, settings, metrics, results, sets, identity=Identity.read(folder))
    if (folder / FAILURE_FILE).is_file():
        return Run(folder, Status.FAILED, settings, metrics, {}, {}, read_text(folder / FAILURE_FILE).strip())
    return Run(folder, Status.UNFINISHED, settings, metrics, {}, {})


def read_metrics(folder: Path) -> list[dict[str, Any]]:
    file, records = folder / METRICS_FILE, []
    for number, line in numbered_lines(file) if file.is_file() else ():
        with _naming_damage(file, number):
            record = dict(json.loads(line))
            figures = {
                key: value if value is None or isinstance(value, int) or key == "stage" else float(value)
                for key, value in record.items()
            }
            records.append(figures | {"epoch": int(record["epoch"])})
    return records


def _run_folders(folder: Path) -> list[Path]:
    if (folder / CONFIG_FILE).is_file():
        return [folder]
    with naming_faults(folder):
        jobs = [job for job in folder.iterdir() if (job / CONFIG_FILE).is_file()]
        jobs += [config.parent for config in folder.glob(f"*/*/{CONFIG_FILE}") if is_file_of_a_run(config)]
    if not jobs:
        raise InputError(
            folder, f"is not a run or a sweep: neither it nor a folder in it has a {CONFIG_FILE}"
        )
    return sorted(jobs, key=lambda job: _in_number_order(str(job.relative_to(folder))))


def _in_number_order(name: str) -> list[str | int]:
    """
    >>> sorted(["10", "9-b", "a", "9-a"], key=_in_number_order)
    ['9-a', '9-b', '10', 'a']
    """
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def _scored_set(
    folder: Path, split: str, results: dict[str, Any], protocol: Protocol | None, costs: CostsName | None
) -> ScoredSet:
    own = Protocol(results["protocol"]), CostsName(results["costs"])
    wanted = protocol or own[0], costs or own[1]
    counts = ErrorCounts(*(int(results[split][field.name]) for field in fields(ErrorCounts)))
    return ScoredSet(folder, split, *wanted, counts if wanted == own else None)


def _transcriptions(mlf: Path) -> dict[str, Transcription]:
    return {Path(entry.name).stem: entry_labels(mlf, entry).segments for entry in read_mlf(mlf)}


@contextmanager
def _naming_damage(file: Path, line: int | None = None) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(file, f"is damaged: it has no {error}", line) from None
    except (TypeError, ValueError) as error:
        raise InputError(file, f"is damaged: {error}", line) from None
