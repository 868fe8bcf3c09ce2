"""A path such as /dev/stdout names an open descriptor, and not the file that lies behind it."""

import os
import sys
from pathlib import Path
from typing import BinaryIO

_MAX_LINKS = 40


def descriptor_of(path: str | os.PathLike[str]) -> int | None:
    """Give the number of this process's descriptor that the path leads to, if it leads to one.

    >>> descriptor_of("/dev/stderr"), descriptor_of("/dev/fd/7"), descriptor_of("hmm/7")
    (2, 7, None)
    """
    step = Path(path)
    for _ in range(_MAX_LINKS):
        if step.name.isdecimal() and os.path.realpath(step.parent) == os.path.realpath("/dev/fd"):
            return int(step.name)
        if not os.path.islink(step):  # noqa: PTH114 (it never raises)
            break
        step = step.parent / step.readlink()
    return None


def open_descriptor(descriptor: int) -> BinaryIO:
    """Write on from where the descriptor stands, after all that has been printed."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    return os.fdopen(descriptor, "wb", closefd=False)
