"""What may be written to a run's folder."""

import dataclasses
import shutil
import signal

import pytest

from senone.cli.jobs import read_experiment
from senone.cli.main import main
from senone.core.files import locked
from senone.pipeline.runs.folder import folder_of, training_name
from tests.support.commands import fails, metrics, senone
from tests.support.corpora import write_tone_corpus


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("original")
    write_tone_corpus(root / "corpus", 10)
    line = ["run", "corpus=folder", f"corpus.root={root / 'corpus'}", "alignment=split"]
    line += ["model.layerSizes=8", "SGD.maxEpochs=2"]
    senone(*line, f"out={root / 'run'}")
    return root, line


@pytest.fixture
def finished(original, tmp_path):
    """A copy of the run, and its command without `out`."""
    return shutil.copytree(original[0] / "run", tmp_path / "runs/first"), original[1]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("seed=1", "seed is 0 there and 1 here"),
        ("SGD.maxEpochs=1", "it has 2 epochs"),
        ("scoring.costs=unit", "or use `senone decode`"),
    ],
)
def test_other_settings_change_nothing(key, message, finished, capsys):
    folder, line = finished
    before = contents(folder)
    assert message in fails(capsys, *line, key, f"out={folder}")
    assert contents(folder) == before


def test_a_key_that_an_older_run_lacks_counts_as_its_default(finished, capsys):
    folder, line = finished
    config = folder / "config.yaml"
    older = config.read_text().replace("  frameStride: 1\n", "")
    assert older != config.read_text()
    config.write_text(older.replace("  outputBias: true\n", ""))
    refusal = fails(capsys, *line, "model.outputBias=false", f"out={folder}")
    assert "(model.outputBias is True there and False here)" in refusal
    senone(*line, "SGD.maxEpochs=3", f"out={folder}")
    assert "Epoch 1/3" not in capsys.readouterr().out
    assert len(metrics(folder)) == 3


def test_a_new_key_renames_no_folder_until_it_is_set():
    job = read_experiment([])
    later = dataclasses.make_dataclass("Later", [("new", int, 7)], bases=(type(job),), frozen=True)
    for name in (folder_of, training_name):
        assert name(job) == name(later(**vars(job))) != name(later(**vars(job), new=8))


def test_ctrl_c_at_an_epochs_end_keeps_that_epoch(finished, monkeypatch):
    folder, line = finished
    monkeypatch.setattr("senone.cli.display.epoch_line", lambda *_: signal.raise_signal(signal.SIGINT) or "")
    assert main([*line, "SGD.maxEpochs=9", f"out={folder}"]) == 130
    assert len(metrics(folder)) == 3


def test_two_runs_cannot_write_one_folder(finished, capsys):
    folder, line = finished
    with locked(folder, wait=False):
        assert "another run is writing here" in fails(capsys, *line, f"out={folder}")


@pytest.mark.parametrize(
    "name",
    ["config.yaml", "report.html", "test.references.mlf", "dev.words.hypotheses.mlf", "utterances.json"],
)
def test_a_users_own_files_are_kept(name, original, tmp_path, capsys):
    (tmp_path / name).write_text("mine")
    assert f"already has {name}" in fails(capsys, *original[1], f"out={tmp_path}")
    assert (tmp_path / name).read_text() == "mine"
