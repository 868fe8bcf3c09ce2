"""Sweeps. Each job that runs is a process of its own, so few do."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest
import yaml

from senone.cli.jobs import read_experiment
from senone.cli.main import main
from senone.cli.sweep.grid import read_grid
from senone.cli.sweep.plan import default_folder
from senone.formats.yaml_config import yaml_text
from senone.pipeline.recipe.catalogue import recipe_names
from senone.pipeline.runs.folder import recorded_settings
from tests.support.commands import assert_same_run, fails, results, senone
from tests.support.corpora import write_tone_corpus


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    root = tmp_path_factory.mktemp("sweep") / "tones #1,é"
    write_tone_corpus(root, 10)
    keys = ["alignment=split", "model.layerSizes=8", "SGD.maxEpochs=1"]
    return ["run", "corpus=folder", f"corpus.root='{root}'", *keys]


@pytest.fixture(scope="module")
def alone(line, tmp_path_factory):
    folder = tmp_path_factory.mktemp("single") / "run"
    senone(*line, f"out={folder}")
    return folder


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("none,auto", ["none", "auto"]),
        ("0.8:3.2*14,1:2", ["0.8:3.2*14", "1:2"]),
        ("range(0,5,2)", ["0", "2", "4"]),
        ("choice(a,b)", ["a", "b"]),
        ("choice(0.8:3.2*14, 0.40,[a,b],'c,d')", ["0.8:3.2*14", "0.4", "[a,b]", "c,d"]),
        ("[a,b],{c:1,d:2},null", ["[a,b]", "{c:1,d:2}", "null"]),
        ("'a,b',\"c,d\",it's", ["'a,b'", '"c,d"', "it's"]),
        ("'/my 'a' #1,日本語'", ["'/my 'a' #1,日本語'"]),
        ("1, 2,1", ["1", "2"]),
        ("int(range(0.0,2.0))", ["0", "1"]),
        ("sort(3,1,2,reverse=true)", ["3", "2", "1"]),
        ("sort(choice(1:2,0.8:3.2*14))", ["0.8:3.2*14", "1:2"]),
        ("tag(a,choice(h#,日本語))", ["h#", "日本語"]),
        ("/data/a (1,/data/b", ["/data/a (1", "/data/b"]),
    ],
)
def test_a_list_is_split_as_typed(text, values):
    assert read_grid([f"key={text}"]).values == {"key": values}


def test_a_glob_picks_recipes():
    assert read_grid(["recipe=glob(atr/ctc*)"]).values["recipe"][:2] == ["atr/ctc", "atr/ctc-published"]


def test_the_folder_stays_for_more_values_or_epochs_only():
    first, more, other = (
        default_folder(read_grid(keys.split()))
        for keys in ("seed=0,1 model=dnn", "model=dnn Seed=0,1,2 SGD.maxEpochs=30", "seed=0,1 model=lstm")
    )
    assert first == more != other


def test_every_combination_is_a_job(capsys):
    senone("run", "-m", "reader.randomize=1000,2000", "seed=3,4", "--print-config")
    jobs = [(job["reader"]["randomize"], job["seed"]) for job in yaml.safe_load_all(capsys.readouterr().out)]
    assert [(int(size), seed) for size, seed in jobs] == [(1000, 3), (1000, 4), (2000, 3), (2000, 4)]


def test_a_refused_job_is_printed_as_a_comment(capsys):
    assert main(["run", "-m", "SGD.maxEpochs=1,many", "--print-config"]) == 0
    assert capsys.readouterr().out.endswith("\n# SGD.maxEpochs: 'many' is not a whole number\n")


def test_a_job_gets_the_settings_that_were_recorded_for_it(tmp_path):
    for keys in (*([f"recipe={name}"] for name in recipe_names()), ["recipe=timit/ctc", "model.type=a.B"]):
        settings = read_experiment(keys)
        (tmp_path / "config.yaml").write_text(yaml_text(recorded_settings(settings)))
        assert read_experiment([f"recipe={tmp_path / 'config.yaml'}", *keys[1:]]) == settings, keys


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-m SGD.maxEpoch=1,2", "did you mean SGD.maxEpochs?"),
        ("-m seed=0,", "lacks a value"),
        ("-m seed=range(a)", "cannot read"),
        ("-m seed=range(1000000000)", "at most 1,000 jobs"),
        ("-m seed=0,1 hydra/launcher=ray", "choose from basic, joblib"),
        ("-m seed=0,1 hydra/launcher=joblib hydra.launcher.n_job=2", "n_job"),
        ("-m seed=0,1 hydra.sweep.subdir=a", "does not take hydra.sweep.subdir=a"),
        ("-m seed=interval(0,1)", "add hydra/sweeper=optuna"),
        ("seed=interval(0,1)", "add --multirun hydra/sweeper=optuna"),
        ("-m seed=0,1 hydra/sweeper=ax", "choose from basic, optuna"),
        ("-m seed=0 hydra/sweeper=optuna", "nothing to search"),
        ("-m seed=interval(0,9) hydra/sweeper=optuna", "int(interval(A,B))"),
        ("-m sed=0,1 hydra/sweeper=optuna", "did you mean seed?"),
        ("-m seed=0,1 hydra/sweeper=optuna hydra.sweeper.n_trial=3", "did you mean hydra.sweeper.nTrials?"),
        ("-m seed=tag(log,interval(0,1)) hydra/sweeper=optuna", "cannot search"),
        ("-m recipe=job.cntk", "senone cntk configFile=job.cntk"),
        ("seed=0,1", "add --multirun"),
        ("model=dnn,lstm", "add --multirun"),
        ("hydra/launcher=joblib", "add --multirun"),
    ],
)
def test_mistakes_stop_it_before_anything_is_written(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in fails(capsys, "run", *arguments.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["config.yaml", "report.html"])
def test_another_folders_files_are_kept(name, tmp_path, capsys):
    (tmp_path / name).write_text("mine")
    assert "not from a sweep" in fails(capsys, "run", "-m", "seed=0,1", f"out={tmp_path}")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("launcher", "bad", "cause"),
    [
        ("basic", "[a]", "needs a single value"),
        ("joblib", "missing.list", "missing.list: no such file"),
        ("submitit_local", "[a]", "needs a single value"),
    ],
)
def test_a_failed_job_stops_no_other(launcher, bad, cause, line, alone, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("SUBMITIT_LOG_LEVEL", "NOCONFIG")  # or it keeps this test's streams for ever
    home, key = tmp_path / "my sweep", "reader.labels.labelMappingFile"
    sweep = [*line, "-m", f"hydra/launcher={launcher}", f"out={home}"]
    assert main([*sweep, f"{key}={bad},null"]) == 1
    out, err = capfd.readouterr()
    assert re.search(rf"Job 1 of 2 .* failed: .*{cause}.*1 of 2 jobs failed", err, re.DOTALL)
    assert ("Device: " if launcher == "basic" else "has finished on ") in out
    (sound,) = home.glob("2-*")
    assert_same_run(sound, alone)
    assert re.search(r"^1 .* failed", out, re.MULTILINE)
    assert re.search(rf"^2 .* {results(alone)['test']['per']:.2f} ", out, re.MULTILINE)
    assert (home / "report.html").is_file()

    written = (sound / "results.json").stat().st_mtime_ns
    assert "1 of 2 jobs failed" in fails(capfd, *sweep, f"{key}=null,[b]")
    assert (sound / "results.json").stat().st_mtime_ns == written


def test_jobs_that_only_decode_differently_train_once(line, alone, tmp_path, capfd):
    senone(*line, "-m", "decoding=trigram,bigram", f"out={tmp_path}")
    trained, decoded = sorted(tmp_path.glob("[0-9]-*"))
    assert ((trained / "checkpoints").exists(), (decoded / "checkpoints").exists()) == (True, False)
    assert (decoded / "test.hypotheses.mlf").read_text() == (alone / "test.hypotheses.mlf").read_text()
    senone(*line, "-m", "decoding=bigram,trigram", f"out={tmp_path}")
    assert "0 of 2 jobs to run" in capfd.readouterr().out


def test_a_job_fails_with_the_one_whose_model_it_needs(line, tmp_path, capfd):
    keys = ["reader.labels.labelMappingFile=missing.list", "scoring.costs=unit,nist", f"out={tmp_path}"]
    assert "2 of 2 jobs failed" in fails(capfd, *line, "-m", *keys)
    (cause,) = (file.read_text() for file in tmp_path.glob("2-*/error.txt"))
    assert re.search(r"missing.list: no such file.*\(in 1-costs-unit", cause)


def test_slurm_is_asked_for_the_ready_resources(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SUBMITIT_LOG_LEVEL", "NOCONFIG")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name in ("srun", "sbatch"):
        (tmp_path / name).write_text(f'#!/bin/sh\ncp "$1" "{tmp_path}/script"\necho queue closed >&2\nexit 1')
        (tmp_path / name).chmod(0o755)
    launcher = ["hydra/launcher=submitit_slurm", "hydra.launcher.partition=big"]
    assert "queue closed" in fails(capsys, "run", "-m", "seed=0,1", *launcher, f"out={tmp_path / 'sweep'}")
    asked = re.findall(r"#SBATCH --(\S+)", (tmp_path / "script").read_text())
    assert {"array=0-1%2", "gpus-per-node=1", "partition=big", "time=240"} <= set(asked)


def test_ctrl_c_leaves_submitits_own_processes_quiet(line, tmp_path):
    keys = ["SGD.maxEpochs=100000", "-m", "seed=0", "hydra/launcher=submitit_local", f"out={tmp_path}"]
    command = [sys.executable, "-m", "senone", *line, *keys]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True) as sweep:
        while sweep.poll() is None and not list(tmp_path.glob("1-*/log.txt")):
            time.sleep(0.1)
        os.killpg(sweep.pid, signal.SIGINT)
        errors = sweep.communicate()[1]
    assert (sweep.returncode, "stopped" in errors, "Traceback" in errors) == (130, True, False)


def test_ctrl_c_saves_the_running_job_and_starts_no_other(line, tmp_path):
    command = [sys.executable, "-m", "senone", *line, "SGD.maxEpochs=100000", "-m", "seed=0,1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, f"out={tmp_path}"], start_new_session=True, **pipes) as sweep:
        next(text for text in sweep.stdout if text.startswith("Epoch"))
        os.killpg(sweep.pid, signal.SIGINT)
        errors = sweep.communicate()[1]
    assert (sweep.returncode, "stopped" in errors, "failed" in errors) == (130, True, False)
    first, second = sorted(tmp_path.glob("[0-9]*"))
    assert list(first.glob("checkpoints/state-[1-9]*"))
    assert not (second / "checkpoints").exists()
