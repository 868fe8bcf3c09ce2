"""Training from Python."""

import logging
import os
import re
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import jax
import numpy as np
import optax
import pytest

import senone
from tests.support import commands
from tests.support.corpora import write_tone_corpus

QUICK = ["model.layerSizes=32", "SGD.minibatchSize=64", "SGD.learningRatesPerMB=1", "SGD.maxEpochs=3"]
PAGE = Path(__file__).parents[1] / "docs" / "python.md"


@pytest.fixture
def tones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tone_corpus(Path("corpus"))
    return ["corpus=folder", "corpus.root=corpus", "alignment=split"]


def state_of_the_process():
    logger = logging.getLogger("senone")
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return (
        dict(os.environ),
        dict(jax.config.values),
        handlers,
        warnings.showwarning,
        logger.level,
        [*logger.handlers],
    )


def test_run_and_prepare_with_train_give_the_command_lines_result(tones, capsys):
    commands.senone("run", *tones, *QUICK, "out=command")
    before, expected = state_of_the_process(), commands.results(Path("command"))
    capsys.readouterr()
    whole = senone.run("timit/dnn", [*tones, *QUICK], out="whole")
    assert "Epoch 3/3" in capsys.readouterr().out
    parts = senone.train("timit/dnn", QUICK, **senone.prepare("timit/dnn", tones))
    assert state_of_the_process() == before
    for run in (whole, parts):
        assert (run.results["dev"], run.results["test"]) == (expected["dev"], expected["test"])
        assert run.history == commands.metrics(run.folder, timed=True)
        commands.assert_same_run(run.folder, Path("command"))
    assert senone.load(parts.folder).recognize("corpus/wav/u009.wav").phones[0].label == "sil"


def test_sets_that_were_prepared_apart_are_scored_or_refused(tones):
    truth = write_tone_corpus(Path("other"), 10, seed=5)
    sets = senone.prepare("timit/dnn", tones)
    other = senone.prepare("timit/dnn", [*tones, "corpus.root=other"])["test"]
    found = senone.train("timit/dnn", QUICK, **sets | {"test": other}).results["test"]
    assert found["n"] == len(truth[9]) and found["per"] < 15
    unlike = senone.prepare("timit/dnn", [*tones, "features.PREEMCOEF=0.5"])["dev"]
    with pytest.raises(senone.SenoneError, match="train and dev were prepared with other features"):
        senone.train("timit/dnn", QUICK, **sets | {"dev": unlike})
    with pytest.raises(senone.SenoneError, match="CTC learns whole phones"):
        senone.train("timit/ctc", **sets)
    overfit = senone.train("timit/dnn", QUICK, train=sets["train"], dev=sets["train"])
    assert "Dev is the training set." in overfit.results["remarks"]


def separable(rng, count, transcribed=False):
    """Each class has a corner of its own, and lasts five frames."""
    classes = [np.cumsum(rng.integers(1, 4, 6)) % 4 for _ in range(count)]
    features = [np.eye(4)[np.repeat(each, 5)] + rng.normal(0, 0.1, (30, 4)) for each in classes]
    return senone.Dataset.from_arrays(
        features, classes if transcribed else [np.repeat(x, 5) for x in classes]
    )


