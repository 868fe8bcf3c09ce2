"""A network is run over a set here, in order and without training.

Results do not depend on how a set is cut into minibatches, so it is cut in the way that is fastest.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from senone.nets.forward_pass import ForwardPass
from senone.nets.network import Network
from senone.reader.chunk_cache import chunk_tables
from senone.reader.dataset import Dataset
from senone.reader.settings import ReaderSettings
from senone.reader.shuffle import Indices
from senone.reader.table import PADDING, Minibatch, Table, gather
from senone.reader.truncation import truncated_grids
from senone.reader.utterance_batches import utterance_grid
from senone.runtime.devices import compiler_options, products_in
from senone.runtime.settings import Precision
from senone.training.feed import filled_up
from senone.training.objective import empty_carry
from senone.training.task import Task

_FRAMES_AT_ONCE, _FRAMES_OF_ONE_UTTERANCE = 2048, 512
_SLOTS = 16
_TRUNCATION_STEPS = 64
_FEWEST_STEPS = 128

Compute = Callable[[Network, Minibatch, ForwardPass, Any], Any]


class LoadedChunk(NamedTuple):
    utterances: Indices
    first_frame: int
    table: Table


def loaded_chunks(dataset: Dataset) -> Iterator[LoadedChunk]:
    """Put each chunk on the device. A lone utterance stays on the host, where no length needs compiling."""
    rows = _power_of_two(int(np.diff(dataset.starts[dataset.chunks]).max()))  # each size is compiled
    for index, table in enumerate(chunk_tables(dataset)):
        if len(dataset.keys) > 1:
            table = jax.device_put(jax.tree.map(partial(filled_up, size=rows), table))
        first, end = dataset.chunks[index : index + 2]
        yield LoadedChunk(np.arange(first, end), dataset.starts[first], table)


def ordered_grids(
    dataset: Dataset, utterances: Indices, mode: ReaderSettings, stride: int
) -> Iterator[Indices]:
    """Cover these utterances with grids. A set of one utterance takes one slot, and very few shapes."""
    is_alone = len(dataset.keys) == 1
    if mode.frame_mode:
        frames = np.arange(dataset.starts[utterances[0]], dataset.starts[utterances[-1] + 1])
        width = _FRAMES_OF_ONE_UTTERANCE if is_alone else _FRAMES_AT_ONCE
        return iter(padded(frames, len(frames) + -len(frames) % width).reshape(-1, 1, width))
    longest_first = utterances[np.argsort(-dataset.lengths[utterances], kind="stable")]
    if mode.truncated:
        return truncated_grids(dataset, longest_first, _TRUNCATION_STEPS, 1 if is_alone else _SLOTS)
    if is_alone:
        size = stride * _power_of_two(max(-(-dataset.num_frames // stride), _FEWEST_STEPS))
        return (padded(np.arange(dataset.num_frames), size)[:, None] for _ in utterances)
    groups = (longest_first[first : first + _SLOTS].tolist() for first in range(0, len(utterances), _SLOTS))
    return (utterance_grid(dataset, group, _SLOTS) for group in groups)


def padded(frames: Indices, size: int) -> Indices:
    return np.pad(frames, (0, size - len(frames)), constant_values=PADDING)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


class Forward:
    """This compiles `compute` once for each shape of grid and each value of its last argument."""

    def __init__(self, task: Task, precision: Precision, compute: Compute) -> None:
        self._task, self._compute = task, compute
        self._precision, self._dtype = precision, jnp.dtype(precision.dtype)
        self._gather = jax.jit(partial(gather, contexts=task.contexts))
        self._graph: nnx.GraphDef | None = None

    def use(self, network: Network) -> None:
        """Run this network from here on. New weights alone compile nothing."""
        self._network = network
        graph, self._state = nnx.split(network)
        if graph != self._graph:  # a module's lists cannot be hashed, so the graph is no static argument
            self._graph = graph
            self._empty_carries: dict[int, Any] = {}
            self._compiled = jax.jit(
                partial(self._traced, graph), static_argnums=0, compiler_options=compiler_options()
            )

    def __call__(
        self, chunk: LoadedChunk, grids: Iterable[Indices], option: Callable[[int], Any]
    ) -> Iterator[tuple[Indices, Any]]:
        """Yield each grid with its result. `option` gives `compute`'s last argument from a grid's steps."""
        is_on_host = isinstance(chunk.table.before, np.ndarray)
        splice = partial(gather, contexts=self._task.contexts) if is_on_host else self._gather
        carry, pending = None, []
        for grid in grids:
            rows = np.where(grid == PADDING, PADDING, grid - chunk.first_frame).astype(np.int32)
            carry = carry or self._empty_carry(grid.shape[1])
            result, carry = self._compiled(option(len(grid)), self._state, splice(chunk.table, rows), carry)
            pending.append((grid, result))
            if len(pending) > 1:  # the device works on one while the host takes the one before
                yield jax.device_get(pending.pop(0))
        yield from jax.device_get(pending)

    def _empty_carry(self, slots: int) -> dict[str, Any]:
        if self._task.reader.truncated and slots not in self._empty_carries:
            self._empty_carries[slots] = empty_carry(self._task, self._network, slots, self._dtype)
        return self._empty_carries.get(slots, {})

    def _traced(
        self, graph: nnx.GraphDef, option: Any, state: nnx.State, minibatch: Minibatch, carry: Any
    ) -> tuple[Any, Any]:
        forward = ForwardPass(minibatch.valid, minibatch.starts, carry or None, dtype=self._dtype)
        with products_in(self._precision):
            result = self._compute(nnx.merge(graph, state), minibatch, forward, option)
        return result, forward.carry if self._task.reader.truncated else {}
