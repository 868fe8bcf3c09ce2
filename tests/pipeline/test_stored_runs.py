"""A stored model lasts: in later versions, in another place, and without running anything that it names."""

import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

import senone as package
from senone.formats.tensor_file import FORMAT_VERSION, write_tensors
from senone.nets.settings import ModelSettings
from senone.pipeline.systems.network import NetworkModel
from senone.pipeline.systems.system import System
from senone.runtime.settings import Precision
from senone.training.objective import build_network
from senone.training.stored_model import Model
from tests.support.commands import fails, senone
from tests.support.corpora import write
from tests.support.stored_runs import DNN, STORED, segments_in, segments_of

MODULE = """
from pathlib import Path
from flax import nnx

Path(__file__).with_name("imported").touch()

class Encoder(nnx.Module):
    def __init__(self, input_dim, rngs):
        self.layer = nnx.Linear(input_dim, 4, rngs=rngs)

    def __call__(self, x, forward_pass):
        return self.layer(x)
"""


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ["dnn", "ctc", "gmm"])
def test_a_model_alone_in_a_new_place_gives_what_it_gave(version, name, tmp_path):
    run = STORED / f"v{version}" / name
    recognizer = package.load(shutil.copy(run / "model.safetensors", tmp_path / "é #1.bin"), device="auto")
    found = recognizer.recognize(run / "u009.wav")
    assert segments_of(found.phones) == segments_in(run / "test.hypotheses.mlf")["u009"]
    expected = np.load(run / "u009.scores.npy")
    np.testing.assert_allclose(recognizer.scores(run / "u009.wav"), expected, rtol=1e-3, atol=1e-3)


def test_what_is_not_a_whole_model_is_named(tmp_path, capsys):
    audio, file = DNN / "u009.wav", tmp_path / "model.safetensors"
    assert "not the folder of a finished run" in fails(capsys, "recognize", tmp_path, audio)
    write(file, (DNN / file.name).read_bytes()[:-9])
    assert "is damaged" in fails(capsys, "recognize", tmp_path, audio)
    header, arrays = Model.load(DNN).stored()
    write_tensors(file, "model", header | {"format_version": FORMAT_VERSION + 1}, arrays)
    assert "upgrade" in fails(capsys, "recognize", tmp_path, audio)
    write_tensors(file, "model", header, arrays)
    assert "has no front end" in fails(capsys, "recognize", tmp_path, audio)


def test_a_models_own_module_is_imported_only_when_the_user_names_it(tmp_path, capsys, monkeypatch):
    write(tmp_path / "stranger.py", MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    model = Model.load(DNN)
    task = replace(model.task, model=ModelSettings(type="stranger.Encoder"))
    acoustic = NetworkModel(replace(model, task=task, network=build_network(task)), Precision.FLOAT32)
    replace(System.load(DNN), acoustic=acoustic).save(tmp_path / "model.safetensors")

    def as_in_a_new_process():
        del sys.modules["stranger"]
        (tmp_path / "imported").unlink()
        monkeypatch.setattr("senone.core.user_code._trusted", set())

    as_in_a_new_process()
    audio = DNN / "u009.wav"
    for command, *rest in (
        ["recognize", audio],
        ["recognize", audio, "--trust", "stranger.Other"],
        ["align", audio, "--text", "aa"],
        ["export"],
        ["eval"],
        ["write", f"out={tmp_path / 'out'}"],
    ):
        assert "--trust stranger.Encoder" in fails(capsys, command, tmp_path, *rest)
    assert not (tmp_path / "imported").exists()

    senone("export", tmp_path, "--trust", "stranger.Encoder")
    as_in_a_new_process()
    assert package.load(tmp_path, trust="stranger.Encoder").sample_rate == 16000
    as_in_a_new_process()
    monkeypatch.setenv("SENONE_TRUST", "stranger.Encoder")
    package.load(tmp_path)
    as_in_a_new_process()
