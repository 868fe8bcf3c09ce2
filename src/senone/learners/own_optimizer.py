"""A user's Optax optimiser takes the place of CNTK's update rule when `SGD.optimizer` names it."""

import inspect
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import optax

from senone.core.errors import SenoneError
from senone.core.user_code import resolve, typed_options
from senone.learners.rates import StepRates
from senone.nets.module_state import kept_form, own_form


def own_optimizer(path: str, options: Mapping[str, Any]) -> optax.GradientTransformationExtraArgs:
    """Give a learner that takes summed gradients, and shows the optimiser their mean per frame.

    Its state holds only what a checkpoint can: random keys as integers, and 16-bit floats as float32.
    """
    optimizer = _built(path, options)

    def init(params: Any) -> Any:
        # A state may hold the parameters themselves, and the step cannot use one array up twice.
        return jax.tree.map(jnp.copy, kept_form(jax.tree.map(jnp.asarray, optimizer.init(params))))

    def update(sums: Any, state: Any, params: Any, *, rates: StepRates) -> tuple[Any, Any]:
        dtypes = tuple(leaf.dtype for leaf in jax.tree.leaves(jax.eval_shape(optimizer.init, params)))
        means = jax.tree.map(lambda g: g / jnp.maximum(rates.frames, 1), sums)
        try:
            updates, state = optimizer.update(means, own_form(state, dtypes), params)
        except TypeError as error:
            if "required keyword-only" not in str(error):
                raise
            raise SenoneError(
                f"SGD.optimizer={path} needs more than the gradients and the parameters, which are all "
                f"that it gets: {error}"
            ) from None
        return updates, kept_form(jax.tree.map(jnp.asarray, state))

    return optax.GradientTransformationExtraArgs(init, update)


def _built(path: str, options: Mapping[str, Any]) -> optax.GradientTransformation:
    found = resolve(path, "SGD.optimizer")
    if callable(found):
        arguments, signature = typed_options(found, options), inspect.signature(found)
        try:
            signature.bind(**arguments)
        except TypeError as error:
            raise SenoneError(
                f"SGD.optimizer={path} cannot be called: {error}. Give its arguments as "
                f"SGD.optimizerOptions.KEY=VALUE; it takes {', '.join(signature.parameters) or 'none'}"
            ) from None
        found = found(**arguments)
    elif options:
        raise SenoneError(f"SGD.optimizer={path} is no function, so it takes no SGD.optimizerOptions")
    if not isinstance(found, optax.GradientTransformation):
        raise SenoneError(
            f"SGD.optimizer={path} must be an optax.GradientTransformation or a function that makes one, "
            f"but it gives a {type(found).__name__}"
        )
    return found
