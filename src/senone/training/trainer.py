"""The one training loop."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import jax
import numpy as np

from senone.core.errors import SenoneError, first_few
from senone.core.progress import Advance, Progress
from senone.core.schedule import Schedule
from senone.learners.auto_adjust import can_roll_back, epoch_rate, judge_epoch, reason_to_stop
from senone.learners.rates import nominal_size, step_rates
from senone.learners.settings import SgdSettings
from senone.nets.network import Network
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING
from senone.runtime import processes
from senone.runtime.interrupts import deferred_interrupts
from senone.runtime.settings import Precision
from senone.training.checkpoints import Checkpoints, EpochRecord, Position
from senone.training.data import TrainingData
from senone.training.feed import Block, filled_up
from senone.training.objective import Measured
from senone.training.step import Plan, Stepper
from senone.training.stored_model import Model, named_arrays, restored
from senone.training.tally import Tally
from senone.training.task import Task
from senone.training.transcripts import TranscriptBound

logger = logging.getLogger(__name__)

OnEpoch = Callable[[EpochRecord, SgdSettings], None]

SAVE_EVERY_SECONDS = 120
_BLOCKS_IN_FLIGHT = 2


def ignore_epoch(record: EpochRecord, sgd: SgdSettings) -> None:
    """The `OnEpoch` for callers that show nothing."""


class Trainer:
    """Trains one network with one `SGD` block into one folder, from where that folder left off."""

    def __init__(
        self,
        data: TrainingData,
        task: Task,
        network: Network,
        sgd: SgdSettings,
        precision: Precision,
        folder: Path,
    ) -> None:
        self._data, self._task, self._sgd, self._folder = data, task, sgd, folder
        self._reader = data.feed.reader
        self._stepper = Stepper(task, network, sgd, precision, data.feed.sharing, data.augmentation)
        self._bound = TranscriptBound(task, self._reader.dataset)
        self._checkpoints = Checkpoints(folder, sgd.auto_adjust.learn_rate_adjust_interval)
        self._state, self._position = self._stepper.first_state(), Position()
        if places := self._checkpoints.places():
            self._restore(places[-1])
            logger.info("Resuming %s after epoch %d", folder, self._position.epoch)
        else:
            self._save()

    def run(self, progress: Progress, on_epoch: OnEpoch) -> list[EpochRecord]:
        """Train to the end, and give the record of each epoch."""
        while self._goes_on():
            with closing(
                self._data.feed.blocks(self._sgd, self._position.epoch, self._position.steps)
            ) as blocks:
                while self._epoch(blocks, progress, on_epoch) and self._goes_on():
                    pass
        if self._position.epoch < self._sgd.max_epochs:
            logger.info("Stopped after epoch %d: %s", self._position.epoch, self._reason_to_stop())
        return self._position.history

    def _goes_on(self) -> bool:
        return self._position.epoch < self._sgd.max_epochs and not self._reason_to_stop()

    def _reason_to_stop(self) -> str | None:
        return reason_to_stop(self._sgd, self._position.adjust, self._position.epoch, self._slots)

    @property
    def _slots(self) -> Schedule[int] | None:
        settings = self._reader.settings
        return settings.nbruttsineachrecurrentiter if settings.truncated else None

    @property
    def _rate(self) -> float:
        return epoch_rate(self._sgd, self._position.adjust, self._position.epoch, self._slots)

    @property
    def _epoch_frames(self) -> int:
        epoch = self._position.epoch
        return len(
            self._reader.timeline.epoch_span(epoch, self._sgd.epoch_size, self._sgd.minibatch_size.at(epoch))
        )

    def _epoch(self, blocks: Iterator[Block | None], progress: Progress, on_epoch: OnEpoch) -> bool:
        """Train, validate and judge one epoch. The result says whether `blocks` is still in step."""
        position = self._position
        with progress.task(
            f"Epoch {position.epoch + 1}/{self._sgd.max_epochs}", self._epoch_frames
        ) as advance:
            advance(position.tally.frames)
            if not position.steps:
                self._reset_carry()
            with deferred_interrupts() as interrupted:
                finished = self._train_on(blocks, advance, interrupted)
            if not finished and np.isfinite(position.tally.overall(self._task).loss):
                raise KeyboardInterrupt  # the signal came to another process
        with deferred_interrupts():
            return self._conclude_epoch(on_epoch)

    def _conclude_epoch(self, on_epoch: OnEpoch) -> bool:
        """Validate, judge and save. The result says whether the epoch was kept."""
        position, dev = self._position, self._data.dev
        dev_tally = dev.tally(self._stepper.network(self._state)).of_all_processes() if dev else None
        record = epoch_record(self._task, position, dev_tally, self._rate)
        on_epoch(record, self._sgd)
        if not position.tally.frames:  # an epoch in which no utterance starts gives nothing to judge
            self._position = Position([*position.history, record], position.adjust, position.updates)
            self._save()
            return True
        judged = position.tally.overall(self._task), dev_tally.overall(self._task) if dev_tally else None
        verdict = judge_epoch(self._sgd, position.adjust, position.epoch, *judged)
        if verdict.rolled_back:
            logger.info(
                "Epoch %d made things worse: back to epoch %d", position.epoch + 1, verdict.next_epoch
            )
            self._restore((verdict.next_epoch, 0))
            self._position.adjust = verdict.state
        else:
            self._position = Position([*position.history, record], verdict.state, position.updates)
        self._save()
        return not verdict.rolled_back

    def _train_on(
        self, blocks: Iterator[Block | None], advance: Advance, interrupted: Callable[[], bool]
    ) -> bool:
        """Run the rest of the epoch, unless a signal or a NaN that can be rolled back ends it early."""
        position, packer = self._position, self._reader.packer
        in_flight: deque[tuple[Indices, Measured]] = deque()
        saved_at = time.perf_counter()
        began = saved_at - position.seconds

        def settle(leave: int) -> bool:
            while len(in_flight) > leave:
                if not self._count(*in_flight.popleft(), advance):
                    return False
            position.seconds = time.perf_counter() - began
            return True

        frames, updates = position.tally.frames, position.updates
        while (block := next(blocks)) is not None:
            plan = self._plan(block, frames, updates)
            max_labels = packer.max_labels if packer else self._bound(block.grids.shape[1])
            self._state, measured = self._stepper(
                self._state, self._data.feed.table, block.data, plan, max_labels
            )
            in_flight.append((block.grids, measured))
            frames, updates = (
                frames + int(np.count_nonzero(block.grids != PADDING)),
                updates + len(block.grids),
            )
            due = time.perf_counter() - saved_at > SAVE_EVERY_SECONDS
            stopping, saving = processes.total([interrupted(), interrupted() or due]) > 0
            if not settle(0 if saving else _BLOCKS_IN_FLIGHT - 1):
                return False
            if saving:
                self._save()
                saved_at = time.perf_counter()
            if stopping:
                return False
        return settle(0)

    def _plan(self, block: Block, frames_done: int, updates_done: int) -> Plan:
        sgd, epoch = self._sgd, self._position.epoch
        frames = np.count_nonzero(block.grids != PADDING, axis=(1, 2))
        share = np.minimum((frames_done + np.cumsum(frames) - frames / 2) / self._epoch_frames, 1)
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

    def _count(self, grids: Indices, measured: Measured, advance: Advance) -> bool:
        """Wait for a block's results and add them up. The result says whether its losses were finite."""
        position, dataset = self._position, self._reader.dataset
        measured = jax.tree.map(lambda values: values[: len(grids)], jax.device_get(measured))
        bad = np.flatnonzero(~np.isfinite(np.sum(list(measured.losses.values()), axis=0)))
        if len(bad) and not can_roll_back(self._sgd, position.epoch):
            utterances = np.unique(dataset.locate(grids[bad[0]][grids[bad[0]] != PADDING])[0])
            raise SenoneError(
                f"the loss became NaN or infinite at step {position.steps + bad[0] + 1} of epoch "
                f"{position.epoch + 1}, on {first_few([dataset.keys[index] for index in utterances])}. "
                f"The last good checkpoint is kept in {self._folder}. {_NAN_ADVICE}"
            )
        before = position.tally.frames
        position.tally.add(self._task, grids, measured)
        position.steps += len(grids)
        position.updates += len(grids)
        advance(position.tally.frames - before)
        return not len(bad)

    def _reset_carry(self) -> None:
        epoch = self._position.epoch
        slots = self._reader.settings.truncated_shape(self._sgd.minibatch_size.at(epoch), epoch)[1]
        self._state = self._state._replace(carry=self._stepper.empty_carry(self._state, slots))

    def _restore(self, place: tuple[int, int]) -> None:
        self._position, arrays, file = self._checkpoints.load(place)
        self._state = self._state._replace(carry={})
        if self._position.steps:
            self._reset_carry()
        # A checkpoint without a module's variables comes from a run in which they stood still.
        unchanged = named_arrays({"variables": self._state.variables})
        self._state = restored(self._state, unchanged | arrays, file)

    def _save(self) -> None:
        if not self._position.steps:
            self._state = self._state._replace(carry={})
        self._check_weights()
        model = Model(self._task, self._stepper.network(self._state), self._position.epoch)
        self._checkpoints.save(self._position, self._state, model)

    def _check_weights(self) -> None:
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(jax.device_get(self._state.params))):
            raise SenoneError(
                f"the weights became NaN or infinite at update {self._position.updates}. "
                f"The last good checkpoint is kept in {self._folder}. {_NAN_ADVICE}"
            )


_NAN_ADVICE = "Lower the learning rate, or set SGD.clippingThresholdPerSample."


def epoch_record(task: Task, position: Position, dev: Tally | None, rate: float) -> EpochRecord:
    record: EpochRecord = {"epoch": position.epoch + 1}
    for split, tally in (("train", position.tally), ("dev", dev)):
        record[f"{split}_loss"], record[f"{split}_error"] = tally.overall(task) if tally else (None, None)
        if tally and len(task.outputs) > 1:
            for name in task.outputs:
                record[f"{split}_loss_{name}"], record[f"{split}_error_{name}"] = tally.of_output(name)
    record.update(frames=position.tally.frames, dev_frames=dev and dev.frames, seconds=position.seconds)
    return record | {"rate_per_sample": rate}
