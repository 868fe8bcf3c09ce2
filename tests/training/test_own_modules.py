"""A user's module of Flax's own layers trains, resumes and is stored."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from senone.cli.main import main
from senone.formats.tensor_file import read_tensors, write_tensors
from senone.training import feed, ledger
from tests.support.commands import assert_same_run, fails, metrics, senone, weights

pytestmark = pytest.mark.filterwarnings("ignore:Using 'Module.sow")


@pytest.fixture
def own(command):
    def own(name, mode, out, *more):
        line = [word for word in command(mode, out) if not word.startswith("model.")]
        return [*line, f"model.type=tests.support.flax_modules.{name}", "SGD.maxEpochs=2", *more]

    return own


def variables(folder, file="model.safetensors"):
    return {name.removeprefix("encoder/module/"): x for name, x in weights(folder, file).items()}


def test_a_stopped_run_ends_like_an_unbroken_one(own, tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "_MAX_BLOCK_STEPS", 2)
    plan = ledger.Ledger.plan
    senone(*own("Carrying", "truncated", tmp_path / "unbroken"))

    def plan_and_interrupt(self, block, frames_done, updates_done):
        if self.position.epoch == 1 and not frames_done:
            signal.raise_signal(signal.SIGINT)
        return plan(self, block, frames_done, updates_done)

    with monkeypatch.context() as patch:
        patch.setattr(ledger.Ledger, "plan", plan_and_interrupt)
        assert main(own("Carrying", "truncated", tmp_path / "broken")) == 130
    senone(*own("Carrying", "truncated", tmp_path / "broken"))
    assert_same_run(tmp_path / "broken", tmp_path / "unbroken")

    updates = read_tensors(tmp_path / "broken/checkpoints/state-2-0.safetensors", "checkpoint")[0]["updates"]
    first, last = (variables(tmp_path / "broken", f"checkpoints/epoch-00{n}.safetensors") for n in (0, 2))
    assert last["passes"] == updates
    assert last["drawn"][0] != last["drawn"][1]
    for changed in ("key", "level", "norm/var", "stack/layers/0/kernel"):
        assert (first[changed] != last[changed]).all()
    for constant in ("table", "offsets", "order"):
        np.testing.assert_equal(last[constant], first[constant])


def test_an_epoch_that_is_undone_leaves_no_trace_in_the_variables(own, tmp_path, caplog):
    keys = ["SGD.maxEpochs=3", "SGD.learningRatesPerMB=1:16", "SGD.minLearningRatePerSample=0.01"]
    senone(*own("Normalizing", "adjusted", tmp_path, *keys))
    assert "made things worse" in caplog.text
    records = metrics(tmp_path)
    kept = variables(tmp_path, f"checkpoints/epoch-{len(records):03}.safetensors")
    assert kept["passes"] == sum(record["frames"] for record in records) / 32


def test_a_checkpoint_without_the_variables_resumes_from_their_first_values(own, tmp_path):
    senone(*own("Normalizing", "frames", tmp_path, "SGD.maxEpochs=1"))
    file = tmp_path / "checkpoints/state-1-0.safetensors"
    header, arrays = read_tensors(file, "checkpoint")
    write_tensors(file, "checkpoint", header, {k: x for k, x in arrays.items() if "variables/" not in k})
    senone(*own("Normalizing", "frames", tmp_path))
    updates = read_tensors(tmp_path / "checkpoints/state-2-0.safetensors", "checkpoint")[0]["updates"]
    assert variables(tmp_path, "checkpoints/epoch-002.safetensors")["passes"] == updates - header["updates"]


def test_four_devices_give_the_statistics_of_one_though_some_have_only_padding(own, tmp_path):
    keys = ["reader.nbruttsineachrecurrentiter=3", "SGD.learningRatesPerMB=0.1"]
    senone(*own("Normalizing", "truncated", tmp_path / "one", *keys))
    line = own("Normalizing", "truncated", tmp_path / "four", *keys, "parallel.devices=4")
    subprocess.run(
        [sys.executable, "-m", "senone", *line, "device=cpu"], check=True, cwd=Path(__file__).parents[2]
    )
    one, four = variables(tmp_path / "one"), variables(tmp_path / "four")
    for name in one:
        np.testing.assert_allclose(four[name], one[name], atol=1e-4, err_msg=name)


@pytest.mark.parametrize(
    ("name", "mode", "keys", "message"),
    [
        ("Recurrent", "frames", [], "needs reader.frameMode=false"),
        ("Convolving", "truncated", [], "reads later frames"),
        ("Recurrent", "truncated", [], "reads earlier frames.* needs reader.truncated=false"),
        ("Recurrent", "ctc", ["model.options.time_major=false"], "mixes different utterances"),
    ],
)
def test_a_mode_that_would_feed_a_module_nonsense_is_refused(
    own, tmp_path, capsys, name, mode, keys, message
):
    assert re.search(message, fails(capsys, *own(name, mode, tmp_path, *keys)))
