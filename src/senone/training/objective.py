"""This module builds a task's network, and judges it on one minibatch."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from senone.criteria.criterion import Prediction
from senone.nets.forward_pass import ForwardPass
from senone.nets.network import Network
from senone.reader.table import Minibatch
from senone.training.task import Task


class Measured(NamedTuple):
    """Each field has an entry by output. Losses and errors are sums over the frames."""

    losses: dict[str, jax.Array]
    errors: dict[str, jax.Array]
    paths: dict[str, tuple[jax.Array, ...]]
    """The host counts the errors of some criteria from these."""


def build_network(task: Task) -> Network:
    dims = {name: stream.dim for name, stream in task.streams.items()}
    network = Network(
        task.model,
        {name: dims[name] for name in task.inputs},
        {name: dims[name] for name in task.outputs},
        task.seed,
        {name: dims[name] for name, criterion in task.outputs.items() if criterion.normalizes_targets},
    )
    for name, criterion in task.outputs.items():
        network.heads[name] = criterion.head(
            network.heads[name], network.encoder.output_dim, dims[name], task.seed
        )
    return network


def run_network(
    task: Task, network: Network, minibatch: Minibatch, step: ForwardPass
) -> dict[str, jax.Array]:
    """Give the logits of each output. A label stream enters as one-hot vectors."""
    inputs = {name: minibatch.streams[name] for name in task.inputs}
    for name, values in inputs.items():
        if task.streams[name].labels:
            inputs[name] = jax.nn.one_hot(values, task.streams[name].dim)
    return network(inputs, step)


def trial_pass(
    task: Task, network: Network, slots: int, dtype: DTypeLike
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give the shapes of the recurrent state and of the hidden layers' values. Nothing is computed."""

    def run() -> tuple[dict[str, Any], dict[str, Any]]:
        flags = jnp.ones((1, slots), bool)
        forward = ForwardPass(flags, flags, dtype=dtype)
        network({name: jnp.zeros((1, slots, task.streams[name].dim)) for name in task.inputs}, forward)
        return forward.carry, forward.taps

    return jax.eval_shape(run)


def empty_carry(task: Task, network: Network, slots: int, dtype: DTypeLike) -> dict[str, Any]:
    """Make recurrent state for an epoch's start, where each slot begins an utterance and so ignores it."""
    shapes = trial_pass(task, network, slots, dtype)[0]
    return jax.tree.map(lambda shape: jax.device_put(np.zeros(shape.shape, shape.dtype)), shapes)


def measure(
    task: Task, network: Network, minibatch: Minibatch, step: ForwardPass, max_labels: int
) -> tuple[jax.Array, Measured]:
    """Give the weighted sum of the losses, and its parts. No transcript is longer than `max_labels`."""
    logits, measured = run_network(task, network, minibatch, step), Measured({}, {}, {})
    for name, criterion in task.outputs.items():
        targets = minibatch.streams[name]
        if criterion.normalizes_targets and task.model.apply_mean_var_norm:
            targets = network.normalizers[name](targets)
        prediction = Prediction(
            logits[name],
            targets,
            minibatch.valid,
            minibatch.boundaries.get(name),
            task.model.frame_stride,
            max_labels,
            bool(task.reader.row_length),
            network.heads[name],
        )
        measured.losses[name] = criterion.loss(prediction)
        prediction = prediction._replace(logits=jax.lax.stop_gradient(prediction.logits))
        if (errors := criterion.errors(prediction)) is not None:
            measured.errors[name] = errors
        if paths := criterion.paths(prediction):
            measured.paths[name] = paths
    total = sum(output.weight * measured.losses[name] for name, output in task.outputs.items())
    return jnp.asarray(total), measured
