"""The `SGD` block's schedules become the numbers that each update needs.

They are worked out on the host in float64 and passed to the compiled step as data. So a new rate
compiles nothing, and a momentum per sample such as 0.9999 keeps its digits. Epochs and updates
are counted from 0.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from senone.learners.settings import ADAM_FAMILY, CosineDecay, CyclePolicy, CyclicalRate, SgdSettings

Column: TypeAlias = Any  # a NumPy array on the host, and a traced scalar inside the step

DEFAULT_MOMENTUM_PER_MB = 0.9
LARGEST_FLOAT32_BELOW_ONE = np.nextafter(np.float32(1), np.float32(0))


class StepRates(NamedTuple):
    """Each column is float32 `[steps]` from `step_rates`. A learner takes one step's scalars."""

    frames: Column  # n, the real frames in the minibatch
    rate: Column  # eta, per sample
    momentum: Column  # mu
    gain: Column  # 1 - mu
    variance_momentum: Column  # b, the memory of the squared gradient's mean
    bias_correction: Column  # Adam's sqrt(1 - b^t) / (1 - mu^t), at update t = 1, 2, ...


def nominal_size(sgd: SgdSettings, epoch: int, slots_if_truncated: int | None = None) -> int:
    """Give B, the size in frames that the per-minibatch keys refer to.

    `slots_if_truncated` is `nbruttsineachrecurrentiter` if the reader truncates, and otherwise 1 or None.
    """
    size = sgd.minibatch_size.at(epoch)
    return size if sgd.truncated is False or size == 1 else size * (slots_if_truncated or 1)


def listed_rate(sgd: SgdSettings, epoch: int, nominal_size: int) -> float:
    """Give the rate per sample that is written for an epoch; of a cyclical rate, its peak."""
    if sgd.learning_rates_per_mb is not None:
        return sgd.learning_rates_per_mb.at(epoch) / nominal_size
    if sgd.learning_rates_per_sample is not None:
        return sgd.learning_rates_per_sample.at(epoch)
    assert sgd.cyclical_rate is not None  # SgdSettings insists on one of the three
    return sgd.cyclical_rate.max_rate


def momentum_per_sample(sgd: SgdSettings, epoch: int, nominal_size: int) -> float:
    """Give m, from whichever momentum key is set. CNTK's logs call `m**B` the effective momentum."""
    if sgd.momentum_per_sample is not None:
        return sgd.momentum_per_sample.at(epoch)
    if sgd.momentum_as_time_constant is not None:
        frames = sgd.momentum_as_time_constant.at(epoch)
        return math.exp(-1 / frames) if frames else 0.0
    per_minibatch = DEFAULT_MOMENTUM_PER_MB if sgd.momentum_per_mb is None else sgd.momentum_per_mb.at(epoch)
    return per_minibatch ** (1 / nominal_size)


def time_constant(momentum_per_sample: float) -> float:
    """Give the frames after which a gradient's share of the velocity has fallen to 1/e.

    >>> round(time_constant(0.9 ** (1 / 256)), 1)
    2429.8
    """
    return -1 / math.log(momentum_per_sample) if momentum_per_sample else 0.0


def step_rates(
    sgd: SgdSettings,
    epoch: int,
    rate_per_sample: float | None,
    nominal_size: int,
    first_update: int,
    frames: ArrayLike,
    progress: ArrayLike,
) -> StepRates:
    """Give the numbers for consecutive updates of one epoch.

    `first_update` counts the updates made before these, in all epochs. `frames` `[steps]` counts each
    minibatch's real frames, and `progress` `[steps]` is its place in the whole training, from 0 to 1.
    """
    frames = np.asarray(frames, np.float64)
    updates = first_update + np.arange(len(frames))

    rate = np.full_like(frames, rate_per_sample or 0)
    if sgd.cyclical_rate is not None:
        rate *= _cyclical_factor(sgd.cyclical_rate, updates)
    if sgd.cosine_decay is not None:
        rate *= _cosine_factor(sgd.cosine_decay, np.asarray(progress, np.float64))

    span = np.full_like(frames, nominal_size) if _momentum_is_per_update(sgd) else frames
    momentum = momentum_per_sample(sgd, epoch, nominal_size) ** span

    if sgd.variance_momentum_per_update is None:
        variance_momentum = np.exp(-frames / sgd.variance_time_constant)
    else:
        variance_momentum = np.full_like(frames, sgd.variance_momentum_per_update)
    # The learners form 1 - b in float32, as CNTK does, and that must not be 0.
    variance_momentum = np.minimum(variance_momentum, LARGEST_FLOAT32_BELOW_ONE)

    seen = 1 - momentum ** (updates + 1)
    correction = np.sqrt(1 - variance_momentum ** (updates + 1)) / np.where(seen > 0, seen, 1)
    columns = frames, rate, momentum, 1 - momentum, variance_momentum, correction
    return StepRates(*(column.astype(np.float32) for column in columns))


def _momentum_is_per_update(sgd: SgdSettings) -> bool:
    """CNTK's Adam takes a plain momentum as it stands, whatever the minibatch's size."""
    per_sample = sgd.momentum_per_sample or sgd.momentum_as_time_constant
    return sgd.grad_update_type in ADAM_FAMILY and per_sample is None


def _cyclical_factor(cycle: CyclicalRate, updates: NDArray[np.int64]) -> NDArray[np.float64]:
    """Give the cyclical rate over its peak."""
    cycles_done, phase = np.divmod(updates, 2 * cycle.half_cycle_updates)
    height = 1 - np.abs(phase / cycle.half_cycle_updates - 1)
    if cycle.policy is CyclePolicy.TRIANGULAR2:
        height *= 0.5**cycles_done
    floor = cycle.base_rate / cycle.max_rate
    return floor + (1 - floor) * height


def _cosine_factor(decay: CosineDecay, progress: NDArray[np.float64]) -> NDArray[np.float64]:
    warm_up = decay.warm_up_fraction
    climb = np.minimum(progress / warm_up, 1) if warm_up else 1.0
    angle = np.pi * np.clip((progress - warm_up) / (1 - warm_up), 0, 1)
    return climb * (decay.final_factor + (1 - decay.final_factor) * (1 + np.cos(angle)) / 2)
