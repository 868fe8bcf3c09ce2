"""A criterion is an `outputs.NAME` block, with all that is particular to one way of learning a stream."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from senone.core.choice import Choice
from senone.core.errors import SenoneError
from senone.core.plain import folded
from senone.graphs.units import Units
from senone.reader.dataset import Dataset
from senone.reader.label_index import LabelIndex
from senone.reader.settings import ReaderSettings

if TYPE_CHECKING:
    from flax import nnx
    from jax import Array

CRITERIA: dict[str, Any] = {
    "CrossEntropyWithSoftmax": "senone.criteria.cross_entropy:CrossEntropy",
    "SquareError": "senone.criteria.square_error:SquareError",
    "CTC": "senone.criteria.ctc:Ctc",
}
"""The first one that learns a kind of stream is its default."""

_BY_STREAM = "auto"

UserLoss = Callable[..., "Array"]
DecodingUnits = tuple[Units, Sequence[Sequence[str]]]
"""These are a trained model's units, and the phones of each utterance that it learnt from."""


class Targets(Enum):
    FRAME_LABELS = "labels without phoneBoundaries"
    TRANSCRIPTS = "labels with phoneBoundaries=true"
    FEATURES = "features"


class OutputStream(NamedTuple):
    """The settings say this much about a stream that is learnt."""

    name: str
    reader: ReaderSettings
    frame_stride: int
    is_first: bool
    is_moved: bool
    """Augmentation moves the frames in time."""

    @property
    def targets(self) -> Targets:
        if (labels := self.reader.label_streams.get(self.name)) is None:
            return Targets.FEATURES
        return Targets.TRANSCRIPTS if labels.phone_boundaries else Targets.FRAME_LABELS


class Prediction(NamedTuple):
    """One output's logits for a minibatch stand here beside what they should be."""

    logits: Array
    """These are `[steps, slots, dim]`, with a step for each `frame_stride` frames."""
    targets: Array
    """These are label ids `[frames, slots]`, or features `[frames, slots, dim]`."""
    valid: Array
    """This `[frames, slots]` mask is false on padding."""
    boundaries: Any
    """For transcripts, this `[frames, slots]` mask is true where a label starts."""
    frame_stride: int
    max_labels: int
    """No slot's transcript is longer than this."""
    is_packed: bool
    """Slots hold pieces of utterances."""
    head: Any
    """This is the module that gave the logits."""

    def transcripts(self) -> tuple[Array, Array, Array, Any]:
        """Give each slot's number of steps, its labels, their number, and the steps at which they start.

        The labels and their starts are `[slots, max_labels]`.
        """
        import jax.numpy as jnp

        (frames, slots), marks = self.targets.shape, self.boundaries
        rank = jnp.where(marks, jnp.cumsum(marks, axis=0) - 1, self.max_labels)
        starts = jnp.zeros((slots, self.max_labels), jnp.int32)
        starts = starts.at[jnp.arange(slots), rank].set(jnp.arange(frames)[:, None], mode="drop")
        steps = self.valid[:: self.frame_stride].sum(axis=0)
        labels = jnp.take_along_axis(self.targets.T, starts, axis=1)
        return steps, labels, marks.sum(axis=0), starts // self.frame_stride


