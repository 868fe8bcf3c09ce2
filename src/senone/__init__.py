"""A JAX reference trainer for phone recognition that gives CNTK's and HTK's own numbers."""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from senone.core.errors import SenoneError
    from senone.formats.timed_labels import Interval, TimedLabels
    from senone.pipeline.systems.recognizer import Recognizer, load

__version__ = "0.1.0"
__all__ = ["Interval", "Recognizer", "SenoneError", "TimedLabels", "load"]

_HOMES = {
    "Interval": "formats.timed_labels",
    "Recognizer": "pipeline.systems.recognizer",
    "SenoneError": "core.errors",
    "TimedLabels": "formats.timed_labels",
    "load": "pipeline.systems.recognizer",
}


def __getattr__(name: str) -> object:
    """Public names are imported on use, so that `import senone` does not load JAX."""
    if name not in _HOMES:
        raise AttributeError(f"module 'senone' has no attribute {name!r}")
    return getattr(import_module(f"senone.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
