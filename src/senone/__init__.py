"""A JAX reference trainer for phone recognition that gives CNTK's and HTK's own numbers."""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from senone.api import prepare, run, train
    from senone.core.errors import SenoneError
    from senone.criteria.criterion import Criterion
    from senone.formats.timed_labels import Interval, TimedLabels
    from senone.pipeline.report.runs import Run
    from senone.pipeline.systems.recognizer import Recognizer, load
    from senone.reader.dataset import Dataset

__version__ = "0.1.0"
__all__ = [
    "Criterion",
    "Dataset",
    "Interval",
    "Recognizer",
    "Run",
    "SenoneError",
    "TimedLabels",
    "load",
    "prepare",
    "run",
    "train",
]

_HOMES = {
    "Criterion": "criteria.criterion",
    "Dataset": "reader.dataset",
    "Interval": "formats.timed_labels",
    "Recognizer": "pipeline.systems.recognizer",
    "Run": "pipeline.report.runs",
    "SenoneError": "core.errors",
    "TimedLabels": "formats.timed_labels",
    "load": "pipeline.systems.recognizer",
    "prepare": "api",
    "run": "api",
    "train": "api",
}


def __getattr__(name: str) -> object:
    """Public names are imported on use, so that `import senone` does not load JAX."""
    if name not in _HOMES:
        raise AttributeError(f"module 'senone' has no attribute {name!r}")
    return getattr(import_module(f"senone.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
