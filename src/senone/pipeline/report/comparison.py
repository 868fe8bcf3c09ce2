"""Runs side by side: a row for each setting, with its seeds together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import SenoneError
from senone.pipeline.report.runs import Run, ScoredSet, Status
from senone.scoring.significance import Interval, bootstrap_interval, paired_p_value

MIN_SPEAKERS = 20
"""With fewer, an interval over speakers is itself too unsure, and utterances are drawn."""
MIN_UNITS = 10
"""With fewer, a 95% interval misses the true rate far more often than once in twenty, so none is given."""
_NOT_COMPARED = ("seed", "device", "tensorboard")


class Spread(NamedTuple):
    """Of a figure, over seeds."""

    mean: float
    deviation: float | None
    """The sample standard deviation. One seed has none."""


class Gap(NamedTuple):
    """A row's error rate minus the baseline's, in points."""

    points: float
    interval: Interval | None
    p_value: float


@dataclass(frozen=True)
class Row:
    runs: tuple[Run, ...]
    """They differ only in their seeds. Those that have not finished are in none of the figures."""
    dev: Spread | None
    test: Spread | None
    interval: Interval | None = None
    units: str = ""
    """What the interval and the test draw, such as "24 speakers"."""
    gap: Gap | None = None
    no_gap_because: str = ""

    @property
    def lead(self) -> Run:
        """The run that speaks for the row's settings, corpus and protocol."""
        return _lead(self.runs)

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if run.status is Status.FINISHED]

    def word_errors(self, split: str) -> Spread | None:
        """Give the word error rate as the runs recorded it, if they had a dictionary."""
        figures = (run.results.get("words", {}).get(split) for run in self.finished)
        return _spread([each["wer"] for each in figures if each])

    def last_epoch(self, measure: str, scale: float = 1) -> Spread | None:
        """`measure` is a key of `metrics.jsonl`."""
        values = (run.history[-1].get(measure) for run in self.finished if run.history)
        return _spread([scale * value for value in values if value is not None])


@dataclass(frozen=True)
class RunTable:
    rows: list[Row]
    keys: list[str]
    """The settings that differ between rows."""
    split: str
    """The set that the intervals and gaps are for."""
    baseline: Row
    """The first row that has a result on that set."""

    @property
    def runs(self) -> list[Run]:
        return [run for row in self.rows for run in row.runs]

    def number_of(self, row: Row) -> int:
        return next(number for number, each in enumerate(self.rows, 1) if each is row)

    @property
    def best(self) -> Row | None:
        """By dev, among the rows that have the corpus and the protocol of the first one with a result."""
        rates = [(row, row.dev.mean) for row in self.rows if row.dev]
        alike = [
            (row, rate)
            for row, rate in rates
            if (row.lead.corpus, row.lead.scoring) == (rates[0][0].lead.corpus, rates[0][0].lead.scoring)
            and not _other_identity(row.lead, rates[0][0].lead, "dev")
        ]
        return min(alike, key=lambda rate: rate[1])[0] if alike else None


class _Errors(NamedTuple):
    """Of one row, by unit."""

    summed: NDArray[np.int64]
    """Over the seeds."""
    lengths: NDArray[np.int64]
    num_seeds: int
    units: str


def compare_runs(runs: Sequence[Run], split: str | None = None) -> RunTable:
    """`split` is "dev" or "test". By default it is test, unless no run has one."""
    has_test = any("test" in run.sets for run in runs)
    if split == "test" and not has_test:
        raise SenoneError("none of these runs has scored a test set")
    split = split or ("test" if has_test else "dev")
    groups = _seed_groups(runs, split)
    baseline = next((index for index, group in enumerate(groups) if split in _lead(group).sets), 0)
    rows = [_row(group, groups[baseline], split) for group in groups]
    return RunTable(rows, differing_keys(row.lead for row in rows), split, rows[baseline])


def differing_keys(runs: Iterable[Run]) -> list[str]:
    runs = list(runs)
    keys = dict.fromkeys(key for run in runs for key in run.settings if key not in _NOT_COMPARED)
    return [key for key in keys if _differs(key, runs)]


def _differs(key: str, runs: Sequence[Run]) -> bool:
    """A key such as `reader.randomizationSeed` is no setting of its own while it only follows `seed`."""
    if key.endswith("Seed") and all(run.settings.get(key, run.seed) == run.seed for run in runs):
        return False
    return any(run.settings.get(key) != runs[0].settings.get(key) for run in runs)


def _lead(runs: Sequence[Run]) -> Run:
    return next((run for run in runs if run.results), runs[0])


