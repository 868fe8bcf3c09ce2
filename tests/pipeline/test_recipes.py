"""Every network recipe, from audio to a result, on corpora of tones."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from senone import load
from senone.cli.console import ConsoleProgress
from senone.cli.display import show_comparison
from senone.cli.jobs import read_experiment
from senone.core.errors import SenoneError
from senone.core.progress import SILENT
from senone.corpora.load import load_corpus
from senone.pipeline.report import compare_runs, read_runs
from senone.pipeline.runs.published import compare, published_curve
from senone.pipeline.stages.data import prepare
from tests.support.commands import fails, metrics, results, senone
from tests.support.corpora import write_tone_corpus
from tests.support.stored_runs import assert_recognises_as_the_run_did

QUICK_GMM = ["alignment.gmm.mixtures=1", "alignment.gmm.passes=1", "alignment.gmm.segmentRounds=1"]
QUICK_TRIPHONES = ["alignment.triphones.passes=3", "alignment.triphones.realignments=0"]
QUICK_FRAMES = ["SGD.minibatchSize=64", "SGD.learningRatesPerMB=1", "SGD.maxEpochs=3"]
CTC = ["model.layerSizes=16", "SGD.learningRatesPerSample=0.03", "SGD.dropoutRate=0", "SGD.maxEpochs=12"]
LSTM = ["model.layerSizes=16", "SGD.learningRatesPerMB=0.5", "SGD.maxEpochs=8"]
CONVOLUTIONS = ["model.layerSizes=32", "reader.rowLength=96", "SGD.epochSize=0", "SGD.maxEpochs=15"]
RECIPES = {
    "timit/dnn": ["model.layerSizes=16", *QUICK_FRAMES],
    "timit/adapt-lr": ["model.layerSizes=16", *QUICK_FRAMES],
    "timit/pretrain": ["model.layerSizes=32*2", *QUICK_FRAMES, "SGD.maxEpochs=25"],
    "timit/multi-input": ["model.layerSizes=16", *QUICK_FRAMES],
    "timit/multi-task": ["model.layerSizes=16", *QUICK_FRAMES],
    "timit/autoencoder": ["model.layerSizes=16:4:16", "SGD.maxEpochs=3"],
    "timit/senone-dnn": ["model.layerSizes=32", "SGD.minibatchSize=32", *QUICK_TRIPHONES],
    "timit/lstm": LSTM,
    "timit/lstmp": [*LSTM, "model.projection=8", "reader.nbruttsineachrecurrentiter=2"],
    "timit/ctc": CTC,
    "timit/fast": CONVOLUTIONS,
    "timit/best": [*CONVOLUTIONS, "reader.nbruttsineachrecurrentiter=4", "SGD.maxEpochs=30"],
    "atr/ctc": CTC,
    "atr/ctc-published": [*CTC, "SGD.cyclicalRate=null"],
}
MOST_ERRORS = 25
"""In percent. Each phone is a tone of its own, and guessing gives over 80."""


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    """The `corpus` arguments for each layout."""
    root = tmp_path_factory.mktemp("tones")
    for layout in ("folder", "timit", "atr503"):
        write_tone_corpus(root / layout, layout=layout)
    return lambda layout: [
        f"corpus={layout}",
        f"corpus.root={root / layout}",
        f"corpus.partial={layout == 'timit'}",
    ]


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_recipe_learns_the_tones(recipe, tones, tmp_path):
    layout = "atr503" if recipe.startswith("atr") else "timit"
    aligner = [] if recipe == "timit/senone-dnn" else QUICK_GMM
    senone("run", f"recipe={recipe}", *tones(layout), *aligner, *RECIPES[recipe], f"out={tmp_path}")
    first, *_, last = metrics(tmp_path)
    assert last["train_loss"] < first["train_loss"]
    found = results(tmp_path)
    assert (found["recipe"], found["corpus"], found["standard_timit"]) == (recipe, layout, False)
    assert found["protocol"] == ("standard" if layout == "timit" else "plain")
    assert (found["test"] is None) == (layout == "atr503" or recipe == "timit/autoencoder")
    scored = found["test"] or found["dev"]
    assert recipe == "timit/autoencoder" or scored["per"] < MOST_ERRORS
    has_errors = bool(scored and scored["per"])
    assert ("data:image/png" in (tmp_path / "report.html").read_text()) == has_errors
    # The published frames follow from the labels, and a run adapts to all of a speaker's recordings at once.
    if recipe not in ("timit/autoencoder", "atr/ctc-published", "timit/senone-dnn"):
        assert_recognises_as_the_run_did(tmp_path)


def test_tones_are_recognised_and_hresults_agrees(tones, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = ["run", *tones("folder"), "model.layerSizes=32", "alignment=split", *QUICK_FRAMES]
    senone(*line)
    (folder,) = tmp_path.glob("exp/timit-dnn-folder-*")
    test = results(folder)["test"]
    assert test["per"] < 10
    assert f"{test['per']:.2f}" in capsys.readouterr().out
    phones = {
        line.split()[2] for line in (folder / "test.references.mlf").read_text().splitlines() if " " in line
    }
    (tmp_path / "phones").write_text("\n".join(phones))
    senone("htk", "HResults", "-I", folder / "test.references.mlf", "phones", folder / "test.hypotheses.mlf")
    assert "D={deletions}, S={substitutions}, I={insertions}, N={n}".format(**test) in capsys.readouterr().out

    senone(*line)
    assert "Epoch" not in capsys.readouterr().out
    assert results(folder)["test"] == test
    senone(*line, "features.NUMCHANS=12", "reader.features.dim=36", "SGD.maxEpochs=1")
    assert len(list(tmp_path.glob("exp/*"))) == 2


def test_ctc_learns_from_untimed_transcripts(tmp_path):
    write_tone_corpus(tmp_path / "corpus", timed=False)
    keys = ["model.layerSizes=16", "SGD.learningRatesPerSample=0.03", "SGD.maxEpochs=15"]
    senone(
        "run",
        "recipe=timit/ctc",
        "corpus=folder",
        f"corpus.root={tmp_path / 'corpus'}",
        *keys,
        f"out={tmp_path / 'run'}",
    )
    assert results(tmp_path / "run")["test"]["per"] < 10


def test_a_users_own_state_labels_are_used(tones, tmp_path, capsys):
    (tmp_path / "own.mlf").write_text('#!MLF!#\n"u000.lab"\n0 100000 sil_s2\n.\n')
    line = [
        "run",
        *tones("folder"),
        f"reader.labels.mlfFile={tmp_path / 'own.mlf'}",
        f"out={tmp_path / 'run'}",
    ]
    assert "own.mlf: has no labels for 31 of 32 utterances" in fails(capsys, *line)


def test_a_run_outlives_its_cache_and_its_labels_can_be_reused(tones, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    line = ["run", *tones("timit"), "model.layerSizes=16", *QUICK_FRAMES, "finalEpoch=last"]
    senone(*line, "recipe=timit/multi-task", "alignment=split", f"out={tmp_path / 'first'}")
    run = (tmp_path / "first").rename(tmp_path / "moved")
    files, own = results(run)["files"]["train"], []
    for key in ("labels.mlfFile", "labels.labelMappingFile", "regions.mlfFile"):
        (tmp_path / key).write_text(re.sub(r"_s(\d)", r"[\1]", Path(files[key]).read_text()))
        own.append(f"reader.{key}={tmp_path / key}")
    for kind in ("features", "targets"):
        shutil.rmtree(tmp_path / "cache" / "senone" / kind)
    senone("eval", run)
    assert f"labels: loss {metrics(run)[-1]['dev_loss_labels']:.4f}" in capsys.readouterr().out
    assert "makes labels only for train and dev" in fails(capsys, "eval", run, "set=test")
    senone("write", run, "set=test", f"out={tmp_path / 'written'}")
    keys = re.findall(r'"\*/(.+)\.rec"', (run / "test.hypotheses.mlf").read_text())
    assert {file.stem for file in (tmp_path / "written").glob("*/*.htk")} == set(keys)

    senone(*line, "recipe=timit/multi-task", *own, f"out={tmp_path / 'own'}")
    assert results(tmp_path / "own")["test"] == results(run)["test"]
    ctc = ["run", "recipe=timit/ctc", *tones("timit"), *own[:2], f"out={tmp_path / 'ctc'}"]
    assert "CTC learns whole phones" in fails(capsys, *ctc)


def test_a_further_label_stream_keeps_its_numeric_ids_and_is_never_decoded_as_phones(tones, tmp_path):
    keys = [*tones("folder"), "alignment=split"]
    corpus = load_corpus((plain := read_experiment(keys)).corpus)
    entries = (
        f'"{u.key}.lab"\n0 {plain.features.num_frames(u.num_samples, u.rate)}00000 any {index % 2}\n.\n'
        for index, u in enumerate(corpus.train + corpus.dev)
    )
    (tmp_path / "gender.mlf").write_text("#!MLF!#\n" + "".join(entries))
    keys += [f"reader.gender.mlfFile={tmp_path / 'gender.mlf'}", "reader.gender.labelDim=2"]
    gender = prepare(corpus, read_experiment(keys), SILENT).sets["train"].labels["gender"]
    assert [runs.ids.tolist() for runs in gender.utterances[:3]] == [[0], [1], [0]]
    first = read_experiment([*keys, "outputs.gender.weight=1", "outputs.labels.weight=1"])
    with pytest.raises(SenoneError, match=r"reader\.gender is the first output"):
        prepare(corpus, first, SILENT)


def test_published_figures_stand_beside_ours(capsys):
    ours = [{"epoch": epoch, "train_loss": 2.5, "train_error": 0.6, "dev_loss": 1.6} for epoch in (1, 2)]
    show_comparison(ConsoleProgress(), compare(ours, published_curve("dnn")), "some source")
    shown = " ".join(capsys.readouterr().out.split())
    assert "1 2.5000 2.5117 -0.0117 0.6000 0.6650 -0.0650 2 " in shown
    assert "1.6000 1.6352 -0.0352" in shown
    assert "some source" in shown


def test_folded_phones_are_learnt_and_scored_against_timits_own(tones, tmp_path, capsys):
    line = ["run", *tones("timit"), "model.layerSizes=16", "alignment=split", *QUICK_FRAMES]
    for size in (61, 48):
        senone(*line, f"corpus.phoneSet={size}", f"out={tmp_path / str(size)}")
    whole, folded = tmp_path / "61", tmp_path / "48"
    assert (folded / "test.references.mlf").read_text() == (whole / "test.references.mlf").read_text()
    assert results(folded)["test"]["n"] == results(whole)["test"]["n"]
    assert results(folded)["test"]["per"] < MOST_ERRORS
    assert compare_runs(read_runs([whole, folded])).rows[1].gap
    recognizer = load(folded)
    assert len(recognizer.labels) == 48 * 3
    aligned = recognizer.align(np.random.default_rng(0).normal(0, 0.01, 16000), "h# q aa em h#", 16000)
    assert [phone.label for phone in aligned.phones] == ["sil", "aa", "m", "sil"]
    assert "corpus.phoneSet is 48 there" in fails(capsys, *line, f"out={folded}")
    assert "set corpus.phoneSet=61" in fails(capsys, *line, "corpus.phoneSet=48", "scoring.protocol=keep-q")


def test_the_phone_set_leaves_other_phones_alone(tones):
    plain, asked = (read_experiment([*tones("folder"), *keys]) for keys in ([], ["corpus.phoneSet=39"]))
    assert load_corpus(asked.corpus) == load_corpus(plain.corpus)
