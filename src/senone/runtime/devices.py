"""JAX is started on the device that was asked for."""

import logging
import os
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib.util import find_spec
from typing import Any

import jax

from senone.core.errors import SenoneError
from senone.runtime import processes
from senone.runtime.allocator import tune_process
from senone.runtime.compilation_cache import keep_compilations
from senone.runtime.ownership import current_command
from senone.runtime.settings import Device, Parallel, Precision

logger = logging.getLogger(__name__)

CPU_COMPILER_OPTIONS = {"xla_cpu_prefer_vector_width": 512}

_NO_GPU = "JAX finds no GPU here. docs/devices.md says how to install senone for one"


def start(device: Device = Device.AUTO, parallel: Parallel | None = None) -> None:
    """Call this before the first array is made. In a caller's process, call it inside `using(device)`."""
    command, parallel = current_command.get(), parallel or Parallel()
    if command:
        _set_up_process(device, parallel.devices)
    processes.join(parallel)
    _check(device, parallel.devices, is_run=bool(command and command.is_run))
    if command and device_name() == "cpu":
        tune_process()
    if command and command.is_run and not command.has_started:
        command.has_started = True
        logger.info("Device: %s", _description(parallel.devices))


def using(device: Device) -> AbstractContextManager[None]:
    """This thread's work inside goes to `device`, and the caller's own work stays where it was."""
    if device is Device.AUTO or current_command.get():
        return nullcontext()
    try:
        return jax.default_device(jax.local_devices(backend=device.value)[0])
    except RuntimeError:
        raise SenoneError(
            f"device={device.value} was asked for, but JAX finds no {device.name} here"
        ) from None


def _set_up_process(device: Device, devices: int) -> None:
    # JAX would claim three quarters of the GPU at once, and leave no room for a second job.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    keep_compilations()
    if device is Device.CPU:
        jax.config.update("jax_platforms", "cpu")
        if devices > max(1, jax.config.jax_num_cpu_devices):  # type: ignore[attr-defined]
            with suppress(RuntimeError):  # too late once JAX has started; `_check` then says so
                jax.config.update("jax_num_cpu_devices", devices)
    # The tuning is for a CPU. It does most before JAX starts, so it comes here if no GPU is possible.
    if jax.config.jax_platforms == "cpu" or not find_spec("jax_plugins"):  # type: ignore[attr-defined]
        tune_process()


def _check(device: Device, devices: int, is_run: bool) -> None:
    try:
        platform = processes.local_devices()[0].platform
    except RuntimeError as error:
        raise SenoneError(f"JAX cannot start: {error}") from None
    if device is Device.GPU and platform != "gpu":
        raise SenoneError(f"device=gpu was asked for, but {_NO_GPU}")
    if device is Device.CPU and platform != "cpu":
        raise SenoneError(f"device=cpu was asked for, but JAX already runs on the {platform.upper()}")
    found = len(processes.local_devices())
    if device is Device.AUTO and platform == "cpu":
        if is_run and _job_has_asked_for_gpus():
            raise SenoneError(f"this job asked for a GPU, but {_NO_GPU}; device=cpu runs without it")
        if devices > found:
            raise SenoneError(
                f"parallel.devices is {devices}, but {_NO_GPU}; device=cpu shares the work among CPU cores"
            )
    if devices > found:
        raise SenoneError(f"parallel.devices is {devices}, but JAX finds {found}")


def _job_has_asked_for_gpus() -> bool:
    """A sweep's launcher sets the first variable, and Slurm the others."""
    counts = (os.environ.get(name) or "0" for name in ("SENONE_NEEDS_GPU", "SLURM_GPUS_ON_NODE"))
    cards = (os.environ.get(name) for name in ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS"))
    return any(count != "0" for count in counts) or any(cards)


def _description(devices: int) -> str:
    first = processes.local_devices()[0]
    name = "CPU" if first.platform == "cpu" else f"{first.platform.upper()} ({first.device_kind})"
    process = f", in process {jax.process_index()} of {jax.process_count()}"
    return (f"{devices} x {name}" if devices > 1 else name) + (process if jax.process_count() > 1 else "")


def products_in(precision: Precision) -> AbstractContextManager[None]:
    """Trace a network inside this. Left alone, a GPU would round float32 operands to TF32."""
    exact = precision is Precision.FLOAT32 and processes.local_devices()[0].platform != "cpu"
    return jax.default_matmul_precision("highest") if exact else nullcontext()


def compiler_options() -> dict[str, Any]:
    """Give the `compiler_options` of `jax.jit` for the device in use."""
    return CPU_COMPILER_OPTIONS if processes.local_devices()[0].platform == "cpu" else {}


def device_name() -> str:
    device = processes.local_devices()[0]
    return "cpu" if device.platform == "cpu" else device.device_kind
