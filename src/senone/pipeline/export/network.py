"""The exported network leads from one utterance's features, spliced and normalised, to a node."""

import json
from collections.abc import Collection
from functools import partial

import jax
import jax.numpy as jnp
import onnx
from jax.errors import InconclusiveDimensionOperation

from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath, replacing
from senone.core.plain import to_plain
from senone.nets.forward_pass import ForwardPass
from senone.nets.products import plain_form
from senone.pipeline.export.program import any_length, onnx_model
from senone.pipeline.systems.network import NetworkModel
from senone.pipeline.systems.system import System
from senone.reader.table import PADDING, Table, gather
from senone.runtime import devices
from senone.training.inference import SCALED_LOG_LIKELIHOOD, find_node, node_values
from senone.training.stored_model import Model, model_file
from senone.training.task import Stream


def export_network(run: StrPath, out: StrPath, node: str | None, trust: Collection[str]) -> onnx.ModelProto:
    file = model_file(run)
    devices.start()
    system = System.load(file, trust)
    if not isinstance(system.acoustic, NetworkModel):
        raise InputError(file, "holds HMMs, not a network; their run's folder has them as HTK files")
    model = system.acoustic.model
    node = find_node(model.task, model.network, node or SCALED_LOG_LIKELIHOOD)[0]
    try:
        exported = network_as_onnx(model, node)
    except SenoneError as error:
        raise InputError(file, f"cannot be exported: {error}") from None
    if system.front_ends and not system.transforms:  # a front end alone cannot make transformed features
        around = {"front_ends": to_plain(system.front_ends), "sample_rate": system.sample_rate}
        for key, value in around.items():
            exported.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
    with replacing(out) as written:
        written.write(exported.SerializeToString())
    return exported


def network_as_onnx(model: Model, node: str) -> onnx.ModelProto:
    """The export computes in float32, whatever the precision of training."""
    inputs = {name: _input(model.task.streams[name]) for name in model.task.inputs}
    try:
        with plain_form():
            exported = onnx_model(partial(_values, model, node), inputs, node)
    except (TypeError, InconclusiveDimensionOperation) as error:
        raise SenoneError(
            f"{model.task.model.type} needs a fixed number of frames ({str(error).splitlines()[0]}). Take it "
            "as x.shape[0], not len(x), give it to jax.numpy, not NumPy, and do not branch on it"
        ) from None
    onnx.helper.set_model_props(exported, _metadata(model, node))
    return exported


def _input(stream: Stream) -> jax.ShapeDtypeStruct:
    if stream.labels:
        return jax.ShapeDtypeStruct((any_length(),), jnp.int32)
    return jax.ShapeDtypeStruct((any_length(), stream.dim // (sum(stream.context) + 1)), jnp.float32)


def _values(model: Model, node: str, *streams: jax.Array) -> jax.Array:
    task, num_frames, stride = model.task, streams[0].shape[0], model.task.model.frame_stride
    rows = jnp.arange((num_frames + stride - 1) // stride * stride)
    rows = jnp.where(rows < num_frames, rows, PADDING)
    places = jnp.arange(num_frames)
    table = Table(dict(zip(task.inputs, streams, strict=True)), {}, places, places[::-1])
    minibatch = gather(table, rows[None] if task.reader.frame_mode else rows[:, None], task.contexts)
    values = node_values(task, model.network, minibatch, ForwardPass(minibatch.valid, minibatch.starts), node)
    return values.reshape(-1, values.shape[-1])


def _metadata(model: Model, node: str) -> dict[str, str]:
    """Give what a program needs around the network, as JSON."""
    task, output = model.task, node.rpartition(".")[0] or model.task.first_output
    known = {"labels": task.streams[output].labels, "frame_stride": task.model.frame_stride}
    if (blank := task.outputs[output].blank) is not None:
        known["blank"] = blank
    return {key: json.dumps(value, ensure_ascii=False) for key, value in known.items()}
