"""The `SGD` block has CNTK's keys and defaults. `docs/sgd.md` explains each key."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from math import inf
from typing import Any, NamedTuple

from senone.core.errors import Faults, SenoneError
from senone.core.schedule import Schedule


class GradUpdateType(Enum):
    NONE = "None"  # plain SGD with momentum
    ADAGRAD = "AdaGrad"
    RMSPROP = "RmsProp"
    FSADAGRAD = "FSAdaGrad"
    ADAM = "Adam"
    MUON = "Muon"  # not in CNTK


ADAM_FAMILY = {GradUpdateType.ADAM, GradUpdateType.MUON}


class AutoAdjustLr(Enum):
    NONE = "None"
    ADJUST_AFTER_EPOCH = "AdjustAfterEpoch"
    SEARCH_BEFORE_EPOCH = "SearchBeforeEpoch"  # known only so that it is refused by name


class CyclePolicy(Enum):
    TRIANGULAR = "triangular"
    TRIANGULAR2 = "triangular2"  # the height halves with each cycle


class _Range(NamedTuple):
    wording: str
    holds: Callable[[float], bool]


_COUNT = _Range("at least 1", lambda value: value >= 1)
_POSITIVE = _Range("above 0", lambda value: value > 0)
_FINITE_POSITIVE = _Range("finite and above 0", lambda value: 0 < value < inf)
_AMOUNT = _Range("finite and at least 0", lambda value: 0 <= value < inf)
_BELOW_ONE = _Range("at least 0 and below 1", lambda value: 0 <= value < 1)
_FRACTION = _Range("from 0 to 1", lambda value: 0 <= value <= 1)
_GROWTH = _Range("finite and at least 1", lambda value: 1 <= value < inf)

_Ranges = dict[str, tuple[float | Schedule[int] | Schedule[float] | None, _Range]]


def _check(block: str, ranges: _Ranges, conflicts: Iterator[str]) -> None:
    """Raise every value that is out of its range, and every conflict between keys, together."""
    with Faults() as faults:
        for key, (setting, allowed) in ranges.items():
            values = setting.values if isinstance(setting, Schedule) else (setting,)
            if not all(value is None or allowed.holds(value) for value in values):
                faults.add(SenoneError(f"{block}.{key} is {setting}, but must be {allowed.wording}"))
        for conflict in conflicts:
            faults.add(SenoneError(conflict))


def _given(**settings: object) -> list[str]:
    return [f"SGD.{key}" for key, value in settings.items() if value is not None]


@dataclass(frozen=True)
class AutoAdjust:
    """These keys say how the rate follows the loss once the listed rates are used up."""

    auto_adjust_lr: AutoAdjustLr = AutoAdjustLr.NONE
    reduce_learn_rate_if_improve_less_than: float = 0.0
    learn_rate_decrease_factor: float = 0.618
    increase_learn_rate_if_improve_more_than: float = inf
    learn_rate_increase_factor: float = 1.382
    load_best_model: bool = True
    continue_reduce: bool = False
    learn_rate_adjust_interval: int = 1
    use_cv_set_control_lr_if_cv_exists: bool = True
    use_eval_criterion_control_lr: bool = False
    auto_adjust_minibatch: bool = False

    def __post_init__(self) -> None:
        ranges: _Ranges = {
            "learnRateDecreaseFactor": (self.learn_rate_decrease_factor, _FRACTION),
            "learnRateIncreaseFactor": (self.learn_rate_increase_factor, _GROWTH),
            "learnRateAdjustInterval": (self.learn_rate_adjust_interval, _COUNT),
        }
        _check("SGD.AutoAdjust", ranges, self._conflicts())

    def _conflicts(self) -> Iterator[str]:
        if self.auto_adjust_lr is AutoAdjustLr.SEARCH_BEFORE_EPOCH:
            yield "SGD.AutoAdjust.autoAdjustLR=SearchBeforeEpoch is not supported; use AdjustAfterEpoch"
        if self.auto_adjust_minibatch:
            yield (
                "SGD.AutoAdjust.autoAdjustMinibatch=true is not supported; "
                "list the sizes in SGD.minibatchSize, as in 256:1024"
            )

    @property
    def enabled(self) -> bool:
        return self.auto_adjust_lr is AutoAdjustLr.ADJUST_AFTER_EPOCH


@dataclass(frozen=True)
class CyclicalRate:
    """The rate per sample climbs from `base_rate` to `max_rate` and back, again and again."""

    base_rate: float
    max_rate: float
    half_cycle_updates: int
    policy: CyclePolicy = CyclePolicy.TRIANGULAR2

    def __post_init__(self) -> None:
        ranges: _Ranges = {
            "baseRate": (self.base_rate, _AMOUNT),
            "maxRate": (self.max_rate, _FINITE_POSITIVE),
            "halfCycleUpdates": (self.half_cycle_updates, _COUNT),
        }
        _check("SGD.cyclicalRate", ranges, self._conflicts())

    def _conflicts(self) -> Iterator[str]:
        if self.base_rate > self.max_rate:
            yield f"SGD.cyclicalRate.baseRate ({self.base_rate}) is above its maxRate ({self.max_rate})"


@dataclass(frozen=True)
class CosineDecay:
    """Climb to the full rate over `warm_up_fraction` of training, then fall to `final_factor` times it."""

    warm_up_fraction: float = 0.0
    final_factor: float = 0.0

    def __post_init__(self) -> None:
        ranges: _Ranges = {
            "warmUpFraction": (self.warm_up_fraction, _BELOW_ONE),
            "finalFactor": (self.final_factor, _FRACTION),
        }
        _check("SGD.cosineDecay", ranges, iter(()))


@dataclass(frozen=True)
class SgdSettings:
    """Sizes are in frames, and a "sample" is a frame.

    >>> SgdSettings(max_epochs=0, learning_rates_per_mb=Schedule((0.8,)))
    Traceback (most recent call last):
    senone.core.errors.SenoneError: SGD.maxEpochs is 0, but must be at least 1
    """

    max_epochs: int
    epoch_size: int = 0  # 0 is one pass over the data
    minibatch_size: Schedule[int] = field(default=Schedule((256,)))
    truncated: bool | None = None  # None: as the reader
    dropout_rate: Schedule[float] = field(default=Schedule((0.0,)))

    learning_rates_per_mb: Schedule[float] | None = None
    learning_rates_per_sample: Schedule[float] | None = None
    cyclical_rate: CyclicalRate | None = None
    cosine_decay: CosineDecay | None = None
    min_learning_rate_per_sample: float = 1e-9
    auto_adjust: AutoAdjust = field(default_factory=AutoAdjust)

    momentum_per_mb: Schedule[float] | None = None  # 0.9, if none of these three is given
    momentum_per_sample: Schedule[float] | None = None
    momentum_as_time_constant: Schedule[float] | None = None
    use_nag: bool = False

    clipping_threshold_per_sample: float = inf
    gradient_clipping_with_truncation: bool = True
    global_norm_per_sample: float = inf
    l1_reg_weight: float = 0.0
    l2_reg_weight: float = 0.0
    weight_decay: float = 0.0

    grad_update_type: GradUpdateType = GradUpdateType.NONE
    norm_with_ave_multiplier: bool = True
    rms_gamma: float = 0.99
    rms_wgt_inc: float = 1.2
    rms_wgt_dec: float = 0.75
    rms_wgt_max: float = 10.0
    rms_wgt_min: float = 0.1
    variance_time_constant: float = 720_000.0  # two hours of speech
    variance_momentum_per_update: float | None = None  # replaces the time constant
    fs_adagrad_target_av_denom: float = 1.0
    adam_epsilon: float = 1e-8

    optimizer: str | None = None  # the dotted path of an Optax optimiser, or of a function that makes one
    optimizer_options: dict[str, Any] = field(default_factory=dict)  # that function's keyword arguments

    def __post_init__(self) -> None:
        ranges: _Ranges = {
            "maxEpochs": (self.max_epochs, _COUNT),
            "epochSize": (self.epoch_size, _AMOUNT),
            "minibatchSize": (self.minibatch_size, _COUNT),
            "dropoutRate": (self.dropout_rate, _BELOW_ONE),
            "learningRatesPerMB": (self.learning_rates_per_mb, _AMOUNT),
            "learningRatesPerSample": (self.learning_rates_per_sample, _AMOUNT),
            "minLearningRatePerSample": (self.min_learning_rate_per_sample, _AMOUNT),
            "momentumPerMB": (self.momentum_per_mb, _BELOW_ONE),
            "momentumPerSample": (self.momentum_per_sample, _BELOW_ONE),
            "momentumAsTimeConstant": (self.momentum_as_time_constant, _AMOUNT),
            "clippingThresholdPerSample": (self.clipping_threshold_per_sample, _POSITIVE),
            "globalNormPerSample": (self.global_norm_per_sample, _POSITIVE),
            "L1RegWeight": (self.l1_reg_weight, _AMOUNT),
            "L2RegWeight": (self.l2_reg_weight, _AMOUNT),
            "weightDecay": (self.weight_decay, _AMOUNT),
            "rms_gamma": (self.rms_gamma, _FRACTION),
            "rms_wgt_inc": (self.rms_wgt_inc, _FINITE_POSITIVE),
            "rms_wgt_dec": (self.rms_wgt_dec, _FINITE_POSITIVE),
            "rms_wgt_max": (self.rms_wgt_max, _FINITE_POSITIVE),
            "rms_wgt_min": (self.rms_wgt_min, _FINITE_POSITIVE),
            "varianceTimeConstant": (self.variance_time_constant, _FINITE_POSITIVE),
            "varianceMomentumPerUpdate": (self.variance_momentum_per_update, _BELOW_ONE),
            "fsAdagradTargetAvDenom": (self.fs_adagrad_target_av_denom, _FINITE_POSITIVE),
            "adamEpsilon": (self.adam_epsilon, _FINITE_POSITIVE),
        }
        _check("SGD", ranges, self._conflicts())

    @property
    def momentum_keys(self) -> list[str]:
        """List the momentum keys that were given."""
        return _given(
            momentumPerMB=self.momentum_per_mb,
            momentumPerSample=self.momentum_per_sample,
            momentumAsTimeConstant=self.momentum_as_time_constant,
        )

    def _conflicts(self) -> Iterator[str]:
        rate_keys = _given(
            learningRatesPerMB=self.learning_rates_per_mb,
            learningRatesPerSample=self.learning_rates_per_sample,
            cyclicalRate=self.cyclical_rate,
        )
        if self.optimizer_options and not self.optimizer:
            yield "SGD.optimizerOptions needs SGD.optimizer, as in SGD.optimizer=optax.adamw"
        if not (rate_keys or self.optimizer):
            yield "no learning rate: set SGD.learningRatesPerMB, learningRatesPerSample or cyclicalRate"
        for keys in (rate_keys, self.momentum_keys):
            if len(keys) > 1:
                yield f"{' and '.join(keys)} set the same thing: keep one, and set the rest to null"
        if 0 < self.epoch_size < (largest := max(self.minibatch_size.values)):
            yield (
                f"SGD.epochSize ({self.epoch_size}) is below SGD.minibatchSize ({largest}): "
                "raise it, or use 0 for one pass over the data"
            )
        if self.weight_decay and self.grad_update_type not in ADAM_FAMILY and not self.optimizer:
            yield "SGD.weightDecay needs SGD.gradUpdateType=Adam or Muon; the others have SGD.L2RegWeight"
