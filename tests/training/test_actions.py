"""`senone eval`, `cv` and `write`, against NumPy on the stored weights."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, log_softmax

from senone.pipeline.actions.evaluation import evaluate
from senone.pipeline.actions.settings import EvalJob
from senone.reader.dataset import index_dataset
from tests.support.commands import fails, metrics, senone, weights
from tests.support.htk_sets import read_htk, reader_settings


@pytest.fixture(scope="module")
def run(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    senone(*command("frames", folder / "before", "finalEpoch=last"))
    return (folder / "before").rename(folder / "moved,rate=4")


def frames_and_labels(streams):
    dataset = index_dataset(reader_settings(streams))
    for index, runs in enumerate(dataset.labels["labels"].utterances):
        frames = np.pad(dataset.primary.read(index), [(1, 1), (0, 0)], mode="edge")
        yield (
            np.hstack([frames[:-2], frames[1:-1], frames[2:]]),
            np.repeat(runs.ids, np.diff(runs.ends, prepend=0)),
        )


def test_written_values_and_the_dev_loss_are_what_numpy_gives(run, data, tmp_path):
    senone("write", run, f"out={tmp_path}", "outputNodeNames=[ScaledLogLikelihood,layer1]")
    stored = weights(run)
    x, y = map(np.concatenate, zip(*frames_and_labels(data["reader"]), strict=True))
    losses = []
    for index, (frames, labels) in enumerate(frames_and_labels(data["cvReader"])):
        hidden = (frames - x.mean(0)) / x.std(0) @ stored["encoder/layers/0/weights/0/value"]
        hidden += stored["encoder/layers/0/bias"]
        logits = expit(hidden) @ stored["heads/labels/weights/0/value"] + stored["heads/labels/bias"]
        losses.extend(-log_softmax(logits, axis=1)[np.arange(len(labels)), labels])
        written, period, kind = read_htk(tmp_path / "ScaledLogLikelihood" / f"dev{index}.htk")
        assert (period, kind) == (100_000, 9)
        np.testing.assert_allclose(written[:, :4], logits[:, :4] - np.log(np.bincount(y) / len(y)), atol=1e-4)
        assert (written.argmax(1) != 4).all()  # the label that training never saw
        np.testing.assert_allclose(read_htk(tmp_path / "layer1" / f"dev{index}.htk")[0], hidden, atol=1e-4)
    assert metrics(run)[-1]["dev_loss"] == pytest.approx(np.mean(losses), abs=1e-5)
    assert index_dataset(reader_settings({"x": {"scpFile": tmp_path / "layer1.scp"}})).num_frames == len(
        losses
    )


def test_eval_and_cv_give_the_figures_of_training(run, capsys):
    records = metrics(run)
    senone("eval", run)
    assert f"Epoch 4, labels: loss {records[3]['dev_loss']:.4f}" in capsys.readouterr().out
    senone("cv", f"modelPath={run}", "crossValidationInterval=0:2:25")
    lines = capsys.readouterr().out
    assert all(f"Epoch {epoch}: loss {records[epoch - 1]['dev_loss']:.4f}" in lines for epoch in (2, 4))
    assert "Epoch 0:" in lines and "Epoch 1:" not in lines
    best = min((2, 4), key=lambda epoch: records[epoch - 1]["dev_loss"])
    assert f"The lowest loss is that of epoch {best}" in lines


@pytest.mark.parametrize("mode", ["truncated", "ctc"])
def test_validation_equals_a_training_pass_that_changes_nothing(command, data, tmp_path, mode):
    """The two cut the same data into different minibatches, with different padding."""
    still = "SGD.learningRatesPerSample=0" if mode == "ctc" else "SGD.learningRatesPerMB=0"
    keys = [
        still,
        "SGD.minLearningRatePerSample=0",
        "SGD.dropoutRate=0",
        "SGD.maxEpochs=1",
        "model.initValueScale=9",
    ]
    senone(*command(mode, tmp_path, *keys))
    model, tally = evaluate(EvalJob(model_path=tmp_path, reader=data["reader"]))
    (record,) = metrics(tmp_path)
    assert tuple(tally.overall(model.task)) == pytest.approx(
        (record["train_loss"], record["train_error"]), rel=1e-5
    )


def test_write_follows_a_list_of_paths_and_never_overwrites_its_input(run, data, tmp_path, capsys):
    paths = [tmp_path / "new" / f"{index}.out" for index in range(6)]
    (tmp_path / "out.scp").write_text("".join(f"{path}\n" for path in paths))
    senone("write", run, f"writer.logits.scpFile={tmp_path / 'out.scp'}", "writer.logits.dim=5")
    assert [len(read_htk(path)[0]) for path in paths] == [
        len(y) for _, y in frames_and_labels(data["cvReader"])
    ]
    archive = data["cvReader"]["features"]["scpFile"].replace(".scp", ".ark")
    (tmp_path / "out.scp").write_text("".join(f"{path}\n" for path in [*paths[1:], archive]))
    assert "one of the inputs" in fails(capsys, "write", run, f"writer.logits.scpFile={tmp_path / 'out.scp'}")


def test_write_spares_its_model_and_recordings(run, tmp_path, capsys):
    paths = [tmp_path / f"{index}.out" for index in range(6)]
    (tmp_path / "out.scp").write_text("".join(f"{path}\n" for path in paths))
    line = ["write", run, f"writer.logits.scpFile={tmp_path / 'out.scp'}"]
    paths[-1].symlink_to(run / "model.safetensors")
    assert "5.out: is one of the inputs" in fails(capsys, *line)
    paths[-1].unlink()
    paths[-1].write_bytes(b"RIFF....WAVE")
    assert "5.out: is an audio file" in fails(capsys, *line)
    assert not paths[0].exists()


def test_write_spares_the_list_that_it_reads(run, data, tmp_path, capsys):
    dev = Path(data["cvReader"]["features"]["scpFile"])
    (own := tmp_path / "logits.scp").write_text(dev.read_text().replace("...", str(dev.parent)))
    line = ["write", run, f"reader.features.scpFile={own}"]
    assert "one of the inputs" in fails(capsys, *line, f"out={tmp_path}", "outputNodeNames=logits")
    assert "dev.scp:1: expected a plain path" in fails(capsys, *line, f"writer.logits.scpFile={dev}")
    assert "is not from `senone run`" in fails(capsys, "write", run, "set=test", f"out={tmp_path}")


def test_eval_finds_the_files_as_validation_did(command, data, tmp_path, capsys):
    dev = Path(data["cvReader"]["features"]["scpFile"])
    (tmp_path / "dev.scp").write_text(dev.read_text().replace("...", "d:"))
    keys = [f"cvReader.features.scpFile={tmp_path / 'dev.scp'}", f"cvReader.pathMap=d:={dev.parent}"]
    senone(*command("frames", tmp_path / "run", "SGD.maxEpochs=1", *keys))
    senone("eval", tmp_path / "run")
    assert f"labels: loss {metrics(tmp_path / 'run')[0]['dev_loss']:.4f}" in capsys.readouterr().out


def test_a_damaged_model_is_named(run, tmp_path, capsys):
    file = shutil.copy(run / "model.safetensors", tmp_path / "cut")
    file.write_bytes(file.read_bytes()[:-9])
    assert "cut: is damaged" in fails(capsys, "eval", file)
