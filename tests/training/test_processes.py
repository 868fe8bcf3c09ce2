"""What JAX's distributed service is asked for. The service and the name server are mocked."""

import socket

import jax
import pytest

from senone.core.errors import SenoneError
from senone.runtime.processes import join
from senone.runtime.settings import Parallel

HOSTS = {"node07": "10.0.0.7", "debian": "127.0.1.1", "localhost": "127.0.0.1"}
SLURM = {"JOB_ID": 4103, "STEP_NODELIST": "node[07-09,11],big", "NTASKS": 8, "PROCID": 5, "LOCALID": 1}


@pytest.fixture
def joined(monkeypatch):
    def resolve(host, port):
        if host not in HOSTS and host[0].isalpha():
            raise socket.gaierror
        return [(None, None, None, "", (HOSTS.get(host, host), 0))]

    def joined(visible="0,1,2,3", environment=(), **keys):
        asked = {}

        def initialize(**arguments):
            asked.update(arguments, swallows_sigterm=jax.config.jax_enable_preemption_service)

        monkeypatch.setattr(jax.distributed, "initialize", initialize)
        monkeypatch.setattr(socket, "getaddrinfo", resolve)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        for name, value in (SLURM | dict(environment)).items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))
        join(Parallel(**keys))
        return asked

    return joined


@pytest.mark.parametrize(
    ("nodes", "coordinator", "address"),
    [
        ("node[07-09,11],big", None, "node07:61447"),
        ("node07,big", None, "node07:61447"),
        ("debian", None, "127.0.0.1:61447"),
        ("debian,big", "10.1.1.1:7000", "10.1.1.1:7000"),
    ],
)
def test_slurms_coordinator_listens_on_one_address(joined, nodes, coordinator, address):
    asked = joined(environment={"STEP_NODELIST": nodes}, slurm=True, coordinator=coordinator)
    assert asked["coordinator_address"] == asked["coordinator_bind_address"] == address
    assert (asked["process_id"], asked["num_processes"], asked["swallows_sigterm"]) == (5, 8, False)
    assert jax.config.jax_enable_preemption_service


@pytest.mark.parametrize(
    ("visible", "task", "devices", "taken"),
    [("0,1,2,3", 0, 4, [0, 1, 2, 3]), ("0,1,2,3", 1, 2, [2, 3]), ("5", 1, 1, [0]), ("2,3", 1, 2, [0, 1])],
)
def test_each_slurm_task_takes_its_own_gpus(joined, visible, task, devices, taken):
    assert joined(visible, {"LOCALID": task}, slurm=True, devices=devices)["local_device_ids"] == taken


@pytest.mark.parametrize("address", ["localhost:7000", "127.0.0.1:7000", "[::1]:7000", "node07:7000"])
def test_a_given_coordinator_listens_where_it_says(joined, address):
    assert joined(processes=2, coordinator=address)["coordinator_bind_address"] == address


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("debian:7000", "loopback address here.*parallel.coordinator=IP:7000"),
        ("0.0.0.0:7000", "every interface"),
        ("[::]:7000", "every interface"),
        ("nowhere:7000", "unknown here"),
        ("node07", "must be HOST:PORT"),
        ("node07:70000", "must be HOST:PORT"),
    ],
)
def test_a_coordinator_that_cannot_work_is_refused_at_once(joined, address, cause):
    with pytest.raises(SenoneError, match=cause):
        joined(processes=2, coordinator=address)


def test_a_batch_script_without_srun_is_refused(joined):
    with pytest.raises(SenoneError, match="commands that srun starts"):
        joined(environment={"STEP_NODELIST": ""}, slurm=True)
