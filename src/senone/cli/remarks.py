"""The remarks and warnings that senone logs are printed as plain lines."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _Remarks(logging.Handler):
    """This handler looks the streams up each time, because a bar replaces them while it is drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            print(f"senone: warning: {record.getMessage()}", file=sys.stderr, flush=True)
        else:
            print(record.getMessage(), flush=True)


@contextmanager
def remarks_shown(admit: Callable[[logging.LogRecord], bool] = lambda record: True) -> Iterator[None]:
    """Print each record that `admit` passes. A level that the caller gave the logger `senone` holds."""
    logger, handler = logging.getLogger("senone"), _Remarks()
    level = logger.level
    handler.addFilter(admit)
    logger.setLevel(level or logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
