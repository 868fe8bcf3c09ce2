"""A feed gets minibatches to the device in blocks, well ahead of the steps that need them."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby, islice
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from senone.learners.settings import SgdSettings
from senone.reader.chunk_cache import chunk_tables
from senone.reader.reader import Reader
from senone.reader.shuffle import Indices
from senone.reader.table import Minibatch, Table, empty_table
from senone.runtime.memory import fits_on_device
from senone.runtime.processes import local_devices
from senone.training.sharing import Sharing

Item = TypeVar("Item")
BlockData = tuple[jax.Array, Minibatch | None]

_MAX_BLOCK_STEPS = 512
# A block takes about a second at most, which keeps progress and interrupts lively.
_BLOCK_FRAMES = {"streamed": 2**13, "cpu": 2**14, "gpu": 2**18}


class Block(NamedTuple):
    """A block holds minibatches of one shape, for one compiled call."""

    grids: Indices
    """These are `[minibatches, steps, slots]`, on the host."""
    data: BlockData
    """These are the grids on the device and, if the corpus is not there, the minibatches. Only the first
    `len(grids)` count: the rest fill the block up to its fixed `size`."""
    size: int


class Feed:
    """A corpus that is shuffled as a whole lives on the device, if it fits. Any other is streamed."""

    def __init__(self, reader: Reader, sharing: Sharing) -> None:
        self.reader, self.sharing = reader, sharing
        self.table: Table | None = None
        self._fetcher = sharing.fetcher(reader)
        dataset = reader.dataset
        row_bytes = sum(column.nbytes for column in empty_table(dataset, 1).columns())
        read_whole = self._fetcher is reader and reader.settings.window_frames >= dataset.num_frames
        self.resident = read_whole and fits_on_device(row_bytes * dataset.num_frames)

    def load(self) -> Iterator[Table]:
        """Read this process's frames once, for the caller to look at. Do this before asking for blocks."""
        dataset = self.reader.dataset
        whole = empty_table(dataset, dataset.num_frames) if self.resident else None
        if self._fetcher is self.reader:
            yield from self.reader.chunk_tables(whole)
        else:
            yield from chunk_tables(self.sharing.own(dataset))
        self.table = self.sharing.everywhere(whole)

    def blocks(self, sgd: SgdSettings, epoch: int, steps_done: int) -> Generator[Block | None, None, None]:
        """Yield the blocks from this place to the end of training, with None after each
        epoch's last block."""

        def stream() -> Iterator[Block | None]:
            for number in range(epoch, sgd.max_epochs):
                grids = self.reader.grids(sgd.minibatch_size.at(number), number, sgd.epoch_size)
                yield from self._in_blocks(islice(grids, steps_done if number == epoch else 0, None))
                yield None

        # Grids alone are small, so the next epoch's shuffle can be made during this one.
        return prefetched(stream(), ahead=16 if self.resident else 1)

    def _in_blocks(self, grids: Iterable[Indices]) -> Iterator[Block]:
        frames = _BLOCK_FRAMES.get(
            local_devices()[0].platform if self.resident else "streamed", _BLOCK_FRAMES["gpu"]
        )
        arranged = (self.sharing.arranged(grid, self.reader) for grid in grids)
        for (steps, slots), alike in groupby(arranged, key=np.shape):
            size = min(max(1, frames // (steps * slots)), _MAX_BLOCK_STEPS)
            size = 1 if self.reader.settings.whole_utterances and not self.reader.packer else size
            while group := list(islice(alike, size)):
                stacked = np.array(group)
                own = self.sharing.own_slots(stacked)
                data = own.astype(np.int32), None if self.resident else self._fetcher.fetch(own)
                yield Block(
                    stacked, self.sharing.by_slot(jax.tree.map(partial(filled_up, size=size), data)), size
                )


def filled_up(values: np.ndarray, size: int) -> np.ndarray:
    """Add zeros along the first axis."""
    missing = size - len(values)
    return (
        np.concatenate([values, np.zeros((missing, *values.shape[1:]), values.dtype)]) if missing else values
    )


def prefetched(items: Iterator[Item], ahead: int) -> Generator[Item, None, None]:
    """Make the items in another thread, which stops when this generator is closed."""
    end: Any = object()
    device = jax.config.jax_default_device  # type: ignore[attr-defined]

    def make() -> Item:
        with jax.default_device(device):  # each thread has its own
            return next(items, end)

    with ThreadPoolExecutor(1, thread_name_prefix="senone-feed") as thread:
        coming = deque(thread.submit(make) for _ in range(ahead))
        try:
            while (item := coming.popleft().result()) is not end:
                coming.append(thread.submit(make))
                yield item
        finally:
            thread.shutdown(cancel_futures=True)
