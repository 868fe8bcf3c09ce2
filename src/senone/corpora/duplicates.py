"""Find the same audio in two sets, whatever its name, header or lossless container."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from senone.core.errors import Faults, InputError
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus, Utterance
from senone.formats.audio import first_samples, read_audio

_OPENING_SAMPLES = 1024


class _Member(NamedTuple):
    set_name: str
    utterance: Utterance


def check_audio_apart(corpus: Corpus, progress: Progress, faults: Faults) -> None:
    """Lengths are compared first, and then openings, so that few files are decoded whole."""
    members = [_Member(name, u) for name, each in corpus.splits.items() for u in each if u.num_samples]
    groups = _alike(members, lambda utterance: utterance.num_samples, faults)
    if not groups:
        return
    with progress.task("Comparing the sets' audio", len(groups)) as advance:
        for group in groups:
            for suspects in _alike(group, _opening, faults):
                for first, *copies in _alike(suspects, _digest, faults):
                    _refuse(first, copies, faults)
            advance(1)


def _alike(
    members: list[_Member], mark_of: Callable[[Utterance], Hashable], faults: Faults
) -> list[list[_Member]]:
    """Give the groups with one mark that span two sets."""
    groups: dict[Hashable, list[_Member]] = defaultdict(list)
    for member in members:
        with faults.caught():
            groups[mark_of(member.utterance)].append(member)
    return [group for group in groups.values() if len({member.set_name for member in group}) > 1]


def _opening(utterance: Utterance) -> int:
    return hash(first_samples(utterance.audio, _OPENING_SAMPLES).tobytes())


def _digest(utterance: Utterance) -> Hashable:
    """Two silent files are not one recording, so each has a mark of its own."""
    samples = read_audio(utterance.audio).samples
    return hashlib.sha256(samples.data).digest() if samples.any() else utterance.key


def _refuse(first: _Member, copies: list[_Member], faults: Faults) -> None:
    original = f"{first.utterance.audio.path} in {first.set_name}"
    for set_name, utterance in copies:
        if set_name != first.set_name:
            cause = f"this {set_name} audio has the same samples as {original}; remove one of the two"
            faults.add(InputError(utterance.audio.path, cause))
