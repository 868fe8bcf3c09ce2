import io
import math
import os
import re
import shlex
import shutil
from contextlib import redirect_stdout

import numpy as np
import pytest

from senone.cli.cntk.log_lines import epoch_lines
from senone.core.schedule import Schedule
from senone.learners.settings import SgdSettings
from senone.reader.settings import LabelStream, ReaderSettings
from tests.support.commands import assert_same_run, fails, metrics, senone
from tests.support.htk_sets import read_htk


@pytest.fixture(scope="module")
def finished(cntk, home, tmp_path_factory):
    """The run's folder, and the log of all four actions."""
    folder = tmp_path_factory.mktemp("run")
    (home / "out.scp").write_text("".join(f"Z:\\out\\{number}.htk\n" for number in range(24)))
    with redirect_stdout(io.StringIO()) as log:
        senone(*cntk, f"ExpDir={folder}", f"pathMap=Z:={folder}", "command=fit:score:choose:dump")
    return folder, log.getvalue()


def test_training_is_that_of_senone_train(finished, in_hydra, tmp_path):
    senone(*in_hydra, f"out={tmp_path}")
    assert_same_run(finished[0], tmp_path)


def test_the_log_has_each_epoch(finished):
    folder, log = finished
    pattern = r"Finished Epoch\[ (\d) of 2\]: \[Training\] CrossEntropyWithSoftmax = (\S+) \* (\d+);"
    expected = [(str(m["epoch"]), f"{m['train_loss']:.8f}", str(m["frames"])) for m in metrics(folder)]
    assert re.findall(pattern, log) == expected
    assert log.endswith("__COMPLETED__\n")


def test_eval_and_cv_agree_with_the_written_logits(finished, home):
    folder, log = finished
    logits = np.concatenate([read_htk(folder / f"out/{number}.htk")[0] for number in range(24)]).astype(float)
    runs = re.findall(r"(\d+) (\d+) (\w)", (home / "train.mlf").read_text())
    labels = np.concatenate([["abcd".index(name)] * ((int(b) - int(a)) // 100_000) for a, b, name in runs])
    loss = np.mean(np.log(np.exp(logits).sum(1)) - logits[np.arange(len(labels)), labels])
    pattern = r"Results: Minibatch\[1-1\]: EvalClassificationError = (\S+) .*Softmax = (\S+) .* = (\S+)"
    of_eval, untrained, last = np.array(re.findall(pattern, log), float)
    assert of_eval == pytest.approx([np.mean(logits.argmax(1) != labels), loss, math.exp(loss)], rel=1e-5)
    assert list(last) == list(of_eval)
    assert untrained[1] == pytest.approx(math.log(5), abs=0.1)
    best = 2 if last[1] < untrained[1] else 0
    assert f"Based on Err[1]: Best model = {folder}/net.dnn.{best} with" in log


def test_a_moved_run_goes_on_and_counts_all_its_samples(finished, cntk, tmp_path, capsys):
    folder = shutil.copytree(finished[0], tmp_path / "moved", symlinks=True)
    senone(*cntk, f"ExpDir={folder}", f"pathMap=Z:={finished[0]}", "fit=[SGD=[maxEpochs=3]]")
    assert re.findall(r"totalSamplesSeen = (\d+)", capsys.readouterr().out) == [
        str(3 * metrics(folder)[0]["frames"])
    ]
    assert (folder / "net.dnn.3").samefile(folder / "checkpoints/epoch-003.safetensors")


def test_the_printed_action_runs(finished, cntk, capsys):
    senone(*cntk, f"ExpDir={finished[0]}", "command=choose", "pathMap=Z:\\a=/b", "--print-config")
    senone(*shlex.split(capsys.readouterr().out.removeprefix("# choose: senone")))
    assert "Epoch 2: loss" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["command=score", "modelPath=$ExpDir$/other.dnn"], "there is no such model"),
        (["command=choose", "modelPath=$ExpDir$/other.dnn"], "no model of this name"),
        (["command=score", "score=[reader=[readerType=HTKMLFReader;features=[scpFile=a]]]"], "named labels"),
        (["command=dump", "nodeMap=HLast=L1.P"], "nodeMap="),
        (["fit=[SGD=[minibatchSize=16]]"], "choose another folder in modelPath"),
    ],
)
def test_nothing_else_stands_in_for_what_is_named(finished, cntk, capsys, arguments, cause):
    assert cause in fails(capsys, *cntk, f"ExpDir={finished[0]}", *arguments)


@pytest.mark.parametrize("name", ["net.dnn", "net.dnn.4"])
def test_cntk_s_own_models_are_left_alone(cntk, tmp_path, capsys, name):
    (tmp_path / name).write_text("weights")
    assert "cannot go on from CNTK's models" in fails(capsys, *cntk, f"ExpDir={tmp_path}")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "weights")]


def test_a_write_over_any_input_is_refused_before_training(cntk, home, tmp_path, capsys):
    (tmp_path / "out.scp").write_text(f"{home / 'train.mlf'}\n")
    line = [*cntk, f"ExpDir={tmp_path / 'run'}", "command=fit:dump"]
    shown = io.StringIO()
    with redirect_stdout(shown):
        senone(*line, "--print-config")
    (key,) = re.findall(r"writer\.\w+\.scpFile", shown.getvalue())
    assert "train.mlf: is one of the inputs" in fails(capsys, *line, f"dump.{key}={tmp_path / 'out.scp'}")
    assert not (tmp_path / "run").exists()


def test_device_id_counts_among_the_visible_gpus(finished, cntk, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")
    senone(*cntk, f"ExpDir={finished[0]}", "command=score", "deviceId=1")
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "6"


def test_the_lines_have_cntk_s_layout():
    sgd = SgdSettings(max_epochs=25, learning_rates_per_mb=Schedule((0.1,)))
    record = {"epoch": 2, "rate_per_sample": 0.1 / 256, "seconds": 1.25, "frames": 900, "dev_frames": 300}
    record |= {"train_loss": 2.5, "train_error": 0.75, "dev_loss": 1.0, "dev_error": 0.5}
    loss, error = "CrossEntropyWithSoftmax = 1.00000000 * 300", "EvalClassificationError = 0.50000000 * 300"
    assert epoch_lines(record, sgd, ReaderSettings({"y": LabelStream()}), ["y"], 1800) == [
        "Starting Epoch 2: learning rate per sample = 0.000391  effective momentum = 0.900000  "
        "momentum as time constant = 2429.8 samples",
        "Finished Epoch[ 2 of 25]: [Training] CrossEntropyWithSoftmax = 2.50000000 * 900; "
        "EvalClassificationError = 0.75000000 * 900; totalSamplesSeen = 1800; "
        "learningRatePerSample = 0.00039062501; epochTime=1.25s",
        f"Final Results: Minibatch[1-2]: {loss}; perplexity = 2.71828183; {error}",
        f"Finished Epoch[ 2 of 25]: [Validate] {loss}; {error}",
    ]
