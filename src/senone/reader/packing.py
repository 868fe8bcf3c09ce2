"""An epoch's utterances lie end to end, and are cut where labels start into rows of one length.

All minibatches then have one shape and next to no padding, and each epoch cuts at other places.
"""

from collections.abc import Iterator

import numpy as np

from senone.core.errors import SenoneError, first_few
from senone.reader.dataset import Dataset
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING
from senone.reader.tape import Tape

_LABEL_HEADROOM = 1.5


class Packer:
    def __init__(self, dataset: Dataset, row_length: int) -> None:
        self._dataset, self._row_length = dataset, row_length
        marked = [name for name, index in dataset.labels.items() if index.phone_boundaries]
        if len(marked) != 1:
            raise SenoneError("reader.rowLength needs exactly one label stream with phoneBoundaries=true")
        if untimed := dataset.untimed(marked[0]):
            raise SenoneError(
                f"reader.rowLength cuts utterances where labels start, but these have no label times: "
                f"{first_few(untimed)}; set it to null to train on whole utterances"
            )
        self._label_starts = dataset.label_starts(marked[0])
        per_row = row_length * sum(map(len, self._label_starts)) / dataset.num_frames
        self.max_labels = int(_LABEL_HEADROOM * per_row) + 1
        """A row with more would be rare, and is cut short instead."""

    def grids(self, utterances: Indices, slots: int) -> Iterator[Indices]:
        """Yield grids `[row_length, slots]`, over which the rows are spread evenly."""
        if not len(utterances):
            return
        tape = Tape(self._dataset, utterances)
        marks = [self._label_starts[index] + at for index, at in zip(utterances, tape.starts, strict=True)]
        cuts = self._cuts(np.concatenate([*marks, [tape.length]]))
        rows = np.arange(len(cuts) - 1)
        for group in np.array_split(rows, -(-len(rows) // slots)):
            places = cuts[group] + np.arange(self._row_length)[:, None]
            grid = np.where(places < cuts[group + 1], tape.frames(places), PADDING)
            yield np.pad(grid, [(0, 0), (0, slots - len(group))], constant_values=PADDING)

    def _cuts(self, marks: Indices) -> Indices:
        """Give where each row starts, and then the end. `marks` are where labels start, and then the end."""
        cuts = [0]
        while (start := cuts[-1]) < marks[-1]:
            first, beyond = np.searchsorted(marks, [start, start + self._row_length + 1])
            if beyond - first > self.max_labels:
                cuts.append(marks[first + self.max_labels])
            elif beyond == len(marks) or marks[beyond - 1] - start > self._row_length // 2:
                cuts.append(marks[beyond - 1])
            else:  # inside a long label, which counts in the row where it starts
                cuts.append(start + self._row_length)
        return np.array(cuts)
