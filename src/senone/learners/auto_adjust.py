"""CNTK's `AdjustAfterEpoch` decides each epoch's rate, and whether to keep the epoch, redo it or stop.

With adjustment off, the same calls give the listed rates and keep every epoch:

    state, epoch = AdjustState(), 0
    while epoch < sgd.max_epochs and not reason_to_stop(sgd, state, epoch, slots):
        train, dev = run_epoch(epoch, epoch_rate(sgd, state, epoch, slots))
        verdict = judge_epoch(sgd, state, epoch, train, dev)
        if verdict.rolled_back:
            restore(verdict.next_epoch)
        state, epoch = verdict.state, verdict.next_epoch

Epochs are counted from 0. `slots` is `nbruttsineachrecurrentiter` if the reader truncates.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from senone.core.errors import SenoneError
from senone.core.schedule import Schedule
from senone.learners.rates import listed_rate, nominal_size
from senone.learners.settings import AutoAdjust, SgdSettings


@dataclass(frozen=True)
class AdjustState:
    """Each checkpoint saves this, and `AdjustState(**json.loads(json.dumps(asdict(state))))` equals it."""

    rate_factor: float = 1.0  # the product of all increases and decreases so far
    accepted_criterion: float | None = None  # the mean over the last interval that was kept
    interval_sum: float = 0.0  # of the criterion, over the epochs since then
    reducing: bool = False  # `continueReduce` has been set off
    finished: bool = False


class Criteria(NamedTuple):
    """These are an epoch's means per frame. `error` is None for a model that has no error rate."""

    loss: float
    error: float | None = None


class Verdict(NamedTuple):
    """If `rolled_back`, restore the weights, learner state and counts of `next_epoch` finished epochs.

    Do so even if `state.finished`, and always go on with this `state`, never the checkpoint's.
    """

    state: AdjustState
    next_epoch: int
    rolled_back: bool = False


def epoch_rate(sgd: SgdSettings, state: AdjustState, epoch: int, slots: Schedule[int] | None = None) -> Any:
    """Give the rate per sample, or None if `SGD.optimizer` has its own.

    Once the rate is automatic, a new size of minibatch does not change it.
    """
    if sgd.optimizer:
        return None
    if sgd.auto_adjust.enabled:
        epoch = min(epoch, _num_listed_rates(sgd) - 1)
    return state.rate_factor * listed_rate(
        sgd, epoch, nominal_size(sgd, epoch, slots.at(epoch) if slots else None)
    )


def reason_to_stop(
    sgd: SgdSettings, state: AdjustState, epoch: int, slots: Schedule[int] | None = None
) -> str | None:
    """Say why training ends early, before `epoch`, or give None if it goes on."""
    if state.finished:
        return "SGD.AutoAdjust found no further improvement"
    rate, least = epoch_rate(sgd, state, epoch, slots), sgd.min_learning_rate_per_sample
    if rate is not None and rate < least:
        return f"the rate per sample, {rate:.8g}, is below SGD.minLearningRatePerSample ({least:g})"
    return None


def can_roll_back(sgd: SgdSettings, epoch: int) -> bool:
    """Say whether a bad result of this epoch, such as a NaN, would be undone."""
    return sgd.auto_adjust.load_best_model and _adjusts_after(sgd, epoch)


def judge_epoch(
    sgd: SgdSettings, state: AdjustState, epoch: int, train: Criteria, dev: Criteria | None = None
) -> Verdict:
    """Weigh up a finished epoch. A NaN or infinite loss is an error, unless it can be rolled back."""
    rules, interval = sgd.auto_adjust, sgd.auto_adjust.learn_rate_adjust_interval
    criterion = _criterion(rules, train, dev)
    diverged = not math.isfinite(criterion)
    if diverged and not can_roll_back(sgd, epoch):
        raise SenoneError(
            f"the loss of epoch {epoch + 1} is NaN or infinite: "
            f"lower the learning rate, or {how_to_clip(sgd)}"
        )
    if (epoch + 1) % interval:
        return Verdict(replace(state, interval_sum=state.interval_sum + criterion), epoch + 1)

    current, previous = (state.interval_sum + criterion) / interval, state.accepted_criterion
    state = replace(state, interval_sum=0.0)
    if not _adjusts_after(sgd, epoch) or (previous is None and not diverged):
        return Verdict(replace(state, accepted_criterion=current), epoch + 1)

    if diverged or previous is None:
        worse, stalled, leapt = True, True, False
    else:
        worse = current > previous
        stalled = previous - current <= rules.reduce_learn_rate_if_improve_less_than * previous
        leapt = previous - current > rules.increase_learn_rate_if_improve_more_than * previous
    adjusted = _adjusted(rules, state, stalled, leapt)
    if not (worse and rules.load_best_model):
        return Verdict(replace(adjusted, accepted_criterion=current), epoch + 1)
    if adjusted.rate_factor >= state.rate_factor:  # CNTK would repeat the same failure for ever
        adjusted = replace(adjusted, finished=True)
    return Verdict(adjusted, epoch + 1 - interval, rolled_back=True)


def how_to_clip(sgd: SgdSettings) -> str:
    """Give the advice for a run that has diverged."""
    return "chain the optimiser after optax.clip" if sgd.optimizer else "set SGD.clippingThresholdPerSample"


def _num_listed_rates(sgd: SgdSettings) -> int:
    rates = sgd.learning_rates_per_mb or sgd.learning_rates_per_sample
    return len(rates.values) if rates else 1


def _adjusts_after(sgd: SgdSettings, epoch: int) -> bool:
    ends_interval = (epoch + 1) % sgd.auto_adjust.learn_rate_adjust_interval == 0
    return sgd.auto_adjust.enabled and not sgd.optimizer and ends_interval and epoch >= _num_listed_rates(sgd)


def _criterion(rules: AutoAdjust, train: Criteria, dev: Criteria | None) -> float:
    """Give the figure that steers the rate. A diverged model's error rate must not count."""
    judged = dev if dev is not None and rules.use_cv_set_control_lr_if_cv_exists else train
    if not (math.isfinite(train.loss) and math.isfinite(judged.loss)):
        return math.nan
    by_error = rules.use_eval_criterion_control_lr
    return float(judged.error if by_error and judged.error is not None else judged.loss)


def _adjusted(rules: AutoAdjust, state: AdjustState, stalled: bool, leapt: bool) -> AdjustState:
    if stalled and state.reducing:
        return replace(state, finished=True)
    if stalled or state.reducing:
        factor = state.rate_factor * rules.learn_rate_decrease_factor
        return replace(state, rate_factor=factor, reducing=rules.continue_reduce)
    if leapt and not rules.continue_reduce:
        return replace(state, rate_factor=state.rate_factor * rules.learn_rate_increase_factor)
    return state
