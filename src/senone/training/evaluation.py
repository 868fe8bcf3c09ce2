"""Running a network over a whole set, in order: for its losses, or for its outputs.

Results do not depend on how a set is cut into minibatches, so this cuts it in the way that is fastest.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from numpy.typing import NDArray

from senone.core.errors import SenoneError
from senone.core.plain import folded
from senone.core.progress import Advance, ignore_advance
from senone.nets.forward_pass import ForwardPass
from senone.nets.network import Network
from senone.reader.chunk_cache import chunk_tables
from senone.reader.dataset import Dataset
from senone.reader.shuffle import Indices, offsets
from senone.reader.table import PADDING, Minibatch, Table, gather
from senone.reader.truncation import truncated_grids
from senone.reader.utterance_batches import utterance_grid
from senone.runtime.devices import compiler_options, products_in
from senone.runtime.settings import Precision
from senone.training.feed import filled_up
from senone.training.objective import Measured, empty_carry, measure, run_network, trial_pass
from senone.training.tally import Tally
from senone.training.task import Task
from senone.training.transcripts import TranscriptBound

SCALED_LOG_LIKELIHOOD, LOGITS, LOG_POSTERIOR = "ScaledLogLikelihood", "logits", "logPosterior"

_FRAMES_AT_ONCE = 2048
_SLOTS = 16
_TRUNCATION_STEPS = 64

Compute = Callable[[Network, Minibatch, ForwardPass, Any], Any]


class Chunk(NamedTuple):
    utterances: Indices
    table: Table
    """On the device."""


class Evaluator:
    def __init__(self, task: Task, dataset: Dataset, precision: Precision = Precision.FLOAT32) -> None:
        self._task, self.dataset = task, dataset
        self._precision, self._dtype = precision, jnp.dtype(precision.dtype)
        self._kept: list[Chunk] = []
        self._gather = jax.jit(partial(gather, contexts=task.contexts))
        self._graph: nnx.GraphDef | None = None

    def load(self, keep: bool) -> None:
        """Check all the frames now and, if asked, keep them on the device."""
        self._kept = [chunk for chunk in self._chunks() if keep]

    def tally(self, network: Network, advance: Advance = ignore_advance) -> Tally:
        tally, bound = Tally(), TranscriptBound(self._task, self.dataset)
        for chunk in self._chunks():
            for grid, measured in self._run(network, chunk, self._measure, bound, advance):
                tally.add(self._task, grid[None], jax.tree.map(lambda x: x[None], measured))
        return tally

    def values(
        self, network: Network, node: str, advance: Advance = ignore_advance
    ) -> Iterator[NDArray[np.float32]]:
        """Each utterance's `[steps, dim]` values at a node."""
        known = find_node(self._task, network, node)[0]
        stride = self._task.model.frame_stride
        for chunk in self._chunks():
            starts = offsets(-(-self.dataset.lengths[chunk.utterances] // stride))
            rows = None
            for grid, values in self._run(network, chunk, self._node, lambda _: known, advance):
                rows = np.empty((starts[-1], values.shape[-1]), np.float32) if rows is None else rows
                valid = grid[::stride] != PADDING
                utterances, frames = self.dataset.locate(grid[::stride][valid])
                rows[starts[utterances - chunk.utterances[0]] + frames // stride] = values[valid]
            yield from np.split(np.asarray(rows), starts[1:-1])

    def _chunks(self) -> Iterator[Chunk]:
        if self._kept:
            yield from self._kept
            return
        dataset = self.dataset
        rows = int(np.diff(dataset.starts[dataset.chunks]).max())  # equal tables share a compilation
        for index, table in enumerate(chunk_tables(dataset)):
            padded = jax.tree.map(partial(filled_up, size=rows), table)
            yield Chunk(np.arange(*dataset.chunks[index : index + 2]), jax.device_put(padded))

    def _grids(self, utterances: Indices) -> Iterator[Indices]:
        dataset, mode = self.dataset, self._task.reader
        if mode.frame_mode:
            frames = np.arange(dataset.starts[utterances[0]], dataset.starts[utterances[-1] + 1])
            frames = np.pad(frames, (0, -len(frames) % _FRAMES_AT_ONCE), constant_values=PADDING)
            return iter(frames.reshape(-1, 1, _FRAMES_AT_ONCE))
        longest_first = utterances[np.argsort(-dataset.lengths[utterances], kind="stable")]
        if mode.truncated:
            return truncated_grids(dataset, longest_first, _TRUNCATION_STEPS, _SLOTS)
        groups = (
            longest_first[first : first + _SLOTS].tolist() for first in range(0, len(utterances), _SLOTS)
        )
        return (utterance_grid(dataset, group, _SLOTS) for group in groups)

    def _run(
        self, network: Network, chunk: Chunk, compute: Compute, option: Callable[[int], Any], advance: Advance
    ) -> Iterator[tuple[Indices, Any]]:
        """Each grid with its result. `option` gives `compute`'s last argument from a grid's steps."""
        graph, state = nnx.split(network)
        if graph != self._graph:  # a module's lists cannot be hashed, so the graph is no static argument
            self._graph = graph
            self._compiled = jax.jit(
                partial(self._compute, graph), static_argnums=(0, 1), compiler_options=compiler_options()
            )
        truncated, first = self._task.reader.truncated, self.dataset.starts[chunk.utterances[0]]
        carry = empty_carry(self._task, network, _SLOTS, self._dtype) if truncated else {}
        pending = []
        for grid in self._grids(chunk.utterances):
            rows = np.where(grid == PADDING, PADDING, grid - first).astype(np.int32)
            minibatch = self._gather(chunk.table, rows)
            result, carry = self._compiled(compute, option(len(grid)), state, minibatch, carry)
            pending.append((grid, result))
            if len(pending) > 1:  # the device works on one while the host takes the one before
                yield self._fetched(*pending.pop(0), advance)
        yield self._fetched(*pending.pop(), advance)

    @staticmethod
    def _fetched(grid: Indices, result: Any, advance: Advance) -> tuple[Indices, Any]:
        result = jax.device_get(result)
        advance(int(np.count_nonzero(grid != PADDING)))
        return grid, result

    def _compute(
        self,
        graph: nnx.GraphDef,
        compute: Compute,
        option: Any,
        state: nnx.State,
        minibatch: Minibatch,
        carry: Any,
    ) -> tuple[Any, Any]:
        forward = ForwardPass(minibatch.valid, minibatch.starts, carry or None, dtype=self._dtype)
        with products_in(self._precision):
            result = compute(nnx.merge(graph, state), minibatch, forward, option)
        return result, forward.carry if self._task.reader.truncated else {}

    def _measure(
        self, network: Network, minibatch: Minibatch, forward: ForwardPass, max_labels: int
    ) -> Measured:
        return measure(self._task, network, minibatch, forward, max_labels)[1]

    def _node(self, network: Network, minibatch: Minibatch, forward: ForwardPass, node: str) -> jax.Array:
        return node_values(self._task, network, minibatch, forward, node)


def node_values(
    task: Task, network: Network, minibatch: Minibatch, forward: ForwardPass, node: str
) -> jax.Array:
    """`node` is spelt as `find_node` gives it."""
    logits = run_network(task, network, minibatch, forward)
    if node in forward.taps:
        return forward.taps[node].astype(jnp.float32)
    output, _, form = node.rpartition(".")
    output = output or task.first_output
    if form == SCALED_LOG_LIKELIHOOD:
        return logits[output] - network.log_priors[output][...]
    return jax.nn.log_softmax(logits[output]) if form == LOG_POSTERIOR else logits[output]


def find_node(task: Task, network: Network, name: str) -> tuple[str, int]:
    """A node's own spelling, and its width. Outputs after the first are named as in `regions.logits`."""
    dims = {
        form if output == task.first_output else f"{output}.{form}": task.streams[output].dim
        for output in task.outputs
        for form in (SCALED_LOG_LIKELIHOOD, LOGITS, LOG_POSTERIOR)
    }
    dims |= {
        layer: values.shape[-1] for layer, values in trial_pass(task, network, 1, jnp.float32)[1].items()
    }
    for node, dim in dims.items():
        if folded(node) == folded(name):
            return node, dim
    raise SenoneError(f"the network has no node {name!r}; it has {', '.join(dims)}")
