"""The CTC loss, with CNTK's delay constraint, runs on the search engine's forward-backward."""

import jax
import jax.numpy as jnp
from jax import Array

from senone.search.forward_backward import chain_posteriors


def ctc_loss(
    logits: Array,
    lengths: Array,
    labels: Array,
    label_counts: Array,
    boundaries: Array | None,
    blank: int,
    delay_constraint: int = -1,
) -> Array:
    """Give -ln P(labels | logits) of each slot, as float32 [slots].

    `logits` is [time, slots, classes], before the softmax. `labels` is [slots, max labels], and `boundaries`
    holds the frame at which each starts. What lies beyond `lengths` and `label_counts` has no effect.

    With `delay_constraint` D >= 0, a label must end within D frames of the next one's start, and the blank
    before it a frame sooner. The final blank is free; CNTK takes its limit from beyond the end of a table.

    A slot of length 0 has loss 0. One whose labels do not fit has an infinite loss. Neither has a gradient.
    """
    frames = jnp.arange(len(logits) + 1)[:, None, None]  # one more, for the chain's last node
    # The chain is: start, blank, label, blank, ..., label, blank, end.
    nodes = jnp.arange(2 * labels.shape[1] + 3)[:, None]
    ends = 2 * jnp.where(lengths > 0, label_counts, 0) + 2
    inner = (nodes > 0) & (nodes < ends)
    is_label = inner & (nodes % 2 == 0)
    classes = jnp.where(is_label, jnp.pad(labels.T, [(1, 1), (0, 0)])[nodes[:, 0] // 2], blank)

    skips = (nodes == ends) | (is_label & (classes != jnp.roll(classes, 2, axis=0)))
    arcs = jnp.stack([inner | (nodes == ends), inner | (nodes == ends), skips])
    allowed = inner & (frames < lengths)
    if delay_constraint >= 0:
        if boundaries is None:
            raise ValueError("a delay constraint needs the labels' boundaries")
        following = (nodes + 1) // 2  # the index of the label after this node's
        starts = jnp.pad(boundaries.T, [(0, 2), (0, 0)])[following[:, 0]]
        limits = jnp.where(following < label_counts, starts, lengths) + delay_constraint - nodes % 2
        allowed &= (frames <= limits) | (nodes == ends - 1)
    return _chain_loss(logits.astype(jnp.float32), lengths, classes, arcs, allowed, ends)


def _loss_and_gradient(
    logits: Array, lengths: Array, classes: Array, arcs: Array, allowed: Array, ends: Array
) -> tuple[Array, Array]:
    logits = jnp.pad(logits, [(0, 1), (0, 0), (0, 0)])
    inside = jnp.arange(len(logits))[:, None] < lengths
    log_probabilities = jax.nn.log_softmax(jnp.where(inside[:, :, None], logits, 0.0))
    picked = log_probabilities[:, jnp.arange(len(lengths)), classes]
    padding = ~inside[:, None, :] & (jnp.arange(len(classes))[:, None] == ends)
    emissions = jnp.where(allowed, picked, jnp.where(padding, 0.0, -jnp.inf))
    log_likelihoods, occupancies = chain_posteriors(jnp.where(arcs, 0.0, -jnp.inf), emissions, ends)
    membership = jax.nn.one_hot(classes.T, logits.shape[2])
    targets = jnp.einsum("tnr,rnc->trc", occupancies, membership, precision="highest")
    counted = (inside & (log_likelihoods != -jnp.inf))[:, :, None]
    return -log_likelihoods, jnp.where(counted, jnp.exp(log_probabilities) - targets, 0.0)[:-1]


@jax.custom_vjp
def _chain_loss(
    logits: Array, lengths: Array, classes: Array, arcs: Array, allowed: Array, ends: Array
) -> Array:
    return _loss_and_gradient(logits, lengths, classes, arcs, allowed, ends)[0]


def _scale_gradient(gradient: Array, scales: Array) -> tuple[Array | None, ...]:
    return gradient * scales[:, None], None, None, None, None, None


_chain_loss.defvjp(_loss_and_gradient, _scale_gradient)
