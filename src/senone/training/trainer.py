"""This is the one training loop."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from senone.core.progress import Advance, Progress
from senone.learners.settings import SgdSettings
from senone.nets.network import Network
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING
from senone.runtime import processes
from senone.runtime.interrupts import deferred_interrupts
from senone.runtime.settings import Precision
from senone.training.checkpoints import EpochRecord
from senone.training.data import TrainingData
from senone.training.feed import Block
from senone.training.ledger import Ledger
from senone.training.objective import Measured
from senone.training.step import Stepper
from senone.training.task import Task
from senone.training.transcripts import TranscriptBound

logger = logging.getLogger(__name__)

OnEpoch = Callable[[EpochRecord, SgdSettings], None]

SAVE_EVERY_SECONDS = 120
_BLOCKS_IN_FLIGHT = 2


def ignore_epoch(record: EpochRecord, sgd: SgdSettings) -> None:
    """Callers that show nothing use this as their `OnEpoch`."""


class Trainer:
    """The loop feeds blocks to the compiled step, and hands the results to the run's `Ledger`."""

    def __init__(
        self,
        data: TrainingData,
        task: Task,
        network: Network,
        sgd: SgdSettings,
        precision: Precision,
        folder: Path,
    ) -> None:
        self._data, self._task, self._sgd = data, task, sgd
        self._stepper = Stepper(task, network, sgd, precision, data.feed.sharing, data.augmentation)
        self._bound = TranscriptBound(task, data.feed.reader.dataset)
        self._ledger = Ledger(task, sgd, data.feed.reader, self._stepper, folder)

    def run(self, progress: Progress, on_epoch: OnEpoch) -> list[EpochRecord]:
        """Train to the end, and give the record of each epoch."""
        ledger, feed = self._ledger, self._data.feed
        while ledger.goes_on():
            with closing(feed.blocks(self._sgd, ledger.position.epoch, ledger.position.steps)) as blocks:
                while self._epoch(blocks, progress, on_epoch) and ledger.goes_on():
                    pass
        if ledger.position.epoch < self._sgd.max_epochs:
            logger.info("Stopped after epoch %d: %s", ledger.position.epoch, ledger.reason_to_stop())
        return ledger.position.history

    def _epoch(self, blocks: Iterator[Block | None], progress: Progress, on_epoch: OnEpoch) -> bool:
        """Train, validate and judge one epoch. The result says whether `blocks` is still in step."""
        ledger, position, dev = self._ledger, self._ledger.position, self._data.dev
        with progress.task(
            f"Epoch {position.epoch + 1}/{self._sgd.max_epochs}", ledger.epoch_frames
        ) as advance:
            advance(position.tally.frames)
            if not position.steps:
                ledger.reset_carry()
            with deferred_interrupts() as interrupted:
                finished = self._train_on(blocks, advance, interrupted)
            if not finished and np.isfinite(position.tally.overall(self._task).loss):
                raise KeyboardInterrupt  # the signal came to another process
        with deferred_interrupts():
            dev_tally = dev.tally(self._stepper.network(ledger.state)).of_all_processes() if dev else None
            record = ledger.record(dev_tally)
            on_epoch(record, self._sgd)
            return ledger.judge(record, dev_tally)

    def _train_on(
        self, blocks: Iterator[Block | None], advance: Advance, interrupted: Callable[[], bool]
    ) -> bool:
        """Run the rest of the epoch, unless a signal or a NaN that can be rolled back ends it early."""
        ledger, position, packer = self._ledger, self._ledger.position, self._data.feed.reader.packer
        in_flight: deque[tuple[Indices, Measured]] = deque()
        saved_at = time.perf_counter()
        began = saved_at - position.seconds

        def settle(leave: int) -> bool:
            while len(in_flight) > leave:
                before = position.tally.frames
                is_finite = ledger.count(*in_flight.popleft())
                advance(position.tally.frames - before)
                if not is_finite:
                    return False
            position.seconds = time.perf_counter() - began
            return True

        frames, updates = position.tally.frames, position.updates
        while (block := next(blocks)) is not None:
            plan = ledger.plan(block, frames, updates)
            max_labels = packer.max_labels if packer else self._bound(block.grids.shape[1])
            ledger.state, measured = self._stepper(
                ledger.state, self._data.feed.table, block.data, plan, max_labels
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
                ledger.save()
                saved_at = time.perf_counter()
            if stopping:
                return False
        return settle(0)
