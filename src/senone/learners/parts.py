"""Each step of CNTK's update is an Optax transformation that takes `rates=StepRates(...)`.

In the equations `g` is a tensor's gradient, summed over the minibatch's `n` frames, `w` the tensor,
`eta` the rate per sample, `mu` the momentum of this update and `b` its variance momentum.
The first parts change `g`; one rule turns it into the update `u`, to be added to `w`; the last change `u`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import optax
from jax import Array

from senone.learners.rates import StepRates

Part: TypeAlias = optax.GradientTransformationExtraArgs
Memory = dict[str, Array]
TensorRule = Callable[[Array, Array, Memory, StepRates], tuple[Array, Memory]]

FSADAGRAD_MAX_MULTIPLIER = 10.0
RMSPROP_FIRST_GAIN = 0.02
MUON_MIN_SIDE = 32


def clip_elements(threshold_per_sample: float) -> Part:
    """`g = clamp(g, -c, c)`, with `c = threshold * n`."""

    def clip(g: Array, w: Array, rates: StepRates) -> Array:
        limit = threshold_per_sample * rates.frames
        return jnp.clip(g, -limit, limit)

    return _stateless(clip)


def clip_tensor_norms(threshold_per_sample: float) -> Part:
    """`g *= min(1, threshold * n / |g|)`, by each tensor's own Frobenius norm."""
    return _stateless(lambda g, w, rates: g * _shrinkage(g, threshold_per_sample, rates))


def clip_global_norm(threshold_per_sample: float) -> Part:
    """`g *= min(1, threshold * n / |G|)`, where `G` is all the gradients together. Not in CNTK."""

    def update(grads: Any, state: Any, params: Any = None, *, rates: StepRates) -> tuple[Any, Any]:
        factor = _shrinkage(grads, threshold_per_sample, rates)
        return jax.tree.map(lambda g: g * factor, grads), state

    return Part(lambda params: (), update)


def add_l2_gradient(weight: float) -> Part:
    """`g += weight * n * w`."""
    return _stateless(lambda g, w, rates: g + weight * rates.frames * w)


def unit_gain_momentum(nesterov: bool = False) -> Part:
    """`v = mu*v + (1 - mu)*eta*g` and `u = -v`; with `nesterov`, `u = -(mu*v + (1 - mu)*eta*g)`.

    Unlike `optax.sgd`, momentum does not lengthen the step, and the rate is inside the velocity.
    """

    def rule(g: Array, w: Array, memory: Memory, rates: StepRates) -> tuple[Array, Memory]:
        push = rates.gain * rates.rate * g
        velocity = rates.momentum * memory["velocity"] + push
        step = rates.momentum * velocity + push if nesterov else velocity
        return -step, {"velocity": velocity}

    return _stateful(rule, ("velocity",))


def adagrad(normalise: bool) -> Part:
    """`a += g^2`, `k = 1/sqrt(a + 1e-16)`, `u = -eta*k*g`, divided by the tensor's `mean(k)` if asked."""

    def rule(g: Array, w: Array, memory: Memory, rates: StepRates) -> tuple[Array, Memory]:
        squares = memory["squares"] + g * g
        return _scaled_step(g, jax.lax.rsqrt(squares + 1e-16), normalise, rates), {"squares": squares}

    return _stateful(rule, ("squares",))


def rmsprop(
    *, gamma: float, increase: float, decrease: float, most: float, least: float, normalise: bool
) -> Part:
    """`a = gamma*a + (1 - gamma)*g^2`, `k = s/sqrt(a + 1e-6)`, and `u` as in `adagrad`.

    An element's gain `s` becomes `min(increase*s, most)` if `g` kept its sign, and otherwise
    `max(decrease*s, least)`. The first update starts from `a = g^2` and `s = 0.02`.
    """

    def rule(g: Array, w: Array, memory: Memory, rates: StepRates) -> tuple[Array, Memory]:
        started = memory["updates"] > 0
        squares = gamma * jnp.where(started, memory["squares"], g * g) + (1 - gamma) * g * g
        gain = jnp.where(started, memory["gain"], RMSPROP_FIRST_GAIN)
        kept_sign = memory["sign"] * g > 0
        gain = jnp.where(kept_sign, jnp.minimum(increase * gain, most), jnp.maximum(decrease * gain, least))
        update = _scaled_step(g, gain * jax.lax.rsqrt(squares + 1e-6), normalise, rates)
        return update, {
            "squares": squares,
            "gain": gain,
            "sign": jnp.sign(g),
            "updates": memory["updates"] + 1,
        }

    return _stateful(rule, ("squares", "gain", "sign"), scalars=("updates",))


