"""Work through many files on all cores. NumPy and file access release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import Faults

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 16  # more would only queue for the interpreter's lock
_ITEMS_AHEAD_PER_THREAD = 4
SERIAL_MULTIPLICATIONS = 1 << 18  # up to which OpenBLAS stays on the calling thread


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Run `map`, in order. A fault ends the results, but every item is tried and all faults are raised."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    num_threads = min(cores, MAX_THREADS)
    _keep_freed_memory()
    with Faults() as faults, ThreadPoolExecutor(num_threads) as pool:
        submitted = (pool.submit(function, item) for item in items)
        pending = deque(islice(submitted, num_threads * _ITEMS_AHEAD_PER_THREAD))
        while pending:
            pending.extend(islice(submitted, 1))
            with faults.caught():
                result = pending.popleft().result()
            if not faults.errors:
                yield result


def _keep_freed_memory() -> None:
    """glibc hands back to the system every array of a size that it has not yet seen freed.

    Freeing one large block, never touched, saves faulting in each file's temporaries afresh.
    """
    np.empty(16 << 20, np.uint8)


def serial_product(rows: NDArray, matrix: NDArray) -> NDArray:
    """Compute `rows @ matrix`, in pieces so small that BLAS starts no threads of its own to compete with
    ours.
    """
    step = max(1, SERIAL_MULTIPLICATIONS // matrix.size)
    if len(rows) <= step:
        return rows @ matrix
    whole = len(rows) - len(rows) % step
    pieces = rows[:whole].reshape(-1, step, len(matrix)) @ matrix
    return np.concatenate([pieces.reshape(-1, matrix.shape[1]), rows[whole:] @ matrix])
