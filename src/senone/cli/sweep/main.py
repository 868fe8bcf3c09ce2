"""A sweep reserves its folders, launches what is unfinished, and shows the table."""

import json
import re
import signal
import sys
import textwrap
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from senone.cli.console import ConsoleProgress
from senone.cli.jobs import MULTIRUN, Printing
from senone.cli.report import show_report
from senone.cli.sweep.grid import Grid, read_grid
from senone.cli.sweep.launchers import Launcher
from senone.cli.sweep.plan import Planner, Reader, SweepJob, identities
from senone.cli.sweep.process import JobProcess, logged_device
from senone.core.errors import InputError, SenoneError, first_few
from senone.core.extras import require_extra
from senone.core.files import locked, read_text, write_text
from senone.formats.yaml_config import yaml_text
from senone.pipeline.recipe.composition import code_paths
from senone.pipeline.recipe.values import parsed, typed_value
from senone.pipeline.runs import folder as run_folder
from senone.pipeline.runs.folder import CONFIG_FILE, FAILURE_FILE, PAGE_FILE, RESULTS_FILE
from senone.pipeline.settings import Job, TrainJob

if TYPE_CHECKING:
    from senone.cli.sweep.search import Search

BEST_FILE = "optimization_results.yaml"

_OWN_FOLDER = ".sweep"
_SECONDS_BETWEEN_LOOKS = 0.5


def sweep(command: str, arguments: Sequence[str], read: Reader) -> None:
    """`command` is the one that each job runs, and `read` gives its settings."""
    printing, words = Printing.taken([each for each in arguments if each.lower() not in MULTIRUN])
    grid = read_grid(words)
    search = _search(command, grid) if grid.sweeper else None
    points = search.probes() if search else grid.points()
    planner = Planner(grid, read, points)
    home = planner.home()
    launcher = Launcher(grid.launcher, home / _OWN_FOLDER)
    if printing:
        points = points[:1] if search else points  # a search's jobs depend on its results
        for point, job in zip(points, planner.jobs(points, home), strict=True):
            found = planner.checked(point)
            text = (
                printing.text(job.recorded, found[1])
                if isinstance(found, tuple)
                else textwrap.indent(f"{found}\n", "# ")
            )
            print(f"--- # {job.title}\n{text}", end="")
        return
    _refuse_foreign_folder(home)
    with locked(home, wait=False):
        (home / _OWN_FOLDER).mkdir(exist_ok=True)
        if search:
            jobs = _run_search(command, search, planner, launcher, home)
        else:
            _run(command, jobs := planner.jobs(points, home), launcher, home)
        print()
        show_report([job.folder for job in jobs], page=home / PAGE_FILE)
        if search:
            _tell_best(jobs, home)
    print(f"\nThe runs and {PAGE_FILE} are in {home}", flush=True)
    if failed := [job.title or job.folder.name for job in jobs if not _is_finished(job)]:
        raise SenoneError(f"{len(failed)} of {len(jobs)} jobs failed: {first_few(failed)}")


def _search(command: str, grid: Grid) -> "Search":
    if command != "run":
        raise SenoneError("hydra/sweeper=optuna minimises the dev PER, which only `senone run` measures")
    require_extra("optuna", "optuna", "hydra/sweeper=optuna")
    from senone.cli.sweep.search import Search

    return Search(grid)


def _run_search(
    command: str, search: "Search", planner: Planner, launcher: Launcher, home: Path
) -> list[SweepJob]:
    """Optuna may propose a point again, and then gets its score again without another run."""
    tried: dict[Path, SweepJob] = {}
    for points in search.batches(home / _OWN_FOLDER, search.settings.n_jobs or launcher.jobs_at_once):
        jobs = planner.jobs(points, home)
        if new := {job.folder: job for job in jobs if job.folder not in tried}:
            _run(command, list(new.values()), launcher, home, list(tried.values()), search.settings.n_trials)
        tried |= new
        search.tell([_dev_per(job) for job in jobs])
    return list(tried.values())


def _dev_per(job: SweepJob) -> float | None:
    if not _is_finished(job):
        return None
    if not (dev := json.loads(read_text(job.folder / RESULTS_FILE)).get("dev")):
        raise InputError(job.folder, "has no dev PER for Optuna to minimise; use a plain grid")
    return dev["per"]


def _tell_best(jobs: list[SweepJob], home: Path) -> None:
    if scored := [(per, job) for job in jobs if (per := _dev_per(job)) is not None]:
        per, best = min(scored, key=lambda each: each[0])
        params = {
            key: parsed(text).value() if re.fullmatch(r"[-+.\de]+", text) else typed_value(text)
            for key, text in best.swept.items()
        }
        write_text(home / BEST_FILE, yaml_text({"name": "optuna", "best_params": params, "best_value": per}))
        print(f"\nThe best dev PER is {per:.2f}, with {best.title}, in {best.folder}")


def _refuse_foreign_folder(home: Path) -> None:
    for name in (CONFIG_FILE,) if (home / _OWN_FOLDER).is_dir() else (CONFIG_FILE, PAGE_FILE):
        if (home / name).exists():
            raise InputError(home, f"has a {name} that is not from a sweep; choose another `out`")


