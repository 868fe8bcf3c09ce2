"""The user's cache of features, alignments and compilations."""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from senone.core.errors import SenoneError
from senone.core.files import locked, write_text
from senone.core.plain import to_plain

_RECORD, _CONTENTS = ".checksums", "[!.]*"


def cache_home() -> Path:
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "senone"
    except RuntimeError:  # as for a container's user without a name
        raise SenoneError("there is no home folder for the cache; set XDG_CACHE_HOME to a folder") from None


def fingerprint(*parts: object) -> str:
    """A short name that changes whenever these settings or plain values do."""
    return hashlib.sha256(json.dumps(to_plain(parts), sort_keys=True).encode()).hexdigest()[:16]


def cached_stage(kind: str, inputs: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills for these inputs. It is built once, however many jobs ask at a time.

    The files' checksums are recorded last, so a folder that is unfinished or damaged is built again.
    """
    folder = cache_home() / kind / fingerprint(inputs)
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
