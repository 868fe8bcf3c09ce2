"""Criteria as a user or a contributor would write them."""

from dataclasses import dataclass

import jax
import optax
from flax import nnx

from senone.criteria.cross_entropy import CrossEntropy


@dataclass(frozen=True)
class Smoothed(CrossEntropy):
    smoothing: float = 0.1

    def loss(self, prediction):
        def of_frames(logits, ids):
            targets = optax.smooth_labels(jax.nn.one_hot(ids, logits.shape[-1]), self.smoothing)
            return optax.softmax_cross_entropy(logits, targets)

        return self.user_loss(of_frames, prediction)


class Scaled(nnx.Module):
    def __init__(self, linear):
        self.linear, self.scale = linear, nnx.Param(jax.numpy.ones(()))

    def __call__(self, hidden, dtype):
        return self.scale * self.linear(hidden, dtype)


class WithOwnHead(CrossEntropy):
    def head(self, linear, hidden_dim, dim, seed):
        return Scaled(linear)


def scaled(logits, targets, factor=1.0):
    return factor * optax.softmax_cross_entropy_with_integer_labels(logits, targets)


def averaged(logits, targets):
    return scaled(logits, targets).mean()
