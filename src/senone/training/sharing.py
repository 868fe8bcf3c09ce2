"""Minibatches are shared among devices, by slots. Losses are sums, so any split gives the same update."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from senone.core.errors import InputError
from senone.reader.dataset import Dataset
from senone.reader.reader import Reader
from senone.reader.settings import ReadMethod
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING
from senone.runtime.processes import SLOTS_AXIS

Tree = TypeVar("Tree")

_BY_SLOT = PartitionSpec(None, None, SLOTS_AXIS)  # of [minibatches, steps, slots, ...]
_WIDTHS_PER_SHARE = 8


class Sharing:
    """One device does it all. `MeshSharing` is for more."""

    def own(self, dataset: Dataset) -> Dataset:
        """Give the utterances that this process measures and validates on."""
        return dataset

    def fetcher(self, reader: Reader) -> Reader:
        """Give the reader that this process fetches its slots with."""
        return reader

    def arranged(self, grid: Indices, reader: Reader) -> Indices:
        """Give the same frames, in slots that divide evenly."""
        return grid

    def own_slots(self, grids: Indices) -> Indices:
        return grids

    def by_slot(self, own: Tree) -> Tree:
        """Send this process's slots to its devices."""
        return jax.device_put(own)

    def everywhere(self, tree: Tree) -> Tree:
        """Put a copy on each device."""
        return jax.device_put(tree)

    def local(self, tree: Tree) -> Tree:
        """Give the first device's copy."""
        return tree

    def on_each_device(self, steps: Callable[..., Any]) -> Callable[..., Any]:
        """Make `steps(shared, data)` see only its device's slots of `data`. The next three work inside it."""
        return steps

    def summed(self, tree: Tree) -> Tree:
        return tree

    def my_slots(self, values: jax.Array) -> jax.Array:
        """Take this device's part of `[slots, ...]`."""
        return values

    def all_slots(self, values: jax.Array, axis: int) -> jax.Array:
        return values


class MeshSharing(Sharing):
    """Process p of P owns the utterances p, p + P, ..., and reads no others for statistics or frame mode.

    In the sequence modes it owns a run of slots, and reads the utterances that come to those.
    """

    def __init__(self, mesh: Mesh) -> None:
        self._mesh, self._process, self._processes = mesh, jax.process_index(), jax.process_count()

    def own(self, dataset: Dataset) -> Dataset:
        if len(dataset.keys) < self._processes:
            raise InputError(
                dataset.primary.origin, f"has fewer utterances than the {self._processes} processes"
            )
        return dataset.select(range(self._process, len(dataset.keys), self._processes))

    def fetcher(self, reader: Reader) -> Reader:
        if self._processes == 1:
            return reader
        window = reader.settings.randomize if reader.settings.frame_mode else "none"
        settings = replace(reader.settings, read_method=ReadMethod.BLOCK_RANDOMIZE, randomize=window)
        return Reader(settings, replace(reader.dataset, chunk_frames=0))

    def arranged(self, grid: Indices, reader: Reader) -> Indices:
        if self._processes == 1 or not reader.settings.frame_mode:
            return _widened(grid, self._mesh.size)
        frames = grid[grid != PADDING]
        owners = reader.dataset.locate(frames)[0] % self._processes
        # Shares differ by chance, so widths come in coarse steps, which gives few shapes to compile.
        unit = len(self._mesh.local_devices) * -(-grid.size // (self._mesh.size * _WIDTHS_PER_SHARE))
        width = unit * max(-(-np.bincount(owners).max() // unit), _WIDTHS_PER_SHARE + 1)
        shares = np.full((self._processes, width), PADDING)
        for owner, share in enumerate(shares):
            share[: np.count_nonzero(owners == owner)] = frames[owners == owner]
        return shares.reshape(1, -1)

    def own_slots(self, grids: Indices) -> Indices:
        return np.split(grids, self._processes, axis=-1)[self._process]

    def by_slot(self, own: Tree) -> Tree:
        sharding = NamedSharding(self._mesh, _BY_SLOT)
        return jax.tree.map(lambda values: jax.make_array_from_process_local_data(sharding, values), own)

    def everywhere(self, tree: Tree) -> Tree:
        sharding = NamedSharding(self._mesh, PartitionSpec())

        def copied(values: Any) -> jax.Array:
            if getattr(values, "sharding", None) == sharding:
                return values
            return jax.make_array_from_process_local_data(sharding, np.asarray(values))

        return jax.tree.map(copied, tree)

    def local(self, tree: Tree) -> Tree:
        return jax.tree.map(lambda values: values.addressable_data(0), tree)

    def on_each_device(self, steps: Callable[..., Any]) -> Callable[..., Any]:
        whole = PartitionSpec()
        return jax.shard_map(
            steps, mesh=self._mesh, in_specs=(whole, _BY_SLOT), out_specs=whole, check_vma=False
        )

    def summed(self, tree: Tree) -> Tree:
        return jax.lax.psum(tree, SLOTS_AXIS)

    def my_slots(self, values: jax.Array) -> jax.Array:
        padded = jnp.pad(values, [(0, -len(values) % self._mesh.size)] + [(0, 0)] * (values.ndim - 1))
        return padded.reshape(self._mesh.size, -1, *values.shape[1:])[jax.lax.axis_index(SLOTS_AXIS)]

    def all_slots(self, values: jax.Array, axis: int) -> jax.Array:
        return jax.lax.all_gather(values, SLOTS_AXIS, axis=axis % values.ndim, tiled=True)


def _widened(grid: Indices, multiple: int) -> Indices:
    return np.pad(grid, [(0, 0), (0, -grid.shape[1] % multiple)], constant_values=PADDING)
