"""A tape is utterances laid end to end, which truncation and packing both cut up."""

import numpy as np

from senone.reader.dataset import Dataset
from senone.reader.shuffle import Indices, offsets


class Tape:
    def __init__(self, dataset: Dataset, utterances: Indices) -> None:
        places = offsets(dataset.lengths[utterances])
        self.starts, self.length = places[:-1], int(places[-1])
        self._first_frames = dataset.starts[utterances]

    def frames(self, places: Indices) -> Indices:
        """Give the corpus's frame at each place. Beyond the tape's end, the numbers mean nothing."""
        current = np.searchsorted(self.starts, places, "right") - 1
        return self._first_frames[current] + places - self.starts[current]
