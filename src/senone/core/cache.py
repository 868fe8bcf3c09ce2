"""The user's cache keeps features, alignments and compilations."""

import atexit
import hashlib
import json
import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from senone.core.files import locked, write_text
from senone.core.plain import to_plain

logger = logging.getLogger(__name__)

_RECORD, _CONTENTS = ".checksums", "[!.]*"


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "senone"


def writable_cache(kind: str, mode: int = 0o777) -> Path | None:
    """Give the cache's folder for entries of this kind, or None if it cannot be written."""
    with suppress(OSError, RuntimeError):  # the second is for a user without a home
        folder = cache_home() / kind
        folder.mkdir(parents=True, exist_ok=True, mode=mode)
        if os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            return folder
    return None


@cache
def _stand_in() -> Path:
    """Make a cache that lasts as long as the process."""
    logger.warning("the cache cannot be written, so nothing is kept for next time; set XDG_CACHE_HOME")
    folder = tempfile.mkdtemp(prefix="senone-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def fingerprint(*parts: object) -> str:
    """Give a short name that changes whenever these settings or plain values do."""
    return hashlib.sha256(json.dumps(to_plain(parts), sort_keys=True).encode()).hexdigest()[:16]


def cached_stage(kind: str, inputs: object, build: Callable[[Path], None]) -> Path:
    """Give the folder that `build` fills for these inputs. It is built once, however many jobs ask.

    The files' checksums are recorded last, so a folder that is unfinished or damaged is built again.
    """
    folder = (writable_cache(kind) or _stand_in() / kind) / fingerprint(inputs)
    with locked(folder, wait=True):
        if not _is_whole(folder):
            _clear(folder)
            try:
                build(folder)
                write_text(folder / _RECORD, _checksums(folder))
            except BaseException:
                _clear(folder)  # on a full disk, half an entry is only in the way
                raise
    return folder


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / _RECORD).read_bytes() == _checksums(folder).encode()
    except (OSError, UnicodeError):
        return False


def _clear(folder: Path) -> None:
    for path in (folder / _RECORD, *folder.glob(_CONTENTS)):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _checksums(folder: Path) -> str:
    lines = []
    for path in sorted(folder.glob(_CONTENTS)):
        checksum = 0
        with path.open("rb") as file:
            while block := file.read(2**20):
                checksum = zlib.crc32(block, checksum)
        lines.append(f"{checksum:08x} {path.name}\n")
    return "".join(lines)
