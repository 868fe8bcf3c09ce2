"""An evaluator measures a network's losses and errors on a whole set."""

import jax
import numpy as np

from senone.core.progress import Advance, ignore_advance
from senone.nets.network import Network
from senone.reader.dataset import Dataset
from senone.reader.table import PADDING
from senone.runtime.settings import Precision
from senone.training.forward import Forward, LoadedChunk, loaded_chunks, ordered_grids
from senone.training.objective import measure
from senone.training.tally import Tally
from senone.training.task import Task
from senone.training.transcripts import TranscriptBound


class Evaluator:
    def __init__(self, task: Task, dataset: Dataset, precision: Precision = Precision.FLOAT32) -> None:
        self._task, self.dataset = task, dataset
        self._kept: list[LoadedChunk] = []
        self._forward = Forward(task, precision, lambda *arguments: measure(task, *arguments)[1])

    def load(self, keep: bool) -> None:
        """Check all the frames now and, if asked, keep them on the device."""
        self._kept = [chunk for chunk in loaded_chunks(self.dataset) if keep]

    def tally(self, network: Network, advance: Advance = ignore_advance) -> Tally:
        task, tally, bound = self._task, Tally(), TranscriptBound(self._task, self.dataset)
        self._forward.use(network)
        for chunk in self._kept or loaded_chunks(self.dataset):
            grids = ordered_grids(self.dataset, chunk.utterances, task.reader, task.model.frame_stride)
            for grid, measured in self._forward(chunk, grids, bound):
                tally.add(task, grid[None], jax.tree.map(lambda x: x[None], measured))
                advance(int(np.count_nonzero(grid != PADDING)))
        return tally
