"""A trained network in one file, with all that is needed to use it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from flax import nnx

from senone.core.errors import InputError
from senone.core.files import StrPath
from senone.core.plain import from_plain, to_plain
from senone.core.user_code import source_digest, source_files
from senone.formats.tensor_file import read_tensors, write_tensors
from senone.nets.network import Network
from senone.nets.plugin import TRUST_VARIABLE, is_trusted
from senone.training.file_names import MODEL_FILE
from senone.training.objective import build_network
from senone.training.task import Task

Tree = TypeVar("Tree")

FRONT_ENDS, DECODER, SAMPLE_RATE, PRECISION = "front_ends", "decoder", "sample_rate", "precision"
"""The attachments of a `senone run`'s model. Each feature stream has a front end."""
_ATTACHED = "attached/"


@dataclass(frozen=True)
class Model:
    task: Task
    network: Network
    epoch: int
    attachments: dict[str, Any] = field(default_factory=dict)
    """Plain values that travel with the network: its front end and its decoder."""
    attached_arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def save(self, path: StrPath) -> None:
        header = {"task": to_plain(self.task), "epoch": self.epoch, "attachments": self.attachments}
        if "." in self.task.model.type:
            header["source"] = source_digest(self.task.model.type)
        attached = {_ATTACHED + name: values for name, values in self.attached_arrays.items()}
        write_tensors(path, "model", header, named_arrays(nnx.state(self.network)) | attached)

    @staticmethod
    def load(path: StrPath, trust: Collection[str] = ()) -> "Model":
        """Open a model file, or the model of a run's folder. `trust` names the classes that it may import."""
        file = model_file(path)
        header, arrays = read_tensors(file, "model")
        task = from_plain(Task, header["task"])
        if not is_trusted(name := task.model.type, trust):
            raise InputError(
                file,
                f"needs the class {name}, and importing that runs its code. If you trust it, add "
                f"trust={name} to eval, cv, write or senone.load, --trust {name} to recognize, align or "
                f"export, or set {TRUST_VARIABLE}={name}",
            )
        if "source" in header and source_files(name) and header["source"] != source_digest(name):
            raise InputError(
                file,
                f"the source of {name} has changed since this model was trained. The run keeps the old "
                "source in its folder `source`; put that first on PYTHONPATH",
            )
        graph, state = nnx.split(build_network(task))
        network = nnx.merge(graph, restored(state, arrays, file))
        attached = {
            name.removeprefix(_ATTACHED): x for name, x in arrays.items() if name.startswith(_ATTACHED)
        }
        return Model(task, network, header["epoch"], header["attachments"], attached)


def model_file(run: StrPath) -> Path:
    """A run's model, or `run` itself if that is no folder."""
    if not Path(run).is_dir():
        return Path(run)
    if not Path(run, MODEL_FILE).exists():
        raise InputError(run, f"has no {MODEL_FILE}, so it is not the folder of a finished run")
    return Path(run, MODEL_FILE)


def _name(path: jax.tree_util.KeyPath) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/").removesuffix("/value")


def named_arrays(tree: Any) -> dict[str, np.ndarray]:
    return {_name(path): leaf for path, leaf in jax.tree.leaves_with_path(jax.device_get(tree))}


def restored(template: Tree, arrays: Mapping[str, np.ndarray], file: StrPath) -> Tree:
    """`template` with the stored array in place of each of its own."""

    def stored(path: jax.tree_util.KeyPath, leaf: jax.Array) -> jax.Array:
        values = arrays.get(_name(path))
        if values is None or values.shape != leaf.shape:
            raise InputError(
                file, f"has no array {_name(path)} of shape {leaf.shape}, which the network needs"
            )
        return jax.device_put(values.astype(leaf.dtype, copy=False))

    return jax.tree.map_with_path(stored, template)
