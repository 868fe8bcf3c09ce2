"""Divide utterances into training, dev and test sets."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from senone.core.errors import Faults, InputError, SenoneError, first_few
from senone.core.files import numbered_lines
from senone.corpora.corpus import Utterance
from senone.corpora.pairing import plain_name
from senone.corpora.settings import CorpusSettings


class Split(NamedTuple):
    train: tuple[Utterance, ...]
    dev: tuple[Utterance, ...]
    test: tuple[Utterance, ...]


def _speaker_or_key(utterance: Utterance) -> str:
    return utterance.speaker or utterance.key


def _speaker_or_folder(utterance: Utterance) -> str:
    return utterance.speaker or str(Path(utterance.audio.path).parent)


def split_every_tenth(
    utterances: Sequence[Utterance],
    *,
    with_test: bool = True,
    unit_of: Callable[[Utterance], str] = _speaker_or_key,
) -> Split:
    """Of the sorted speakers, or keys if speakers are unknown, 4, 14, ... are dev and 9, 19, ... are test.

    With fewer than ten, the last two are.
    """
    units = sorted(set(map(unit_of, utterances)))
    if len(units) < 2 + with_test:
        kind = "speakers" if any(utterance.speaker in units for utterance in utterances) else "utterances"
        raise SenoneError(
            f"too few {kind} to hold some out from training: {len(units)} ({first_few(units)}), "
            f"where at least {2 + with_test} are needed"
        )
    dev, test = (units[4::10], units[9::10]) if len(units) >= 10 else ([units[-1 - with_test]], units[-1:])
    set_of = dict.fromkeys(test if with_test else [], 2) | dict.fromkeys(dev, 1)
    sets: list[list[Utterance]] = [[], [], []]
    for utterance in utterances:
        sets[set_of.get(unit_of(utterance), 0)].append(utterance)
    return Split(*map(tuple, sets))


def _split_by_folder(utterances: Sequence[Utterance], *, with_test: bool) -> Split:
    """Whole folders are held out while there are enough, and test has the first claim on them."""
    folders = sorted(set(map(_speaker_or_folder, utterances)))
    if len(folders) >= 2 + with_test:
        return split_every_tenth(utterances, with_test=with_test, unit_of=_speaker_or_folder)
    if len(folders) == 1:
        return split_every_tenth(utterances, with_test=with_test, unit_of=attrgetter("key"))
    rest, test = (tuple(u for u in utterances if _speaker_or_folder(u) == folder) for folder in folders)
    return _split_by_folder(rest, with_test=False)._replace(test=test)


def split_corpus(
    utterances: Sequence[Utterance],
    settings: CorpusSettings,
    remarks: list[str],
    folder_sets: Mapping[str, str] | None = None,
) -> Split:
    """Each set is what its list names, or else what its folders hold, or else is held out from training.

    Where folders decide, `folder_sets` gives by key the set that they name, or an empty name.
    """
    lists = dict(
        zip(Split._fields, (settings.train_list, settings.dev_list, settings.test_list), strict=True)
    )
    listed_at: dict[str, str] = {}
    sets: dict[str, tuple[Utterance, ...]] = {}
    if settings.has_lists:
        names = _Names(utterances)
        with Faults() as faults:
            sets = {name: _read_list(path, names, listed_at, faults) for name, path in lists.items() if path}
    set_of = folder_sets or {}
    named = [name for name in Split._fields if name in set_of.values() and name not in sets]
    if named:
        remarks.append(f"These sets are the folders of their names: {', '.join(named)}.")
    has_train_folder = "train" in set_of.values()
    unlisted: dict[str, list[Utterance]] = defaultdict(list)
    for utterance in utterances:
        if utterance.key not in listed_at:
            unlisted[set_of.get(utterance.key) or ("" if has_train_folder else "train")].append(utterance)
    train, dev, test = (sets.get(name) or tuple(unlisted.pop(name, ())) for name in Split._fields)
    if keys := [utterance.key for rest in unlisted.values() for utterance in rest]:
        where = "list" if settings.has_lists else "train, dev or test folder"
        remarks.append(
            f"Left out because they are in no {where}: {len(keys)} utterances ({first_few(keys)})."
        )
    if not train:
        raise SenoneError(
            "the lists or folders of dev and test hold every utterance, so none is left to train"
        )

    given = {"dev": dev, "test": test}
    hold_out = split_every_tenth if folder_sets is None else _split_by_folder
    if not (test or has_train_folder or settings.has_lists):
        train, more_dev, test = hold_out(train, with_test=True)
        dev += more_dev
    elif not dev:
        train, dev, _ = hold_out(train, with_test=False)
        remarks.append(
            f"There is no list or folder for dev, so {len(dev)} of the training utterances are dev."
        )
    training = {utterance.speaker: utterance.key for utterance in train if utterance.speaker}
    _refuse_shared_speakers(training, given, are_guessed=folder_sets is not None)
    if any(utterance.speaker in training for utterance in dev):
        remarks.append("There is only one training speaker, so the dev PER is that speaker's too.")
    return Split(train, dev, test)


def _refuse_shared_speakers(
    training: Mapping[str, str], held_out: Mapping[str, Sequence[Utterance]], are_guessed: bool
) -> None:
    advice = "keep each speaker in one set"
    if are_guessed:
        advice += ", or if such folders are not speakers, give lists and set corpus.speakerFolders=false"
    with Faults() as faults:
        for name, utterances in held_out.items():
            for speaker, key in {utterance.speaker: utterance.key for utterance in utterances}.items():
                if speaker in training:
                    cause = f"the speaker {speaker} is in both train ({training[speaker]}) and {name} ({key})"
                    faults.add(SenoneError(f"{cause}; {advice}"))


class _Names:
    """This index finds an utterance by its key, or by the end of its audio's path, with or without the
    suffix.
    """

    def __init__(self, utterances: Sequence[Utterance]) -> None:
        self._by_key = {utterance.key: utterance for utterance in utterances}
        self._by_tail: dict[tuple[str, ...], list[Utterance]] = defaultdict(list)
        for utterance in utterances:
            path = PurePosixPath(plain_name(Path(utterance.audio.path).as_posix()))
            for parts in (path.parts, path.with_suffix("").parts):
                for start in range(len(parts)):
                    self._by_tail[parts[start:]].append(utterance)

    def matches(self, name: str) -> list[Utterance]:
        if name in self._by_key:
            return [self._by_key[name]]
        return self._by_tail.get(PurePosixPath(plain_name(name).replace("\\", "/")).parts, [])


def _read_list(path: Path, names: _Names, listed_at: dict[str, str], faults: Faults) -> tuple[Utterance, ...]:
    utterances = []
    with faults.caught():
        lines = list(numbered_lines(path))
        if not lines:
            raise InputError(path, "the list is empty")
        for number, name in lines:
            keys = [utterance.key for utterance in names.matches(name)]
            if not keys:
                faults.add(InputError(path, f"no utterance has the key or audio file {name!r}", number))
            elif len(keys) > 1:
                faults.add(InputError(path, f"{name!r} fits {first_few(keys)}; add its folder", number))
            elif keys[0] in listed_at:
                cause = f"the utterance {keys[0]} is already listed at {listed_at[keys[0]]}"
                faults.add(InputError(path, cause, number))
            else:
                listed_at[keys[0]] = f"{path}:{number}"
                utterances += names.matches(name)
    return tuple(utterances)
