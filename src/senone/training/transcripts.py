"""This module finds the utterances that can be learnt from, and how long their transcripts get."""

import numpy as np

from senone.reader.dataset import Dataset
from senone.training.task import Task


def alignable(task: Task, dataset: Dataset, role: str) -> Dataset:
    """Check the targets of a "training" or "validation" set, and leave out utterances that have no loss."""
    if role == "training":
        dataset = dataset.for_training()
    for name, criterion in task.outputs.items():
        dataset = criterion.learnable(name, dataset, task.model.frame_stride, role)
    return dataset


class TranscriptBound:
    """This tells how many labels a transcript can have in a grid of so many steps. Each value is compiled."""

    def __init__(self, task: Task, dataset: Dataset) -> None:
        self._lengths = dataset.lengths
        learnt = [index for name, index in dataset.labels.items() if name in task.outputs]
        counts = [[len(runs.ids) for runs in index.utterances] for index in learnt if index.phone_boundaries]
        self._counts = np.array([[0] * len(self._lengths), *counts]).max(axis=0)

    def __call__(self, steps: int) -> int:
        return -(-int(self._counts[self._lengths <= steps].max(initial=0)) // 16) * 16
