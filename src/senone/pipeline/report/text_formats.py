"""A comparison as Markdown and as CSV."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

from senone.core.text import printable
from senone.pipeline.report.comparison import Row, RunTable
from senone.pipeline.report.wording import Sheet, remarks_of, setting_of, status_text

_LAST_EPOCH = ("train_loss", "train_error", "dev_loss", "dev_error")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=[/a-z])|(?<=www)\.", re.IGNORECASE)
_LIST_MARK = re.compile(r"^(\s*\d*)([-+.)])")
_FORMULA = re.compile(r"(?![-+]?[\d.]+(e[-+]?\d+)?$)\s*[-=+@]")


def as_markdown(sheet: Sheet) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    def items(texts: list[str]) -> list[str]:
        return ["- " + _LIST_MARK.sub(r"\1\\\2", _without_markup(text)) for text in texts]

    header, *rows = (line(map(_without_markup, cells)) for cells in (sheet.header, *sheet.rows))
    rule = line("--:" if column.is_figure else "---" for column in sheet.columns)
    return "\n".join([*items(sheet.heading), "", header, rule, *rows, "", *items(sheet.notes)]).strip() + "\n"


def as_csv(table: RunTable) -> str:
    """Every key that differs, and each figure in a column of its own, unrounded."""
    records = [_record(table, row) for row in table.rows]
    text = io.StringIO()
    lines = [list(records[0]), *(record.values() for record in records)]
    csv.writer(text, lineterminator="\n").writerows(map(_without_formula, line) for line in lines)
    return text.getvalue()


def _record(table: RunTable, row: Row) -> dict[str, Any]:
    def named(names: str, values: Iterable[Any] | None) -> dict[str, Any]:
        return dict(zip(names.split(), values, strict=True)) if values else dict.fromkeys(names.split())

    return {
        "runs": ", ".join(str(run.folder) for run in row.runs),
        **{key: setting_of(row, key) for key in table.keys},
        "corpus": row.lead.corpus,
        **named("protocol costs", [each.value for each in row.lead.scoring or ()]),
        "status": status_text(row),
        "seeds": len(row.finished),
        **named("dev_per dev_sd", row.dev),
        **named("test_per test_sd", row.test),
        "interval_set": table.split,
        "interval_units": row.units,
        **named("interval_low interval_high", row.interval),
        **named("gap", row.gap and [row.gap.points]),
        **named("gap_low gap_high", row.gap and row.gap.interval),
        **named("p", row.gap and [row.gap.p_value]),
        "no_gap_because": row.no_gap_because,
        **{f"last_{key}": (last := row.last_epoch(key)) and last.mean for key in _LAST_EPOCH},
        "remarks": " ".join(filter(None, remarks_of(row.lead))),
        **named("dev_wer dev_wer_sd", row.word_errors("dev")),
        **named("test_wer test_wer_sd", row.word_errors("test")),
    }


def _without_markup(text: str) -> str:
    r"""
    >>> print(_without_markup("a|b </s> 512*3 0.8:3.2"))
    a\|b \</s\> 512\*3 0.8:3.2
    """
    return _MARKUP.sub(r"\\\g<0>", text)


def _without_formula(cell: Any) -> Any:
    """Spreadsheets take what follows an apostrophe as text.

    >>> [_without_formula(cell) for cell in ("=1+1", "-1+1", "-1e-3", -1.5)]
    ["'=1+1", "'-1+1", '-1e-3', -1.5]
    """
    if not isinstance(cell, str):
        return cell
    return ("'" if _FORMULA.match(cell) else "") + printable(cell)
