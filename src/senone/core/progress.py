"""Long jobs say here how far they are. Remarks and warnings go through `logging`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]
"""A job calls this with the units of work done since the last call."""


def ignore_advance(units: int) -> None:
    """This is the `Advance` for callers that show no progress."""


class Progress:
    """This shows nothing. The command line's subclass draws bars."""

    @contextmanager
    def task(self, title: str, total: int) -> Iterator[Advance]:
        yield ignore_advance


SILENT = Progress()
