"""CTC transcripts: which can be learnt from, and how long they get."""

import numpy as np

from senone.core.errors import Faults, SenoneError, first_few
from senone.reader.dataset import Dataset
from senone.training.task import Task


def alignable(task: Task, dataset: Dataset, role: str) -> Dataset:
    """Check the CTC transcripts, and leave out utterances that have too few frames for theirs."""
    if role == "training":
        dataset = dataset.for_training()
    for name, output in task.ctc_outputs.items():
        index = dataset.labels[name]
        with Faults() as faults:
            for key, runs in zip(dataset.keys, index.utterances, strict=True):
                if output.blank_token_id in runs.ids:
                    cause = f"{key} holds {index.names[output.blank_token_id]!r}, which is CTC's blank"
                    faults.add(runs.fault(f"{cause}; end the label list with a line `_`"))
        if output.delay_constraint >= 0 and (untimed := dataset.untimed(name)):
            raise SenoneError(
                f"outputs.{name}.delayConstraint needs label times, which these lack: {first_few(untimed)}; "
                "set it to -1"
            )
        # A blank must come between equal neighbours.
        needed = [len(runs.ids) + np.count_nonzero(np.diff(runs.ids) == 0) for runs in index.utterances]
        too_short = -(-dataset.lengths // task.model.frame_stride) < needed
        dataset = dataset.without(too_short.tolist(), f"are too short for their labels to have a {role} loss")
    return dataset


class TranscriptBound:
    """How many labels a CTC transcript can have in a grid of so many steps. Each value is compiled."""

    def __init__(self, task: Task, dataset: Dataset) -> None:
        self._lengths = dataset.lengths
        counts = [[len(runs.ids) for runs in dataset.labels[name].utterances] for name in task.ctc_outputs]
        self._counts = np.array([[0] * len(self._lengths), *counts]).max(axis=0)

    def __call__(self, steps: int) -> int:
        return -(-int(self._counts[self._lengths <= steps].max(initial=0)) // 16) * 16
