"""These settings say where a job runs, and how exactly."""

import os
import re
from dataclasses import dataclass
from enum import Enum

from senone.core.errors import SenoneError


class Device(Enum):
    AUTO = "auto"
    CPU = "cpu"
    GPU = "gpu"


class Precision(Enum):
    """The operands of the network's matrix products are rounded to this. Sums are always float32."""

    FLOAT32 = "float32"
    TENSORFLOAT32 = "tensorfloat32"  # ten bits of mantissa on a GPU's tensor cores; float32 on a CPU
    BFLOAT16 = "bfloat16"

    @property
    def dtype(self) -> str:
        return "bfloat16" if self is Precision.BFLOAT16 else "float32"


@dataclass(frozen=True)
class Parallel:
    """Data parallelism shares each minibatch out, so the results are those of one device."""

    devices: int = 1
    """Each process has this many."""
    processes: int = 1
    process_id: int = 0
    coordinator: str | None = None
    """This is the `host:port` of process 0."""
    slurm: bool = False
    """Take the three keys above from `srun`. A `coordinator` that is given holds."""

    def __post_init__(self) -> None:
        if min(self.devices, self.processes) < 1 or not 0 <= self.process_id < self.processes:
            raise SenoneError(
                "parallel.devices and processes are at least 1, and processId is below processes"
            )
        if self.slurm and (self.processes > 1 or "SLURM_PROCID" not in os.environ):
            raise SenoneError(
                "parallel.slurm=true is for commands that srun starts, with no parallel.processes"
            )
        address = re.fullmatch(r"(?:[^:]+|\[.+\]):(\d+)", self.coordinator or "")
        if self.coordinator and not (address and 0 < int(address[1]) < 2**16):
            raise SenoneError(f"parallel.coordinator is {self.coordinator}, but must be HOST:PORT")
        if not self.slurm and (self.processes > 1) != bool(self.coordinator):
            raise SenoneError("parallel.processes above 1 and parallel.coordinator=HOST:PORT go together")

    @property
    def is_writer(self) -> bool:
        """One process writes the run's folder and reports."""
        return (int(os.environ["SLURM_PROCID"]) if self.slurm else self.process_id) == 0
