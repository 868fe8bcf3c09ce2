"""The `SGD` block has CNTK's keys and defaults. `docs/sgd.md` explains each key."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from enum import Enum
from math import inf
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from senone.core.errors import Faults, SenoneError
from senone.core.plain import spelling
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


def _check(block: str, settings: Any, conflicts: Iterable[str] = ()) -> None:
    """Raise every value outside the range in its annotation, and every conflict between keys, together."""
    with Faults() as faults:
        for each in (each for each in fields(settings) if get_origin(each.type) is Annotated):
            setting, allowed = getattr(settings, each.name), get_args(each.type)[1]
            values = setting.values if isinstance(setting, Schedule) else (setting,)
            if not all(value is None or allowed.holds(value) for value in values):
                key = cntk_key(each.name)
                faults.add(SenoneError(f"{block}.{key} is {setting}, but must be {allowed.wording}"))
        for conflict in conflicts:
            faults.add(SenoneError(conflict))


def cntk_key(field_name: str) -> str:
    """CNTK writes RmsProp's keys, and no others, with underscores."""
    return field_name if field_name.startswith("rms_") else spelling(field_name)


def _given(**settings: object) -> list[str]:
    return [f"SGD.{key}" for key, value in settings.items() if value is not None]


@dataclass(frozen=True)
class AutoAdjust:
    """These keys say how the rate follows the loss once the listed rates are used up."""

    auto_adjust_lr: AutoAdjustLr = AutoAdjustLr.NONE
    reduce_learn_rate_if_improve_less_than: float = 0.0
    learn_rate_decrease_factor: Annotated[float, _FRACTION] = 0.618
    increase_learn_rate_if_improve_more_than: float = inf
    learn_rate_increase_factor: Annotated[float, _GROWTH] = 1.382
    load_best_model: bool = True
    continue_reduce: bool = False
    learn_rate_adjust_interval: Annotated[int, _COUNT] = 1
    use_cv_set_control_lr_if_cv_exists: bool = True
    use_eval_criterion_control_lr: bool = False
    auto_adjust_minibatch: bool = False

    def __post_init__(self) -> None:
        _check("SGD.AutoAdjust", self, self._conflicts())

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

    base_rate: Annotated[float, _AMOUNT]
    max_rate: Annotated[float, _FINITE_POSITIVE]
    half_cycle_updates: Annotated[int, _COUNT]
    policy: CyclePolicy = CyclePolicy.TRIANGULAR2

    def __post_init__(self) -> None:
        _check("SGD.cyclicalRate", self, self._conflicts())

    def _conflicts(self) -> Iterator[str]:
        if self.base_rate > self.max_rate:
            yield f"SGD.cyclicalRate.baseRate ({self.base_rate}) is above its maxRate ({self.max_rate})"


@dataclass(frozen=True)
class CosineDecay:
    """Climb to the full rate over `warm_up_fraction` of training, then fall to `final_factor` times it."""

    warm_up_fraction: Annotated[float, _BELOW_ONE] = 0.0
    final_factor: Annotated[float, _FRACTION] = 0.0

    def __post_init__(self) -> None:
        _check("SGD.cosineDecay", self)


@dataclass(frozen=True)
class SgdSettings:
    """Sizes are in frames, and a "sample" is a frame.

    >>> SgdSettings(max_epochs=0, learning_rates_per_mb=Schedule((0.8,)))
    Traceback (most recent call last):
    senone.core.errors.SenoneError: SGD.maxEpochs is 0, but must be at least 1
    """

    max_epochs: Annotated[int, _COUNT]
    epoch_size: Annotated[int, _AMOUNT] = 0  # 0 is one pass over the data
    minibatch_size: Annotated[Schedule[int], _COUNT] = field(default=Schedule((256,)))
    truncated: bool | None = None  # None: as the reader
    dropout_rate: Annotated[Schedule[float], _BELOW_ONE] = field(default=Schedule((0.0,)))

    learning_rates_per_mb: Annotated[Schedule[float] | None, _AMOUNT] = None
    learning_rates_per_sample: Annotated[Schedule[float] | None, _AMOUNT] = None
    cyclical_rate: CyclicalRate | None = None
    cosine_decay: CosineDecay | None = None
    min_learning_rate_per_sample: Annotated[float, _AMOUNT] = 1e-9
    auto_adjust: AutoAdjust = field(default_factory=AutoAdjust)

    # If none of these three is given, `momentum_per_mb` is 0.9.
    momentum_per_mb: Annotated[Schedule[float] | None, _BELOW_ONE] = None
    momentum_per_sample: Annotated[Schedule[float] | None, _BELOW_ONE] = None
    momentum_as_time_constant: Annotated[Schedule[float] | None, _AMOUNT] = None
    use_nag: bool = False

    clipping_threshold_per_sample: Annotated[float, _POSITIVE] = inf
    gradient_clipping_with_truncation: bool = True
    global_norm_per_sample: Annotated[float, _POSITIVE] = inf
    l1_reg_weight: Annotated[float, _AMOUNT] = 0.0
    l2_reg_weight: Annotated[float, _AMOUNT] = 0.0
    weight_decay: Annotated[float, _AMOUNT] = 0.0

    grad_update_type: GradUpdateType = GradUpdateType.NONE
    norm_with_ave_multiplier: bool = True
    rms_gamma: Annotated[float, _FRACTION] = 0.99
    rms_wgt_inc: Annotated[float, _FINITE_POSITIVE] = 1.2
    rms_wgt_dec: Annotated[float, _FINITE_POSITIVE] = 0.75
    rms_wgt_max: Annotated[float, _FINITE_POSITIVE] = 10.0
    rms_wgt_min: Annotated[float, _FINITE_POSITIVE] = 0.1
    variance_time_constant: Annotated[float, _FINITE_POSITIVE] = 720_000.0  # two hours of speech
    variance_momentum_per_update: Annotated[float | None, _BELOW_ONE] = None  # replaces the time constant
    fs_adagrad_target_av_denom: Annotated[float, _FINITE_POSITIVE] = 1.0
    adam_epsilon: Annotated[float, _FINITE_POSITIVE] = 1e-8

    optimizer: str | None = None  # the dotted path of an Optax optimiser, or of a function that makes one
    optimizer_options: dict[str, Any] = field(default_factory=dict)  # that function's keyword arguments

    def __post_init__(self) -> None:
        _check("SGD", self, self._conflicts())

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
