"""Several devices, and several processes, give one device's losses."""

import os
import socket
import subprocess
import sys

import pytest

from tests.support.commands import metrics, senone

MODES = ["frames", "truncated", "ctc", "packed"]

# Notes which frames each process reads.
SPY = """
import sys
from senone.cli.main import main
from senone.reader import feature_index
read = feature_index.read_frames
feature_index.read_frames = lambda path, first, *more: print("read", path, first) or read(path, first, *more)
sys.exit(main())
"""


def together(*commands):
    environment = {**os.environ, "JAX_PLATFORMS": "cpu"}
    started = [
        subprocess.Popen(
            [sys.executable, "-c", SPY, *each], env=environment, stdout=subprocess.PIPE, text=True
        )
        for each in commands
    ]
    try:
        outputs = [process.communicate(timeout=300)[0] for process in started]
    finally:
        for process in started:
            process.kill()
    assert [process.returncode for process in started] == [0] * len(started)
    return outputs


@pytest.fixture(scope="module", params=MODES)
def alone(request, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    senone(*command(request.param, folder))
    return request.param, [pytest.approx(line, abs=1e-4) for line in metrics(folder)]


def test_four_devices(alone, command, tmp_path):
    mode, want = alone
    together(command(mode, tmp_path, "parallel.devices=4", "device=cpu"))
    assert metrics(tmp_path) == want


def test_two_processes_each_read_their_share_and_one_reports(alone, command, tmp_path):
    mode, want = alone
    with socket.create_server(("127.0.0.1", 0)) as free:
        keys = ["parallel.processes=2", f"parallel.coordinator=127.0.0.1:{free.getsockname()[1]}"]
    outputs = together(*(command(mode, tmp_path, *keys, f"parallel.processId={index}") for index in (0, 1)))
    assert metrics(tmp_path) == want
    assert ["Epoch" in output for output in outputs] == [True, False]
    if mode == "frames":
        first, second = (
            {line for line in output.splitlines() if line.startswith("read")} for output in outputs
        )
        assert len(first) == len(second) == 15
        assert not first & second
