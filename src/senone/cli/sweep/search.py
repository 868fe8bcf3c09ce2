"""`hydra/sweeper=optuna` lets Optuna propose the jobs, a few at a time, so as to minimise the dev PER."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

from senone.cli.sweep.grid import MAX_JOBS, Grid, Point, is_span
from senone.core.cache import fingerprint
from senone.core.errors import InputError, SenoneError
from senone.core.files import read_text, write_text
from senone.core.plain import from_plain, merged
from senone.pipeline.recipe.overrides import parse_keys
from senone.pipeline.recipe.values import parsed

_PROBES = 10
_DIGITS = 4


class Sampler(Enum):
    TPE = "tpe"
    RANDOM = "random"


class Direction(Enum):
    MINIMIZE = "minimize"


@dataclass(frozen=True)
class SamplerSettings:
    name: Sampler = Sampler.TPE
    seed: int = 0
    n_startup_trials: int = 10
    multivariate: bool = True


@dataclass(frozen=True)
class SweeperSettings:
    """These are the keys of Hydra's own Optuna plugin, whose release for Hydra 1.3 needs Optuna 2."""

    n_trials: int = 20
    n_jobs: int | None = None
    """This many trials are proposed at a time. By default that is as many as the launcher runs at once."""
    sampler: SamplerSettings = field(default_factory=SamplerSettings)
    direction: Direction = Direction.MINIMIZE
    study_name: str = ""
    storage: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.n_trials <= MAX_JOBS or (self.n_jobs is not None and self.n_jobs < 1):
            raise SenoneError(f"hydra.sweeper.n_trials must be from 1 to {MAX_JOBS:,}, and n_jobs 1 or more")
        if self.storage:
            raise SenoneError("the sweep's folder keeps the trials, so leave out hydra.sweeper.storage")


class Search:
    """A search records each proposal, so that the same command comes to the same jobs again."""

    def __init__(self, grid: Grid) -> None:
        words = [
            word.replace("hydra/sweeper/sampler=", "hydra.sweeper.sampler.name=") for word in grid.sweeper
        ]
        keys = merged({"hydra": {"sweeper": {}}}, parse_keys(words))["hydra"]["sweeper"]
        self.settings = from_plain(SweeperSettings, keys, "hydra.sweeper")
        self._grid = grid
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._space = {key: _distribution(key, grid.values[key]) for key in grid.swept}
        if not self._space:
            raise SenoneError("Optuna has nothing to search; give a key interval(A,B), range(A,B) or A,B,C")
        self._proposals: list[dict[str, Any]] = []
        self._scores: list[float | None] = []

    def probes(self) -> list[Point]:
        """Draw some points at random, on which the settings can be checked before anything is written."""
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
        return [self._point(study.ask(self._space).params) for _ in range(_PROBES)]

    def batches(self, folder: Path, size: int) -> Iterator[list[Point]]:
        """Yield the points to run next. `tell` must have their scores before the next ones are asked for."""
        identity = fingerprint(
            {key: repr(each) for key, each in self._space.items()}, repr(self.settings.sampler)
        )
        record = folder / f"trials-{fingerprint(identity, self.settings.study_name)[:8]}.json"
        try:
            self._proposals = json.loads(read_text(record)) if record.exists() else []
        except ValueError:
            raise InputError(record, "is damaged; delete it, and the search begins again") from None
        while (done := len(self._scores)) < self.settings.n_trials:
            end = min(done + size, self.settings.n_trials)
            if len(self._proposals) < end:
                self._propose(end)
                write_text(record, json.dumps(self._proposals, indent=1))
            yield [self._point(each) for each in self._proposals[done:end]]

    def tell(self, scores: Sequence[float | None]) -> None:
        """Take the dev PER of each point of the last batch. One that failed has None."""
        self._scores += scores

    def _propose(self, end: int) -> None:
        """The seed follows from the trial's number, so a resumed search goes on as an unbroken one."""
        settings = self.settings.sampler
        seed = (settings.seed * MAX_JOBS + len(self._proposals)) % 2**32
        sampler: optuna.samplers.BaseSampler = optuna.samplers.RandomSampler(seed)
        if settings.name is Sampler.TPE:
            sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=settings.n_startup_trials, multivariate=settings.multivariate
            )
        study = optuna.create_study(sampler=sampler, direction=self.settings.direction.value)
        worst = max((score for score in self._scores if score is not None), default=None)
        for params, score in zip(self._proposals, self._scores, strict=False):
            value = worst if score is None else score  # else Optuna would go back to what diverged
            state = TrialState.FAIL if value is None else TrialState.COMPLETE
            study.add_trial(create_trial(state=state, value=value, params=params, distributions=self._space))
        while len(self._proposals) < end:
            self._proposals.append(study.ask(self._space).params)

    def _point(self, params: dict[str, Any]) -> Point:
        point = {key: values[0] for key, values in self._grid.values.items()}
        return point | {key: _text(params[key], each) for key, each in self._space.items()}


def _text(value: Any, distribution: BaseDistribution) -> str:
    """A real number is rounded so that it fits a table, unless its interval is too narrow for that."""
    if isinstance(distribution, FloatDistribution):
        rounded = float(f"{value:.{_DIGITS}g}")
        is_close = abs(rounded - value) < (distribution.high - distribution.low) / 100
        value = rounded if is_close and distribution.low <= rounded <= distribution.high else value
    return str(value)


def _distribution(key: str, values: list[str]) -> BaseDistribution:
    if not is_span(values[0]):
        return CategoricalDistribution(values)
    span: Any = parsed(values[0]).value()
    is_log = "log" in span.tags
    try:
        if parsed(values[0]).is_interval_sweep():
            if isinstance(span.start, int) and isinstance(span.end, int):
                return IntDistribution(span.start, span.end, log=is_log)
            return FloatDistribution(span.start, span.end, log=is_log)
        if isinstance(steps := span.range(), range):
            low, high = sorted((steps[0], steps[-1]))
            return IntDistribution(low, high, log=is_log, step=abs(steps.step))
        if abs(span.stop - span.start) > MAX_JOBS * abs(span.step):
            raise ValueError("it has too many steps; use interval(A,B)")
        return CategoricalDistribution([str(each) for each in steps])
    except (ValueError, IndexError) as error:
        raise SenoneError(f"cannot search {key}={values[0]}: {error}") from None
