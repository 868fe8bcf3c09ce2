"""Passes over the corpus lie end to end. The order depends only on the pass's number."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from senone.reader.dataset import Dataset
from senone.reader.settings import MinibatchMode, ReaderSettings, ReadMethod
from senone.reader.shuffle import Indices, block_randomize, offsets, rolling_window


class Timeline:
    def __init__(self, dataset: Dataset, settings: ReaderSettings) -> None:
        self._dataset, self._settings = dataset, settings
        # Short epochs read on from where the last one stopped, so that a pass is shuffled once.
        self._pieces: Iterator[Indices] = iter(())
        self._piece, self._piece_start, self._pass = np.zeros(0, np.int64), 0, -1

    def epoch_span(self, epoch: int, epoch_size: int, minibatch_size: int) -> range:
        """Give the frame positions of an epoch counted from 0. An `epoch_size` of 0 means one pass."""
        one_pass = self._dataset.num_frames
        if self._settings.minibatch_mode is MinibatchMode.FULL and one_pass > minibatch_size:
            surplus = one_pass % minibatch_size
            one_pass -= surplus
            if epoch_size:
                epoch_size += surplus * ((epoch_size - 1) // one_pass)
        size = epoch_size or one_pass
        return range(epoch * size, (epoch + 1) * size)

    def pass_parts(self, span: range) -> Iterator[range]:
        """Give the span, cut where one pass ends and the next begins."""
        size = self._dataset.num_frames
        cuts = [span.start, *range((span.start // size + 1) * size, span.stop, size), span.stop]
        return (range(start, stop) for start, stop in pairwise(cuts))

    def frames(self, span: range) -> Indices:
        """In frame mode, give the frames at some positions within one pass."""
        pass_number, start = divmod(span.start, self._dataset.num_frames)
        if pass_number != self._pass or start < self._piece_start:
            self._pieces = self._items(pass_number, self._dataset.starts[self._dataset.chunks])
            self._piece, self._piece_start, self._pass = next(self._pieces), 0, pass_number
        parts = []
        while True:
            first, end = start - self._piece_start, start + len(span) - self._piece_start
            parts.append(self._piece[max(first, 0) : end])
            if end <= len(self._piece):
                return np.concatenate(parts)
            self._piece_start += len(self._piece)
            self._piece = next(self._pieces)

    def utterances(self, span: range) -> Indices:
        """Give the utterances that start within a span."""
        parts = []
        for part in self.pass_parts(span):
            pass_number, start = divmod(part.start, self._dataset.num_frames)
            order = np.concatenate(list(self._items(pass_number, self._dataset.chunks)))
            first, end = np.searchsorted(offsets(self._dataset.lengths[order]), [start, start + len(part)])
            parts.append(order[first:end])
        return np.concatenate(parts)

    def _items(self, pass_number: int, chunk_items: Indices) -> Iterator[Indices]:
        dataset, window = self._dataset, self._settings.window_frames
        seed = self._settings.randomization_seed + pass_number
        if window == 0:
            return (np.arange(first, end) for first, end in pairwise(chunk_items))
        if self._settings.read_method is ReadMethod.ROLLING_WINDOW:
            return rolling_window(dataset.num_frames, window, seed)
        return block_randomize(chunk_items, dataset.starts[dataset.chunks], window, seed)
