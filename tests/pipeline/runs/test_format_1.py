"""Folders that senone 0.1 wrote still report, and go on with the same command."""

import json
import shutil

import pytest

from senone.cli.jobs import read_experiment
from senone.pipeline.runs.folder import folder_of
from tests.support.commands import fails, metrics, results, senone
from tests.support.corpora import write, write_tone_corpus
from tests.support.reports import csv_rows
from tests.support.stored_runs import STORED

FOLDERS = STORED / "v1" / "folders"
KEYS = {
    "dnn": ["alignment=split", "model.layerSizes=4", "reader.features.dim=72", "SGD.minibatchSize=64"],
    "gmm": [
        *("recipe=timit/gmm", "features.TARGETKIND=MFCC_0_Z"),
        *("gmm.mixtures=1", "gmm.passes=1", "gmm.segmentRounds=1"),
    ],
}


def restored(name, root):
    """A copy of the folder beside its corpus, and its command."""
    write_tone_corpus(root / "corpus", 10)
    folder = shutil.copytree(FOLDERS / name, root / name)
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace("/example/corpus", str(root / "corpus")))
    return folder, ["run", "corpus=folder", f"corpus.root={root / 'corpus'}", *KEYS[name], f"out={folder}"]


@pytest.mark.parametrize(("name", "length"), [("dnn", ["SGD.maxEpochs=1"]), ("gmm", [])])
def test_a_finished_run_reports_and_is_left_as_it_is(name, length, tmp_path, capsys):
    folder, line = restored(name, tmp_path)
    senone(*line, *length)
    assert f"{results(FOLDERS / name)['test']['per']:.2f}" in capsys.readouterr().out
    for file in ("model.safetensors", "results.json"):
        assert (folder / file).read_bytes() == (FOLDERS / name / file).read_bytes()
    (row,) = csv_rows(capsys, folder)
    assert float(row["test_per"]) == results(FOLDERS / name)["test"]["per"]


def test_training_goes_on_as_it_would_have(tmp_path):
    folder, line = restored("dnn", tmp_path)
    senone(*line, "SGD.maxEpochs=2")
    expected = json.loads((FOLDERS / "dnn-two-epochs.jsonl").read_text().splitlines()[1])
    assert metrics(folder, timed=True)[0] == metrics(FOLDERS / "dnn", timed=True)[0]
    assert metrics(folder)[1] == pytest.approx({key: expected[key] for key in metrics(folder)[1]}, rel=1e-4)


@pytest.mark.parametrize(("key", "split"), [("u000", "train"), ("u009", "test")])
def test_changed_data_are_noticed_without_an_identity(key, split, tmp_path, capsys):
    folder, line = restored("dnn", tmp_path)
    labels = tmp_path / f"corpus/lab/{key}.lab"
    write(labels, labels.read_text().replace("sil", "aa", 1))
    assert f"other data ({split} changed" in fails(capsys, *line, "SGD.maxEpochs=2")
    assert (folder / "results.json").read_bytes() == (FOLDERS / "dnn/results.json").read_bytes()
    assert not (folder / "identity.json").exists()


@pytest.mark.parametrize(("line", "name"), json.loads((FOLDERS / "default_names.json").read_text()).items())
def test_a_command_finds_the_folder_that_it_made_then(line, name):
    assert folder_of(read_experiment(line.split())).name == name
