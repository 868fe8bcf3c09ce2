"""A trained network in one file, with all that is needed to use it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from flax import nnx

from senone.core.errors import InputError
from senone.core.files import StrPath
from senone.core.plain import from_plain, to_plain
from senone.core.user_code import Trust, require_same_source, require_trust, source_digest
from senone.formats.tensor_file import Contents, read_tensors, write_tensors
from senone.nets.network import Network
from senone.training.file_names import MODEL_FILE
from senone.training.objective import build_network
from senone.training.task import Task

Tree = TypeVar("Tree")

MODEL_KIND = "model"


@dataclass(frozen=True)
class Model:
    task: Task
    network: Network
    epoch: int

    def stored(self) -> Contents:
        """Give the network's part of a model file, to which a run adds its front ends and its decoder."""
        header = {"acoustic": "network", "task": to_plain(self.task), "epoch": self.epoch}
        if paths := self.task.network_paths:
            header["sources"] = {path: source_digest(path) for path in paths}
        return header, named_arrays(nnx.state(self.network))

    def save(self, path: StrPath) -> None:
        write_tensors(path, MODEL_KIND, *self.stored())

    @staticmethod
    def restore(
        header: Mapping[str, Any], arrays: Mapping[str, np.ndarray], file: Path, trust: Trust
    ) -> "Model":
        if "task" not in header:
            raise InputError(file, "holds HMMs, not a network; their run's folder has them as HTK files")
        task = from_plain(Task, header["task"])
        for path in task.network_paths:
            require_trust(path, trust, file)
            if digest := header.get("sources", {}).get(path):
                require_same_source(path, digest, file)
        graph, state = nnx.split(build_network(task))
        return Model(task, nnx.merge(graph, restored(state, arrays, file)), header["epoch"])

    @staticmethod
    def load(path: StrPath, trust: Trust = ()) -> "Model":
        """Open a model file, or the model of a run's folder. `trust` names the code that it may import."""
        file = model_file(path)
        return Model.restore(*read_tensors(file, MODEL_KIND), file, trust)


def model_file(run: StrPath) -> Path:
    """Give a run's model, or `run` itself if that is no folder."""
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
    """Give `template` with the stored array in place of each of its own."""

    def stored(path: jax.tree_util.KeyPath, leaf: jax.Array) -> jax.Array:
        values = arrays.get(_name(path))
        if values is None or values.shape != leaf.shape:
            raise InputError(
                file, f"has no array {_name(path)} of shape {leaf.shape}, which the network needs"
            )
        return jax.device_put(values.astype(leaf.dtype, copy=False))

    return jax.tree.map_with_path(stored, template)
