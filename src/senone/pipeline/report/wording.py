"""A comparison in words and cells, as the terminal, Markdown and the page all show it."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from senone.core.text import printable
from senone.corpora.corpus import UNKNOWN_SPEAKERS
from senone.pipeline.report.comparison import Row, RunTable, Spread, differing_keys
from senone.pipeline.report.runs import Run, Status
from senone.pipeline.runs.folder import MAX_EPOCHS_KEY
from senone.pipeline.settings import CostsName
from senone.scoring.significance import CONFIDENCE, Interval

_MAX_KEYS_ACROSS_RECIPES = 4
_MAX_NAME_BESIDE_KEYS = 36


class Column(NamedTuple):
    title: str
    cells: list[str]
    is_figure: bool = False


class Sheet(NamedTuple):
    heading: list[str]
    columns: list[Column]
    notes: list[str]

    @property
    def header(self) -> list[str]:
        return [column.title for column in self.columns]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def setting_text(value: Any) -> str:
    """As it is typed on a command line.

    >>> setting_text([1, "a"]), setting_text(True), setting_text(None)
    ('[1,a]', 'true', 'null')
    """
    if isinstance(value, list):
        return f"[{','.join(map(setting_text, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def setting_of(row: Row, key: str) -> str:
    return setting_text(row.lead.settings[key]) if key in row.lead.settings else ""


def protocol_text(run: Run, described: bool = False) -> str:
    if not run.scoring:
        return ""
    protocol, costs = run.scoring
    text = f"{protocol.value} ({protocol.description})" if described else protocol.value
    return text if costs is CostsName.HRESULTS else f"{text}, {costs.value} costs"


def status_text(row: Row) -> str:
    counts = Counter(run.status for run in row.runs)
    if len(counts) == 1:
        return row.lead.status.value
    return ", ".join(f"{counts[status]} {status.value}" for status in Status if counts[status])


def shown_keys(table: RunTable) -> list[str]:
    """Recipes differ in dozens of keys, for which their names stand. Changes within a recipe always show."""
    if len(table.keys) <= _MAX_KEYS_ACROSS_RECIPES:
        return table.keys
    by_recipe: dict[str, list[Run]] = {}
    for row in table.rows:
        by_recipe.setdefault(setting_of(row, "recipe"), []).append(row.lead)
    wanted = {"recipe"}.union(*map(differing_keys, by_recipe.values()))
    return [key for key in table.keys if key in wanted]


def sheet_of(table: RunTable, all_keys: bool = False) -> Sheet:
    keys = table.keys if all_keys else shown_keys(table)
    columns = [Column("Row", [str(number) for number in range(1, len(table.rows) + 1)])]

    def add(title: str, cell: Callable[[Row], str], is_figure: bool = False) -> None:
        if any(cells := [printable(cell(row)) for row in table.rows]):
            columns.append(Column(printable(title), cells, is_figure))

    told_apart = len({tuple(setting_of(row, key) for key in keys) for row in table.rows}) == len(table.rows)
    has_seeds = len(table.runs) > len(table.rows)
    names = run_names(table.runs)
    are_unwieldy = has_seeds or max(map(len, names.values())) > _MAX_NAME_BESIDE_KEYS
    if not (keys and told_apart and are_unwieldy):
        add("Run", lambda row: ", ".join(names[id(run)] for run in row.runs))
    for key in keys:
        columns.append(Column(printable(key), [printable(setting_of(row, key)) for row in table.rows]))

    heading = []
    speaking = [run for run in table.runs if run.status is Status.FINISHED] or table.runs
    if len(corpora := _distinct(run.corpus for run in speaking)) > 1:
        add("Corpus", lambda row: row.lead.corpus)
    else:
        heading.append(f"Corpus: {corpora[0]}")
    protocols = _distinct(protocol_text(run, described=True) for run in table.runs)
    if len(protocols) > 1:
        add("Protocol", lambda row: protocol_text(row.lead))
    heading += [f"Protocol: {protocol}" for protocol in protocols]

    if has_seeds:
        add("Seeds", lambda row: str(len(row.finished)), True)
    add("Dev PER %", lambda row: _spread_text(row.dev), True)
    add("Test PER %", lambda row: _spread_text(row.test), True)
    if not any(run.sets for run in table.runs):
        add("Last train loss", lambda row: _spread_text(row.last_epoch("train_loss"), 4), True)
        add("Last dev loss", lambda row: _spread_text(row.last_epoch("dev_loss"), 4), True)
        add("Last dev error %", lambda row: _spread_text(row.last_epoch("dev_error", 100)), True)
    add(f"{CONFIDENCE:.0%} interval", lambda row: interval_text(row.interval), True)
    against = f"Against row {table.number_of(table.baseline)}"
    add(against, lambda row: "" if row is table.baseline else _gap_text(row), True)
    add("p", lambda row: _p_text(row.gap.p_value) if row.gap else "", True)
    add("Dev WER %", lambda row: _spread_text(row.word_errors("dev")), True)
    add("Test WER %", lambda row: _spread_text(row.word_errors("test")), True)
    if any(run.status is not Status.FINISHED for run in table.runs):
        add("Status", status_text)
    return Sheet(list(map(printable, heading)), columns, list(map(printable, _notes(table, keys))))


def run_names(runs: list[Run]) -> dict[int, str]:
    """By `id`: the folders' names, or their paths where names repeat."""
    names = [run.folder.resolve().name for run in runs]
    are_distinct = len(set(names)) == len(names)
    return {id(run): name if are_distinct else str(run.folder) for run, name in zip(runs, names, strict=True)}


