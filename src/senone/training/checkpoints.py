"""A run's checkpoints are a model for each epoch, and the states that training can go on from."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from senone.core.files import write_text
from senone.formats.tensor_file import read_tensors, write_tensors
from senone.learners.auto_adjust import AdjustState
from senone.training.file_names import METRICS_FILE, epoch_model, state_file, stored_epochs, stored_states
from senone.training.step import TrainState
from senone.training.stored_model import Model, named_arrays
from senone.training.tally import Tally

EpochRecord = dict[str, Any]
"""This is a line of `metrics.jsonl`."""


@dataclass
class Position:
    """This says how far training has come. The order of the data follows from this alone."""

    history: list[EpochRecord] = field(default_factory=list)
    adjust: AdjustState = field(default_factory=AdjustState)
    updates: int = 0
    # Of the epoch under way:
    steps: int = 0
    seconds: float = 0.0
    tally: Tally = field(default_factory=Tally)

    @property
    def epoch(self) -> int:
        """This is the number of finished epochs."""
        return len(self.history)


def save_checkpoint(
    folder: Path, position: Position, state: TrainState, model: Model, rollback_interval: int
) -> None:
    """Each state is one file that appears whole or not at all, so the newest one can always be resumed."""
    place = position.epoch, position.steps
    rolled_back = [state_file(folder, *later) for later in reversed(stored_states(folder)) if later > place]
    rolled_back += [file for epoch, file in stored_epochs(folder).items() if epoch > position.epoch]
    for file in rolled_back:
        file.unlink()
    if not position.steps:
        model.save(epoch_model(folder, position.epoch))
    # Before the state, so that a run which is killed between the two never ends with a line missing.
    write_text(folder / METRICS_FILE, "".join(json.dumps(line) + "\n" for line in position.history))
    write_tensors(state_file(folder, *place), "checkpoint", asdict(position), named_arrays(state))
    rollback = position.epoch - position.epoch % rollback_interval, 0
    for earlier in set(stored_states(folder)) - {place, rollback}:
        state_file(folder, *earlier).unlink()


def load_checkpoint(file: Path) -> tuple[Position, dict[str, Any]]:
    header, arrays = read_tensors(file, "checkpoint")
    header.pop("data", None)  # format 1 kept a checksum of the features here
    header.update(adjust=AdjustState(**header["adjust"]), tally=Tally(**header["tally"]))
    return Position(**header), arrays
