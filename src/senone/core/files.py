"""This module reads text, and writes files so that a crash never leaves half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from io import BufferedReader, StringIO
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from senone.core.descriptors import descriptor_of, open_descriptor
from senone.core.errors import InputError, SenoneError
from senone.core.inputs import check_output, note_input

try:
    import fcntl
except ImportError:
    raise SenoneError("senone runs on Linux and macOS; on Windows, install it inside WSL") from None

StrPath = str | os.PathLike[str]

MAX_LINE_CHARACTERS = 1_000_000
MAX_TEXT_BYTES = 2**30
"""This limits a text file that is parsed as a whole, not a line at a time."""

_PARTIAL_NAMES = f".{'[0-9a-f]' * 32}.partial"


@dataclass(frozen=True)
class StoredText(os.PathLike[str]):
    """This text file lies inside another file. Any reader of text takes it in place of a path."""

    name: str
    text: str

    def __fspath__(self) -> str:
        return self.name

    __str__ = __fspath__


@contextmanager
def naming_faults(path: StrPath) -> Iterator[None]:
    """Report the system's refusals inside the block as faults of `path`."""
    try:
        yield
    except BrokenPipeError:  # the reader has left, as under `| head`, which is no fault of the path
        raise
    except OSError as error:
        raise InputError(path, (error.strerror or str(error)).lower()) from None


@contextmanager
def open_text(path: StrPath) -> Iterator[TextIO]:
    """Open UTF-8 text, with or without a byte-order mark, and with any line ends."""
    if isinstance(path, StoredText):
        yield StringIO(path.text)
        return
    note_input(path)
    try:
        with naming_faults(path), Path(path).open(encoding="utf-8-sig") as file:
            if b"\0" in cast(BufferedReader, file.buffer).peek():  # valid UTF-8, but never text
                raise UnicodeError
            yield file
    except UnicodeError:
        raise InputError(path, "not UTF-8 text (UTF-16, a code page or binary?); save it as UTF-8") from None


def read_text(path: StrPath) -> str:
    if isinstance(path, StoredText):
        return path.text
    with open_text(path) as file:
        if (size := os.fstat(file.fileno()).st_size) > MAX_TEXT_BYTES:
            raise InputError(path, f"the file has {size:,} bytes, and the limit is {MAX_TEXT_BYTES:,}")
        return file.read()


def stripped_lines(path: StrPath) -> Iterator[str]:
    """Yield every line, without white space at its ends or the byte-order marks that joining files leaves."""
    with open_text(path) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(path, f"the line has over {MAX_LINE_CHARACTERS:,} characters", number)
            if "\0" in line:
                raise InputError(path, "not a text file, or a damaged one: it holds a zero byte", number)
            yield line.lstrip("\ufeff").strip()


def numbered_lines(path: StrPath) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, stripped, each with its number from 1."""
    return ((number, line) for number, line in enumerate(stripped_lines(path), 1) if line)


@contextmanager
def replacing(path: StrPath, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Write a file that takes the name `path` only once it is whole. Folders are made as needed.

    `durable` also waits for the disk, for files such as checkpoints that must survive a power cut.
    A descriptor such as /dev/stdout, a device or a pipe is written to directly.
    """
    check_output(path)
    target = Path(path)
    with naming_faults(path):
        if (number := descriptor_of(path)) is not None:
            with open_descriptor(number) as file:
                yield file
            return
        if target.exists() and not target.is_file():
            with target.open("wb") as file:
                yield file
            return
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(path, "permission denied: the file is read-only")
        target = Path(os.path.realpath(target))
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent)
        with _partial_file(target.parent) as (hidden, descriptor):
            with suppress(FileNotFoundError, PermissionError):  # a new file, or a disk without modes
                os.fchmod(descriptor, target.stat().st_mode & 0o777)
            with os.fdopen(os.dup(descriptor), "wb") as file:  # a network disk may refuse only on closing
                yield file
            if durable:
                os.fsync(descriptor)
            hidden.replace(target)


@contextmanager
def _partial_file(folder: Path) -> Iterator[tuple[Path, int]]:
    """Give a new hidden file and its descriptor. A lock on it shows that its writer is alive."""
    while True:
        hidden = folder / f".{uuid.uuid4().hex}.partial"
        try:
            with hidden.open("xb", buffering=0) as file:
                with suppress(OSError):  # where nothing can be locked, nothing is removed either
                    fcntl.flock(file, fcntl.LOCK_EX)
                if hidden.exists():  # else another process took it for abandoned just before the lock
                    yield hidden, file.fileno()
                    return
        finally:
            hidden.unlink(missing_ok=True)


@cache
def _remove_abandoned(folder: Path) -> None:
    """Delete what killed writers left. Each process does so once for a folder."""
    for hidden in folder.glob(_PARTIAL_NAMES):
        with suppress(OSError), hidden.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            hidden.unlink()


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def locked(folder: Path, *, wait: bool) -> Iterator[None]:
    """Make a folder, and be the only process that writes to it. The lock ends with the process."""
    with naming_faults(folder):
        folder.mkdir(parents=True, exist_ok=True)
        file = (folder / ".lock").open("a")
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise InputError(
                folder, "another run is writing here; wait for it, or choose another `out`"
            ) from None
        except OSError as error:
            raise InputError(
                folder,
                f"this file system cannot lock files ({error.strerror}); choose a folder on another one, "
                "or mount it with locks, which on Lustre is the option flock",
            ) from None
        yield
