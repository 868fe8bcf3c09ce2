"""Find a corpus's files below its root."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from senone.core.errors import InputError
from senone.core.files import StrPath, naming_faults

log = logging.getLogger(__name__)

AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".nst", ".wv", ".wv1", ".ogg", ".opus")
"""Where a folder has the same recording twice, the earlier suffix wins: it is the likelier to be plain."""
MAX_ENTRIES = 20_000_000


class Found(NamedTuple):
    """This is a file, or an entry of a file, under the name by which audio and labels are paired."""

    folders: tuple[str, ...]
    """The folders between the root and the file."""
    stem: str
    suffix: str
    """In lower case."""
    path: str
    line: int | None = None
    """Where an entry starts."""


def files_below(root: Path, suffixes: tuple[str, ...]) -> list[Found]:
    """Give the files with one of the suffixes, in any case, sorted. Links are followed; hidden names are not.

    A doubled suffix, as in `SI1027.WAV.wav`, is no part of the stem.
    """
    found = []
    for folders, entry in walk(root, lambda fault: log.warning("%s", fault)):
        stem, dot, extension = entry.name.rpartition(".")
        if (suffix := dot + extension.lower()) in suffixes and not entry.name.startswith("."):
            if suffix in AUDIO_SUFFIXES and stem.lower().endswith(AUDIO_SUFFIXES):
                stem = stem.rpartition(".")[0]
            found.append(Found(folders, stem, suffix, entry.path))
    return sorted(found)


def files_in(root: Path, folder: Path, files: Iterable[Found], suffixes: tuple[str, ...]) -> list[Found]:
    """Give the label files in `corpus.labelFolder`, which may start at any depth, or be an absolute path."""
    if folder.is_absolute() or ".." in folder.parts:
        found = files_below(root / folder, suffixes)
    else:
        wanted = "/".join(("", *folder.parts, "")).lower()
        found = [
            file
            for file in files
            if file.suffix in suffixes and wanted in "/".join(("", *file.folders, "")).lower()
        ]
    if not found:
        kinds = " or ".join(suffixes)
        raise InputError(root, f"found no {kinds} files in {folder}; corpus.labelFolder names their folder")
    return found


def one_per_recording(files: Iterable[Found]) -> list[Found]:
    """Give the audio files, with one of twins such as `X.WAV` and `X.WAV.wav`, or `x.wav` and `x.sph`."""
    audio = [file for file in files if file.suffix in AUDIO_SUFFIXES]
    audio.sort(key=lambda file: (AUDIO_SUFFIXES.index(file.suffix), -len(file.path)), reverse=True)
    return sorted({(file.folders, file.stem): file for file in audio}.values())


def recordings_among(files: Iterable[Found], folder: StrPath) -> list[Found]:
    """Give `one_per_recording` of a folder that must have some."""
    if not (audio := one_per_recording(files)):
        raise InputError(folder, f"found no audio files ({', '.join(AUDIO_SUFFIXES)}) below this folder")
    return audio


def walk(
    root: Path, unreadable: Callable[[InputError], None]
) -> Iterable[tuple[tuple[str, ...], os.DirEntry[str]]]:
    """Give every file outside hidden folders, with the folders between the root and it."""
    waiting: deque[tuple[tuple[str, ...], str]] = deque([((), str(root.absolute()))])
    visited, count = set(), 0
    while waiting:
        folders, path = waiting.popleft()
        with naming_faults(path if folders else root):
            status = Path(path).stat()
            if (status.st_dev, status.st_ino) in visited:
                continue
            visited.add((status.st_dev, status.st_ino))
            if folders and not os.access(path, os.R_OK | os.X_OK):
                unreadable(InputError(path, "no permission to read this folder, so it is not searched"))
                continue
            for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                if (count := count + 1) > MAX_ENTRIES:
                    raise InputError(root, f"holds over {MAX_ENTRIES:,} files; give the corpus's own folder")
                if not entry.is_dir():
                    yield folders, entry
                elif entry.name.startswith("."):
                    continue
                elif entry.is_symlink():  # last, so that a folder with two names goes by its real one
                    waiting.append(((*folders, entry.name), entry.path))
                else:
                    waiting.appendleft(((*folders, entry.name), entry.path))
