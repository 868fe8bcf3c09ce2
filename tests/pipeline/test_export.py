"""ONNX Runtime against JAX, for each family of models and at several lengths."""

import json
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import pytest
from flax import nnx
from jax import lax

from senone.core.errors import SenoneError
from senone.core.plain import from_plain
from senone.criteria.cross_entropy import CrossEntropy
from senone.formats.parameter_file import read_frames, write_parameters
from senone.formats.parameter_kind import USER
from senone.nets.forward_pass import ForwardPass
from senone.nets.settings import ModelSettings
from senone.pipeline.export.network import network_as_onnx
from senone.pipeline.export.program import any_length, onnx_model
from senone.reader.settings import ReaderSettings
from senone.training.objective import build_network
from senone.training.stored_model import Model
from senone.training.task import Stream, Task
from tests.support.commands import fails, senone
from tests.support.corpora import write
from tests.support.stored_runs import CTC, DNN, GMM, opened

LENGTHS, DIM, CONTEXT = (1, 2, 7, 300), 12, (2, 1)
FAMILIES = {
    "dnn": {"type": "dnn", "activation": "relu"},
    "lstm": {"type": "lstm", "peepholes": True, "stabilizer": "exp", "initialState": 0.1},
    "lstmp": {"type": "lstm", "peepholes": True, "projection": 4, "residual": True},
    "blstm": {
        "type": "lstm",
        "bidirectional": True,
        "layerNorm": True,
        "stabilizer": "softplus",
        "frameStride": 3,
    },
    "conformer": {"type": "conformer", "bands": 6, "bandFilters": "4:4", "kernelSize": 5, "frameStride": 2},
}


class Attending(nnx.Module):
    """A user's module, of Flax's own layers."""

    def __init__(self, input_dim, rngs):
        self.conv, self.norm = nnx.Conv(input_dim, 8, 5, rngs=rngs), nnx.LayerNorm(8, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(2, 8, decode=False, keep_rngs=False, rngs=rngs)

    def __call__(self, x, forward_pass):
        x = self.norm(nnx.gelu(self.conv(forward_pass.masked(x).swapaxes(0, 1))))
        return (x + self.attention(x, mask=forward_pass.valid.T[:, None, None])).swapaxes(0, 1)


class Recurring(nnx.Module):
    """Its layers hold random streams and running statistics."""

    def __init__(self, input_dim, rngs):
        self.norm, self.drop = nnx.BatchNorm(input_dim, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)
        cells = nnx.GRUCell(input_dim, 3, rngs=rngs), nnx.LSTMCell(input_dim, 3, rngs=rngs)
        self.both, self.cell = (
            nnx.Bidirectional(*map(nnx.RNN, cells), time_major=True),
            nnx.GRUCell(6, 4, rngs=rngs),
        )
        self.attention = nnx.MultiHeadAttention(2, 4, dropout_rate=0.5, rngs=rngs)

    def __call__(self, x, forward_pass):
        x = self.both(self.drop(self.norm(x, mask=forward_pass.mask)), seq_lengths=forward_pass.lengths)
        x = forward_pass.recur("cell", self.cell, x).swapaxes(0, 1)
        return self.attention(x, mask=forward_pass.attention_mask).swapaxes(0, 1)


class Counting(nnx.Module):
    def __init__(self, input_dim, rngs):
        pass

    def __call__(self, x, forward_pass):
        return x / len(x)


def random_model(settings, monkeypatch):
    monkeypatch.setattr("senone.nets.plugin._import_class", lambda path: globals()[path.rpartition(".")[2]])
    model = from_plain(ModelSettings, settings)
    streams = {
        "features": Stream(DIM * (sum(CONTEXT) + 1), CONTEXT),
        "labels": Stream(3, labels=("a", "b", "c")),
    }
    reader = ReaderSettings(frame_mode=model.type == "dnn")
    task = Task(model, 0, streams, ("features",), {"labels": CrossEntropy()}, reader)
    network, rng = build_network(task), np.random.default_rng(0)
    shaken = jax.tree.map(
        lambda x: (np.asarray(x) + rng.normal(0, 0.2, x.shape)).astype(x.dtype), nnx.state(network)
    )
    nnx.update(network, jax.device_put(shaken))
    return Model(task, network, 0)


def session_of(model):
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString())


