"""SIGKILL at any moment loses nothing. SENONE_KILLS=20 asks for that many in every mode."""

import os
import random
import subprocess
import sys
import time

import pytest

from tests.support.commands import assert_same_run

KILLS = int(os.environ.get("SENONE_KILLS", 2))
MODES = ["frames", "truncated", "ctc", "adjusted"] if "SENONE_KILLS" in os.environ else ["frames"]

# Saves after every few steps, and says when a file is written but not yet in place.
OFTEN_SAVING = """
import os, sys, time
from senone.cli.main import main
from senone.training import feed
from senone.training import trainer
feed._MAX_BLOCK_STEPS, trainer.SAVE_EVERY_SECONDS = 4, 0
def announced(call):
    return lambda *given: print("saving", flush=True) or time.sleep(0.002) or call(*given)
os.replace, os.fsync = announced(os.replace), announced(os.fsync)
sys.exit(main())
"""


@pytest.mark.parametrize("mode", MODES)
def test_a_killed_run_ends_like_an_unbroken_one(command, tmp_path, mode):
    keys = [f"SGD.maxEpochs={2 * KILLS + 4}", "SGD.minLearningRatePerSample=0", "device=cpu"]
    rng = random.Random(0)

    def started(name):
        line = [sys.executable, "-c", OFTEN_SAVING, *command(mode, tmp_path / name, *keys)]
        return subprocess.Popen(line, stdout=subprocess.PIPE, text=True)

    with started("unbroken") as process:
        saves = process.stdout.read().count("saving")
    for kill in range(KILLS):
        with started("killed") as process:
            for _ in range(rng.randint(1, saves // KILLS)):
                next(line for line in process.stdout if "saving" in line)
            time.sleep(kill % 2 * rng.uniform(0, 0.03))  # every other kill comes inside a save
            process.kill()
        assert process.returncode < 0
    with started("killed") as process:
        assert "Resuming" in process.stdout.read()
    assert_same_run(tmp_path / "killed", tmp_path / "unbroken")
