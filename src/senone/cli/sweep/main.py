"""A sweep from start to end: reserve the folders, launch what is unfinished, and show the table."""

import signal
import sys
import textwrap
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from senone.cli.console import ConsoleProgress
from senone.cli.jobs import MULTIRUN, PRINT_CONFIG
from senone.cli.report import show_report
from senone.cli.sweep.grid import read_grid
from senone.cli.sweep.launchers import Launcher
from senone.cli.sweep.plan import Reader, SweepJob, checked_settings, identities, planned_jobs, sweep_folder
from senone.cli.sweep.process import JobProcess, logged_device
from senone.core.errors import InputError, SenoneError, first_few
from senone.core.files import locked, read_text, write_text
from senone.formats.yaml_config import yaml_text
from senone.pipeline.runs import folder as run_folder
from senone.pipeline.runs.folder import CONFIG_FILE, FAILURE_FILE, PAGE_FILE
from senone.pipeline.settings import Job, TrainJob

_OWN_FOLDER = ".sweep"
_SECONDS_BETWEEN_LOOKS = 0.5


def sweep(command: str, arguments: Sequence[str], read: Reader) -> None:
    """`command` is the one that each job runs, and `read` gives its settings."""
    grid = read_grid([argument for argument in arguments if argument not in (*MULTIRUN, PRINT_CONFIG)])
    home = sweep_folder(grid)
    settings = checked_settings(grid, read)
    if grid.out is None:
        sound = [job for job in settings if isinstance(job, Job)]
        home = home.with_name(home.name + run_folder.suffix_for_other_code(sound, home.glob("*/")))
    launcher = Launcher(grid.launcher, home / _OWN_FOLDER)
    if PRINT_CONFIG in arguments:
        for job in planned_jobs(grid, settings, home):
            is_sound = isinstance(job.settings, Job)
            text = yaml_text(job.recorded) if is_sound else textwrap.indent(f"{job.settings}\n", "# ")
            print(f"--- # {job.title}\n{text}", end="")
        return
    _refuse_foreign_folder(home)
    with locked(home, wait=False):
        (home / _OWN_FOLDER).mkdir(exist_ok=True)
        jobs = planned_jobs(grid, settings, home)
        _run(command, jobs, launcher, home)
        print()
        show_report([job.folder for job in jobs], page=home / PAGE_FILE)
    print(f"\nThe runs and {PAGE_FILE} are in {home}", flush=True)
    if failed := [job.title or job.folder.name for job in jobs if not _is_finished(job)]:
        raise SenoneError(f"{len(failed)} of {len(jobs)} jobs failed: {first_few(failed)}")


def _refuse_foreign_folder(home: Path) -> None:
    for name in (CONFIG_FILE,) if (home / _OWN_FOLDER).is_dir() else (CONFIG_FILE, PAGE_FILE):
        if (home / name).exists():
            raise InputError(home, f"has a {name} that is not from a sweep; choose another `out`")


def _is_finished(job: SweepJob) -> bool:
    return isinstance(job.settings, Job) and run_folder.is_finished(job.settings, job.folder)


def _failure(job: SweepJob) -> str | None:
    file = job.folder / FAILURE_FILE
    return read_text(file).strip() if file.is_file() else None


def _run(command: str, jobs: list[SweepJob], launcher: Launcher, home: Path) -> None:
    unfinished = [job for job in jobs if not _is_finished(job)]
    for job, identity in zip(jobs, identities(jobs), strict=True):  # all first, so a refusal changes nothing
        run_folder.check_folder(job.recorded, job.folder, identity)
    for job in unfinished:
        run_folder.reserve(job.recorded, job.folder)
        (job.folder / FAILURE_FILE).unlink(missing_ok=True)
        if isinstance(job.settings, SenoneError):
            write_text(job.folder / FAILURE_FILE, f"{job.settings}\n")

    news = _News(jobs, unfinished)
    news.say(f"A sweep in {home}: {len(unfinished)} of {len(jobs)} jobs to run")
    news.tell_ends()
    with _permit(home / _OWN_FOLDER) as permit, news.watching():
        for wave in _waves(unfinished):
            tasks = [_process(command, job, permit, launcher) for job in wave]
            if launcher.is_serial:
                launcher.launch([partial(news.announced, *each) for each in zip(wave, tasks, strict=True)])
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
    """It runs the recorded settings, so editing a recipe changes no job that is still waiting."""
    folder = job.folder.absolute()
    keys: dict[str, object] = {"recipe": folder / CONFIG_FILE, "out": folder}
    if isinstance(job.settings, TrainJob):  # the two that a file cannot give
        keys |= {"model.type": job.settings.model.type, "parallel.devices": job.settings.parallel.devices}
    arguments = [command, *(f"{key}={value}" for key, value in keys.items())]
    return JobProcess(
        arguments, folder / FAILURE_FILE, permit, launcher.is_serial, launcher.requeues, launcher.environment
    )


@contextmanager
def _permit(folder: Path) -> Iterator[Path]:
    """The file that lets jobs run. Ctrl-C or SIGTERM removes it, and takes effect once they have saved.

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


class _News:
    """Tells of each job's end as soon as its folder shows it, wherever the job runs."""

    def __init__(self, jobs: list[SweepJob], awaited: list[SweepJob]) -> None:
        self._names = {job.folder: f"Job {n} of {len(jobs)} ({job.title})" for n, job in enumerate(jobs, 1)}
        self._awaited, self._lock = list(awaited), threading.Lock()
        self.say = ConsoleProgress().say

    def announced(self, job: SweepJob, process: JobProcess) -> None:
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
