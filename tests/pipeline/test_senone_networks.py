"""Networks that learn tied states and read transformed features, on a corpus of tones."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from senone import load, prepare
from senone.pipeline.stages.transformed import TransformedArchive
from senone.pipeline.systems.feature_transform import FeatureTransform, less_speaker_means
from senone.pipeline.systems.system import System
from senone.reader.feature_source import ArrayFeatures
from tests.pipeline.test_hmm_recipes import DNN, labels_in, run, training_labels
from tests.support.commands import fails, metrics, results, senone
from tests.support.corpora import RATE, write, write_tone_corpus

TRIPHONES = ["passes=6", "realignments=1", "leaves=30", "gaussians=40", "fmllr.diagonalFrames=40"]
SMALL = ["model.layerSizes=32", "SGD.minibatchSize=32", "SGD.learningRatesPerSample=0.003"]
RECIPE = ["recipe=timit/senone-dnn", *SMALL, *(f"alignment.triphones.{key}" for key in TRIPHONES)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A corpus, its true times, and the folder of a finished `timit/senone-dnn` on it."""
    root = tmp_path_factory.mktemp("senones")
    truth = write_tone_corpus(root / "corpus")
    run(root / "corpus", root / "run", *RECIPE)
    return root / "corpus", truth, root / "run"


@pytest.fixture
def no_triphones(monkeypatch):
    monkeypatch.delattr("senone.pipeline.stages.triphones.cached_stage")


def test_it_learns_the_labels_and_reads_the_features_of_the_gaussian_recipe(trained, tmp_path):
    corpus, _, folder = trained
    run(corpus, tmp_path, "recipe=timit/tri3", *(f"triphones.{key}" for key in TRIPHONES))
    assert training_labels(folder).read_text() == (tmp_path / "alignments.mlf").read_text()
    assert len(load(folder).labels) > 7 * 3
    assert results(folder)["test"]["per"] < 10
    audio = corpus / "wav/u009.wav"
    plain = ArrayFeatures([load(tmp_path).features(audio)["features"]], ["u009"])
    (expected,) = System.load(tmp_path).acoustic.transform(plain)
    np.testing.assert_array_equal(load(folder).features(audio)["features"], expected)