@dataclass(frozen=True)
class Criterion(Choice):
    """A subclass names the `Targets` that it `learns`, and has a `loss`. Its fields are keys of the block.

    A block that names no criterion is an instance of this class until `for_stream` has chosen one.
    Methods that are traced import JAX themselves, because reading settings must not.
    """

    chosen_by = "criterion"
    variants = CRITERIA
    name_when_empty = "Output"  # the names of runs' folders depend on it

    learns: ClassVar[Targets]
    normalizes_targets: ClassVar[bool] = False

    criterion: str | None = None
    weight: float = 1.0

    # Choosing a class for a block

    @classmethod
    def variant(cls, name: str) -> Any:
        if name == _BY_STREAM:
            return Criterion
        entry = "senone.criteria.user:UserCriterion" if "." in name else CRITERIA.get(_spelt(name))
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry

    @classmethod
    def default_name(cls, keys: set[str]) -> str:
        return _BY_STREAM

    @classmethod
    def narrowed(cls, block: Mapping[str, Any], key: str = "") -> tuple[Any, dict[str, Any]]:
        """A block that names no criterion gets the first class that takes its keys, and stays unnamed."""
        if cls is Criterion and "standard" in block:
            return pkgutil.resolve_name("senone.criteria.user:UserProxy").narrowed(block, key)
        rest = {name: value for name, value in block.items() if folded(name) != "criterion"}
        given = next((block[name] for name in block if name not in rest), cls is not Criterion or None)
        for name in (_BY_STREAM, *CRITERIA) if given is None else ():
            with suppress(SenoneError):
                variant, values = super().narrowed({**rest, "criterion": name}, key)
                return variant, values | {"criterion": None}
        variant, values = super().narrowed(block, key)
        name = values["criterion"]
        return variant, values | {"criterion": None if name == _BY_STREAM else _spelt(name)}

    def for_stream(self, stream: OutputStream) -> Criterion:
        """Give this criterion or, if the block names none, the stream's. The settings alone are checked."""
        chosen = self
        if self.criterion is None and type(self) in (Criterion, *map(self.variant, CRITERIA)):
            name = default_name(stream.targets)
            keys = {field.name: getattr(self, field.name) for field in fields(self)}
            variant, keys = Criterion.narrowed(keys | {"criterion": name}, f"outputs.{stream.name}")
            chosen = variant(**keys)
        if chosen.learns is not stream.targets:
            raise SenoneError(
                f"outputs.{stream.name}.criterion does not suit reader.{stream.name}: "
                f"it takes {chosen.learns.value}, not {stream.targets.value}"
            )
        chosen.check(stream)
        return chosen

    # Before training

    def check(self, stream: OutputStream) -> None:
        """Refuse settings that this criterion cannot learn with."""
        if stream.frame_stride > 1 and self.learns is not Targets.TRANSCRIPTS:
            raise SenoneError(
                f"model.frameStride above 1 suits only CTC, but {stream.name} has a target for each frame; "
                "set model.frameStride=1"
            )

    def fitted(self, stream: OutputStream, dim: int) -> Criterion:
        """Give the criterion that a model is stored with, once its stream's width is known."""
        return self

    @property
    def needs_times(self) -> bool:
        """Tell whether transcripts must come with their labels' times."""
        return False

    def learnable(self, name: str, dataset: Dataset, frame_stride: int, role: str) -> Dataset:
        """Check the stream `name` of a "training" or "validation" set, and leave out what has no loss."""
        return dataset

    def check_training_set(self, name: str, dataset: Dataset) -> None:
        """Warn of anything that the stream `name` cannot teach."""

    def head(self, linear: nnx.Module, hidden_dim: int, dim: int, seed: int) -> nnx.Module:
        """Give the module for which `module([hidden], dtype)` is the logits. `linear` is the usual one."""
        return linear

    def log_prior(self, means: np.ndarray) -> np.ndarray | None:
        """Give what decoding subtracts from the logits. For labels, `means` are their shares of frames."""
        return None

    # On the device

    def loss(self, prediction: Prediction) -> Array:
        """Give the sum of a minibatch's losses, to which padding adds nothing."""
        raise NotImplementedError(f"{type(self).__name__} has no method loss")

    def user_loss(self, function: UserLoss, prediction: Prediction) -> Array:
        """Give the same sum for a function with the signature of Optax's losses."""
        from senone.criteria.frame_losses import summed_over_frames

        logits, targets, valid, _, stride, *_ = prediction
        return stride * summed_over_frames(function, logits, targets[::stride], valid[::stride])

    def errors(self, prediction: Prediction) -> Array | None:
        """Count the steps that are wrong, if the device can."""
        return None

    def paths(self, prediction: Prediction) -> tuple[Array, ...]:
        """Give `[..., slots]` arrays for `count_errors`, if errors are counted on the host."""
        return ()

    # On the host

    def count_errors(self, steps: np.ndarray, frames: int, *paths: np.ndarray) -> tuple[float, float]:
        """Give a minibatch's errors, and what they are a fraction of. `steps` has each slot's length."""
        raise NotImplementedError(f"{type(self).__name__} has paths, but no method count_errors")

    @property
    def blank(self) -> int | None:
        """This is the column that stands for no label, if there is one."""
        return None

    def decoding_units(self, labels: LabelIndex) -> DecodingUnits | None:
        """Give the units to decode with and the training set's phones, unless the output is not decoded."""
        return None

    @property
    def has_user_head(self) -> bool:
        """Tell whether building the network imports the user's class."""
        return False


def default_name(targets: Targets) -> str:
    return next(name for name in CRITERIA if Criterion.variant(name).learns is targets)


def _spelt(name: str) -> str:
    return next((known for known in CRITERIA if known.lower() == name.lower()), name)
