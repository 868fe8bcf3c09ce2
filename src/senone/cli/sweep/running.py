"""A sweep reserves its jobs' folders, launches what is unfinished, and tells of each end."""

import signal
import sys
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from senone.cli.console import ConsoleProgress
from senone.cli.sweep.launchers import Launcher
from senone.cli.sweep.plan import SweepJob, identities
from senone.cli.sweep.process import JobProcess, logged_device
from senone.core.errors import SenoneError
from senone.core.files import read_text, write_text
from senone.core.plain import flattened
from senone.pipeline.recipe.composition import code_paths
from senone.pipeline.runs import folder as run_folder
from senone.pipeline.runs.folder import CONFIG_FILE, FAILURE_FILE
from senone.pipeline.settings import Experiment, Job, TrainJob
from senone.training.file_names import all_checkpoints

OWN_FOLDER = ".sweep"

_SECONDS_BETWEEN_LOOKS = 0.5


def is_finished(job: SweepJob) -> bool:
    return isinstance(job.settings, Job) and run_folder.is_finished(job.settings, job.folder)


def _failure(job: SweepJob) -> str | None:
    file = job.folder / FAILURE_FILE
    return read_text(file).strip() if file.is_file() else None


def run_jobs(
    command: str,
    jobs: list[SweepJob],
    launcher: Launcher,
    home: Path,
    earlier: Sequence[SweepJob] = (),
    total: int = 0,
) -> None:
    """A search runs its jobs in batches, and gives the `earlier` jobs and the `total` that it plans."""
    unfinished = [job for job in jobs if not is_finished(job)]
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
    with _permit(home / OWN_FOLDER) as permit, announcer.watching():
        sources = _sources([*earlier, *jobs])
        for is_decoding in (False, True):
            wave = [
                job
                for job in unfinished
                if isinstance(job.settings, Job) and (job.folder in sources) == is_decoding
            ]
            if is_decoding:
                wave = [job for job in wave if _has_its_model(job, sources[job.folder])]
            tasks = [
                _process(_arguments(command, job, sources.get(job.folder)), job, permit, launcher)
                for job in wave
            ]
            if tasks and launcher.is_serial:
                launcher.launch([partial(announcer.run, *each) for each in zip(wave, tasks, strict=True)])
            elif tasks and permit.exists():
                launcher.launch(tasks)


def _sources(jobs: Sequence[SweepJob]) -> dict[Path, SweepJob]:
    """Of jobs that differ only in how they decode or score, one trains. Map the others to it."""
    alike = defaultdict(list)
    for job in jobs:
        if isinstance(settings := job.settings, Experiment):
            devices = settings.parallel.devices if isinstance(settings, TrainJob) else None
            alike[run_folder.training_name(settings), devices].append(job)
    sources: dict[Path, SweepJob] = {}
    for group in (group for group in alike.values() if len(group) > 1):
        source = max(group, key=lambda job: (is_finished(job), bool(all_checkpoints(job.folder))))
        sources |= {job.folder: source for job in group if job.recorded != source.recorded}
    return sources


def _has_its_model(job: SweepJob, source: SweepJob) -> bool:
    """A job whose source has failed is marked as failed too."""
    if cause := _failure(source):
        write_text(job.folder / FAILURE_FILE, f"{cause} (in {source.folder.name}, whose model it needs)\n")
    return is_finished(source)


def _arguments(command: str, job: SweepJob, source: SweepJob | None) -> list[str]:
    """A job runs its recorded settings, so editing a recipe changes no job that is still waiting."""
    folder, code = job.folder.absolute(), code_paths(job.recorded)
    keys: dict[str, object]
    if source:
        start = ["decode", str(source.folder.absolute())]
        keys = flattened({block: job.recorded[block] for block in (*run_folder.AFTER_TRAINING, "device")})
        keys |= {"trust": list(code.values())} if code else {}
    else:
        start, keys = [command], {"recipe": folder / CONFIG_FILE, **code}
        if isinstance(job.settings, TrainJob):  # like the dotted paths, a file cannot give this
            keys["parallel.devices"] = job.settings.parallel.devices
    return [
        *start,
        f"out={folder}",
        *(f"{key}={'null' if value is None else value}" for key, value in keys.items()),
    ]


def _process(arguments: list[str], job: SweepJob, permit: Path, launcher: Launcher) -> JobProcess:
    failure_file = job.folder.absolute() / FAILURE_FILE
    return JobProcess(
        arguments, failure_file, permit, launcher.is_serial, launcher.requeues, launcher.environment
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
                elif is_finished(job):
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
