"""The plan of a sweep gives each job its checked settings and its folder."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from senone.cli.sweep.grid import Grid, Point
from senone.core.cache import fingerprint
from senone.core.errors import SenoneError
from senone.core.plain import folded, from_plain, merged
from senone.pipeline.recipe.catalogue import DEFAULT_RECIPE
from senone.pipeline.recipe.composition import Composer, Config, composer
from senone.pipeline.recipe.jobs import Compose
from senone.pipeline.recipe.overrides import Choices, Plain, parse_keys, parse_overrides
from senone.pipeline.runs.folder import (
    deciding_settings,
    naming_settings,
    recorded_settings,
    suffix_for_other_code,
)
from senone.pipeline.runs.identity import Identity, corpus_digests
from senone.pipeline.settings import Experiment, Job, TrainJob
from senone.pipeline.stages.corpus import corpus_of
from senone.runtime.settings import Parallel

_MAX_LABEL = 60
_FREE_TO_CHANGE = ("sgd.maxepochs", "device", "tensorboard")


@dataclass(frozen=True)
class SweepJob:
    title: str
    """This names the swept keys with their values."""
    swept: Point
    folder: Path
    recorded: Plain
    """Its `config.yaml` holds this."""
    settings: Job | SenoneError


def default_folder(grid: Grid) -> Path:
    """Give a name that stays the same when the swept keys get more values."""
    keys = {folded(key): None if key in grid.swept else values[0] for key, values in grid.values.items()}
    keys = {key: value for key, value in keys.items() if not (value and key in _FREE_TO_CHANGE)}
    words = [Path(keys.get("recipe", DEFAULT_RECIPE) or "").name, keys.get("corpus") or ""]
    kind = "optuna" if grid.sweeper else "sweep"
    return Path("exp", _file_name("-".join([kind, *filter(None, words), fingerprint(keys)[:8]])))


class Planner:
    """A planner checks the settings of `points` at once, and raises a fault that leaves no job to run."""

    def __init__(self, grid: Grid, read: Compose[Job], points: Sequence[Point]) -> None:
        self._grid, self._read = grid, read
        self._composers: dict[str, Composer] = {}
        self._checked: dict[str, tuple[Job, Config] | SenoneError] = {}
        found = [(point, self.checked(point)) for point in points]
        self._sound = [(point, each[0]) for point, each in found if isinstance(each, tuple)]
        if not self._sound:
            raise SenoneError(str(found[0][1]) + _advice(found[0][1], grid))

    def checked(self, point: Point) -> tuple[Job, Config] | SenoneError:
        if str(point) not in self._checked:
            try:
                job, config = self._read(self._grid.words(point), self._composer)
                if isinstance(job, TrainJob) and job.parallel != Parallel(job.parallel.devices):
                    raise SenoneError("a sweep's job is one process; of `parallel` it takes only `devices`")
                self._checked[str(point)] = job, config
            except SenoneError as error:
                self._checked[str(point)] = error
        return self._checked[str(point)]

    def _composer(self, choices: Choices) -> Composer:
        if str(choices) not in self._composers:
            self._composers[str(choices)] = composer(choices)
        return self._composers[str(choices)]

    def home(self) -> Path:
        """Give the sweep's folder. A `${...}` in its name takes the settings of the first sound job."""
        choices, changes = parse_overrides(self._grid.words(self._sound[0][0]))
        if self._grid.out is not None:
            from_plain(Path, self._grid.out, "out")  # refuses an empty name
            changes = merged(changes, {"hydra": {"sweep": {"dir": self._grid.out}}})
        if named := self._composer(choices)(changes).sweep_dir:
            return from_plain(Path, named, "out")
        home = default_folder(self._grid)
        suffix = suffix_for_other_code([job for _, job in self._sound], home.glob("*/"))
        return home.with_name(home.name + suffix)

    def jobs(self, points: Sequence[Point], home: Path) -> list[SweepJob]:
        """A job keeps the folder that it had in an earlier command. New ones are numbered on."""
        earlier = {
            match[2]: (int(match[1]), path)
            for path in home.glob("*")
            if (match := re.fullmatch(r"(\d+)-.*\b([0-9a-f]{8})", path.name))
        }
        numbers = count(max((number for number, _ in earlier.values()), default=0) + 1)
        jobs, swept_keys = [], self._grid.swept
        for point in points:
            found = self.checked(point)
            job = found[0] if isinstance(found, tuple) else found
            recorded = recorded_settings(job) if isinstance(job, Job) else _as_asked(point, self._sound)
            swept = {key: point[key] for key in swept_keys}
            keys = naming_settings(job) if isinstance(job, Job) else deciding_settings(recorded)
            mark = fingerprint(keys, {folded(key): value for key, value in swept.items()})[:8]
            label = _file_name("-".join(f"{key.rpartition('.')[2]}-{value}" for key, value in swept.items()))
            if mark not in earlier:
                number = next(numbers)
                earlier[mark] = number, home / "-".join(filter(None, (str(number), label[:_MAX_LABEL], mark)))
            jobs.append(SweepJob(" ".join(_arguments(swept)), swept, earlier[mark][1], recorded, job))
        return jobs


def _advice(fault: object, grid: Grid) -> str:
    has_interval = any(values[0].startswith(("interval", "tag")) for values in grid.values.values())
    return ". Whole numbers are int(interval(A,B))" if has_interval and "whole number" in str(fault) else ""


def identities(jobs: Sequence[SweepJob]) -> Iterator[Identity | None]:
    """Yield what each job that has begun would belong to now. A fault in its data is the job's to report."""
    digests: dict[str, dict[str, str]] = {}

    def digests_of(recipe: Experiment) -> dict[str, str]:
        name = fingerprint(recipe.corpus, getattr(recipe, "label_script", None))
        return digests.get(name) or digests.setdefault(name, corpus_digests(corpus_of(recipe)))

    for job in jobs:
        identity, settings = None, job.settings
        if isinstance(settings, Job) and Identity.read(job.folder):
            with suppress(SenoneError):
                identity = Identity.of(
                    settings, digests_of(settings) if isinstance(settings, Experiment) else None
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
    return merged(recorded_settings(job), parse_keys(_arguments(own)))
