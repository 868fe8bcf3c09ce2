"""A running job shows bars in a terminal or a notebook, and plain lines anywhere else."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import rich.progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from senone.cli.remarks import remarks_shown
from senone.core.progress import Advance, Progress

_SECONDS_BETWEEN_LINES = 20
_SECONDS_WORTH_A_LINE = 1
_SECONDS_BETWEEN_NOTEBOOK_BARS = 0.5
_NOTEBOOK_BAR_WIDTH = 25


class ConsoleProgress(Progress):
    def __init__(self, quiet: bool = False) -> None:
        self._in_notebook, self._drawn = Console().is_jupyter, ""
        self._console = self._new_console(markup=False, emoji=False, soft_wrap=True, quiet=quiet)

    def _new_console(self, **options: Any) -> Console:
        """In a notebook, Rich would make each line a block of HTML, or else take it for a terminal."""
        is_terminal = False if self._in_notebook else None
        return Console(force_jupyter=False, force_terminal=is_terminal, highlight=False, **options)

    def say(self, text: str = "") -> None:
        self.redraw()
        self._console.print(text)

    def redraw(self, bar: str = "") -> None:
        """Write over a notebook's bar. A notebook knows the carriage return, but cannot move the cursor."""
        if (bar or self._drawn) and not self._console.quiet:
            print(f"\r{bar:{len(self._drawn)}}", end="" if bar else "\r", flush=True)
        self._drawn = bar

    def table(
        self, header: Sequence[str], rows: Sequence[Sequence[str]], is_text: Sequence[bool] = ()
    ) -> None:
        """Unless `is_text` says otherwise, the first column is text, and the others are figures."""
        table = Table(box=None, pad_edge=False)
        for index, title in enumerate(header):
            is_left = is_text[index] if is_text else not index
            table.add_column(Text(title), justify="left" if is_left else "right", no_wrap=True)
        for row in rows:
            table.add_row(*map(Text, row))
        self._new_console(width=100_000).print(table)  # a narrow window must wrap figures, never cut them

    @contextmanager
    def task(self, title: str, total: int) -> Iterator[Advance]:
        began = time.perf_counter()
        with self._bar(title, total) if self._console.is_terminal else self._lines(title, total) as advance:
            yield advance
        seconds = time.perf_counter() - began
        if seconds >= _SECONDS_WORTH_A_LINE and not title.startswith("Epoch"):  # an epoch has its own line
            self.say(f"{title}: {seconds:.1f} s")

    @contextmanager
    def _bar(self, title: str, total: int) -> Iterator[Advance]:
        columns = (
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeRemainingColumn(),
        )
        with rich.progress.Progress(
            *columns, console=self._console, transient=True, refresh_per_second=4
        ) as bar:
            task = bar.add_task(title, total=total)
            yield lambda units: bar.advance(task, units)

    @contextmanager
    def _lines(self, title: str, total: int) -> Iterator[Advance]:
        """Say now and then how far a task is. In a notebook, each such line is drawn over the last."""
        began = said = time.perf_counter()
        done, pause = 0, _SECONDS_BETWEEN_NOTEBOOK_BARS if self._in_notebook else _SECONDS_BETWEEN_LINES

        def advance(units: int) -> None:
            nonlocal done, said
            done, now = done + units, time.perf_counter()
            if 0 < done < total and now - said > pause:
                said, state = now, f"{done / total:.0%}, {clock((now - began) * (total - done) / done)} left"
                if self._in_notebook:
                    bar = "█" * (_NOTEBOOK_BAR_WIDTH * done // total)
                    self.redraw(f"{title} {bar:░<{_NOTEBOOK_BAR_WIDTH}} {state}")
                else:
                    self.say(f"{title}: {state}")

        try:
            yield advance
        finally:
            self.redraw()


@contextmanager
def showing_progress(quiet: bool = False) -> Iterator[ConsoleProgress]:
    """Show bars and senone's remarks to a Python caller, whose logging is as it was afterwards.

    A remark that one of the caller's own handlers puts on the screen is not printed a second time.
    """
    console, logger = ConsoleProgress(quiet), logging.getLogger("senone")
    screens = (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)
    handlers = [*logger.handlers, *(logging.root.handlers if logger.propagate else ())]
    shown_from = [each.level for each in handlers if getattr(each, "stream", each) in screens]

    def admit(record: logging.LogRecord) -> bool:
        console.redraw()
        is_shown = any(record.levelno >= level for level in shown_from)
        return not is_shown and (record.levelno >= logging.WARNING or not quiet)

    with remarks_shown(admit):
        yield console


def clock(seconds: float) -> str:
    """Write a duration as a clock shows it.

    >>> clock(75.2), clock(3700)
    ('1:15', '1:01:40')
    """
    return str(timedelta(seconds=round(seconds))).removeprefix("0:").removeprefix("0")
