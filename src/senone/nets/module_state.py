"""The arrays of a user's module are kept in one form here, with their random streams."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx


def is_trained(path: object, variable: Any) -> bool:
    """This filter of `nnx.state` passes the parameters that have a gradient."""
    return isinstance(variable, nnx.Param) and all(
        jnp.issubdtype(leaf.dtype, jnp.inexact) for leaf in jax.tree.leaves(variable)
    )


def as_arrays(state: nnx.State) -> nnx.State:
    """Each leaf becomes a JAX array of its own, since training uses its arrays up."""
    return jax.tree.map(lambda leaf: jnp.array(leaf, jnp.asarray(leaf).dtype), state)


def kept_form(state: nnx.State) -> nnx.State:
    """Keys are kept as integers, and 16-bit floats as float32, in which small updates are not lost."""

    def kept(leaf: jax.Array) -> jax.Array:
        if jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            return jax.random.key_data(leaf)
        return leaf.astype(jnp.float32) if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf

    return jax.tree.map(kept, state)


def own_form(state: nnx.State, dtypes: tuple[Any, ...]) -> nnx.State:
    """Undo `kept_form`, given the type that each leaf had."""
    leaves, structure = jax.tree.flatten(state)
    return jax.tree.unflatten(
        structure,
        [
            jax.random.wrap_key_data(leaf, dtype=dtype)
            if jnp.issubdtype(dtype, jax.dtypes.prng_key)
            else leaf.astype(dtype)
            for leaf, dtype in zip(leaves, dtypes, strict=True)
        ],
    )


def move_streams(module: nnx.Module, key: jax.Array) -> None:
    """Each of the module's random streams moves to a place that follows from its own key and `key`."""
    offset = jax.random.bits(key, (), jnp.uint32)
    for _, node in nnx.iter_graph(module):
        if isinstance(node, nnx.RngKey):
            moved = jax.vmap(jax.random.fold_in, (0, None))(node[...].ravel(), offset)
            node.set_value(moved.reshape(node.shape))
