"""With `init=RUN`, training starts from the weights of another run."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

from flax import nnx

from senone.core.errors import InputError
from senone.core.plain import flattened, to_plain
from senone.nets.network import Network
from senone.training.stored_model import Model
from senone.training.task import Task

logger = logging.getLogger(__name__)

_FOR_NEW_WEIGHTS = ("model.init", "model.initValueScale")
"""These keys may differ, because they only say how a new layer is drawn."""


def started_from(network: Network, task: Task, run: Path, trust: Collection[Any] = ()) -> Network:
    """Put the encoder and the input statistics of `run` into the new `network` of `task`, and return it.

    An output layer is taken too if it is for the same labels. The priors stay those of the new data.
    """
    old = Model.load(run, trust)
    _refuse_another_network(old.task, task, run)
    nnx.update(network.encoder, nnx.state(old.network.encoder))
    for name in task.inputs:
        nnx.update(network.normalizers[name], nnx.state(old.network.normalizers[name]))
    remarks = [f"Starting from {run}, with its encoder and input statistics."]
    for name in task.outputs:
        stream = task.streams[name]
        # An output may have another name there, but only its labels can show that it is the same.
        candidates = [name, *old.task.outputs] if stream.labels else [name]
        same = [each for each in candidates if each in old.task.outputs and old.task.streams[each] == stream]
        if not same:
            remarks.append(f"The output layer for {name} is new, because the run has none for these targets.")
            continue
        nnx.update(network.heads[name], nnx.state(old.network.heads[same[0]]))
        if not stream.labels:  # the layer predicts the features as that run normalised them
            nnx.update(network.normalizers[name], nnx.state(old.network.normalizers[name]))
        remarks.append(f"The output layer for {name} is kept.")
    logger.info(" ".join(remarks))
    return network


def _refuse_another_network(old: Task, new: Task, run: Path) -> None:
    theirs, ours = _defining_keys(old), _defining_keys(new)
    differences = [
        f"{key} is {theirs.get(key, 'not set')} there and {ours.get(key, 'not set')} here"
        for key in theirs | ours
        if theirs.get(key) != ours.get(key) and (key in theirs.keys() & ours or ".options." in key)
    ]
    differences += [
        f"reader.{name}.labelMappingFile lists other labels"
        for name in new.inputs
        if name in old.inputs and old.streams[name].labels != new.streams[name].labels
    ]
    if differences:
        raise InputError(
            run, f"init= needs the same network and inputs as this run has, but {'; '.join(differences)}"
        )


def _defining_keys(task: Task) -> dict[str, str]:
    """Give the keys that the weights depend on. Their values are text, as the command line gives them."""
    keys = flattened(to_plain(task.model), "model") | {"inputs": ", ".join(task.inputs)}
    for name in task.inputs:
        stream = task.streams[name]
        keys[f"reader.{name}.{'labelDim' if stream.labels else 'dim'}"] = stream.dim
        keys[f"reader.{name}.contextWindow"] = ":".join(map(str, stream.context))
    return {key: str(value) for key, value in keys.items() if key not in _FOR_NEW_WEIGHTS}
