"""A tally adds up losses and errors over an epoch, in float64 on the host."""

from dataclasses import dataclass, field
from typing import SupportsFloat

import numpy as np

from senone.learners.auto_adjust import Criteria
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING
from senone.runtime import processes
from senone.training.objective import Measured
from senone.training.task import Task


@dataclass
class Tally:
    """These are sums by output. An error rate is `errors / chances`, which are frames or reference phones."""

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
        for name, paths in measured.paths.items():
            for lengths, *arrays in zip(np.count_nonzero(grids != PADDING, axis=1), *paths, strict=True):
                steps = -(-lengths // task.model.frame_stride)
                edits, chances = task.outputs[name].count_errors(steps, int(lengths.sum()), *arrays)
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
        """Give the weighted loss, and the first output's error."""
        loss = sum(output.weight * self.of_output(name).loss for name, output in task.outputs.items())
        return Criteria(loss, self.of_output(task.first_output).error)


def _increase(sums: dict[str, float], name: str, amount: SupportsFloat) -> None:
    sums[name] = sums.get(name, 0.0) + float(amount)
