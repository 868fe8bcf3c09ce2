"""A sweep hands its jobs to one of Hydra's launchers."""

import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from hydra import compose, initialize_config_dir
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from senone.core.errors import SenoneError
from senone.core.extras import require_extra
from senone.core.resources import CONF
from senone.pipeline.recipe.composition import hydra_message
from senone.pipeline.recipe.values import quoted

_CHOICE = "hydra/launcher"
_DEFAULT = "basic"
# The package and the extra that each needs.
_LAUNCHERS = {
    _DEFAULT: ("hydra", ""),
    "joblib": ("hydra_plugins.hydra_joblib_launcher", "joblib"),
    "submitit_slurm": ("hydra_plugins.hydra_submitit_launcher", "slurm"),
    "submitit_local": ("hydra_plugins.hydra_submitit_launcher", "slurm"),
}


@contextmanager
def _ctrl_c_kept_from_children() -> Iterator[None]:
    """A launcher's processes inherit this thread's mask. The sweep's watching thread still hears Ctrl-C."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _asks_for_gpus(settings: DictConfig) -> bool:
    """Tell whether a GPU is asked for by one of submitit's keys, or of sbatch's that it passes on."""
    keys = {key: settings.get(key) for key in ("gpus_per_node", "gpus_per_task", "gres")}
    keys |= settings.get("additional_parameters") or {}
    return any(
        re.search(r"\bgpu\b", str(value)) if key == "gres" else key.startswith("gpus")
        for key, value in keys.items()
        if value and not re.search(r"(^|:)0$", str(value))
    )


class Launcher:
    def __init__(self, arguments: Sequence[str], folder: Path) -> None:
        """`folder` takes the launcher's own files. Faulty `arguments` are refused here."""
        self._name = _DEFAULT
        for key, _, value in (argument.lstrip("+").partition("=") for argument in arguments):
            if key == _CHOICE:
                self._name = value
        if self._name not in _LAUNCHERS:
            raise SenoneError(f"there is no {_CHOICE}={self._name}; choose from {', '.join(_LAUNCHERS)}")
        package, extra = _LAUNCHERS[self._name]
        require_extra(extra, package, f"{_CHOICE}={self._name}")
        self.is_serial, self.requeues = self._name == _DEFAULT, self._name.startswith("submitit")
        ready = [] if self.is_serial else [f"+ready@hydra.launcher={self._name}"]
        self._overrides = [*ready, *arguments, f"hydra.sweep.dir={quoted(str(folder.absolute()))}"]
        with self._config() as config:
            settings = config.hydra.launcher
            at_once = settings.get("n_jobs") or 2  # a cluster has no such number, and -1 means all cores
            self.jobs_at_once: int = 1 if self.is_serial else at_once if at_once > 0 else os.cpu_count() or 1
        self.environment: dict[str, str | None] = {}
        """These variables are changed for a job. None removes one."""
        if _asks_for_gpus(settings):
            self.environment["SENONE_NEEDS_GPU"] = "1"
        if self._name == "submitit_local":  # it would choose the cards itself
            self.environment["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES")

    def launch(self, tasks: Sequence[Callable[[], None]]) -> None:
        """Return when all tasks have ended. They must be fit to pickle."""
        with self._config() as config, nullcontext() if self.is_serial else _ctrl_c_kept_from_children():
            context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
            try:
                launcher = Plugins.instance().instantiate_launcher(
                    hydra_context=context, task_function=lambda own: tasks[own.job](), config=config
                )
                for each in launcher.launch([[f"job={i}"] for i in range(len(tasks))], initial_job_idx=0):
                    _ = each.return_value  # raises what the task raised
            except Exception as error:  # each launcher and cluster has faults of its own
                raise SenoneError(
                    f"the {self._name} launcher failed: {hydra_message(error)}\n"
                    "Jobs that a cluster has accepted go on; the same command then runs the rest"
                ) from None

    @contextmanager
    def _config(self) -> Iterator[DictConfig]:
        with initialize_config_dir(str(CONF / "hydra"), job_name="senone", version_base="1.3"):
            try:
                config = compose("sweep", self._overrides, return_hydra_config=True)
            except (HydraException, OmegaConfBaseException) as error:
                cause = hydra_message(error)
                if unknown := re.match(r"Could not override '([^']+)'", cause):  # adding it would fail too
                    cause = f"it has no {unknown[1]}; leave that out, or choose another launcher"
                raise SenoneError(f"{_CHOICE}={self._name}: {cause}") from None
            yield config