def test_arrays_train_with_a_loss_and_an_optimiser_and_resume(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    sets = {"train": separable(rng, 40), "dev": separable(rng, 5)}

    def call(scale, **sets):
        def loss(logits, targets):
            return scale * optax.softmax_cross_entropy_with_integer_labels(logits, targets)

        return senone.train("timit/dnn", QUICK, **sets, optimizer=optax.adam(0.03), loss=loss)

    run = call(1, **sets)
    assert (run.results["dev"]["n"], run.results["dev"]["per"]) == (30, 0)
    capsys.readouterr()
    assert call(1, **sets).folder == run.folder and "Epoch" not in capsys.readouterr().out
    doubled = call(2, **sets)  # Adam takes no notice of the scale
    assert doubled.history[-1]["dev_loss"] == pytest.approx(2 * run.history[-1]["dev_loss"], rel=0.01)
    assert len({run.folder, doubled.folder, call(1, train=sets["dev"]).folder}) == 3


def test_transcripts_train_ctc(tmp_path):
    rng = np.random.default_rng(0)
    keys = [
        "model.layerSizes=16",
        "model.frameStride=1",
        "SGD.learningRatesPerSample=0.03",
        "SGD.maxEpochs=12",
    ]
    run = senone.train(
        "timit/ctc", keys, train=separable(rng, 40, True), dev=separable(rng, 8, True), out=tmp_path
    )
    assert run.results["dev"]["n"] == 48 and run.results["dev"]["per"] < 10


def test_a_model_of_arrays_is_opened_and_takes_arrays(tmp_path):
    rng = np.random.default_rng(0)
    senone.train("timit/dnn", QUICK, train=separable(rng, 40), optimizer=optax.adam(0.03), out=tmp_path)
    model, ids = senone.load(tmp_path), np.repeat([2, 0, 3, 1], 5)
    frames = np.eye(4)[ids]
    assert model.labels == ("0", "1", "2", "3")
    np.testing.assert_array_equal(model.posteriors(frames).argmax(1), ids)
    for found in (model.recognize(frames), model.align(frames, "2 0 3 1")):
        assert found.seconds == 0.2
        assert found.phones == (("2", 0, 0.05), ("0", 0.05, 0.1), ("3", 0.1, 0.15), ("1", 0.15, 0.2))
    for wrong in (["talk.wav"], [frames.T], [np.ones(16000), 16000]):
        with pytest.raises(senone.SenoneError, match=r"takes a \[frames, 4\] array"):
            model.recognize(*wrong)


@pytest.mark.parametrize("split", ["dev", "test"])
def test_a_training_utterance_is_never_held_out(tmp_path, split):
    features, labels = np.random.default_rng(0).normal(size=(6, 9, 2)), np.zeros((6, 9), int)
    train = senone.Dataset.from_arrays(features[:4], labels[:4])
    held_out = senone.Dataset.from_arrays(features[3:], labels[3:], keys=["copy", "b", "c"])
    with pytest.raises(senone.SenoneError, match=rf"1 of the {split} set's .* training set \(copy\)"):
        senone.train("timit/dnn", train=train, **{split: held_out}, out=tmp_path)


def test_slips_are_named():
    frames = [np.zeros((3, 2))]
    assert senone.Dataset.from_arrays(iter(frames), iter([[0, 1, 1]])).num_frames == 3
    with pytest.raises(senone.SenoneError, match="labels must be a list"):
        senone.Dataset.from_arrays(frames, None)
    with pytest.raises(senone.SenoneError, match="a list of words"):
        senone.run("timit/dnn", "seed=1")
    with pytest.raises(senone.SenoneError, match="from_arrays"):
        senone.train("timit/dnn", train=[np.zeros((3, 2))])


def documented_script(name):
    (script,) = re.findall(rf"```python\n(# {name}\n.*?)```", PAGE.read_text(), re.S)
    return script


def run_script(text):
    Path("script.py").write_text(text)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_manuals_script_trains_its_own_module_on_arrays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = documented_script("own_model.py")
    assert len(script.splitlines()) < 25
    assert float(run_script(script).split()[-1]) < 5


def test_the_manuals_script_fine_tunes_on_other_phones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tone_corpus(Path("festvox-ru"))
    write_tone_corpus(Path("timit-sample"), layout="timit", seed=1)
    small = '"model.layerSizes=32", "reader.rowLength=96", "SGD.epochSize=0", "SGD.maxEpochs=25", "corpus='
    shown = run_script(documented_script("fine_tune.py").replace('"corpus=', small))
    assert "The output layer for labels is new" in shown
    assert float(shown.split()[-1]) < 20
