"""`report.html` for a run and for a sweep: one file each, with no scripts and nothing to fetch."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import jinja2

from senone.core.errors import SenoneError
from senone.core.files import write_text
from senone.core.text import printable
from senone.pipeline.report.breakdown import Breakdown, breakdown_of, worst_keys
from senone.pipeline.report.charts import Axis, run_charts, sweep_charts
from senone.pipeline.report.comparison import RunTable, compare_runs
from senone.pipeline.report.runs import Run, read_run
from senone.pipeline.report.spectrogram import Picture, picture_of
from senone.pipeline.report.wording import interval_text, protocol_text, setting_text, sheet_of
from senone.pipeline.runs.folder import PAGE_FILE

logger = logging.getLogger(__name__)

_NUM_WORST = 5
_OUR_MARK = b'<meta name="generator" content="senone">'

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,  # macros give `Markup`
)
_TEMPLATES.filters.update(interval=interval_text, setting=setting_text)


class _Diagnosis(NamedTuple):
    split: str
    breakdown: Breakdown
    pictures: list[Picture]
    faults: list[str]
    """Why some of the worst utterances have no picture."""


def write_run_page(folder: Path) -> None:
    write_or_warn(folder / PAGE_FILE, lambda: _run_page(read_run(folder)))


def write_or_warn(page: Path, html: Callable[[], str]) -> None:
    """For a page that nobody asked for by name. It replaces only one of ours, and never costs a result."""
    try:
        if page.exists() and _OUR_MARK not in page.read_bytes():
            raise SenoneError("a file that senone did not make has that name")
        page.unlink(missing_ok=True)  # after a fault, it would still show an earlier result
        write_text(page, html())
    except Exception as error:
        logger.warning(
            "%s was not written: %s", page, error if isinstance(error, SenoneError) else repr(error)
        )


def _run_page(run: Run) -> str:
    table = compare_runs([run])
    return _TEMPLATES.get_template("run.html").render(
        run=run,
        name=run.folder.resolve().name,
        row=table.rows[0],
        split=table.split,
        protocol=protocol_text(run, described=True),
        charts=run_charts(run),
        diagnosis=_diagnosis(run, table.split),
    )


def sweep_page(table: RunTable, folder: Path, all_keys: bool = False) -> str:
    """It links, from `folder`, to those of the runs' own pages that exist."""
    ends = [end for row in table.rows for end in row.interval or ()]
    rates = [run.sets[table.split].counts.per for run in table.runs if table.split in run.sets]
    best = table.best

    def link(run: Run) -> str:
        target = run.folder.resolve() / PAGE_FILE
        return quote(os.fsencode(os.path.relpath(target, folder.resolve()))) if target.is_file() else ""

    return _TEMPLATES.get_template("sweep.html").render(
        table=table,
        sheet=sheet_of(table, all_keys),
        axis=Axis.around(ends + rates) if ends else None,
        charts=sweep_charts(table),
        link=link,
        best=best,
        diagnosis=best and _diagnosis(best.lead, table.split),
    )


def _diagnosis(run: Run, split: str) -> _Diagnosis | None:
    scored = run.sets.get(split)
    if not (scored and scored.has_transcriptions):
        return None
    pictures, faults = [], []
    for key in worst_keys(scored, _NUM_WORST) if scored.origins else ():
        try:
            pictures.append(picture_of(scored, key))
        except SenoneError as error:
            faults.append(f"{key} is not shown. {error}")
    return _Diagnosis(split, breakdown_of(scored), pictures, faults)
