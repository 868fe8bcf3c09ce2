"""A result belongs to its data, code and settings."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from senone.cli.jobs import read_experiment
from senone.core.user_code import source_files
from senone.corpora.load import load_corpus
from senone.corpora.settings import CorpusSettings
from senone.features.htk_front_end import HtkFrontEnd
from senone.pipeline.runs.identity import corpus_digests
from tests.support.commands import fails, metrics, senone
from tests.support.corpora import write, write_tone_corpus

CORPUS = ["corpus=folder", "corpus.root=corpus", "decoding=greedy"]
NETWORK = ["run", *CORPUS, "alignment=split", "model.layerSizes=4", "SGD.maxEpochs=1"]
GAUSSIAN = ["run", "recipe=timit/gmm", *CORPUS, "gmm.mixtures=1", "gmm.passes=1", "gmm.segmentRounds=1"]
OWN_MODULE = [*NETWORK[:-2], "SGD.maxEpochs=1", "model.type=edited.Net"]
MODULE = """
from flax import nnx
from edited_width import WIDTH

class Net(nnx.Module):
    def __init__(self, input_dim, rngs):
        self.layer = nnx.Linear(input_dim, 4, rngs=rngs)

    def __call__(self, x, forward_pass):
        return WIDTH * self.layer(x)
"""


@pytest.fixture(autouse=True)
def beside_a_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tone_corpus(Path("corpus"), 10)


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def change_a_sample(key):
    audio = Path(f"corpus/wav/{key}.wav")
    before = audio.read_bytes()
    write(audio, before[:-1] + bytes([before[-1] ^ 1]))


def change_a_label(key):
    labels = Path(f"corpus/lab/{key}.lab")
    write(labels, labels.read_text().replace("sil", "aa", 1))


def swap_two_training_files():
    for kind in ("wav", "lab"):
        first, second = (Path(f"corpus/{kind}/{key}.{kind}") for key in ("u000", "u001"))
        held = first.read_bytes()
        write(first, second.read_bytes())
        write(second, held)


@pytest.mark.parametrize("line", [NETWORK, GAUSSIAN])
def test_any_change_of_any_set_is_refused_and_replaces_nothing(line, capsys):
    senone(*line, "out=run")
    before = contents("run")
    for change, split in [
        (lambda: change_a_sample("u000"), "train"),
        (lambda: change_a_sample("u004"), "dev"),
        (lambda: change_a_label("u009"), "test"),
        (swap_two_training_files, "train"),
    ]:
        change()
        assert f"holds a run on other data ({split} changed)" in fails(capsys, *line, "out=run")
        write_tone_corpus(Path("corpus"), 10)
    senone(*line, "out=run")
    assert contents("run") == before


def test_a_finished_model_outlives_its_checkpoints(capsys):
    senone(*NETWORK, "out=run")
    shutil.rmtree("run/checkpoints")
    before = contents("run")
    senone(*NETWORK, "device=cpu", "out=run")
    assert "has lost its checkpoints" in fails(capsys, *NETWORK, "SGD.maxEpochs=2", "out=run")
    assert contents("run") == before


def test_a_run_goes_on_with_its_corpus_moved_and_its_features_rounded_otherwise(tmp_path, monkeypatch):
    senone(*NETWORK, "out=run")
    Path("corpus").rename("moved")
    exact = HtkFrontEnd.__call__
    monkeypatch.setattr(HtkFrontEnd, "__call__", lambda *given: exact(*given) * (1 + 2e-7))
    senone(*NETWORK, "corpus.root=moved", "SGD.maxEpochs=2", "out=run")
    assert len(metrics(tmp_path / "run")) == 2


def test_the_order_of_the_outputs_is_a_difference(capsys):
    line = [*NETWORK, "reader.second.phoneBoundaries=false"]
    outputs = ["outputs.labels.weight=1", "outputs.second.weight=1"]
    senone(*line, *outputs)
    (folder,) = Path("exp").iterdir()
    refusal = fails(capsys, *line, *outputs[::-1], f"out={folder}")
    assert "the first output is labels there and second here" in refusal
    senone(*line, *outputs[::-1])
    assert len(list(Path("exp").iterdir())) == 2


def test_an_edited_module_gets_a_new_folder_and_never_scores_old_weights(tmp_path, capsys, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write(Path("edited.py"), MODULE)
    write(Path("edited_width.py"), "WIDTH = 1\n")
    senone(*OWN_MODULE)
    (first,) = Path("exp").iterdir()
    before = contents(first)
    assert (first / "source/edited.py").read_text() == MODULE

    write(Path("edited_width.py"), "WIDTH = -5\n")
    for name in ("edited", "edited_width"):
        del sys.modules[name]
    assert "holds a run of other code" in fails(capsys, *OWN_MODULE, f"out={first}")
    recognition = ["recognize", first, "corpus/wav/u009.wav", "--trust", "edited.Net"]
    assert "has changed since this model was trained" in fails(capsys, *recognition)
    senone(*OWN_MODULE)
    (second,) = set(Path("exp").iterdir()) - {first}
    assert (second / "source/edited_width.py").read_text() == "WIDTH = -5\n"
    assert contents(first) == before

    monkeypatch.syspath_prepend(first.absolute() / "source")
    for name in ("edited", "edited_width"):
        del sys.modules[name]
    senone(*recognition)


def test_a_modules_source_is_its_own_files_and_no_librarys(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    write(Path("lab/models/net.py"), "import json, numpy\nfrom . import cell\nfrom ..maths import square\n")
    write(Path("lab/models/cell.py"), "def later():\r\n    import constants\r\nraise SystemExit\r\n")
    for name in ("lab/models/__init__.py", "lab/maths.py", "lab/unused.py", "constants.py"):
        write(Path(name), "")
    found = source_files("lab.models.net.Net")
    assert list(found) == [
        "constants.py",
        "lab/maths.py",
        *(f"lab/models/{name}.py" for name in ("__init__", "cell", "net")),
    ]
    assert "\r" not in found["lab/models/cell.py"]


def test_a_sweep_takes_no_job_on_changed_data(capsys):
    senone(*NETWORK, "-m", "seed=0", "out=sweep")
    change_a_sample("u000")
    assert "other data" in fails(capsys, *NETWORK, "-m", "seed=0", "out=sweep")


def test_a_recorded_config_follows_a_new_seed():
    senone(*NETWORK, "out=run")
    assert json.loads(Path("run/identity.json").read_text())["decoded"] == "labels"
    assert read_experiment(["recipe=run/config.yaml", "seed=5"]).reader.randomization_seed == 5
    senone(*NETWORK, "reader.randomizationSeed=3", "out=fixed")
    assert read_experiment(["recipe=fixed/config.yaml", "seed=5"]).reader.randomization_seed == 3


def test_who_shares_a_voice_is_a_part_of_the_data():
    corpus = load_corpus(CorpusSettings())

    def digest(*speakers):
        test = tuple(replace(u, speaker=name) for u, name in zip(corpus.test, speakers, strict=False))
        return corpus_digests(replace(corpus, test=test))["test"]

    assert digest("a", "a", "b") == digest("x", "x", "y") != digest("a", "b", "b")
