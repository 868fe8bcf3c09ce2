"""Pair audio with labels by name, and name the pairs."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from senone.core.errors import Faults, InputError, first_few
from senone.core.left_out import refuse_most
from senone.corpora.walk import Found


class Pairing(NamedTuple):
    pairs: list[tuple[Found, Found]]
    """Audio and labels, in the order of the audio."""
    lone_audio: list[Found]
    lone_labels: list[Found]


def pair_by_name(audio: Sequence[Found], labels: Sequence[Found], faults: Faults) -> Pairing:
    """Pair equal stems, whatever their case.

    Where a stem recurs, the folders decide, apart from those that only one side has: `wav/ann/1.wav`
    goes with `lab/ann/1.lab`, and `ann/wav/1.wav` with `ann/lab/1.lab`. After that, case decides.
    """
    audio_folders, label_folders = (
        {plain_name(name) for folders in {file.folders for file in side} for name in folders}
        for side in (audio, labels)
    )
    shared = audio_folders & label_folders
    tests: list[Callable[[Found], Hashable]] = [
        lambda file: plain_name(file.stem),
        lambda file: tuple(name for name in map(plain_name, file.folders) if name in shared),
        lambda file: file.stem,
    ]
    pairing = Pairing([], [], [])
    groups = [(list(audio), list(labels))]
    for test in tests:
        groups = [part for group in groups for part in _undecided(*group, test, pairing)]
    for recordings, candidates in groups:
        rivals = ", ".join(_place(file) for file in recordings[1:3] + candidates[:3])
        cause = f"cannot tell which audio goes with which labels among this and {rivals}"
        advice = "keep one of each, or narrow corpus.root, corpus.labelFolder or corpus.labelFormat"
        faults.add(InputError(recordings[0].path, f"{cause}; {advice}"))
    pairing.pairs.sort()
    return pairing


def _undecided(
    audio: list[Found], labels: list[Found], test: Callable[[Found], Hashable], pairing: Pairing
) -> Iterable[tuple[list[Found], list[Found]]]:
    """Group both sides by `test`. Add what that settles to `pairing`, and yield the other groups."""
    groups: dict[Hashable, tuple[list[Found], list[Found]]] = defaultdict(lambda: ([], []))
    for side, files in enumerate((audio, labels)):
        for file in files:
            groups[test(file)][side].append(file)
    for recordings, candidates in groups.values():
        if not recordings or not candidates:
            pairing.lone_audio.extend(recordings)
            pairing.lone_labels.extend(candidates)
        elif len(recordings) == len(candidates) == 1:
            pairing.pairs.append((recordings[0], candidates[0]))
        else:
            yield recordings, candidates


def checked_pairs(
    root: Path,
    audio: Sequence[Found],
    labels: Sequence[Found],
    partial: bool,
    faults: Faults,
    remarks: list[str],
) -> list[tuple[Found, Found]]:
    """Give each recording with its labels. A file without a partner is a fault, or with `partial` a remark.

    An MLF or a file of transcripts may always have entries to spare.
    """
    pairing = pair_by_name(audio, labels, faults)
    if not pairing.pairs:
        names = [first_few([file.stem for file in side], shown=3) or "none" for side in (audio, labels)]
        raise InputError(root, "no audio ({}) could be paired by name with labels ({})".format(*names))
    suffix = pairing.pairs[0][1].suffix
    advice = "add it, or set corpus.partial=true to leave such utterances out"
    for files, missing in ((pairing.lone_audio, "labels"), (pairing.lone_labels, "audio")):
        if files and (partial or files[0].line):
            places = first_few(list(map(_place, sorted(files))), shown=3)
            remarks.append(f"Left out for having no {missing}: {len(files)} utterances ({places}).")
            if not files[0].line:
                with faults.caught():
                    why = f"they have no {missing} ({places}); add that, or move them out of {root}"
                    refuse_most(len(files), len(files) + len(pairing.pairs), "utterances", why)
            continue
        for file in sorted(files):
            name = file.stem + (suffix if missing == "labels" else ".*")
            faults.add(InputError(file.path, f"it has no {missing}: {name} is missing; {advice}"))
    return pairing.pairs


def _place(file: Found) -> str:
    return file.path if file.line is None else f"{file.path}:{file.line}"


def plain_name(name: str) -> str:
    """Give a name without the differences that file systems make: case, and how accents are stored."""
    return unicodedata.normalize("NFC", name).casefold()


def utterance_keys(audio: Sequence[Found]) -> list[str]:
    """Give distinct keys that need no quoting: the stems, or if any recurs, the folders and the stems.

    >>> utterance_keys([Found(("wav", speaker), "take 1", ".wav", "") for speaker in ("ann", "bo")])
    ['ann-take_1', 'bo-take_1']
    """
    names = [file.stem for file in audio]
    if len(set(map(plain_name, names))) < len(names):
        levels = zip(*{file.folders for file in audio}, strict=False)
        common = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
        names = ["-".join((*file.folders[common:], file.stem)) for file in audio]
    keys = [re.sub(r"^-|[^\w-]", "_", unicodedata.normalize("NFC", name)) for name in names]
    uses = Counter(map(plain_name, keys))
    taken = set(uses)
    for index, key in enumerate(keys):
        number = 1
        while uses[plain_name(key)] > 1 and plain_name(keys[index]) in taken:
            keys[index], number = f"{key}-{number}", number + 1
        taken.add(plain_name(keys[index]))
    return keys
