"""`senone decode`, `senone prepare`, and `senone write` into a NumPy archive."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from senone import load, prepare, train
from tests.support.commands import assert_same_run, fails, metrics, results, senone
from tests.support.corpora import RATE, wav_bytes, write, write_tone_corpus
from tests.support.reports import csv_rows

QUICK = ["model.layerSizes=32", "SGD.minibatchSize=64", "SGD.learningRatesPerMB=1", "SGD.maxEpochs=3"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("decoded")
    write_tone_corpus(root / "corpus")
    keys = ["corpus=folder", f"corpus.root={root / 'corpus'}", "alignment=split"]
    senone("run", *keys, *QUICK, f"out={root / 'run'}")
    return root, keys


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original[0] / "run", tmp_path / "run")


def own_files(folder):
    return {file: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def test_another_decoder_gives_what_a_fresh_run_does_and_changes_nothing(original, run, tmp_path, capsys):
    before, keys = own_files(run), ["decoding=trigram", "scoring.costs=unit"]
    shutil.rmtree(run / "checkpoints")
    senone("decode", run, *keys)
    assert "Epoch" not in capsys.readouterr().out
    (decoded,) = run.glob("decode-*")
    senone("run", *original[1], *QUICK, *keys, f"out={tmp_path / 'fresh'}")
    assert_same_run(decoded, tmp_path / "fresh")
    for name in ("dev.hypotheses.mlf", "test.hypotheses.mlf", "config.yaml", "identity.json"):
        assert (decoded / name).read_text() == (tmp_path / "fresh" / name).read_text()
    assert own_files(run) == before
    assert csv_rows(capsys, run, decoded)[1]["decoding.ngramOrder"] == "3"
    assert "own run" in fails(capsys, "decode", run, f"out={run}")
    assert "other settings" in fails(capsys, "decode", run, "decoding=greedy", f"out={decoded}")


_SCRIPT = """
import sys, optax, senone
loss = lambda logits, ids: optax.softmax_cross_entropy_with_integer_labels(logits, ids)
senone.run("timit/dnn", sys.argv[1:], optimizer=optax.adam(0.02), loss=loss, out="run")
"""


def test_a_scripts_run_is_decoded_without_its_loss_and_optimiser(original, tmp_path):
    script = write(tmp_path / "script.py", _SCRIPT)
    subprocess.run([sys.executable, script, *original[1], *QUICK], cwd=tmp_path, check=True)
    senone("decode", tmp_path / "run", "decoding=trigram", f"out={tmp_path / 'out'}")
    assert results(tmp_path / "out")["test"]["per"] < 10
    assert (tmp_path / "out/source/script.py").read_text() == _SCRIPT


def test_a_fine_tuned_run_is_decoded_after_its_start_is_deleted(original, run, tmp_path):
    senone("run", *original[1], *QUICK, f"init={run}", f"out={tmp_path / 'tuned'}")
    shutil.rmtree(run)
    senone("decode", tmp_path / "tuned", "decoding=trigram", f"out={tmp_path / 'out'}")
    assert results(tmp_path / "out")["test"]["per"] < 10


def test_a_run_of_data_sets_says_what_it_cannot_decode(original, tmp_path, capsys):
    run, data = train("timit/dnn", QUICK, **prepare("timit/dnn", original[1]), out=tmp_path / "run"), tmp_path
    senone("prepare", *original[1], f"out={data / 'lists'}")
    test = [f"reader.features.scpFile={data}/lists/test.features.scp"]
    test += [f"references={data}/lists/test.references.mlf"]
    senone("decode", run.folder, *test, f"out={tmp_path / 'out'}")
    assert results(tmp_path / "out")["test"] == run.results["test"]
    assert "keys to senone.train" in fails(capsys, "decode", run.folder, *test, "decoding=trigram")
    assert "decodes no corpus" in fails(capsys, "decode", run.folder, *original[1][:2])


def test_another_corpus_is_converted_to_the_models_rate(run, tmp_path):
    truth = write_tone_corpus(tmp_path / "other", 20, seed=5)
    for audio in (tmp_path / "other/wav").iterdir():
        write(audio, wav_bytes(np.repeat(np.frombuffer(audio.read_bytes()[44:], "<i2"), 2), 2 * RATE))
    senone("decode", run, "corpus=folder", f"corpus.root={tmp_path / 'other'}", f"out={tmp_path / 'out'}")
    found = results(tmp_path / "out")
    assert found["test"]["n"] == len(truth[9]) + len(truth[19]) and found["test"]["per"] < 10
    assert "trained on another corpus" in found["remarks"][0]


def test_the_phones_that_the_model_lacks_are_named(run, tmp_path):
    write_tone_corpus(tmp_path / "other", 10, seed=5)
    for file in (tmp_path / "other/lab").iterdir():
        write(file, file.read_text().replace("sil", "zh", 1))
    senone("decode", run, f"corpus.root={tmp_path / 'other'}", f"out={tmp_path / 'out'}")
    assert "The model does not know these phones: zh." in results(tmp_path / "out")["remarks"]


def test_training_audio_is_never_scored_and_a_changed_corpus_is_refused(original, run, tmp_path, capsys):
    listed = write(tmp_path / "test.list", "u000\n")
    assert re.search("was trained on .*u000", fails(capsys, "decode", run, f"corpus.testList={listed}"))
    corpus = shutil.copytree(original[0] / "corpus", tmp_path / "corpus")
    config = run / "config.yaml"
    config.write_text(config.read_text().replace(str(original[0] / "corpus"), str(corpus)))
    write(corpus / "lab/u009.lab", (corpus / "lab/u009.lab").read_text().replace("sil", "aa", 1))
    assert "test changed" in fails(capsys, "decode", run, "decoding=greedy")


def test_prepare_train_and_decode_together_give_the_run(original, run, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    senone("prepare", *original[1], "out=data")
    shutil.rmtree("cache")
    line = shlex.split(re.search(r"senone (train.*)", capsys.readouterr().out, re.S)[1].replace("\\\n", ""))
    senone(*line, *QUICK, "out=trained")
    assert metrics(Path("trained")) == metrics(run)

    test = ["reader.features.scpFile=data/test.features.scp"]
    assert "has no labels" in fails(capsys, "decode", "trained", *test)
    learnt = "reader.features.scpFile=data/train.features.scp"
    assert "also in the training set" in fails(capsys, "decode", "trained", learnt)
    senone("decode", "trained", *test, "references=data/test.references.mlf", "out=decoded")
    assert results(Path("decoded"))["test"] == results(run)["test"]
    assert Path("decoded/test.hypotheses.mlf").read_text() == (run / "test.hypotheses.mlf").read_text()
    assert "holds other files" in fails(capsys, "prepare", *original[1], "out=decoded")


def test_an_archive_has_each_utterances_scores(original, run, tmp_path):
    senone("write", run, "set=test", f"out={tmp_path / 'one.npz'}")
    senone("write", run, "set=test", "outputNodeNames=[logPosterior,layer1]", f"out={tmp_path / 'two.npz'}")
    one, two, model = np.load(tmp_path / "one.npz"), np.load(tmp_path / "two.npz"), load(run)
    assert list(one) == ["u009", "u019", "u029", "u039"]
    audio = original[0] / "corpus/wav/u019.wav"
    np.testing.assert_allclose(one["u019"], model.scores(audio), atol=1e-4)
    np.testing.assert_allclose(two["logPosterior/u019"], model.posteriors(audio), atol=1e-4)
    np.testing.assert_allclose(np.exp(two["logPosterior/u019"]).sum(axis=1), 1, rtol=1e-5)
    assert two["layer1/u019"].shape[1] == 32
    assert model.labels[model.posteriors(audio)[0].argmax()].startswith("sil_s")


def test_tied_states_are_not_decoded_without_their_trees(original, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    senone("prepare", *original[1], "out=data")
    line = shlex.split(re.search(r"senone (train.*)", capsys.readouterr().out, re.S)[1].replace("\\\n", ""))
    for file in map(Path, ("data/labels.mlf", "data/labels.list")):
        file.write_text(re.sub(r"(_s\d)", r"\1_1", file.read_text()))
    senone(*line, *QUICK, "out=trained")
    assert "tied states" in fails(capsys, "decode", "trained")
