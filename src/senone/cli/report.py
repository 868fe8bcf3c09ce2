"""senone report RUN... [--format terminal|markdown|csv] [--set dev|test] [--html FILE]
                     [--protocol NAME] [--costs hresults|nist|sclite|unit] [--all-keys]

One table that compares runs. Each RUN is a run's folder or a sweep's. Runs that differ only in their seed
share a row, and each row is tested against the first.

  --set               the set that intervals and tests are for: by default test, or dev where there is none
  --protocol, --costs score the stored hypotheses again, without decoding; no run is changed
  --all-keys          also show the keys that differ only because the recipes do
  --html FILE         also write the table as a page, with learning curves and the errors of the best row

  senone report exp/dnn exp/lstm
  senone report exp/sweep --protocol drop-silence --format csv > results.csv
"""

from collections.abc import Sequence
from pathlib import Path

from senone.cli.console import ConsoleProgress
from senone.cli.flags import Flags
from senone.core.errors import InputError, SenoneError
from senone.core.files import write_text
from senone.core.inputs import guarding_inputs
from senone.core.plain import from_plain
from senone.pipeline.report import compare_runs, read_runs
from senone.pipeline.report.pages import sweep_page, write_or_warn
from senone.pipeline.report.text_formats import as_csv, as_markdown
from senone.pipeline.report.wording import Sheet, sheet_of
from senone.pipeline.runs.folder import CONFIG_FILE, HELD_OUT_SPLITS, PAGE_FILE
from senone.pipeline.settings import CostsName
from senone.scoring.protocols import Protocol


@guarding_inputs()
def main(arguments: Sequence[str]) -> None:
    parser = Flags("report")
    parser.add_argument("folders", metavar="RUN", nargs="+", type=Path)
    parser.add_argument("--format", choices=("terminal", "markdown", "csv"), type=str.lower)
    parser.add_argument("--set", choices=HELD_OUT_SPLITS)
    parser.add_argument("--protocol", type=lambda text: from_plain(Protocol, text, "--protocol"))
    parser.add_argument("--costs", type=lambda text: from_plain(CostsName, text, "--costs"))
    parser.add_argument("--all-keys", action="store_true")
    parser.add_argument("--html", type=_page_path)
    options = parser.parse_intermixed_args(arguments)

    table = compare_runs(read_runs(options.folders, options.protocol, options.costs), options.set)
    if options.html:  # first, because `| head` may end the command while it prints
        write_text(options.html, sweep_page(table, options.html.parent, options.all_keys))
    if options.format == "csv":
        print(as_csv(table), end="")
    elif options.format == "markdown":
        print(as_markdown(sheet_of(table, options.all_keys)), end="")
    else:
        _show(sheet_of(table, options.all_keys))


def show_report(folders: Sequence[Path], page: Path | None = None) -> None:
    """Print the table of these runs and, given `page`, write it there too."""
    table = compare_runs(read_runs(folders))
    if page:
        write_or_warn(page, lambda: sweep_page(table, page.parent))
    _show(sheet_of(table))


def _page_path(text: str) -> Path:
    page = Path(text)
    if page.suffix.lower() not in (".html", ".htm"):
        raise SenoneError(f"--html needs the name of an .html file, not {text!r}")
    if page.name == PAGE_FILE and page.with_name(CONFIG_FILE).exists():
        raise InputError(page, "is that run's own page; choose another name")
    return page


def _show(sheet: Sheet) -> None:
    console = ConsoleProgress()
    console.say("\n".join([*sheet.heading, ""]))
    console.table(sheet.header, sheet.rows, [not column.is_figure for column in sheet.columns])
    if sheet.notes:
        console.say("\n".join(["", *sheet.notes]))