def test_held_out_labels_have_no_part_in_the_features(trained, tmp_path):
    corpus = shutil.copytree(trained[0], tmp_path / "corpus")

    def held_out_frames():
        sets = prepare("timit/senone-dnn", [*RECIPE[1:], "corpus=folder", f"corpus.root={corpus}"])
        return [sets[split].features["features"].read(0) for split in ("dev", "test")]

    before = held_out_frames()
    for file in (corpus / "lab/u004.lab", corpus / "lab/u009.lab"):
        rows = [line.split() for line in file.read_text().splitlines()]
        write(file, "".join(f"{start} {end} m\n" for start, end, _ in rows))
        (audio := corpus / "wav" / f"{file.stem}.wav").write_bytes(audio.read_bytes())  # to miss the cache
    for ours, theirs in zip(held_out_frames(), before, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_the_stored_model_alone_recognises_aligns_and_is_exported(trained, tmp_path, no_triphones):
    corpus, truth, folder = trained
    file, audio = shutil.copy(folder / "model.safetensors", tmp_path), corpus / "wav/u009.wav"
    model = load(file)
    expected = labels_in(folder / "test.hypotheses.mlf")["u009"].segments
    assert tuple(phone.segment for phone in model.recognize(audio).phones) == expected
    aligned = model.align(audio, [phone for *_, phone in truth[9]]).phones
    np.testing.assert_allclose([p.start for p in aligned], [row[0] / RATE for row in truth[9]], atol=0.05)
    senone("export", file)
    (scores,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, model.features(audio))
    np.testing.assert_allclose(scores, model.scores(audio), atol=1e-3)


def test_write_and_decode_take_the_models_own_transform(trained, tmp_path, no_triphones):
    corpus, _, folder = trained
    senone("write", folder, "set=test", f"out={tmp_path / 'scores.npz'}")
    written = np.load(tmp_path / "scores.npz")["u009"]
    np.testing.assert_allclose(written, load(folder).scores(corpus / "wav/u009.wav"), atol=0.01)
    write_tone_corpus(other := tmp_path / "other", seed=1)
    senone("decode", folder, "corpus=folder", f"corpus.root={other}", f"out={tmp_path / 'decoded'}")
    assert results(tmp_path / "decoded")["test"]["per"] < 15


def test_eval_and_another_ngram(trained, tmp_path, capsys):
    folder = trained[2]
    senone("eval", folder)
    assert f"loss {metrics(folder)[results(folder)['epoch'] - 1]['dev_loss']:.4f}" in capsys.readouterr().out
    senone("decode", folder, "decoding.ngramOrder=1", f"out={tmp_path / 'unigram'}")
    assert results(tmp_path / "unigram")["test"]["per"] < 10
    dev = results(folder)["files"]["dev"]
    senone("decode", folder, *(f"reader.{key}={file}" for key, file in dev.items()), f"out={tmp_path / 'l'}")
    assert results(tmp_path / "l")["test"] == results(folder)["dev"]


def test_prepared_files_train_the_same_network(trained, tmp_path, capsys):
    corpus, _, folder = trained
    senone("prepare", *RECIPE, "corpus=folder", f"corpus.root={corpus}", f"out={tmp_path / 'files'}")
    line = shlex.split(capsys.readouterr().out.partition("senone train")[2].replace("\\\n", ""))
    senone("train", *line, *SMALL, f"out={tmp_path / 'run'}")
    assert metrics(tmp_path / "run")[-1]["dev_loss"] == pytest.approx(metrics(folder)[-1]["dev_loss"])


def test_a_network_on_plain_features_learns_the_senones_that_another_aligns(trained, tmp_path, no_triphones):
    corpus, truth, folder = trained
    found = run(corpus, tmp_path, *DNN, "alignment.source=network", f"alignment.run={folder}")
    assert found["test"]["per"] < 10
    assert load(tmp_path).labels == load(folder).labels
    for key, labels in labels_in(training_labels(tmp_path)).items():
        begun = [name.partition("_")[0] for name in labels.names if "_s2_" in name]
        assert begun == [phone for *_, phone in truth[int(key[1:])]]


def test_init_needs_the_same_transform(trained, tmp_path, capsys):
    corpus, _, folder = trained
    line = ["run", *RECIPE, "corpus=folder", f"corpus.root={corpus}", f"init={folder}", f"out={tmp_path}"]
    assert "set featureTransform=tri3" in fails(capsys, *line, "featureTransform=tri2")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("alignment=tri1 alignment.triphones.lda.dim=9", "lda does not apply to alignment=tri1"),
        ("alignment=tri2 alignment.triphones.silence=[pause]", "the corpus lacks: pause"),
        ("recipe=atr/ctc-published featureTransform=tri2", "hopSearch=false"),
        ("featureTransform=tri1", "tri2, tri3"),
    ],
)
def test_mistakes_are_named_before_any_training(keys, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in fails(capsys, "run", *keys.split())
    assert not list(Path().iterdir())


def test_a_set_knows_its_speakers_and_their_means_are_taken_off_once(trained, tmp_path):
    write_tone_corpus(tmp_path, layout="timit")
    timit = ["corpus=timit", f"corpus.root={tmp_path}", "corpus.partial=true"]
    known = prepare("timit/ctc", timit)["train"].select([5, 0])
    assert known.speakers == [key.split("-")[2] for key in known.keys]
    unknown = prepare("timit/ctc", ["corpus=folder", f"corpus.root={trained[0]}"])["dev"]
    assert unknown.speakers == ["u004", "u014", "u024", "u034"]
    plain = known.features["features"].archive
    centred = TransformedArchive.of(plain, FeatureTransform, plain.dim).source()
    np.testing.assert_array_equal(less_speaker_means(centred)[0], less_speaker_means(plain.source())[0])
