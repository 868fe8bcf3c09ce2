"""The `SGD` block becomes one Optax transformation."""

import logging
from collections.abc import Iterator
from dataclasses import fields
from math import isfinite

import optax

from senone.core.plain import default_of, spelling
from senone.learners import parts
from senone.learners.own_optimizer import own_optimizer
from senone.learners.settings import ADAM_FAMILY, AutoAdjust, GradUpdateType, SgdSettings

logger = logging.getLogger(__name__)

_FIELDS_BESIDE_OPTIMIZER = (
    *("max_epochs", "epoch_size", "minibatch_size", "truncated", "dropout_rate"),
    *("optimizer", "optimizer_options"),
)
_RULES_OF_FIELD = {
    "use_nag": {GradUpdateType.NONE},
    "norm_with_ave_multiplier": {GradUpdateType.ADAGRAD, GradUpdateType.RMSPROP},
    **{
        f"rms_{key}": {GradUpdateType.RMSPROP}
        for key in ("gamma", "wgt_inc", "wgt_dec", "wgt_max", "wgt_min")
    },
    "variance_time_constant": {GradUpdateType.FSADAGRAD, *ADAM_FAMILY},
    "variance_momentum_per_update": {GradUpdateType.FSADAGRAD, *ADAM_FAMILY},
    "fs_adagrad_target_av_denom": {GradUpdateType.FSADAGRAD},
    "adam_epsilon": ADAM_FAMILY,
}


def build_learner(sgd: SgdSettings) -> optax.GradientTransformationExtraArgs:
    """Chain the parts that `sgd` switches on. Gradients are sums over the minibatch, never means.

    >>> import jax
    >>> from senone.core.schedule import Schedule
    >>> from senone.learners.rates import step_rates
    >>> sgd = SgdSettings(max_epochs=1, learning_rates_per_sample=Schedule((0.01,)))
    >>> learner, weights = build_learner(sgd), jax.numpy.ones(1)
    >>> rates = step_rates(sgd, 0, 0.01, nominal_size=256, first_update=0, frames=[256], progress=[0.0])
    >>> first = jax.tree.map(lambda column: column[0], rates)
    >>> updates, state = learner.update(50 * weights, learner.init(weights), weights, rates=first)
    >>> print(optax.apply_updates(weights, updates))  # 1 - (1 - 0.9) * 0.01 * 50
    [0.95]
    """
    if sgd.optimizer:
        learner = own_optimizer(sgd.optimizer, sgd.optimizer_options)
        if replaced := ", ".join(_keys_replaced(sgd)):
            logger.warning("SGD.optimizer is the whole update rule, so it takes the place of %s", replaced)
        return learner
    for key in _keys_without_effect(sgd):
        logger.warning("%s has no effect with SGD.gradUpdateType=%s", key, sgd.grad_update_type.value)
    if not sgd.auto_adjust.enabled and sgd.auto_adjust != AutoAdjust(
        use_cv_set_control_lr_if_cv_exists=sgd.auto_adjust.use_cv_set_control_lr_if_cv_exists
    ):
        logger.warning("SGD.AutoAdjust has no effect without autoAdjustLR=AdjustAfterEpoch")
    return optax.chain(*_parts(sgd))


def _parts(sgd: SgdSettings) -> Iterator[parts.Part]:
    if isfinite(sgd.clipping_threshold_per_sample):
        clip = parts.clip_elements if sgd.gradient_clipping_with_truncation else parts.clip_tensor_norms
        yield clip(sgd.clipping_threshold_per_sample)
    if isfinite(sgd.global_norm_per_sample):
        yield parts.clip_global_norm(sgd.global_norm_per_sample)
    if sgd.l2_reg_weight:
        yield parts.add_l2_gradient(sgd.l2_reg_weight)
    yield _rule(sgd)
    if sgd.weight_decay:
        yield parts.decay_matrices(sgd.weight_decay)
    if sgd.l1_reg_weight:
        yield parts.shrink_l1(sgd.l1_reg_weight)


def _rule(sgd: SgdSettings) -> parts.Part:
    match sgd.grad_update_type:
        case GradUpdateType.NONE:
            return parts.unit_gain_momentum(sgd.use_nag)
        case GradUpdateType.ADAGRAD:
            return parts.adagrad(sgd.norm_with_ave_multiplier)
        case GradUpdateType.RMSPROP:
            return parts.rmsprop(
                gamma=sgd.rms_gamma,
                increase=sgd.rms_wgt_inc,
                decrease=sgd.rms_wgt_dec,
                most=sgd.rms_wgt_max,
                least=sgd.rms_wgt_min,
                normalise=sgd.norm_with_ave_multiplier,
            )
        case GradUpdateType.FSADAGRAD:
            return parts.fsadagrad(sgd.fs_adagrad_target_av_denom)
        case GradUpdateType.ADAM:
            return parts.adam(sgd.adam_epsilon)
        case GradUpdateType.MUON:
            return parts.muon(sgd.adam_epsilon)


def _keys_replaced(sgd: SgdSettings) -> Iterator[str]:
    for field in fields(sgd):
        if field.name not in _FIELDS_BESIDE_OPTIMIZER and getattr(sgd, field.name) != default_of(field):
            yield f"SGD.{spelling(field.name)}"


def _keys_without_effect(sgd: SgdSettings) -> Iterator[str]:
    for field in fields(sgd):
        rules = _RULES_OF_FIELD.get(field.name)
        if rules and sgd.grad_update_type not in rules and getattr(sgd, field.name) != field.default:
            yield f"SGD.{spelling(field.name)}"
    if sgd.grad_update_type in (GradUpdateType.ADAGRAD, GradUpdateType.RMSPROP):
        yield from sgd.momentum_keys
