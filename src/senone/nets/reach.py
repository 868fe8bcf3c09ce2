"""The frames that an encoder's output depends on are found by changing some and comparing its outputs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from senone.nets.forward_pass import ForwardPass
from senone.nets.module_state import is_trained

_FRAMES, _SLOTS = 64, 3
_WATCHED = 37
"""It is a prime, so that this frame lies inside a block of any size."""
_ROUNDING = 1e-5
"""Outputs count as equal within this share of the largest."""

Encoder = Callable[[Sequence[jax.Array], ForwardPass], jax.Array]


class Reach(NamedTuple):
    earlier_frames: bool
    later_frames: bool
    earlier_utterances: bool
    """The encoder reads across the start of an utterance in mid-slot."""
    along_slots: bool
    """The encoder runs along the slots as though they were time."""


def reach_of(encoder: Encoder, input_dim: int) -> Reach:
    """The encoder, a Flax module, runs as in validation, where batch statistics play no part."""
    generator = np.random.default_rng(0)
    graph, params, *others = nnx.split(encoder, is_trained, ...)
    # A weight that starts at zero would hide a path that training opens.
    params = jax.tree.map(
        lambda x: np.where(np.asarray(x) == 0, generator.normal(0, 0.1, x.shape), x).astype(x.dtype), params
    )
    x, other = generator.normal(size=(2, _FRAMES, _SLOTS, input_dim)).astype(np.float32)
    times, slots = np.indices((_FRAMES, _SLOTS))

    @jax.jit
    def compiled(state: Any, x: jax.Array, starts: jax.Array) -> jax.Array:
        return nnx.merge(graph, *state)([x], ForwardPass(jnp.ones_like(starts), starts)).astype(jnp.float32)

    def run(x: np.ndarray, starts: np.ndarray = times == 0) -> np.ndarray:
        return np.asarray(compiled((params, *others), x, starts))

    def reads(changed: np.ndarray, starts: np.ndarray = times == 0) -> bool:
        """Tell whether the `changed` frames matter to the watched frame of the middle slot."""
        return _differ(
            *(run(each, starts)[_WATCHED, 1] for each in (x, np.where(changed[..., None], other, x)))
        )

    earlier, later = reads(times < _WATCHED), reads(times > _WATCHED)
    # Statistics of the whole minibatch also read other slots, but at all times and in any order.
    along_slots = reads(slots != 1) and (
        not (earlier or later) or _differ(run(x), run(x[:, ::-1])[:, ::-1], 1e-2)
    )
    return Reach(earlier, later, reads(times < _WATCHED, times % _WATCHED == 0), along_slots)


def _differ(first: np.ndarray, second: np.ndarray, tolerance: float = _ROUNDING) -> bool:
    return bool(np.abs(first - second).max() > tolerance * np.abs(first).max())
