"""Adding up losses and errors over an epoch, in float64 on the host."""

from dataclasses import dataclass, field
from typing import SupportsFloat

import numpy as np

from senone.learners.auto_adjust import Criteria
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING
from senone.runtime import processes
from senone.scoring.edit_distance import EditDistance
from senone.training.objective import Measured
from senone.training.task import Task


@dataclass
class Tally:
    """Sums by output. An error rate is `errors / chances`: frames, or for CTC the reference's phones."""

    frames: int = 0
    losses: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    chances: dict[str, float] = field(default_factory=dict)

    def add(self, task: Task, grids: Indices, measured: Measured) -> None:
        """Count some minibatches. `grids` and each array of `measured` have an entry for each."""
        frames = int(np.count_nonzero(grids != PADDING))
        targets = np.count_nonzero(grids[:, :: task.model.frame_stride] != PADDING)
        self.frames += frames
        for name, losses in measured.losses.items():
            _increase(self.losses, name, losses.sum(dtype=np.float64))
        for name, errors in measured.errors.items():
            _increase(self.errors, name, errors.sum(dtype=np.float64))
            _increase(self.chances, name, targets)
        for name, (paths, marks) in measured.paths.items():
            for minibatch in zip(grids != PADDING, paths, marks, strict=True):
                edits, chances = _edits(task, name, *minibatch)
                _increase(self.errors, name, edits)
                _increase(self.chances, name, chances)

    def of_all_processes(self) -> "Tally":
        """Each must have counted its own share, and must call this."""
        parts = (self.losses, self.errors, self.chances)
        sums = iter(
            processes.total([self.frames, *(value for part in parts for value in part.values())]).tolist()
        )
        return Tally(int(next(sums)), *({name: next(sums) for name in part} for part in parts))

    def of_output(self, name: str) -> Criteria:
        error = self.errors[name] / self.chances[name] if name in self.errors else None
        return Criteria(self.losses.get(name, 0.0) / max(self.frames, 1), error)

    def overall(self, task: Task) -> Criteria:
        """The weighted loss, and the first output's error."""
        loss = sum(output.weight * self.of_output(name).loss for name, output in task.outputs.items())
        return Criteria(loss, self.of_output(task.first_output).error)


def _increase(sums: dict[str, float], name: str, amount: SupportsFloat) -> None:
    sums[name] = sums.get(name, 0.0) + float(amount)


def _edits(task: Task, name: str, valid: np.ndarray, paths: Indices, marks: Indices) -> tuple[float, int]:
    """The errors of greedy decoding on one minibatch, and what they are a fraction of."""
    output, lengths = task.outputs[name], valid.sum(axis=0)
    slots, steps = np.flatnonzero(lengths), -(-lengths // task.model.frame_stride)
    hypotheses = [paths[: steps[slot], slot] for slot in slots]
    references = [marks[marks[:, slot] >= 0, slot] for slot in slots]
    if not output.cntk_edit_distance:  # blanks before the phones keep equal neighbours apart
        references = [np.insert(ids, np.arange(len(ids)), output.blank_token_id) for ids in references]
    node = EditDistance(squash_inputs=True, tokens_to_ignore=(output.blank_token_id,))
    edits, phones = (int(counts.sum()) for counts in node.count_edits(hypotheses, references))
    if output.cntk_edit_distance:  # CNTK weighs each minibatch's rate by its frames
        return edits / phones * int(lengths.sum()), int(lengths.sum())
    return edits, phones
