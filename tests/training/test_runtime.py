"""The device of a run, and what starting JAX does to the process."""

import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import jax
import pytest

from senone.cli.main import main
from senone.core.errors import SenoneError
from senone.runtime import devices, memory
from senone.runtime.interrupts import deferred_interrupts
from senone.runtime.settings import Device
from senone.training.feed import prefetched
from tests.support.commands import fails, senone
from tests.support.corpora import write_tone_corpus

without_a_gpu = pytest.mark.skipif(jax.default_backend() != "cpu", reason="needs a machine without a GPU")
GIB = 2**30


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    root = tmp_path_factory.mktemp("runtime") / "tones"
    write_tone_corpus(root, 10)
    keys = ["alignment=split", "model.layerSizes=8", "SGD.maxEpochs=1"]
    return ["run", "corpus=folder", f"corpus.root={root}", *keys]


@pytest.fixture(scope="module")
def finished(line, tmp_path_factory):
    """A run's folder, and a recording."""
    folder = tmp_path_factory.mktemp("finished") / "run"
    senone(*line, f"out={folder}")
    return folder, next(folder.parents[1].glob("runtime*/tones/**/*.wav"))


@without_a_gpu
def test_a_run_says_its_device_once_and_first(line, command, tmp_path, capsys):
    for arguments in ([*line, f"out={tmp_path / 'run'}"], command("frames", tmp_path / "train")):
        senone(*arguments)
        said = capsys.readouterr().out
        assert said.startswith("Device: CPU\n") and said.count("Device") == 1


@without_a_gpu
def test_an_hmm_run_says_its_device_before_it_reads_the_corpus(tmp_path, capsys):
    assert main(["run", "recipe=timit/gmm", "corpus=folder", f"corpus.root={tmp_path}"]) == 1
    assert capsys.readouterr().out == "Device: CPU\n"


@without_a_gpu
@pytest.mark.parametrize(("name", "value"), [("SLURM_GPUS_ON_NODE", "2"), ("SLURM_JOB_GPUS", "0")])
def test_a_slurm_job_fails_without_its_gpus(name, value, line, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv(name, value)
    assert "this job asked for a GPU" in fails(capsys, *line, f"out={tmp_path}")
    assert not list(tmp_path.iterdir())
    senone(*line, "device=cpu", f"out={tmp_path}")


@without_a_gpu
def test_several_devices_are_not_made_of_the_cpu_unasked(line, tmp_path, capsys):
    assert "finds no GPU" in fails(capsys, *line, "parallel.devices=4", f"out={tmp_path}")
    assert not list(tmp_path.iterdir())


def test_the_library_leaves_its_callers_process_alone(finished):
    script = """
import os, signal, sys, warnings
import jax, numpy as np, senone

def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return {**os.environ, **{key: jax.config.values[key] for key in keys}}, warnings.showwarning, handlers

resident = lambda: int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
keys = list(jax.config.values)
jax.devices()
before = state()
senone.load(sys.argv[1], device="cpu").recognize(sys.argv[2])
assert state() == before
if sys.platform == "linux":
    held = resident()
    np.ones(2**25).sum()
    assert resident() - held < 2**26
"""
    environment = {name: text for name, text in os.environ.items() if not name.startswith("XLA_PYTHON")}
    subprocess.run([sys.executable, "-c", script, *finished], env=environment, check=True)


def test_the_librarys_device_holds_only_inside_and_reaches_the_feeding_thread():
    with devices.using(Device.CPU):
        devices.start(Device.CPU)
        (seen,) = prefetched((jax.config.jax_default_device for _ in range(1)), ahead=1)
    assert (seen, jax.config.jax_default_device) == (jax.devices("cpu")[0], None)


@without_a_gpu
def test_the_library_names_a_missing_gpu():
    with pytest.raises(SenoneError, match="finds no GPU"):
        devices.using(Device.GPU)


def test_a_model_is_used_without_a_cache(finished, capsys):
    senone("recognize", *finished)
    environment = os.environ | {"XDG_CACHE_HOME": "", "HOME": os.devnull}
    command = [sys.executable, "-m", "senone", "recognize", *finished]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, capsys.readouterr().out), done.stderr


def test_eval_makes_its_features_without_a_cache(line, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    senone(*line, f"out={tmp_path / 'run'}")
    senone("eval", tmp_path / "run")
    want = capsys.readouterr().out.splitlines()[-1]
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    senone("eval", tmp_path / "run")
    assert capsys.readouterr().out.splitlines()[-1] == want


def test_jobs_share_no_autotuning_cache(finished):
    senone("recognize", *finished)
    assert jax.config.jax_persistent_cache_enable_xla_caches == "none"


@pytest.mark.parametrize("closed", [">&-", ">&- 2>&- <&-"])
def test_closed_streams_stop_nothing_and_help_loads_no_jax(closed):
    script = (
        "import sys; from senone.cli.main import main; sys.exit(main(['--help']) or 'jax' in sys.modules)"
    )
    done = subprocess.run(["sh", "-c", f'"$0" -c "$1" {closed}', sys.executable, script], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_two_sigterms_both_wait_for_the_save():
    events = []
    before = signal.signal(signal.SIGTERM, lambda *_: events.append("stopped"))
    try:
        with deferred_interrupts():
            signal.raise_signal(signal.SIGTERM)
            signal.raise_signal(signal.SIGTERM)
            events.append("saved")
    finally:
        signal.signal(signal.SIGTERM, before)
    assert events == ["saved", "stopped"]


def test_a_second_ctrl_c_does_not_wait():
    events = []
    with pytest.raises(KeyboardInterrupt), deferred_interrupts():
        for event in ("first", "second"):
            signal.raise_signal(signal.SIGINT)
            events.append(event)
    assert events == ["first"]


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/job/step", {"job/memory.max": 3 * 2**20, "job/step/memory.max": "max"}),
        ("4:memory:/job\n3:cpu:/other", {"memory/job/memory.limit_in_bytes": 3 * 2**20}),
        ("0::/outside/the/container", {"memory.max": 3 * 2**20}),
    ],
)
def test_data_must_fit_the_jobs_share_of_the_host(own, files, tmp_path, monkeypatch):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.fits_on_device(2**20 - 1) and not memory.fits_on_device(2**20)


def test_data_must_fit_what_other_jobs_leave_of_the_card(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text('#!/bin/sh\ntest "$3" = --id=3 && echo 20')
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,1")
    statistics = {"bytes_limit": 60 * GIB, "pool_bytes": 10 * 2**20}
    card = SimpleNamespace(local_hardware_id=0, memory_stats=lambda: statistics)
    monkeypatch.setattr(memory, "local_devices", lambda: [card])
    assert memory.fits_on_device(9 * 2**20) and not memory.fits_on_device(11 * 2**20)
