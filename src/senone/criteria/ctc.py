"""Connectionist temporal classification learns transcripts, whose times it need not know."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from senone.core.errors import Faults, SenoneError, first_few
from senone.criteria.criterion import Criterion, DecodingUnits, OutputStream, Prediction, Targets, UserLoss
from senone.graphs.units import Units
from senone.reader.dataset import Dataset
from senone.reader.label_index import LabelIndex
from senone.scoring.edit_distance import EditDistance

if TYPE_CHECKING:
    from jax import Array


@dataclass(frozen=True)
class Ctc(Criterion):
    learns = Targets.TRANSCRIPTS

    delay_constraint: int = -1
    blank_token_id: int = -1
    """A negative id counts from the end of the label list."""
    cntk_edit_distance: bool = False
    """Report CNTK's `EditDistanceError`, which merges equal neighbours, in place of the phone error rate."""

    @property
    def blank(self) -> int:
        return self.blank_token_id

    @property
    def needs_times(self) -> bool:
        return self.delay_constraint >= 0

    def check(self, stream: OutputStream) -> None:
        if not stream.reader.whole_utterances:
            raise SenoneError("CTC needs whole utterances: set reader.truncated=false")
        if stream.is_moved and self.needs_times:
            raise SenoneError("augmentation.speedChange moves labels in time, so delayConstraint must be -1")

    def fitted(self, stream: OutputStream, dim: int) -> Criterion:
        if not -dim <= self.blank < dim:
            raise SenoneError(f"outputs.{stream.name}.blankTokenId is {self.blank}, of only {dim} labels")
        return replace(self, blank_token_id=self.blank % dim)

    def learnable(self, name: str, dataset: Dataset, frame_stride: int, role: str) -> Dataset:
        index = dataset.labels[name]
        with Faults() as faults:
            for key, runs in zip(dataset.keys, index.utterances, strict=True):
                if self.blank in runs.ids:
                    cause = f"{key} holds {index.names[self.blank]!r}, which is CTC's blank"
                    faults.add(runs.fault(f"{cause}; end the label list with a line `_`"))
        if self.needs_times and (untimed := dataset.untimed(name)):
            raise SenoneError(
                f"outputs.{name}.delayConstraint needs label times, which these lack: {first_few(untimed)}; "
                "set it to -1"
            )
        # A blank must come between equal neighbours.
        needed = [len(runs.ids) + np.count_nonzero(np.diff(runs.ids) == 0) for runs in index.utterances]
        too_short = -(-dataset.lengths // frame_stride) < needed
        return dataset.without(too_short.tolist(), f"are too short for their labels to have a {role} loss")

    def loss(self, prediction: Prediction) -> Array:
        from senone.nets.ctc import ctc_loss

        steps, labels, counts, starts = prediction.transcripts()
        starts = starts if self.needs_times else None
        losses = ctc_loss(prediction.logits, steps, labels, counts, starts, self.blank, self.delay_constraint)
        # Every utterance has room for its labels, but a piece that is cut from one may not.
        return losses.sum(where=losses != np.inf if prediction.is_packed else None)

    def user_loss(self, function: UserLoss, prediction: Prediction) -> Array:
        """The function has the signature of `optax.ctc_loss`."""
        import jax.numpy as jnp

        steps, labels, counts, _ = prediction.transcripts()
        logits = prediction.logits.swapaxes(0, 1)
        no_step = jnp.arange(logits.shape[1]) >= steps[:, None]
        no_label = jnp.arange(labels.shape[1]) >= counts[:, None]
        losses = function(logits, no_step.astype(float), labels, no_label.astype(float), blank_id=self.blank)
        if jnp.shape(losses) != steps.shape:
            raise ValueError(f"it gave the shape {jnp.shape(losses)}, not a loss for each utterance")
        repeats = ((labels[:, 1:] == labels[:, :-1]) & ~no_label[:, 1:]).sum(axis=1)
        return losses.sum(where=(steps > 0) & (counts + repeats <= steps))

    def paths(self, prediction: Prediction) -> tuple[Array, ...]:
        """Give each step's best class, and each frame's new label or -1."""
        import jax.numpy as jnp

        return prediction.logits.argmax(axis=-1), jnp.where(prediction.boundaries, prediction.targets, -1)

    def count_errors(self, steps: np.ndarray, frames: int, *paths: np.ndarray) -> tuple[float, float]:
        """The errors are those of greedy decoding."""
        (best, marks), slots = paths, np.flatnonzero(steps)
        hypotheses = [best[: steps[slot], slot] for slot in slots]
        references = [marks[marks[:, slot] >= 0, slot] for slot in slots]
        if not self.cntk_edit_distance:  # blanks before the phones keep equal neighbours apart
            references = [np.insert(ids, np.arange(len(ids)), self.blank) for ids in references]
        node = EditDistance(squash_inputs=True, tokens_to_ignore=(self.blank,))
        edits, phones = (int(counts.sum()) for counts in node.count_edits(hypotheses, references))
        if self.cntk_edit_distance:  # CNTK weighs each minibatch's rate by its frames
            return edits / phones * frames, frames
        return edits, phones

    def decoding_units(self, labels: LabelIndex) -> DecodingUnits:
        sentences = [[labels.names[label] for label in runs.ids.tolist()] for runs in labels.utterances]
        return Units.of_ctc(labels.names, self.blank % labels.dim), sentences
