"""These losses and errors are summed over the real frames of a grid `[steps, slots]`, as in CNTK."""

from collections.abc import Callable

import jax
import jax.numpy as jnp


@jax.custom_vjp
def cross_entropy(logits: jax.Array, labels: jax.Array, valid: jax.Array) -> jax.Array:
    """Sum `-log softmax(logits)[label]`."""
    return _cross_entropy_and_gradient(logits, labels, valid)[0]


def _cross_entropy_and_gradient(
    logits: jax.Array, labels: jax.Array, valid: jax.Array
) -> tuple[jax.Array, jax.Array]:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    powers = jnp.exp(shifted)
    total = powers.sum(axis=-1, keepdims=True)
    losses = jnp.log(total) - jnp.take_along_axis(shifted, labels[..., None], axis=-1, mode="clip")
    gradient = powers / total - jax.nn.one_hot(labels, logits.shape[-1])
    return jnp.where(valid[..., None], losses, 0).sum(), jnp.where(valid[..., None], gradient, 0)


# Autodiff would scatter the labels' part of the gradient and take the exponentials twice.
cross_entropy.defvjp(_cross_entropy_and_gradient, lambda gradient, scale: (scale * gradient, None, None))


def classification_errors(logits: jax.Array, labels: jax.Array, valid: jax.Array) -> jax.Array:
    """Count the frames whose best class is not their label. The first class wins a tie."""
    classes = jnp.arange(logits.shape[-1], dtype=jnp.float32)
    best = jnp.where(logits == logits.max(axis=-1, keepdims=True), classes, jnp.inf).min(axis=-1)
    return jnp.sum(valid & (best != labels), dtype=jnp.float32)


def summed_over_frames(
    loss: Callable[..., jax.Array], logits: jax.Array, targets: jax.Array, valid: jax.Array
) -> jax.Array:
    """Sum a loss like Optax's. It sees a row for each frame, and gives a value or a row for each."""
    logits, targets = (values.reshape(valid.size, *values.shape[2:]) for values in (logits, targets))
    losses = loss(logits, targets)
    if jnp.shape(losses) not in ((valid.size,), (valid.size, 1), logits.shape):
        raise ValueError(
            f"it must give a loss for each frame, but gave the shape {jnp.shape(losses)} "
            f"for logits {logits.shape} and targets {targets.shape}"
        )
    return jnp.where(valid.reshape(-1, 1), losses.reshape(valid.size, -1), 0).sum()