def _is_finished(job: SweepJob) -> bool:
    return isinstance(job.settings, Job) and run_folder.is_finished(job.settings, job.folder)


def _failure(job: SweepJob) -> str | None:
    file = job.folder / FAILURE_FILE
    return read_text(file).strip() if file.is_file() else None


def _run(
    command: str,
    jobs: list[SweepJob],
    launcher: Launcher,
    home: Path,
    earlier: Sequence[SweepJob] = (),
    total: int = 0,
) -> None:
    """A search runs its jobs in batches, and gives the `earlier` jobs and the `total` that it plans."""
    unfinished = [job for job in jobs if not _is_finished(job)]
    for job, identity in zip(jobs, identities(jobs), strict=True):  # all first, so a refusal changes nothing
        run_folder.check_folder(job.recorded, job.folder, identity)
    for job in unfinished:
        run_folder.reserve(job.recorded, job.folder)
        (job.folder / FAILURE_FILE).unlink(missing_ok=True)
        if isinstance(job.settings, SenoneError):
            write_text(job.folder / FAILURE_FILE, f"{job.settings}\n")

    names = {
        job.folder: f"Job {n} of {total or len(jobs)} ({job.title})"
        for n, job in enumerate(jobs, len(earlier) + 1)
    }
    announcer = _Announcer(names, unfinished)
    if not total:
        announcer.say(f"A sweep in {home}: {len(unfinished)} of {len(jobs)} jobs to run")
    elif not earlier:
        announcer.say(f"A search in {home}: {total} trials")
    announcer.tell_ends()
    with _permit(home / _OWN_FOLDER) as permit, announcer.watching():
        for wave in _waves(unfinished):
            tasks = [_process(command, job, permit, launcher) for job in wave]
            if launcher.is_serial:
                launcher.launch([partial(announcer.run, *each) for each in zip(wave, tasks, strict=True)])
            elif permit.exists():
                launcher.launch(tasks)


def _waves(jobs: list[SweepJob]) -> list[list[SweepJob]]:
    """Jobs that only decode another's network differently wait for its training, and reuse it."""
    trainings, first, second = set(), list[SweepJob](), list[SweepJob]()
    for job in jobs:
        if isinstance(job.settings, Job):
            training = run_folder.training_name(job.settings)
            (second if training in trainings else first).append(job)
            trainings.add(training)
    return [wave for wave in (first, second) if wave]


def _process(command: str, job: SweepJob, permit: Path, launcher: Launcher) -> JobProcess:
    """The process runs the recorded settings, so editing a recipe changes no job that is still waiting."""
    folder = job.folder.absolute()
    keys: dict[str, object] = {"recipe": folder / CONFIG_FILE, "out": folder}
    if isinstance(job.settings, TrainJob):  # a file alone cannot give these
        keys |= code_paths(job.recorded) | {"parallel.devices": job.settings.parallel.devices}
    arguments = [command, *(f"{key}={value}" for key, value in keys.items())]
    return JobProcess(
        arguments, folder / FAILURE_FILE, permit, launcher.is_serial, launcher.requeues, launcher.environment
    )


@contextmanager
def _permit(folder: Path) -> Iterator[Path]:
    """Make the file that lets jobs run. Ctrl-C or SIGTERM removes it, and takes effect once they have saved.

    It outlasts a launcher's fault or a lost login, so that a cluster's jobs go on, until the next sweep.
    """
    for earlier in folder.glob("running-*"):
        earlier.unlink()
    permit = (folder / f"running-{uuid.uuid4().hex}").absolute()

    def stop(*_: object) -> None:
        if not permit.exists():
            raise KeyboardInterrupt
        permit.unlink()

    permit.touch()
    handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield permit
    except SenoneError:
        if permit.exists():  # else the launcher only lost its workers to the same signal
            raise
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    stop()


class _Announcer:
    """An announcer tells of each job's end as soon as its folder shows it, wherever the job runs."""

    def __init__(self, names: dict[Path, str], awaited: list[SweepJob]) -> None:
        self._names = names
        self._awaited, self._lock = list(awaited), threading.Lock()
        self.say = ConsoleProgress().say

    def run(self, job: SweepJob, process: JobProcess) -> None:
        if process.permit.exists():
            self.say(f"\n{self._names[job.folder]}")
            process()
            self.tell_ends()

    def tell_ends(self) -> None:
        with self._lock:
            for job in list(self._awaited):
                if cause := _failure(job):
                    print(f"senone: {self._names[job.folder]} failed: {cause}", file=sys.stderr, flush=True)
                elif _is_finished(job):
                    device = logged_device(job.folder)
                    self.say(f"{self._names[job.folder]} has finished{f' on {device}' if device else ''}")
                else:
                    continue
                self._awaited.remove(job)

    @contextmanager
    def watching(self) -> Iterator[None]:
        over = threading.Event()

        def watch() -> None:
            while not over.wait(_SECONDS_BETWEEN_LOOKS):
                self.tell_ends()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()
            self.tell_ends()
