"""The command line may change the whole process, but the library leaves it as it found it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Command:
    """A run says which device it has, and fails without the GPUs that its job asked for."""

    def __init__(self, is_run: bool) -> None:
        self.is_run, self.has_started = is_run, False


current_command: ContextVar[Command | None] = ContextVar("command", default=None)


@contextmanager
def own_process(is_run: bool = False) -> Iterator[None]:
    """Inside this, `runtime.start` also sets what holds for the whole process."""
    token = current_command.set(Command(is_run))
    try:
        yield
    finally:
        current_command.reset(token)
