"""A sweep's jobs under submitit: their GPUs, and preemption."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from senone.cli.sweep.launchers import Launcher
from tests.support.commands import metrics
from tests.support.corpora import write_tone_corpus


@pytest.mark.parametrize(
    ("keys", "asks"),
    [
        ("submitit_slurm", True),
        ("submitit_slurm gpus_per_node=null", False),
        ("submitit_slurm gpus_per_node=0", False),
        ("submitit_slurm gpus_per_node=null gpus_per_task=2", True),
        ("submitit_slurm gpus_per_node=null gres=gpu:a100:10", True),
        ("submitit_slurm gpus_per_node=null gres=scratch:10", False),
        ("submitit_slurm gpus_per_node=null +additional_parameters.gpus=1", True),
        ("submitit_local", False),
        ("submitit_local gpus_per_node=1", True),
        ("joblib", False),
        ("basic", False),
    ],
)
def test_a_launcher_that_asks_for_gpus_tells_its_jobs(keys, asks, tmp_path):
    name, *own = keys.split()
    own = [f"{'+' * key.startswith('+')}hydra.launcher.{key.lstrip('+')}" for key in own]
    assert ("SENONE_NEEDS_GPU" in Launcher([f"hydra/launcher={name}", *own], tmp_path).environment) == asks


def local_sweep(folder, *keys, visible):
    write_tone_corpus(folder / "tones", 10)
    command = [sys.executable, "-m", "senone", "run", "-m", "hydra/launcher=submitit_local", "out=sweep"]
    command += ["corpus=folder", "corpus.root=tones", "alignment=split", "model.layerSizes=8", *keys]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": visible, "JAX_PLATFORMS": "cpu"}
    return subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True)


def test_a_job_fails_without_the_gpu_that_it_asked_for(tmp_path):
    sweep = local_sweep(tmp_path, "hydra.launcher.gpus_per_node=1", visible="")
    assert "failed: this job asked for a GPU" in sweep.communicate()[1]
    assert sweep.returncode == 1


def children(pid):
    return [
        int(each)
        for file in Path(f"/proc/{pid}/task").glob("*/children")
        for each in file.read_text().split()
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="finds the job's processes in /proc")
def test_a_preempted_job_is_queued_again_and_keeps_the_users_card(tmp_path):
    with local_sweep(tmp_path, "SGD.maxEpochs=100000", visible="3") as sweep:

        def after_epochs(starts):
            """The worker and the run, once the run has started so often and has trained since."""
            while sweep.poll() is None:
                parts = "".join(map(Path.read_text, tmp_path.glob("sweep/1-*/log.txt"))).split("Device: ")
                if len(parts) > starts and "Epoch" in parts[-1]:
                    (worker,) = children(*children(sweep.pid))
                    return worker, *children(worker)
                time.sleep(0.1)
            pytest.fail(sweep.stderr.read())

        try:
            worker, run = after_epochs(1)
            assert b"CUDA_VISIBLE_DEVICES=3" in Path(f"/proc/{run}/environ").read_bytes().split(b"\0")
            for starts, numbers in [(2, (signal.SIGCONT, signal.SIGTERM)), (3, (signal.SIGUSR2,))]:
                for number in numbers:  # Slurm signals every process of the job
                    os.kill(run, number)
                    os.kill(worker, number)
                earlier, (worker, run) = worker, after_epochs(starts)
                assert (worker == earlier) == (starts == 2)
        finally:
            sweep.terminate()
        assert "failed" not in sweep.communicate()[1]
    (folder,) = tmp_path.glob("sweep/1-*")
    epochs = [record["epoch"] for record in metrics(folder)]
    assert epochs == list(range(1, len(epochs) + 1)) and len(epochs) >= 3
