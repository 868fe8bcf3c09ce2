"""A network's scores for one recording at a time, so that no recording's result depends on another."""

from collections.abc import Iterator, Mapping

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from senone.nets.forward_pass import ForwardPass
from senone.nets.network import Network
from senone.reader.table import PADDING, Array, Minibatch, Table, gather
from senone.runtime.devices import compiler_options, products_in
from senone.runtime.settings import Precision
from senone.training.evaluation import SCALED_LOG_LIKELIHOOD, node_values
from senone.training.stored_model import Model
from senone.training.task import Task

MAX_WHOLE_FRAMES = 10_000
"""A sequence model takes a longer recording in overlapping windows."""
_WINDOW_FRAMES, _MARGIN_FRAMES = 3000, 300
_FRAME_MODE_BLOCK = 512
_FEWEST_STEPS = 128


class UtteranceScorer:
    """From each input stream's [frames, dim] features to the first output's [steps, labels] scores.

    These are scaled log likelihoods. CTC has no prior, and so gives its logits.
    """

    def __init__(self, model: Model, precision: Precision) -> None:
        self._task, self._precision = model.task, precision
        self._graph, self._state = nnx.split(model.network)
        self._compiled = jax.jit(self._scores, compiler_options=compiler_options())

    def __call__(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        num_frames = min(map(len, features.values()))
        places = np.arange(num_frames, dtype=np.int32)
        pieces = []
        for rows, size, kept in self._windows(num_frames):
            padded = np.pad(places[rows], (0, size - len(places[rows])), constant_values=PADDING)
            scores = self._compiled(self._state, utterance_minibatch(self._task, features, places, padded))
            pieces.append(np.asarray(scores)[kept])
        return np.concatenate(pieces)[: -(-num_frames // self._task.model.frame_stride)]

    def _windows(self, num_frames: int) -> Iterator[tuple[slice, int, slice]]:
        """The frames of each pass, their padded number (each is compiled), and the steps that count."""
        stride = self._task.model.frame_stride
        if self._task.reader.frame_mode:
            hop, margin = _FRAME_MODE_BLOCK, 0
        elif num_frames <= MAX_WHOLE_FRAMES:
            steps = max(-(-num_frames // stride), _FEWEST_STEPS)
            hop, margin = stride << (steps - 1).bit_length(), 0
        else:
            hop, margin = (frames // stride * stride for frames in (_WINDOW_FRAMES, _MARGIN_FRAMES))
        for start in range(0, num_frames, hop):
            lead = min(start, margin)
            kept = slice(lead // stride, (lead + hop) // stride)
            yield slice(start - lead, start + hop + margin), hop + 2 * margin, kept

    def _scores(self, state: nnx.State, minibatch: Minibatch) -> jax.Array:
        network = nnx.merge(self._graph, state)
        with products_in(self._precision):
            return utterance_values(self._task, network, minibatch, SCALED_LOG_LIKELIHOOD, self._precision)


def utterance_minibatch(task: Task, streams: Mapping[str, Array], places: Array, rows: Array) -> Minibatch:
    """The spliced frames `rows`, which may be `PADDING`, of one utterance. `places` count its frames."""
    table = Table(dict(streams), {}, places, places[::-1])
    return gather(table, rows[None] if task.reader.frame_mode else rows[:, None], task.contexts)


def utterance_values(
    task: Task, network: Network, minibatch: Minibatch, node: str, precision: Precision
) -> jax.Array:
    """A node's [steps, dim] values for such a minibatch."""
    forward = ForwardPass(minibatch.valid, minibatch.starts, dtype=jnp.dtype(precision.dtype))
    values = node_values(task, network, minibatch, forward, node)
    return values.reshape(-1, values.shape[-1])