def interval_text(interval: Interval | None, style: str = ".2f") -> str:
    return f"{interval.low:{style}} to {interval.high:{style}}" if interval else ""


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(filter(None, dict.fromkeys(texts)))


def _spread_text(spread: Spread | None, decimals: int = 2) -> str:
    return " ± ".join(f"{value:.{decimals}f}" for value in spread or () if value is not None)


def _gap_text(row: Row) -> str:
    if not row.gap:
        return row.no_gap_because
    interval = interval_text(row.gap.interval, "+.2f")
    return f"{row.gap.points:+.2f}" + (interval and f" ({interval})")


def _p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _notes(table: RunTable, keys: list[str]) -> list[str]:
    notes = []
    if any(len(row.finished) > 1 for row in table.rows):
        notes.append("± is the standard deviation over the seeds that finished.")
    has_gaps = any(row.gap for row in table.rows)
    if units := _distinct(row.units for row in table.rows if row.interval):
        test = ", and p is a paired permutation test" if has_gaps else ""
        notes.append(
            f"Intervals are a bootstrap over the {table.split} set's {' or '.join(units)}{test}. "
            "They leave out the luck of the seed."
        )
    elif has_gaps:
        notes.append(f"The {table.split} set is too small for intervals. p is a paired permutation test.")
    if (best := table.best) and has_gaps and table.split == "test":
        notes.append(f"Row {table.number_of(best)} has the lowest dev PER. Choose by dev, never by test.")
    if any(each.recorded is None for run in table.runs for each in run.sets.values()):
        notes.append("Scored again from the stored hypotheses, with the decoder as each run tuned it.")
    if hidden := len(table.keys) - len(keys):
        notes.append(f"{hidden} more key(s) differ between the recipes; --all-keys shows them.")
    notes += _distinct(remark for run in table.runs for remark in remarks_of(run))
    has_rates = any(run.sets for run in table.runs)
    return notes + _distinct(_run_note(run, has_rates) for run in table.runs)


def remarks_of(run: Run) -> list[str]:
    """A stored run may lack the remark on speakers, though its settings show that they are unknown."""
    corpus = run.results.get("corpus")
    are_unknown = corpus == "atr503" or (
        corpus == "folder" and run.settings.get("corpus.speakerFolders") is False
    )
    return [*run.results.get("remarks", ()), UNKNOWN_SPEAKERS if are_unknown else ""]


def _run_note(run: Run, others_have_rates: bool) -> str:
    if run.status is Status.FINISHED:
        return (
            f"{run.folder} decoded no phones, so it has no PER." if others_have_rates and not run.sets else ""
        )
    if run.status is Status.FAILED:
        return f"{run.folder} failed: {' '.join(run.failure.split())}"
    wanted = run.settings.get(MAX_EPOCHS_KEY)
    return f"{run.folder} is unfinished" + (f": {len(run.history)} of {wanted} epochs." if wanted else ".")
