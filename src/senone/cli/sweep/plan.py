"""The jobs of a sweep: their checked settings and their folders."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import cast

from senone.cli.jobs import Recipes
from senone.cli.sweep.grid import Grid
from senone.core.cache import fingerprint
from senone.core.errors import SenoneError
from senone.core.plain import folded, from_plain, merged
from senone.corpora.load import load_corpus
from senone.pipeline.recipe.composition import DEFAULT_RECIPE, Composer, composer
from senone.pipeline.recipe.overrides import Plain, parse_overrides
from senone.pipeline.runs.folder import deciding_settings, naming_settings, recorded_settings
from senone.pipeline.runs.identity import Identity, corpus_digests
from senone.pipeline.settings import Experiment, Job, TrainJob
from senone.runtime.settings import Parallel

Reader = Callable[[Sequence[str], Recipes], Job | None]
Point = dict[str, str]

_MAX_LABEL = 60
_FREE_TO_CHANGE = ("sgd.maxepochs", "device", "tensorboard")


@dataclass(frozen=True)
class SweepJob:
    title: str
    """The swept keys with their values."""
    folder: Path
    recorded: Plain
    """What its `config.yaml` holds."""
    settings: Job | SenoneError


def sweep_folder(grid: Grid) -> Path:
    """`out`, or else a name that stays the same when the swept keys get more values."""
    if grid.out is not None:
        return from_plain(Path, grid.out, "out")
    keys = {folded(key): values[0] if len(values) == 1 else None for key, values in grid.values.items()}
    keys = {key: value for key, value in keys.items() if not (value and key in _FREE_TO_CHANGE)}
    words = [Path(keys.get("recipe", DEFAULT_RECIPE) or "").name, keys.get("corpus") or ""]
    return Path("exp", _file_name("-".join(["sweep", *filter(None, words), fingerprint(keys)[:8]])))


def checked_settings(grid: Grid, read: Reader) -> list[Job | SenoneError]:
    """Of each point. A fault that leaves no job to run, such as a misspelt key, is raised."""
    composers: dict[str, Composer] = {}

    def recipes(choices: dict[str, str]) -> Composer:
        if str(choices) not in composers:
            composers[str(choices)] = composer(choices)
        return composers[str(choices)]

    found: list[Job | SenoneError] = []
    for point in grid.points():
        try:
            job = cast(Job, read(_arguments(point), recipes))  # None is for --print-config
            if isinstance(job, TrainJob) and job.parallel != Parallel(job.parallel.devices):
                raise SenoneError("a sweep's job is one process; of `parallel` it takes only `devices`")
            found.append(job)
        except SenoneError as error:
            found.append(error)
    faults = [each for each in found if isinstance(each, SenoneError)]
    if len(faults) == len(found):
        raise faults[0]
    return found


def planned_jobs(grid: Grid, settings: Sequence[Job | SenoneError], home: Path) -> list[SweepJob]:
    """A job keeps the folder that it had in an earlier command. New ones are numbered on."""
    points = list(zip(grid.points(), settings, strict=True))
    sound = [(point, job) for point, job in points if isinstance(job, Job)]
    earlier = {
        match[2]: (int(match[1]), path)
        for path in home.glob("*")
        if (match := re.fullmatch(r"(\d+)-.*\b([0-9a-f]{8})", path.name))
    }
    numbers = count(max((number for number, _ in earlier.values()), default=0) + 1)
    jobs = []
    for point, job in points:
        recorded = recorded_settings(job) if isinstance(job, Job) else _as_asked(point, sound)
        swept = {key: point[key] for key in grid.swept}
        keys = naming_settings(job) if isinstance(job, Job) else deciding_settings(recorded)
        mark = fingerprint(keys, {folded(key): value for key, value in swept.items()})[:8]
        label = _file_name("-".join(f"{key.rpartition('.')[2]}-{value}" for key, value in swept.items()))
        if mark in earlier:
            folder = earlier[mark][1]
        else:
            folder = home / "-".join(filter(None, (str(next(numbers)), label[:_MAX_LABEL], mark)))
        jobs.append(SweepJob(" ".join(_arguments(swept)), folder, recorded, job))
    return jobs


def identities(jobs: Sequence[SweepJob]) -> Iterator[Identity | None]:
    """Yield what each job that has begun would belong to now. A fault in its data is the job's to report."""
    digests = cache(lambda corpus: corpus_digests(load_corpus(corpus)))
    for job in jobs:
        identity, settings = None, job.settings
        if isinstance(settings, Job) and Identity.read(job.folder):
            with suppress(SenoneError):
                identity = Identity.of(
                    settings, digests(settings.corpus) if isinstance(settings, Experiment) else None
                )
        yield identity


def _arguments(point: Point) -> list[str]:
    return [f"{key}={value}" for key, value in point.items()]


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text).strip("-")


def _as_asked(point: Point, sound: list[tuple[Point, Job]]) -> Plain:
    """A refused job still needs a row in the table: the nearest job's settings, with its own values."""
    nearest, job = max(sound, key=lambda each: len(point.items() & each[0].items()))
    own = {key: f"'{value}'" for key, value in point.items() if value != nearest[key]}
    choices, changes = parse_overrides(_arguments(own))
    return merged(merged(recorded_settings(job), choices), changes)
