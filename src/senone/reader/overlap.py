"""This module finds held-out utterances whose frames are those of a training utterance."""

import hashlib
from collections.abc import Iterator, Mapping

import numpy as np

from senone.core.errors import SenoneError, first_few
from senone.reader.dataset import Dataset


def check_unseen(train: Dataset, held_out: Mapping[str, Dataset]) -> None:
    """Refuse sets that repeat a training utterance under any key. Only those of equal lengths are read."""
    for split, dataset in held_out.items():
        learnt = {digest for _, digest in _digests(train, dataset)}
        if seen := [key for key, digest in _digests(dataset, train) if digest in learnt]:
            raise SenoneError(
                f"{len(seen)} of the {split} set's utterances are also in the training set "
                f"({first_few(seen)}), so their error rate would be too low; keep the sets apart"
            )


def _digests(dataset: Dataset, other: Dataset) -> Iterator[tuple[str, bytes]]:
    """Two utterances that never vary are not one recording, so these are passed over."""
    for index in np.flatnonzero(np.isin(dataset.lengths, other.lengths)).tolist():
        frames = np.ascontiguousarray(dataset.primary.read(index))
        if (frames != frames[0]).any():
            yield dataset.keys[index], hashlib.sha256(frames.data).digest()
