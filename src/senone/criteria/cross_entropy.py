"""Cross entropy learns a label for each frame."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from senone.core.errors import first_few
from senone.criteria.criterion import Criterion, DecodingUnits, OutputStream, Prediction, Targets
from senone.graphs.units import Units
from senone.reader.dataset import Dataset
from senone.reader.label_index import LabelIndex

if TYPE_CHECKING:
    from jax import Array

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CrossEntropy(Criterion):
    """A step learns the label of its first frame, and stands for all its frames."""

    learns = Targets.FRAME_LABELS

    def check(self, stream: OutputStream) -> None:
        if stream.is_first:  # labels that only help another output may be sampled
            super().check(stream)

    def check_training_set(self, name: str, dataset: Dataset) -> None:
        index = dataset.labels[name]
        pairs = zip(index.utterances, dataset.lengths.tolist(), strict=True)
        seen = np.concatenate([runs.ids[runs.durations(length) > 0] for runs, length in pairs])
        if unseen := np.delete(index.names, seen).tolist():
            logger.warning("%d of the %s never occur in training: %s", len(unseen), name, first_few(unseen))

    def log_prior(self, means: np.ndarray) -> np.ndarray:
        # CNTK's floor of -85 would make a state that was never seen win every frame.
        return np.log(np.where(means > 0, means, 1))

    def loss(self, prediction: Prediction) -> Array:
        from senone.criteria.frame_losses import cross_entropy

        logits, targets, valid, _, stride, *_ = prediction
        return stride * cross_entropy(logits, targets[::stride], valid[::stride])

    def errors(self, prediction: Prediction) -> Array:
        from senone.criteria.frame_losses import classification_errors

        logits, targets, valid, _, stride, *_ = prediction
        return classification_errors(logits, targets[::stride], valid[::stride])

    def decoding_units(self, labels: LabelIndex) -> DecodingUnits:
        alignments = (
            list(zip(runs.ids.tolist(), np.diff(runs.ends, prepend=0).tolist(), strict=True))
            for runs in labels.utterances
            if runs.ends is not None
        )
        return (labels.units or Units.from_names(labels.names)).counted(alignments)
