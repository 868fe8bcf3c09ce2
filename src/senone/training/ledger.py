"""A ledger keeps one run's position, rates and checkpoints, and acts when an epoch goes wrong."""

import logging
from pathlib import Path

import jax
import numpy as np

from senone.core.errors import SenoneError, first_few
from senone.core.schedule import Schedule
from senone.learners.auto_adjust import can_roll_back, epoch_rate, how_to_clip, judge_epoch, reason_to_stop
from senone.learners.rates import nominal_size, step_rates
from senone.learners.settings import SgdSettings
from senone.reader.reader import Reader
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING
from senone.runtime import processes
from senone.training.checkpoints import EpochRecord, Position, load_checkpoint, save_checkpoint
from senone.training.feed import Block, filled_up
from senone.training.file_names import state_file, stored_states
from senone.training.objective import Measured
from senone.training.step import Plan, Stepper
from senone.training.stored_model import Model, named_arrays, restored
from senone.training.tally import Tally
from senone.training.task import Task

logger = logging.getLogger(__name__)


class Ledger:
    """A ledger opens where its folder left off. The loop moves `state` on, and brings it the results."""

    def __init__(self, task: Task, sgd: SgdSettings, reader: Reader, stepper: Stepper, folder: Path) -> None:
        self._task, self._sgd, self._reader, self._stepper, self._folder = task, sgd, reader, stepper, folder
        self.state, self.position = self._stepper.first_state(), Position()
        if places := stored_states(folder):
            self._restore(places[-1])
            logger.info("Resuming %s after epoch %d", folder, self.position.epoch)
        else:
            self.save()

    def goes_on(self) -> bool:
        return self.position.epoch < self._sgd.max_epochs and not self.reason_to_stop()

    def reason_to_stop(self) -> str | None:
        return reason_to_stop(self._sgd, self.position.adjust, self.position.epoch, self._slots)

    @property
    def _slots(self) -> Schedule[int] | None:
        settings = self._reader.settings
        return settings.nbruttsineachrecurrentiter if settings.truncated else None

    @property
    def _rate(self) -> float:
        return epoch_rate(self._sgd, self.position.adjust, self.position.epoch, self._slots)

    @property
    def epoch_frames(self) -> int:
        epoch = self.position.epoch
        return len(
            self._reader.timeline.epoch_span(epoch, self._sgd.epoch_size, self._sgd.minibatch_size.at(epoch))
        )

    def record(self, dev: Tally | None) -> EpochRecord:
        """Describe the finished epoch as a line of `metrics.jsonl`."""
        task, position = self._task, self.position
        record: EpochRecord = {"epoch": position.epoch + 1}
        for split, tally in (("train", position.tally), ("dev", dev)):
            record[f"{split}_loss"], record[f"{split}_error"] = tally.overall(task) if tally else (None, None)
            if tally and len(task.outputs) > 1:
                for name in task.outputs:
                    record[f"{split}_loss_{name}"], record[f"{split}_error_{name}"] = tally.of_output(name)
        record.update(frames=position.tally.frames, dev_frames=dev and dev.frames, seconds=position.seconds)
        return record | {"rate_per_sample": self._rate}

    def judge(self, record: EpochRecord, dev_tally: Tally | None) -> bool:
        """Keep the finished epoch or roll it back, and save. The result says whether it was kept."""
        position = self.position
        if not position.tally.frames:  # an epoch in which no utterance starts gives nothing to judge
            self.position = Position([*position.history, record], position.adjust, position.updates)
            self.save()
            return True
        judged = position.tally.overall(self._task), dev_tally.overall(self._task) if dev_tally else None
        verdict = judge_epoch(self._sgd, position.adjust, position.epoch, *judged)
        if verdict.rolled_back:
            logger.info(
                "Epoch %d made things worse: back to epoch %d", position.epoch + 1, verdict.next_epoch
            )
            self._restore((verdict.next_epoch, 0))
            self.position.adjust = verdict.state
        else:
            self.position = Position([*position.history, record], verdict.state, position.updates)
        self.save()
        return not verdict.rolled_back

    def plan(self, block: Block, frames_done: int, updates_done: int) -> Plan:
        """Give the rates for a block. The counts include blocks whose results have not come in."""
        sgd, epoch = self._sgd, self.position.epoch
        frames = np.count_nonzero(block.grids != PADDING, axis=(1, 2))
        share = np.minimum((frames_done + np.cumsum(frames) - frames / 2) / self.epoch_frames, 1)
        size = nominal_size(sgd, epoch, self._slots.at(epoch) if self._slots else None)
        rates = step_rates(
            sgd, epoch, self._rate, size, updates_done, frames, (epoch + share) / sgd.max_epochs
        )
        return Plan(
            np.int32(len(frames)),
            np.uint32(updates_done % 2**32),
            np.uint32(self._task.seed),
            np.float32(sgd.dropout_rate.at(epoch)),
            jax.tree.map(lambda column: filled_up(column, block.size), rates),
        )

    def count(self, grids: Indices, measured: Measured) -> bool:
        """Wait for a block's results and add them up. The result says whether its losses were finite."""
        position, dataset = self.position, self._reader.dataset
        measured = jax.tree.map(lambda values: values[: len(grids)], jax.device_get(measured))
        bad = np.flatnonzero(~np.isfinite(np.sum(list(measured.losses.values()), axis=0)))
        if len(bad) and not can_roll_back(self._sgd, position.epoch):
            utterances = np.unique(dataset.locate(grids[bad[0]][grids[bad[0]] != PADDING])[0])
            raise SenoneError(
                f"the loss became NaN or infinite at step {position.steps + bad[0] + 1} of epoch "
                f"{position.epoch + 1}, on {first_few([dataset.keys[index] for index in utterances])}. "
                f"{self._nan_advice}"
            )
        position.tally.add(self._task, grids, measured)
        position.steps += len(grids)
        position.updates += len(grids)
        return not len(bad)

    def reset_carry(self) -> None:
        epoch = self.position.epoch
        slots = self._reader.settings.truncated_shape(self._sgd.minibatch_size.at(epoch), epoch)[1]
        self.state = self.state._replace(carry=self._stepper.empty_carry(self.state, slots))

    def _restore(self, place: tuple[int, int]) -> None:
        file = state_file(self._folder, *place)
        self.position, arrays = load_checkpoint(file)
        self.state = self.state._replace(carry={})
        if self.position.steps:
            self.reset_carry()
        # A checkpoint without a module's variables comes from a run in which they stood still.
        unchanged = named_arrays({"variables": self.state.variables})
        self.state = restored(self.state, unchanged | arrays, file)

    def save(self) -> None:
        """Every process calls this, and can read the files afterwards. The first one writes them."""
        if not self.position.steps:
            self.state = self.state._replace(carry={})
        self._check_weights()
        model = Model(self._task, self._stepper.network(self.state), self.position.epoch)
        processes.wait_for_all()
        if jax.process_index() == 0:
            interval = self._sgd.auto_adjust.learn_rate_adjust_interval
            save_checkpoint(self._folder, self.position, self.state, model, interval)
        processes.wait_for_all()

    @property
    def _nan_advice(self) -> str:
        remedy = f"Lower the learning rate, or {how_to_clip(self._sgd)}."
        return f"The last good checkpoint is kept in {self._folder}. {remedy}"

    def _check_weights(self) -> None:
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.device_get(self.state.params))):
            raise SenoneError(
                f"the weights became NaN or infinite at update {self.position.updates}. {self._nan_advice}"
            )