def _seed_groups(runs: Sequence[Run], split: str) -> list[list[Run]]:
    """A repeated seed is no new evidence, and a corpus may change under the same settings: both part rows."""

    def belongs(run: Run, group: list[Run]) -> bool:
        lead = _lead(group)
        if differing_keys([run, *group]) or run.seed in [other.seed for other in group]:
            return False
        if _other_identity(run, lead, split):
            return False
        if not (run.results and lead.results):
            return True
        is_readable = _readable([run, lead], split)
        return not _mismatch(run, lead, split) if is_readable else run.corpus == lead.corpus

    groups: list[list[Run]] = []
    for run in runs:
        if home := next((group for group in groups if belongs(run, group)), None):
            home.append(run)
        else:
            groups.append([run])
    return groups


def _readable(runs: Sequence[Run], split: str) -> list[ScoredSet]:
    """The scored runs' sets, or none if any has lost its MLFs."""
    sets = [run.sets[split] for run in runs if split in run.sets]
    return sets if all(each.has_transcriptions for each in sets) else []


def _mismatch(run: Run, other: Run, split: str) -> str:
    """Why two runs' errors cannot be paired, if they cannot."""
    if run.scoring != other.scoring:
        return "other protocol"
    ours, theirs = (
        {key: aligned.reference for key, aligned in each.sets[split].alignments.items()}
        if split in each.sets
        else {}
        for each in (run, other)
    )
    if ours.keys() != theirs.keys():
        return "other utterances"
    return _other_identity(run, other, split) if ours == theirs else "other references"


def _other_identity(run: Run, other: Run, split: str) -> str:
    """Say what differs between two runs behind their settings, where the table could not show it."""
    if not (run.identity and other.identity):
        return ""
    keys = [key for key in run.settings | other.settings if run.settings.get(key) != other.settings.get(key)]
    is_other_choice = "corpus.root" not in keys and any(key.startswith("corpus.") for key in keys)
    for part in run.identity.changed_data(other.identity.data):
        is_of_corpus = part in ("train", "dev", "test", "dictionary")
        is_explained = is_other_choice if is_of_corpus else any(key.startswith(part) for key in keys)
        if part == split or not is_explained:
            return "other data"
    if run.identity.changed_code(other.identity.code):
        return "other code"
    decoded = run.identity.decoded, other.identity.decoded
    return "other output" if decoded[0] != decoded[1] and "recipe" not in keys else ""


def _row(runs: list[Run], first: list[Run], split: str) -> Row:
    figures = tuple(runs), _rates(runs, "dev"), _rates(runs, "test")
    sets, first_sets = _readable(runs, split), _readable(first, split)
    if not sets:
        is_scored = split in _lead(runs).sets
        return Row(*figures, no_gap_because="no hypotheses" if is_scored else "")
    ours = _errors(sets, sets[0])
    if len(ours.lengths) < 2:
        return Row(*figures, no_gap_because="one utterance")
    interval = _interval(ours.summed / ours.num_seeds, ours.lengths)
    if runs is first:
        return Row(*figures, interval, ours.units)
    if cause := _mismatch(_lead(runs), _lead(first), split) if first_sets else "nothing to pair with":
        return Row(*figures, interval, ours.units, no_gap_because=cause)
    return Row(*figures, interval, ours.units, _gap(ours, _errors(first_sets, sets[0])))


def _rates(runs: Sequence[Run], split: str) -> Spread | None:
    return _spread([run.sets[split].counts.per for run in runs if split in run.sets])


def _spread(values: list[float]) -> Spread | None:
    if not values:
        return None
    return Spread(float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None)


def _errors(sets: Sequence[ScoredSet], model: ScoredSet) -> _Errors:
    """`model` decides the units and their order."""
    by_speaker = len(set(model.speakers.values())) >= MIN_SPEAKERS
    keys = list(model.alignments)
    names, units = np.unique(
        [model.speakers[key] for key in keys] if by_speaker else keys, return_inverse=True
    )
    summed, lengths = np.zeros((2, len(names)), np.int64)
    np.add.at(summed, units, [sum(each.alignments[key].counts.errors for each in sets) for key in keys])
    np.add.at(lengths, units, [model.alignments[key].counts.n for key in keys])
    return _Errors(summed, lengths, len(sets), f"{len(names):,} {'speakers' if by_speaker else 'utterances'}")


def _interval(errors: NDArray[np.float64], lengths: NDArray[np.int64]) -> Interval | None:
    return bootstrap_interval(errors, lengths) if len(lengths) >= MIN_UNITS else None


def _gap(ours: _Errors, theirs: _Errors) -> Gap:
    scaled = ours.summed * theirs.num_seeds - theirs.summed * ours.num_seeds  # whole, for the exact test
    differences = scaled / (ours.num_seeds * theirs.num_seeds)
    points = 100 * int(scaled.sum()) / (ours.num_seeds * theirs.num_seeds * max(int(ours.lengths.sum()), 1))
    return Gap(points, _interval(differences, ours.lengths), paired_p_value(scaled))
