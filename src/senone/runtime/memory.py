"""This module finds how much memory this process may take."""

import os
import resource
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from senone.runtime.processes import local_devices

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # by controller: cgroups 2, and 1


def fits_on_device(num_bytes: int) -> bool:
    """Tell whether such data leave the network most of the memory. They are built on the host first."""
    return num_bytes < min([*_host_limits(), *_device_limits(local_devices()[0])]) // 3


def _host_limits() -> Iterator[int]:
    yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        yield address_space
    # Slurm and containers limit a control group, which may be any above the process's own.
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents) if controller in _LIMIT_FILES else ():
            with suppress(OSError, ValueError):  # no limit is no file, or "max"
                yield int((_GROUPS / controller / group / _LIMIT_FILES[controller]).read_text())


def _device_limits(device: Any) -> Iterator[int]:
    if not (statistics := device.memory_stats()):
        return
    yield statistics["bytes_limit"]
    # Only the driver knows what other jobs hold of the card.
    card, visible = device.local_hardware_id, os.environ.get("CUDA_VISIBLE_DEVICES")
    query = ["nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader,nounits"]
    with suppress(OSError, ValueError):
        query.append(f"--id={visible.split(',')[card] if visible else card}")
        free_mib = int(subprocess.run(query, capture_output=True, check=False).stdout)
        yield free_mib * 2**20 + statistics.get("pool_bytes", 0)