@pytest.mark.parametrize("family", [*FAMILIES, "Attending", "Recurring"])
def test_onnx_runtime_gives_our_outputs(family, monkeypatch):
    settings = FAMILIES[family] | {"layerSizes": "6*2"} if family in FAMILIES else {"type": f"mine.{family}"}
    model, rng = random_model(settings, monkeypatch), np.random.default_rng(1)
    utterances = [rng.normal(size=(length, DIM)).astype(np.float32) for length in LENGTHS]
    grid = np.zeros((max(LENGTHS), len(LENGTHS), model.task.streams["features"].dim), np.float32)
    for slot, frames in enumerate(utterances):
        edged = np.pad(frames, (CONTEXT, (0, 0)), "edge")
        grid[: len(frames), slot] = [edged[t : t + sum(CONTEXT) + 1].ravel() for t in range(len(frames))]
    times = np.arange(len(grid))[:, None].repeat(len(LENGTHS), 1)
    run = jax.jit(lambda x, *masks: model.network({"features": x}, ForwardPass(*masks))["labels"])
    expected = np.asarray(run(grid, times < LENGTHS, times == 0)) - np.asarray(
        model.network.log_priors["labels"][...]
    )

    session = session_of(network_as_onnx(model, "ScaledLogLikelihood"))
    for slot, frames in enumerate(utterances):
        [found] = session.run(None, {"features": frames})
        steps = -(-len(frames) // model.task.model.frame_stride)
        np.testing.assert_allclose(found, expected[:steps, slot], rtol=0, atol=1e-4, strict=True)


def test_a_label_stream_enters_as_its_numbers(monkeypatch):
    task = random_model({}, monkeypatch).task
    task = replace(task, inputs=("labels",), model=from_plain(ModelSettings, {"layerSizes": 4}))
    model, ids = Model(task, build_network(task), 0), np.array([2, 0, 1], np.int32)
    flags = np.ones((1, 3), bool)
    expected = jax.jit(lambda x: model.network({"labels": x}, ForwardPass(flags, flags)))(
        np.eye(3)[None, ids]
    )
    [found] = session_of(network_as_onnx(model, "logits")).run(None, {"labels": ids})
    np.testing.assert_allclose(found, expected["labels"][0], atol=1e-6)


def unusual_operations(x):
    """What a user's module may do, and the built-in ones do not."""
    length, table = x.shape[0], jnp.arange(20.0).reshape(5, 4)
    places = jnp.arange(length)
    halves = lax.conv_general_dilated(x.T[None], table[:4, None], (2,), "SAME", feature_group_count=4)[0].T
    parts = [
        table[(places * 3) % 5] + jnp.take_along_axis(x, (places % 4)[:, None], 1),
        jnp.cumsum(x, 0) + lax.cumsum(x, 1, reverse=True) + x[-1] + x[::2].min(0) + halves.sum(0),
        lax.dynamic_slice_in_dim(x, length + 5, 1) + lax.clamp(-0.5, x, 0.5) + jnp.tile(x[:, :2], 2),
        jax.nn.gelu(x, approximate=False)
        + jax.nn.elu(x)
        + jnp.sin(x) ** 3
        + jnp.stack(jnp.unstack(x, axis=1)).T,
        jnp.where(x > 0, x > 1, x < -1).all(1, keepdims=True) + x * (length // 2) * (length**2 % 3),
        lax.scan(lambda total, _: (total + 1, total), x[0], length=3)[1].sum(0) + places[:, None] // 2,
    ]
    return jnp.concatenate(parts, 1)


def test_further_operations_agree_with_jax():
    shape = jax.ShapeDtypeStruct((any_length(), 4), np.float32)
    session = session_of(onnx_model(unusual_operations, {"x": shape}, "y"))
    for length in (1, 6, 7):
        x = np.random.default_rng(length).normal(size=(length, 4)).astype(np.float32)
        np.testing.assert_allclose(session.run(None, {"x": x})[0], jax.jit(unusual_operations)(x), atol=1e-4)


@pytest.mark.parametrize(("run", "node"), [(DNN, "layer1"), (CTC, "logPosterior")], ids=["dnn", "ctc"])
def test_the_command_gives_what_write_gives(run, node, tmp_path):
    features = opened(run).features(run / "u009.wav")
    write_parameters(tmp_path / "a.htk", features["features"], 100_000, USER)
    listed = write(tmp_path / "list", f"a.htk={tmp_path / 'a.htk'}")
    senone("write", run, f"reader.features.scpFile={listed}", f"outputNodeNames={node}", f"out={tmp_path}")
    senone("export", run, "--node", node.upper(), "--out", tmp_path / "a.onnx")
    session, written = session_of(onnx.load(tmp_path / "a.onnx")), tmp_path / node / "a.htk"
    [found] = session.run([node], features)
    np.testing.assert_allclose(found, read_frames(written), rtol=0, atol=1e-4)
    known = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    assert (known["sample_rate"], known.get("blank")) == (16000, 7 if run == CTC else None)
    assert known["labels"][0].startswith("aa")


def test_what_cannot_be_exported_is_explained(tmp_path, capsys, monkeypatch):
    out = tmp_path / "a.onnx"
    assert "holds HMMs" in fails(capsys, "export", GMM, "-o", out)
    assert "has no node 'layer9'" in fails(capsys, "export", DNN, "-o", out, "--node", "layer9")
    assert "must end in .onnx" in fails(capsys, "export", DNN, "-o", tmp_path / "model.safetensors")
    with pytest.raises(SenoneError, match=r"x.shape\[0\], not len"):
        network_as_onnx(random_model({"type": "mine.Counting"}, monkeypatch), "logits")
    with pytest.raises(SenoneError, match="operation sort has no ONNX form"):
        onnx_model(jnp.sort, {"x": jax.ShapeDtypeStruct((any_length(), 4), np.float32)}, "y")
    assert not list(tmp_path.iterdir())
