"""CNTK precomputes each input's mean and deviation, and the labels' prior."""

import numpy as np
from numpy.typing import NDArray

from senone.reader.dataset import Dataset
from senone.reader.table import Table, context_rows

_VARIANCE_FLOOR = 1e-10


class Statistics:
    """These are for each dimension *with* its context, and hold once all the frames have been added."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self.sums = {name: np.zeros((2, dim)) for name, dim in dataset.dims.items()}
        """These are sums of the values, and of their squares."""

    def add(self, table: Table) -> None:
        rows = np.arange(len(table.before), dtype=np.int32)
        for name, index in self._dataset.features.items():
            # Counting how often each row stands at each place in the window spares the splicing.
            # That is once, except near an utterance's edges.
            places = context_rows(table, rows, index.context).T
            surplus = np.array([np.bincount(place, minlength=len(rows)) - 1 for place in places])
            edges = np.flatnonzero(surplus.any(axis=0))
            values = table.streams[name].astype(np.float64)
            for sums, terms in zip(self.sums[name], (values, np.square(values)), strict=True):
                sums += (terms.sum(axis=0) + np.einsum("pe,ed->pd", surplus[:, edges], terms[edges])).ravel()
        for name, labels in self._dataset.labels.items():
            self.sums[name] += np.bincount(table.streams[name], minlength=labels.dim)

    def mean(self, name: str) -> NDArray[np.float64]:
        """For a label stream, this is the prior."""
        return self.sums[name][0] / self._dataset.num_frames

    def inv_std(self, name: str) -> NDArray[np.float64]:
        variance = self.sums[name][1] / self._dataset.num_frames - self.mean(name) ** 2
        return 1 / np.sqrt(np.maximum(variance, _VARIANCE_FLOOR))
