"""Ctrl-C and SIGTERM are held back until the run has been saved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupts() -> Iterator[Callable[[], bool]]:
    """Give a test for whether a signal has come. It is delivered when the block ends.

    A second Ctrl-C does not wait. SIGTERM always does, because Slurm and a sweep may each send one.
    """
    caught: list[int] = []

    def hold(number: int, frame: object) -> None:
        caught.append(number)
        if signal.SIGINT in handlers:
            signal.signal(signal.SIGINT, handlers[signal.SIGINT])

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    # None is a handler that was set outside Python, and could not be put back.
    handlers = {n: signal.getsignal(n) for n in numbers if signal.getsignal(n) not in (signal.SIG_IGN, None)}
    for number in handlers:
        signal.signal(number, hold)
    try:
        yield lambda: bool(caught)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
