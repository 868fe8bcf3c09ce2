"""A guard keeps a command from replacing one of its own inputs with a file of another kind.

Readers note each file, and a command plans its outputs. All the planned outputs are checked together before
the first is written. Outside `guarding_inputs`, nothing is noted or checked.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto

from senone.core.descriptors import descriptor_of
from senone.core.errors import Faults, InputError

_Path = str | os.PathLike[str]
_Identity = tuple[int, int, int]


class FileKind(Enum):
    """These kinds may be rewritten in place. An input that is noted with no kind is never replaced."""

    AUDIO = auto()
    FEATURES = auto()
    CODES = auto()
    LABELS = auto()
    MLF = auto()
    LABEL_LIST = auto()
    DICTIONARY = auto()
    MODELS = auto()
    TREES = auto()


@dataclass
class _Guard:
    planned_only: bool
    inputs: dict[_Identity, _Path] = field(default_factory=dict)
    kinds: dict[_Identity, FileKind] = field(default_factory=dict)
    planned: list[tuple[_Path, FileKind | None]] = field(default_factory=list)
    accepted: set[str] = field(default_factory=set)

    def check(self, path: _Path, kind: FileKind | None) -> None:
        identity = _identity(path)
        if identity is None or identity not in self.inputs or descriptor_of(path) is not None:
            return
        if kind is None or kind is not self.kinds.get(identity):
            source = self.inputs[identity]
            alias = "" if os.fspath(source) == os.fspath(path) else f" ({source})"
            raise InputError(path, f"is one of the inputs{alias}; give the output another name")


_guard: _Guard | None = None  # not a ContextVar, because worker threads read files too


@contextmanager
def guarding_inputs(*, planned_only: bool = False) -> Iterator[None]:
    """Guard the files that are read in the block. A block inside another shares its guard.

    `planned_only` is for a command that reads and rewrites records of its own, as in a run's folder.
    """
    global _guard
    outer, _guard = _guard, _guard or _Guard(planned_only)
    try:
        yield
    finally:
        if outer is None:
            _guard = None


def note_input(path: _Path, kind: FileKind | None = None) -> None:
    """Note a file that the command has read or will read. The first kind that is given for it holds."""
    if (guard := _guard) and (identity := _identity(path)):
        guard.inputs.setdefault(identity, path)
        if kind:
            guard.kinds.setdefault(identity, kind)


def plan_output(path: _Path, kind: FileKind | None = None) -> None:
    """Note a file that the command will write. It may replace an input only of the same `kind`."""
    if guard := _guard:
        guard.planned.append((path, kind))


def check_planned_outputs() -> None:
    """Refuse the planned outputs that would replace an input, or an output of another kind."""
    if not ((guard := _guard) and guard.planned):
        return
    planned, guard.planned = guard.planned, []
    kinds: dict[str, FileKind | None] = {}
    with Faults() as faults:
        for path, kind in planned:
            with faults.caught():
                guard.check(path, kind)
                place = os.path.realpath(path)
                if place in kinds and not (kind and kind is kinds[place]) and not _is_stream(path):
                    raise InputError(path, "would be written twice; give each output its own name")
                kinds[place] = kind
                guard.accepted.add(os.fspath(path))


def check_output(path: _Path) -> None:
    """Refuse to write this file now, if it or any planned output would replace an input."""
    check_planned_outputs()
    if (guard := _guard) and not guard.planned_only and os.fspath(path) not in guard.accepted:
        guard.check(path, None)


def holds_data(path: _Path) -> bool:
    """Tell whether writing to the path would replace a file."""
    return _identity(path) is not None and descriptor_of(path) is None


def _is_stream(path: _Path) -> bool:
    return descriptor_of(path) is not None or (os.access(path, os.F_OK) and not holds_data(path))


def _identity(path: _Path) -> _Identity | None:
    """Every link to a file gives the same. The time tells it from a later file that reuses its inode."""
    try:
        found = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return (found.st_dev, found.st_ino, found.st_mtime_ns) if stat.S_ISREG(found.st_mode) else None
