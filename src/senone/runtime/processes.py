"""Devices and processes train together here. With one of each, all of this does nothing."""

import os
import re
import socket
from ipaddress import ip_address
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh
from numpy.typing import ArrayLike, NDArray

from senone.core.errors import SenoneError
from senone.runtime.settings import Parallel

SLOTS_AXIS = "slots"

# How long a process that has failed waits for the others before it ends, and so ends them.
_SHUTDOWN_SECONDS = 20
_FIRST_SLURM_PORT, _SLURM_PORTS = 61440, 4096


def local_devices() -> list[Any]:
    """List this process's devices of the kind that this thread's work goes to."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return jax.local_devices(backend=getattr(chosen, "platform", chosen))


def join(parallel: Parallel) -> None:
    if jax.distributed.is_initialized() or not (parallel.slurm or parallel.coordinator):
        return
    address = parallel.coordinator or _slurm_coordinator()
    _check_reachable(address)
    # JAX's preemption service would swallow SIGTERM.
    was_enabled = jax.config.jax_enable_preemption_service  # type: ignore[attr-defined]
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            coordinator_address=address,
            num_processes=int(_from_slurm("NTASKS")) if parallel.slurm else parallel.processes,
            process_id=int(_from_slurm("PROCID")) if parallel.slurm else parallel.process_id,
            local_device_ids=_slurm_gpus(parallel.devices) if parallel.slurm else None,
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,  # by default it would listen on every interface
            shutdown_timeout_seconds=_SHUTDOWN_SECONDS,
        )
    finally:
        jax.config.update("jax_enable_preemption_service", was_enabled)


def _from_slurm(name: str) -> str:
    if not (value := os.environ.get(f"SLURM_{name}")):
        raise SenoneError(f"parallel.slurm=true is for commands that srun starts; SLURM_{name} is not set")
    return value


def _slurm_coordinator() -> str:
    """Give the step's first node, and a port that differs between the jobs on it."""
    nodes = _from_slurm("STEP_NODELIST")
    first = re.sub(r"\[(\d+).*?\]", r"\1", nodes).partition(",")[0]
    port = _FIRST_SLURM_PORT + int(_from_slurm("JOB_ID")) % _SLURM_PORTS
    return f"{'127.0.0.1' if first == nodes else first}:{port}"


def _slurm_gpus(devices: int) -> list[int]:
    """Tasks that see all of a node's GPUs take them in turn. A task that sees only its own takes those."""
    first = int(_from_slurm("LOCALID")) * devices
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible and first + devices > (count := len(visible.split(","))):
        return list(range(min(devices, count)))
    return list(range(first, first + devices))


def _check_reachable(address: str) -> None:
    host, _, port = address.rpartition(":")
    host = host.strip("[]")
    advice = f"give process 0's address on the hosts' own network, as parallel.coordinator=IP:{port}"
    try:
        found = {ip_address(each[4][0]) for each in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        raise SenoneError(f"the coordinator's host {host} is unknown here; {advice}") from None
    if any(each.is_unspecified for each in found):
        raise SenoneError(f"{host} would open the coordinator's port on every interface; {advice}")
    # Debian and Ubuntu give a host's own name a loopback address.
    if all(each.is_loopback for each in found) and host.lower() not in ("localhost", *map(str, found)):
        raise SenoneError(f"{host} is a loopback address here, which no other host can reach; {advice}")


def leave() -> None:
    """End the joint work, so that the writer can go on alone."""
    if jax.distributed.is_initialized():
        wait_for_all()
        jax.distributed.shutdown()


def device_mesh(parallel: Parallel) -> Mesh | None:
    """Give the mesh of all processes' devices, or None if there is only one."""
    owners, platform = range(jax.process_count()), local_devices()[0].platform
    devices = [each for owner in owners for each in jax.local_devices(owner, platform)[: parallel.devices]]
    return Mesh(np.array(devices), (SLOTS_AXIS,)) if len(devices) > 1 else None


def total(values: ArrayLike) -> NDArray[np.float64]:
    """Sum over all processes, each of which must call this. The sum is the same in all."""
    values = np.array(values, np.float64)
    if jax.process_count() == 1:
        return values
    as_words = multihost_utils.process_allgather(values.ravel().view(np.uint32))  # JAX would round to float32
    return np.ascontiguousarray(as_words).view(np.float64).sum(axis=0).reshape(values.shape)


def wait_for_all() -> None:
    total(0)
