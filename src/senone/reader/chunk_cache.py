"""Only the chunks that the shuffling window needs are held. Others are freed, so memory
follows the window."""

import tempfile
import weakref
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from senone.core.files import naming_faults
from senone.reader.dataset import Dataset
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING, Table, empty_table, load_utterances

LoadChunk = Callable[[int, Table], None]
"""This fills a table of a chunk's size with that chunk."""

_SPARE_CHUNKS = 3


def from_files(dataset: Dataset) -> LoadChunk:
    return lambda chunk, table: load_utterances(dataset, range(*dataset.chunks[chunk : chunk + 2]), table)


def chunk_tables(
    dataset: Dataset, within: Table | None = None, load: LoadChunk | None = None
) -> Iterator[Table]:
    """Read the chunks in order, each into a table of its own or into its rows of `within`."""
    for chunk, (first, end) in enumerate(pairwise(dataset.starts[dataset.chunks])):
        table = within.rows(first, end) if within else empty_table(dataset, end - first)
        (load or from_files(dataset))(chunk, table)
        yield table


class PageFile:
    """This is `rollingWindow`'s scratch file: every chunk is decoded once, and later read back
    in one piece."""

    def __init__(self, dataset: Dataset, folder: Path | None) -> None:
        self._offsets = []
        with naming_faults(folder or tempfile.gettempdir()):
            self._file = tempfile.TemporaryFile(dir=folder, prefix="senone-pages-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for table in chunk_tables(dataset):
                self._offsets.append(self._file.tell())
                self._file.writelines(column.data for column in table.columns())
            self._file.flush()

    def __call__(self, chunk: int, table: Table) -> None:
        self._file.seek(self._offsets[chunk])
        for column in table.columns():
            self._file.readinto(column.data)


class ChunkCache:
    """One table has equal places. A chunk that is needed takes the one that has been idle the longest."""

    def __init__(self, dataset: Dataset, load: LoadChunk, window_frames: float) -> None:
        self._dataset, self._load = dataset, load
        self._starts = dataset.starts[dataset.chunks]
        self._slot_rows = int(np.diff(self._starts).max())
        chunks_in_window = window_frames * (len(self._starts) - 1) / dataset.num_frames
        self._allocate(chunks_in_window + _SPARE_CHUNKS)

    def _allocate(self, wanted: float) -> None:
        slots = int(min(wanted, len(self._starts) - 1))
        self.table = empty_table(self._dataset, slots * self._slot_rows)
        self._free = list(range(slots))[::-1]
        self._slot_of: dict[int, int] = {}  # in the order of last use
        self._shift = np.zeros(len(self._starts) - 1, np.int64)

    def rows_of(self, grid: Indices) -> Indices:
        """Load what these frames need, and give their rows in `table`."""
        valid = grid != PADDING
        chunks = np.searchsorted(self._starts, grid, "right") - 1
        needed = np.unique(chunks[valid]).tolist()
        if len(needed) > len(self._slot_of) + len(self._free):
            self._allocate(1.25 * len(needed))
        for chunk in sorted(needed, key=lambda chunk: chunk not in self._slot_of):
            self._slot_of[chunk] = self._slot_of.pop(chunk) if chunk in self._slot_of else self._admit(chunk)
        return np.where(valid, grid + self._shift[chunks], PADDING)

    def _admit(self, chunk: int) -> int:
        slot = self._free.pop() if self._free else self._slot_of.pop(next(iter(self._slot_of)))
        first, (start, end) = slot * self._slot_rows, self._starts[chunk : chunk + 2]
        self._load(chunk, self.table.rows(first, first + end - start))
        self._shift[chunk] = first - start
        return slot
