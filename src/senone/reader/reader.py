"""The reader turns a reader block into each epoch's minibatches."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from senone.core.errors import SenoneError
from senone.reader.chunk_cache import ChunkCache, LoadChunk, PageFile, chunk_tables, from_files
from senone.reader.dataset import Dataset, index_dataset
from senone.reader.packing import Packer
from senone.reader.settings import MinibatchMode, ReaderSettings, ReadMethod
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING, Contexts, Minibatch, Table, gather
from senone.reader.timeline import Timeline
from senone.reader.truncation import truncated_grids
from senone.reader.utterance_batches import utterance_grids


class Reader:
    """Every mode comes down to *grids*: arrays `[steps, slots]` of frame numbers, with -1 for padding.

    `minibatches` fills them in with NumPy. The trainer instead keeps the whole corpus on its device,
    and sends only the grids there.
    """

    def __init__(self, settings: ReaderSettings, dataset: Dataset | None = None) -> None:
        """Index and check the block's files, unless `dataset` already has."""
        self.settings = settings
        self.dataset = dataset or index_dataset(settings)
        if settings.whole_utterances and not settings.row_length:
            limit = settings.max_utterance_length
            too_long = (self.dataset.lengths > limit).tolist()
            self.dataset = self.dataset.without(too_long, f"are over maxUtteranceLength, {limit} frames")
        self.contexts: Contexts = {name: index.context for name, index in self.dataset.features.items()}
        self.timeline = Timeline(self.dataset, settings)
        self.packer = Packer(self.dataset, settings.row_length) if settings.row_length else None

    def minibatches(self, minibatch_size: int, epoch: int = 0, epoch_size: int = 0) -> Iterator[Minibatch]:
        """Give one epoch, counted from 0, as NumPy arrays. The sizes mean what they do in the `SGD` block."""
        return map(self.fetch, self.grids(minibatch_size, epoch, epoch_size))

    def grids(self, minibatch_size: int, epoch: int = 0, epoch_size: int = 0) -> Iterator[Indices]:
        if minibatch_size < 1 or min(epoch, epoch_size) < 0:
            raise SenoneError("minibatch_size must be at least 1, and epoch and epoch_size at least 0")
        span = self.timeline.epoch_span(epoch, epoch_size, minibatch_size)
        if self.settings.frame_mode:
            return self._frame_grids(span, minibatch_size)
        utterances = self.timeline.utterances(span)
        if self.packer:
            return self.packer.grids(utterances, self.settings.nbruttsineachrecurrentiter.at(epoch))
        if not self.settings.truncated:
            return utterance_grids(self.dataset, self.settings, utterances, minibatch_size, epoch)
        return truncated_grids(
            self.dataset, utterances, *self.settings.truncated_shape(minibatch_size, epoch)
        )

    def _frame_grids(self, span: range, size: int) -> Iterator[Indices]:
        width = min(size, self.dataset.num_frames)
        for part in self.timeline.pass_parts(span):
            for first in range(0, len(part), width):
                frames = self.timeline.frames(part[first : first + width])
                if len(frames) == width:
                    yield frames[None]
                elif self.settings.minibatch_mode is MinibatchMode.PARTIAL:
                    yield np.pad(frames, (0, width - len(frames)), constant_values=PADDING)[None]

    def fetch(self, grid: Indices) -> Minibatch:
        rows = self._cache.rows_of(grid)
        return gather(self._cache.table, rows, self.contexts)

    def chunk_tables(self, within: Table | None = None) -> Iterator[Table]:
        """Read the chunks in order, each into a table of its own or into its rows of `within`."""
        return chunk_tables(self.dataset, within, self._load_chunk)

    @cached_property
    def _load_chunk(self) -> LoadChunk:
        if self.settings.read_method is ReadMethod.ROLLING_WINDOW:
            return PageFile(self.dataset, self.settings.page_file_path)
        return from_files(self.dataset)

    @cached_property
    def _cache(self) -> ChunkCache:
        return ChunkCache(self.dataset, self._load_chunk, self.settings.window_frames)
