"""A network gives its values for each utterance here, for decoding, `senone write` and recognition alike."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from senone.core.errors import SenoneError
from senone.core.plain import folded
from senone.core.progress import Advance, ignore_advance
from senone.nets.forward_pass import ForwardPass
from senone.nets.network import Network
from senone.reader.dataset import Dataset
from senone.reader.shuffle import Indices, offsets
from senone.reader.table import PADDING, Minibatch
from senone.runtime.settings import Precision
from senone.training.forward import Forward, LoadedChunk, loaded_chunks, ordered_grids, padded
from senone.training.objective import run_network, trial_pass
from senone.training.task import Task

SCALED_LOG_LIKELIHOOD, LOGITS, LOG_POSTERIOR = "ScaledLogLikelihood", "logits", "logPosterior"

MAX_WHOLE_FRAMES = 10_000
"""A model of whole utterances takes a longer one in overlapping windows."""
_WINDOW_FRAMES, _MARGIN_FRAMES = 3000, 300


class Inference:
    """This runs a trained network, and keeps its compilations from one call to the next."""

    def __init__(self, task: Task, network: Network, precision: Precision = Precision.FLOAT32) -> None:
        self._task, self._stride = task, task.model.frame_stride
        self._find_node = cache(partial(find_node, task, network))
        self._forward = Forward(task, precision, partial(node_values, task))
        self._forward.use(network)

    def values(
        self, dataset: Dataset, node: str = SCALED_LOG_LIKELIHOOD, advance: Advance = ignore_advance
    ) -> Iterator[NDArray[np.float32]]:
        """Yield each utterance's `[steps, dim]` values at a node. `advance` is told of the frames done.

        The default node gives the first output's logits less its log prior, if its criterion has one.
        """
        (node, dim), stride, inputs = self._find_node(node), self._stride, self._task.inputs
        dataset = replace(
            dataset,
            features={name: each for name, each in dataset.features.items() if name in inputs}
            or dataset.features,
            labels={name: each for name, each in dataset.labels.items() if name in inputs},
        )
        for chunk in loaded_chunks(dataset):
            starts = offsets(-(-dataset.lengths[chunk.utterances] // stride))
            rows = np.empty((starts[-1], dim), np.float32)
            for grid, values in self._passes(dataset, chunk, node):
                valid = grid[::stride] != PADDING
                utterances, frames = dataset.locate(grid[::stride][valid])
                rows[starts[utterances - chunk.utterances[0]] + frames // stride] = values[valid]
                advance(int(np.count_nonzero(grid != PADDING)))
            yield from np.split(rows, starts[1:-1])

    def _passes(
        self, dataset: Dataset, chunk: LoadedChunk, node: str
    ) -> Iterator[tuple[Indices, np.ndarray]]:
        """Yield grids that hold each frame once, with their values."""
        mode, stride, utterances = self._task.reader, self._stride, chunk.utterances
        is_long = (dataset.lengths[utterances] > MAX_WHOLE_FRAMES) & mode.whole_utterances
        yield from self._forward(
            chunk, ordered_grids(dataset, utterances[~is_long], mode, stride), lambda _: node
        )

        hop, margin = (frames // stride * stride for frames in (_WINDOW_FRAMES, _MARGIN_FRAMES))
        for utterance in utterances[is_long]:
            frames = np.arange(*dataset.starts[utterance : utterance + 2])
            starts = range(0, len(frames), hop)
            windows = (frames[max(start - margin, 0) : start + hop + margin] for start in starts)
            grids = (padded(window, hop + 2 * margin)[:, None] for window in windows)
            for start, (grid, values) in zip(
                starts, self._forward(chunk, grids, lambda _: node), strict=True
            ):
                lead = min(start, margin)
                yield grid[lead : lead + hop], values[lead // stride : (lead + hop) // stride]


def node_values(
    task: Task, network: Network, minibatch: Minibatch, forward: ForwardPass, node: str
) -> jax.Array:
    """Give the `[steps, slots, dim]` values of a node, which is spelt as `find_node` gives it."""
    logits = run_network(task, network, minibatch, forward)
    if node in forward.taps:
        return forward.taps[node].astype(jnp.float32)
    output, _, form = node.rpartition(".")
    output = output or task.first_output
    if form == SCALED_LOG_LIKELIHOOD:
        return logits[output] - network.log_priors[output][...]
    return jax.nn.log_softmax(logits[output]) if form == LOG_POSTERIOR else logits[output]


def find_node(task: Task, network: Network, name: str) -> tuple[str, int]:
    """Give a node's own spelling and its width. Outputs after the first are named as in `regions.logits`."""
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
