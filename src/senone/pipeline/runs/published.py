"""CNTK's published TIMIT learning curves, for showing beside a run's own."""

import csv
from typing import Any, NamedTuple

from senone.core.errors import SenoneError
from senone.core.files import read_text
from senone.core.resources import RECIPES

_FOLDER = RECIPES / "timit" / "published"


class Comparison(NamedTuple):
    epoch: int
    column: str
    ours: float
    published: float


def published_curve(name: str) -> dict[int, dict[str, float]]:
    """By epoch, the figures that CNTK's log has, under the names of `metrics.jsonl`."""
    known = {file.stem: file for file in sorted(_FOLDER.glob("*.tsv"))}
    if name not in known:
        raise SenoneError(f"published is {name!r}, but the published curves are {', '.join(known)}")
    rows = csv.DictReader(read_text(known[name]).splitlines(), delimiter="\t")
    return {int(row.pop("epoch")): {key: float(value) for key, value in row.items() if value} for row in rows}


def compare(history: list[dict[str, Any]], curve: dict[int, dict[str, float]]) -> list[Comparison]:
    return [
        Comparison(record["epoch"], column, record[column], value)
        for record in history
        for column, value in curve.get(record["epoch"], {}).items()
        if record.get(column) is not None
    ]