def fsadagrad(target: float) -> Part:
    """`a = b*a + (1 - b)*g^2`, `q = b*q + (1 - b)*n`, `g *= min(10, target*sqrt(q/a))`.

    Then `v = mu*v + (1 - mu)*g` and `u = -eta*v`. As in CNTK, `v` is not stored while `mu` is 0.
    """

    def rule(g: Array, w: Array, memory: Memory, rates: StepRates) -> tuple[Array, Memory]:
        squares = _running_mean(memory["squares"], g * g, rates)
        frames = _running_mean(memory["frames"], rates.frames, rates)
        multiplier = jnp.minimum(target * jnp.sqrt(frames / squares), FSADAGRAD_MAX_MULTIPLIER)
        step = rates.momentum * memory["velocity"] + rates.gain * jnp.where(squares > 0, multiplier * g, g)
        velocity = jnp.where(rates.momentum > 0, step, memory["velocity"])
        return -rates.rate * step, {"velocity": velocity, "squares": squares, "frames": frames}

    return _stateful(rule, ("velocity", "squares"), scalars=("frames",))


def adam(epsilon: float) -> Part:
    """`v = mu*v + (1 - mu)*g`, `a = b*a + (1 - b)*g^2`, `u = -eta * c * v / (sqrt(a) + epsilon)`.

    `c` is `rates.bias_correction`. Unlike `optax.adam`, epsilon is added to the uncorrected root.
    """

    return _stateful(partial(_adam_rule, epsilon), ("velocity", "squares"))


def _adam_rule(epsilon: float, g: Array, w: Array, memory: Memory, rates: StepRates) -> tuple[Array, Memory]:
    velocity = rates.momentum * memory["velocity"] + rates.gain * g
    squares = _running_mean(memory["squares"], g * g, rates)
    step = rates.rate * rates.bias_correction * velocity / (jnp.sqrt(squares) + epsilon)
    return -step, {"velocity": velocity, "squares": squares}


def muon(epsilon: float) -> Part:
    """`v = mu*v + (1 - mu)*g`, `u = -eta * 0.2 * sqrt(longer side) * orthogonalised(mu*v + (1 - mu)*g)`.

    The factor gives steps of about Adam's size. Vectors and narrow matrices take `adam`'s rule. Not in CNTK.
    """

    def rule(g: Array, w: Array, memory: Memory, rates: StepRates) -> tuple[Array, Memory]:
        if g.ndim != 2 or min(g.shape) < MUON_MIN_SIDE:
            return _adam_rule(epsilon, g, w, memory, rates)
        velocity = rates.momentum * memory["velocity"] + rates.gain * g
        direction = _orthogonalised(rates.momentum * velocity + rates.gain * g)
        return -rates.rate * 0.2 * max(g.shape) ** 0.5 * direction, {**memory, "velocity": velocity}

    return _stateful(rule, ("velocity", "squares"))


def _orthogonalised(matrix: Array) -> Array:
    """The same singular vectors with singular values near 1, by Muon's five Newton-Schulz rounds."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T

    def round_(_: Array, x: Array) -> Array:
        gram = x @ x.T
        return 3.4445 * x + (2.0315 * gram @ gram - 4.7750 * gram) @ x

    return jax.lax.fori_loop(0, 5, round_, matrix / (jnp.linalg.norm(matrix) + 1e-20))


def decay_matrices(weight: float) -> Part:
    """`u -= eta * weight * w`, as in AdamW, for tensors of two or more axes. Not in CNTK."""
    return _stateless(lambda u, w, rates: u - rates.rate * weight * w if w.ndim > 1 else u)


def shrink_l1(weight: float) -> Part:
    """Move each element of `w + u` towards 0 by `eta * weight * n`, and no further than 0."""

    def shrink(u: Array, w: Array, rates: StepRates) -> Array:
        amount = rates.rate * weight * rates.frames
        return jnp.where(jnp.abs(w + u) <= amount, -w, u - jnp.sign(w + u) * amount)

    return _stateless(shrink)


def _shrinkage(grads: Any, threshold_per_sample: float, rates: StepRates) -> Array:
    norm, limit = optax.tree.norm(grads), threshold_per_sample * rates.frames
    return jnp.where(norm > limit, limit / norm, 1.0)


def _scaled_step(g: Array, multiplier: Array, normalise: bool, rates: StepRates) -> Array:
    return -(rates.rate / multiplier.mean() if normalise else rates.rate) * multiplier * g


def _running_mean(mean: Array, value: Array, rates: StepRates) -> Array:
    return rates.variance_momentum * mean + (1 - rates.variance_momentum) * value


def _stateless(change: Callable[[Array, Array, StepRates], Array]) -> Part:
    return _stateful(lambda g, w, memory, rates: (change(g, w, rates), memory))


def _stateful(rule: TensorRule, like_tensor: tuple[str, ...] = (), scalars: tuple[str, ...] = ()) -> Part:
    """Apply a rule to each tensor. The state has the parameters' tree, with named zeros at each leaf."""

    def empty_memory(w: Array) -> Memory:
        shapes = dict.fromkeys(like_tensor, w.shape) | dict.fromkeys(scalars, ())
        return {name: jnp.zeros_like(w, shape=shape) for name, shape in shapes.items()}

    def update(grads: Any, state: Any, params: Any, *, rates: StepRates) -> tuple[Any, Any]:
        pairs = jax.tree.map(lambda g, w, memory: rule(g, w, memory, rates), grads, params, state)
        updates = jax.tree.map(lambda _, pair: pair[0], grads, pairs)
        return updates, jax.tree.map(lambda _, pair: pair[1], grads, pairs)

    return Part(lambda params: jax.tree.map(empty_memory, params), update)
