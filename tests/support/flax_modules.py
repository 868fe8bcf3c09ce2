"""Encoders as users write them, from Flax's own layers. None declares which frames it reads."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

TABLE = jnp.linspace(1, 2, 6)


class Normalizing(nnx.Module):
    """It works frame by frame, and counts its passes."""

    def __init__(self, input_dim, rngs, momentum=0.9):
        self.norm = nnx.BatchNorm(input_dim, momentum=momentum, rngs=rngs)
        self.linear = nnx.Linear(input_dim, 6, rngs=rngs)
        self.second = nnx.BatchNorm(6, rngs=rngs)
        self.passes = nnx.Variable(0)

    def __call__(self, x, forward_pass):
        self.passes.set_value(self.passes.get_value() + 1)
        x = jnp.tanh(self.linear(self.norm(x, mask=forward_pass.mask)))
        return self.second(x, mask=forward_pass.mask)


class Odd(Normalizing):
    """It holds every odd kind of attribute, and draws random numbers."""

    def __init__(self, input_dim, rngs):
        super().__init__(input_dim, rngs)
        shared = nnx.Linear(6, 6, param_dtype=jnp.bfloat16, rngs=rngs)
        self.stack = nnx.Sequential(shared, nnx.relu, nnx.Dropout(0.2, rngs=rngs), shared)
        self.rngs, self.key, self.drawn = rngs, nnx.Variable(rngs()), nnx.Variable(jnp.zeros(2))
        self.table = self.same_table = TABLE
        self.offsets, self.order = np.full(6, 0.1), nnx.Param(jnp.arange(6)[::-1])
        self.level, self.sizes, self.names = nnx.BatchStat(jnp.zeros((), jnp.bfloat16)), [6], {"a": 1}

    def __call__(self, x, forward_pass):
        x = self.stack(super().__call__(x, forward_pass)) * self.table + self.same_table + self.offsets
        self.sow(nnx.Intermediate, "hidden", x)
        if forward_pass.training:
            self.key[...] = jax.random.split(self.key[...])[0]
            self.drawn[...] = jnp.stack([self.rngs.uniform(), self.drawn[0]])
            self.level.set_value(x.mean(where=forward_pass.mask))
        return x[..., self.order[...]]


class Carrying(Odd):
    def __init__(self, input_dim, rngs):
        super().__init__(input_dim, rngs)
        self.cell = nnx.LSTMCell(6, 5, rngs=rngs)

    def __call__(self, x, forward_pass):
        return forward_pass.recur("lstm", self.cell, super().__call__(x, forward_pass))


class Whole(Odd):
    def __init__(self, input_dim, rngs):
        super().__init__(input_dim, rngs)
        cells = nnx.GRUCell(6, 3, rngs=rngs), nnx.OptimizedLSTMCell(6, 3, rngs=rngs)
        self.both = nnx.Bidirectional(*map(nnx.RNN, cells), time_major=True)
        self.attention = nnx.MultiHeadAttention(2, 6, dropout_rate=0.1, rngs=rngs)

    def __call__(self, x, forward_pass):
        x = self.both(super().__call__(x, forward_pass), seq_lengths=forward_pass.lengths).swapaxes(0, 1)
        return (x + self.attention(x, mask=forward_pass.attention_mask)).swapaxes(0, 1)


class Recurrent(nnx.Module):
    def __init__(self, input_dim, rngs, time_major=True):
        self.rnn = nnx.RNN(nnx.GRUCell(input_dim, 4, rngs=rngs), time_major=time_major)

    def __call__(self, x, forward_pass):
        return self.rnn(x)


class Convolving(nnx.Module):
    """Its kernel starts at zero, so at first it reads no other frame."""

    def __init__(self, input_dim, rngs, padding="SAME"):
        zeros = nnx.initializers.zeros
        self.conv = nnx.Conv(input_dim, input_dim, 3, padding=padding, kernel_init=zeros, rngs=rngs)

    def __call__(self, x, forward_pass):
        return x + self.conv(x.swapaxes(0, 1)).swapaxes(0, 1)
