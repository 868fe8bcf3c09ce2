"""What `senone train` promises: to resume, to roll back, to stop on NaN, and to keep runs apart."""

import signal

import numpy as np
import pytest

from senone.cli.main import main
from senone.training import feed, ledger
from tests.support.commands import as_arguments, assert_same_run, fails, metrics, senone, weights
from tests.support.htk_sets import learnable_set, read_htk, write_htk


@pytest.mark.parametrize("mode", ["frames", "truncated", "ctc", "packed", "adjusted"])
def test_a_run_that_is_stopped_mid_epoch_ends_like_an_unbroken_one(command, tmp_path, mode, monkeypatch):
    monkeypatch.setattr(feed, "_MAX_BLOCK_STEPS", 2)
    senone(*command(mode, tmp_path / "unbroken"))

    plan = ledger.Ledger.plan

    def plan_and_interrupt(self, block, frames_done, updates_done):
        if self.position.epoch == 2 and not frames_done:
            signal.raise_signal(signal.SIGINT)
        return plan(self, block, frames_done, updates_done)

    with monkeypatch.context() as patch:
        patch.setattr(ledger.Ledger, "plan", plan_and_interrupt)
        assert main(command(mode, tmp_path / "broken")) == 130
    assert list(tmp_path.glob("broken/checkpoints/state-2-[1-9].safetensors"))
    senone(*command(mode, tmp_path / "broken"))
    assert_same_run(tmp_path / "broken", tmp_path / "unbroken")


def test_raising_max_epochs_goes_on_but_other_settings_are_refused(command, tmp_path, capsys):
    senone(*command("frames", tmp_path / "whole"))
    senone(*command("frames", tmp_path / "parts", "SGD.maxEpochs=2"))
    senone(*command("frames", tmp_path / "parts"))
    assert_same_run(tmp_path / "parts", tmp_path / "whole")
    assert "seed is 0 there and 1 here" in fails(capsys, *command("frames", tmp_path / "parts", "seed=1"))
    assert "it has 4 epochs" in fails(capsys, *command("frames", tmp_path / "parts", "SGD.maxEpochs=3"))
    assert_same_run(tmp_path / "parts", tmp_path / "whole")


def test_a_run_is_not_continued_on_changed_data(command, tmp_path, capsys):
    line = command("frames", tmp_path / "run", *as_arguments(reader=learnable_set(tmp_path)))
    senone(*line)
    write_htk(tmp_path / "train.ark", read_htk(tmp_path / "train.ark")[0] * 2)
    assert "holds a run on other data" in fails(capsys, *line)


def test_other_peoples_files_are_not_overwritten(command, tmp_path, capsys):
    (tmp_path / "config.yaml").write_text("mine: 1\n")
    assert "already has config.yaml" in fails(capsys, *command("frames", tmp_path))
    assert (tmp_path / "config.yaml").read_text() == "mine: 1\n"


def test_an_epoch_that_does_harm_is_undone_and_repeated_at_half_the_rate(command, tmp_path):
    senone(*command("adjusted", tmp_path / "adjusted", "SGD.maxEpochs=3"))
    records = metrics(tmp_path / "adjusted")
    rate = records[2]["rate_per_sample"] * 32
    assert rate in 64 / 2.0 ** np.arange(1, 20)
    assert records[2]["dev_loss"] <= records[1]["dev_loss"]
    listed = ["SGD.maxEpochs=3", f"SGD.learningRatesPerMB=4:64:{rate}", "SGD.AutoAdjust.autoAdjustLR=None"]
    senone(*command("adjusted", tmp_path / "listed", *listed))
    assert_same_run(tmp_path / "adjusted", tmp_path / "listed")


def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(command, tmp_path, capsys):
    message = fails(
        capsys, *command("frames", tmp_path, "model.activation=relu", "SGD.learningRatesPerMB=0.1:1e30")
    )
    assert "NaN or infinite at step 2 of epoch 2, on train" in message
    assert len(metrics(tmp_path)) == 1
    assert all(
        np.isfinite(array).all() for array in weights(tmp_path, "checkpoints/epoch-001.safetensors").values()
    )


@pytest.mark.parametrize("mode", ["frames", "truncated"])
def test_streaming_gives_what_a_resident_corpus_does(command, tmp_path, mode, monkeypatch):
    senone(*command(mode, tmp_path / "resident"))
    monkeypatch.setattr(feed, "fits_on_device", lambda _: False)
    senone(*command(mode, tmp_path / "streamed"))
    for ours, theirs in zip(metrics(tmp_path / "streamed"), metrics(tmp_path / "resident"), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-4)


def test_a_constant_dimension_and_an_unseen_label_do_no_harm(command, tmp_path, capsys):
    streams = learnable_set(tmp_path)
    write_htk(tmp_path / "train.ark", read_htk(tmp_path / "train.ark")[0] * [1, 1, 1, 0] + [0, 0, 0, 7.3])
    senone(*command("frames", tmp_path / "run", *as_arguments(reader=streams, cvReader=streams)))
    assert "1 of the labels never occur in training: _" in capsys.readouterr().err
    assert all(np.isfinite(array).all() for array in weights(tmp_path / "run").values())


def test_a_label_stream_can_be_an_input(command, data, tmp_path):
    hint = as_arguments(
        reader={"hint": data["reader"]["labels"]}, cvReader={"hint": data["cvReader"]["labels"]}
    )
    senone(*command("frames", tmp_path, *hint, "inputs=[features,hint]", "SGD.maxEpochs=8"))
    assert metrics(tmp_path)[-1]["dev_error"] == 0


def test_ctc_leaves_out_and_names_utterances_that_are_too_short(command, tmp_path, capsys):
    senone(*command("ctc", tmp_path, "model.frameStride=5", "SGD.maxEpochs=1"))
    assert (
        "utterances, which are too short for their labels to have a training loss: train"
        in capsys.readouterr().err
    )
    assert metrics(tmp_path)[0]["train_loss"] < 1


@pytest.mark.parametrize(
    ("mode", "change", "message"),
    [
        ("ctc", "outputs.labels.blankTokenId=0", "holds 'a', which is CTC's blank"),
        ("truncated", "model.bidirectional=true", "needs reader.truncated=false"),
        ("frames", "model=lstm", "needs reader.frameMode=false"),
        ("frames", "model.frameStride=2", "suits only CTC"),
        ("frames", "augmentation.speedChange=0.1", "augmentation needs reader.frameMode=false"),
        ("truncated", "augmentation.speedChange=0.1", "augmentation needs reader.frameMode=false"),
        ("packed", "augmentation.bands=3", "does not divide the 4 values of features"),
        ("packed", "model.bands=3", "does not divide the 4 values of a frame"),
        ("frames", "cvReader.features.scpFile=null", "set cvReader.features.scpFile"),
        ("frames", "cvReader.features.dim=20", "the network is for 12"),
        ("frames", "outputs.states.weight=1", "the network uses 'states'"),
    ],
)
def test_a_mistake_is_named_and_does_not_block_the_folder(command, tmp_path, capsys, mode, change, message):
    assert message in fails(capsys, *command(mode, tmp_path, change))
    assert not list(tmp_path.glob("checkpoints/*"))
