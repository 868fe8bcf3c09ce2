"""A forward pass holds what a network knows of a minibatch besides its values, and what it leaves behind."""

import copy
import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike


@dataclass
class ForwardPass:
    """A pass covers a time-major grid of T frames by S slots. Make a new one in each trace.

    Frame mode is T = 1. A whole-utterance slot holds one utterance, left-aligned; a truncated slot
    may hold the end of one and the start of the next.

    Attributes:
        valid: bool[T, S], false on padding.
        starts: bool[T, S], true on an utterance's first frame, where recurrent state is reset.
        carried: the `carry` of the previous pass over the same slots, if there was one.
        dropout_rate: a scalar, which may be traced; None turns dropout off.
        key: the random key of this pass, which only training has.
        dtype: what the operands of matrix products are rounded to. Sums stay in float32.
        frame_ids: int[T, S], each frame's number in its corpus. Dropout follows it, and so is the same
            however the frames are padded or shared among devices. By default, the place in the grid.
        device_axis: the name of the mapped axis, if the slots are one device's share of a minibatch.
        carry: filled by the network with the recurrent state after the last frame, by layer.
        taps: filled by the network with each hidden layer's value, from "layer1" up.
    """

    valid: jax.Array
    starts: jax.Array
    carried: dict[str, Any] | None = None
    dropout_rate: jax.Array | float | None = None
    key: jax.Array | None = None
    dtype: DTypeLike = jnp.float32
    frame_ids: jax.Array | None = None
    device_axis: str | None = None
    carry: dict[str, Any] = field(default_factory=dict, init=False)
    taps: dict[str, jax.Array] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._draws = itertools.count()

    @property
    def training(self) -> bool:
        return self.key is not None

    @property
    def lengths(self) -> jax.Array:
        """Give int[S], the real frames of each slot, for the `seq_lengths` of `nnx.RNN`."""
        return self.valid.sum(0)

    @property
    def mask(self) -> jax.Array:
        """Give bool[T, S, 1], for `nnx.BatchNorm` of x[T, S, dim]."""
        return self.valid[..., None]

    @property
    def attention_mask(self) -> jax.Array:
        """Give bool[S, 1, 1, T], which hides the padding from `nnx.MultiHeadAttention` of x[S, T, dim]."""
        return self.valid.T[:, None, None]

    @property
    def ends(self) -> jax.Array:
        """Give bool[T, S], true where the next frame does not continue this one's utterance."""
        continued = self.valid[1:] & ~self.starts[1:]
        return ~jnp.pad(continued, ((0, 1), (0, 0)))

    @property
    def length(self) -> jax.Array:
        """Count how many frames it takes to reach the last real one of any slot."""
        return jnp.where(self.valid.any(1), jnp.arange(1, self.valid.shape[0] + 1), 0).max()

    def next_key(self) -> jax.Array:
        """Give a random key that differs at each call."""
        if self.key is None:
            raise ValueError("this ForwardPass was made without a key")
        return jax.random.fold_in(self.key, next(self._draws))

    def uniform(self, shape: tuple[int, ...]) -> jax.Array:
        """Give new random values in [0, 1), of a shape [T, S, ...]."""
        return _uniform(self.next_key(), self.frame_ids, shape)

    def uniform_by_slot(self, count: int) -> jax.Array:
        """Give [S, count] random values, which follow each slot's first frame."""
        first_frames = None if self.frame_ids is None else self.frame_ids[:1]
        return _uniform(self.next_key(), first_frames, (1, self.valid.shape[1], count))[0]

    def dropout(self, x: jax.Array) -> jax.Array:
        """Zero each value of x[T, S, ...] with probability p, and scale the rest by 1 / (1 - p)."""
        if self.dropout_rate is None:
            return x
        kept = self.uniform(x.shape) >= self.dropout_rate
        return x * jnp.where(kept, 1 / (1 - self.dropout_rate), 0).astype(x.dtype)

    def masked(self, x: jax.Array) -> jax.Array:
        """Give x[T, S, dim] with zeros on the padding."""
        return jnp.where(self.mask, x, 0)

    def recur(self, name: str, cell: nnx.RNNCellBase, x: jax.Array) -> jax.Array:
        """A Flax cell runs along x[T, S, dim], from zeros at each start. Its state is carried as `name`."""
        # The weights stay out of the loop's state, so that a cell made outside this trace is not written to.
        graph, weights, *variables = nnx.split(cell, nnx.Param, ...)

        def step(loop: tuple[Any, Any], now: tuple[jax.Array, jax.Array]) -> tuple[Any, jax.Array]:
            (variables, state), (frame, starts) = loop, now
            cell = nnx.merge(graph, weights, *variables, copy=True)
            state, output = cell(jax.tree.map(lambda old: jnp.where(starts[:, None], 0, old), state), frame)
            state = jax.tree.map(lambda new: new.astype(jnp.float32), state)
            return ([nnx.state(cell, nnx.Not(nnx.Param))], state), output

        fresh = cell.initialize_carry(x.shape[1:], nnx.Rngs(0))
        zeros = jax.tree.map(lambda state: jnp.zeros(state.shape), fresh)
        first = (variables, (self.carried or {}).get(name, zeros))
        (variables, self.carry[name]), outputs = jax.lax.scan(step, first, (x, self.starts))
        nnx.update(cell, *variables)
        return outputs

    def strided(self, stride: int) -> "ForwardPass":
        """Give a view of every `stride`-th frame, which fills this pass's `carry` and `taps`."""
        view = copy.copy(self)
        view.valid, view.starts = self.valid[::stride], self.starts[::stride]
        view.frame_ids = None if self.frame_ids is None else self.frame_ids[::stride]
        return view


def _uniform(key: jax.Array, frame_ids: jax.Array | None, shape: tuple[int, ...]) -> jax.Array:
    """Give values in [0, 1) from a keyed hash of their frame and unit.

    The hash fuses with the kernel that uses it, whereas JAX's own generator makes many passes over memory.
    """
    if frame_ids is None:
        frame_ids = jnp.arange(math.prod(shape[:2])).reshape(shape[:2])
    bits = jax.random.bits(key, (), jnp.uint32)
    for coordinate in (
        frame_ids[..., None].astype(jnp.uint32),
        jnp.arange(math.prod(shape[2:]), dtype=jnp.uint32),
    ):
        bits += coordinate * jnp.uint32(0x9E3779B9)
        bits = (bits ^ bits >> 16) * jnp.uint32(0x85EBCA6B)  # MurmurHash3's finaliser
        bits = (bits ^ bits >> 13) * jnp.uint32(0xC2B2AE35)
        bits ^= bits >> 16
    return (bits >> 8).astype(jnp.float32).reshape(shape) / 2**24
