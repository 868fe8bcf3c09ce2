"""A sweep plans its jobs, runs them as a grid or as a search, and shows the table."""

import json
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from senone.cli.jobs import MULTIRUN, Printing
from senone.cli.report import show_report
from senone.cli.sweep.grid import Grid, read_grid
from senone.cli.sweep.launchers import Launcher
from senone.cli.sweep.plan import Planner, SweepJob
from senone.cli.sweep.running import OWN_FOLDER, is_finished, run_jobs
from senone.core.errors import InputError, SenoneError, first_few
from senone.core.extras import require_extra
from senone.core.files import locked, read_text, write_text
from senone.formats.yaml_config import yaml_text
from senone.pipeline.recipe.jobs import Compose
from senone.pipeline.recipe.values import parsed, typed_value
from senone.pipeline.runs.folder import CONFIG_FILE, PAGE_FILE, RESULTS_FILE
from senone.pipeline.settings import Job

if TYPE_CHECKING:
    from senone.cli.sweep.search import Search

BEST_FILE = "optimization_results.yaml"


def sweep(command: str, arguments: Sequence[str], read: Compose[Job]) -> None:
    """`command` is the one that each job runs, and `read` gives its settings."""
    printing, words = Printing.taken([each for each in arguments if each.lower() not in MULTIRUN])
    grid = read_grid(words)
    search = _search(command, grid) if grid.sweeper else None
    points = search.probes() if search else grid.points()
    planner = Planner(grid, read, points)
    home = planner.home()
    launcher = Launcher(grid.launcher, home / OWN_FOLDER)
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
        (home / OWN_FOLDER).mkdir(exist_ok=True)
        if search:
            jobs = _run_search(command, search, planner, launcher, home)
        else:
            run_jobs(command, jobs := planner.jobs(points, home), launcher, home)
        print()
        show_report([job.folder for job in jobs], page=home / PAGE_FILE)
        if search:
            _tell_best(jobs, home)
    print(f"\nThe runs and {PAGE_FILE} are in {home}", flush=True)
    if failed := [job.title or job.folder.name for job in jobs if not is_finished(job)]:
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
    for points in search.batches(home / OWN_FOLDER, search.settings.n_jobs or launcher.jobs_at_once):
        jobs = planner.jobs(points, home)
        if new := {job.folder: job for job in jobs if job.folder not in tried}:
            run_jobs(
                command, list(new.values()), launcher, home, list(tried.values()), search.settings.n_trials
            )
        tried |= new
        search.tell([_dev_per(job) for job in jobs])
    return list(tried.values())


def _dev_per(job: SweepJob) -> float | None:
    if not is_finished(job):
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
    for name in (CONFIG_FILE,) if (home / OWN_FOLDER).is_dir() else (CONFIG_FILE, PAGE_FILE):
        if (home / name).exists():
            raise InputError(home, f"has a {name} that is not from a sweep; choose another `out`")
