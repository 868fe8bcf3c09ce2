"""TIMIT is read in any of the layouts that people have, and given its standard split."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from senone.core.errors import Faults, InputError, first_few
from senone.core.files import numbered_lines
from senone.core.progress import Progress
from senone.core.resources import RECIPES
from senone.core.segment import Transcription
from senone.corpora.corpus import Corpus, Utterance
from senone.corpora.settings import RootedSettings
from senone.corpora.splits import Split, split_corpus, split_every_tenth
from senone.corpora.utterances import Draft, UtteranceReader
from senone.corpora.walk import AUDIO_SUFFIXES, Found, files_below, one_per_recording
from senone.formats.audio import AudioSource
from senone.formats.label_file import LabelFormat, Labels, read_labels
from senone.scoring.protocols import timit_phone_map

RATE = 16000
SENTENCES_PER_SPEAKER, SA_SENTENCES = 8, 2

_SPEAKER_FOLDER = re.compile(r"(?:^|/)(?:(train|test)/)?(dr[1-8])[/-]([fm][a-z]{3}\d)$")
_SENTENCE = re.compile(r"s[aix]\d+")


class _Name(NamedTuple):
    side: str
    """The half of TIMIT: `train` or `test`."""
    region: str
    speaker: str
    sentence: str

    @property
    def key(self) -> str:
        return "-".join(self)

    @property
    def standard_set(self) -> str | None:
        """The set is None for the test speakers who are in neither dev nor the core test set."""
        listed = speaker_sets().get(self.speaker)
        return "train" if self.side == "train" else listed if listed != "train" else None


@cache
def speaker_sets() -> dict[str, str]:
    """Give the set of each of the 536 speakers in the standard split."""
    rows = (line.split() for _, line in numbered_lines(RECIPES / "timit" / "speakers.tsv") if line[0] != "#")
    return {speaker: set_name for speaker, _, set_name in rows}


def timit_phones() -> tuple[str, ...]:
    """Give the 61 phones, spelt and ordered as in CNTK's state list."""
    return tuple(sorted(set(timit_phone_map(61)) - {"ax-h"}))


def spelt_as_cntk(segments: Transcription) -> Transcription:
    return tuple(segment._replace(name="axh") if segment.name == "ax-h" else segment for segment in segments)


@dataclass(frozen=True, kw_only=True)
class TimitSettings(RootedSettings):
    include_sa: bool = False
    """Keep the two SA sentences, which every speaker reads. The results are then marked."""

    def load(self, progress: Progress, faults: Faults) -> Corpus:
        root = self.folder
        remarks: list[str] = []
        rate = self.sample_rate or RATE
        audio, labels = _find(root, self.include_sa, faults, remarks)
        names = sorted(audio.keys() | labels.keys())
        if lacks := _departures(names, self.include_sa):
            if not self.partial:
                cause = f"this is not the complete TIMIT: {'; '.join(lacks)}"
                faults.add(InputError(root, f"{cause}. To use it as it is, set corpus.partial=true"))
            remarks.append(f"This is not the complete TIMIT: {'; '.join(lacks)}.")
        set_of = {name.key: name.standard_set for name in names}
        has_standard_sets = set(set_of.values()) >= set(Split._fields) and not self.has_lists
        drafts = []
        for name in names:
            if name not in labels:
                faults.add(_lone(audio[name], "labels", ".phn"))
            elif name not in audio:
                faults.add(_lone(labels[name], "audio", ".wav"))
            elif set_of[name.key] or not has_standard_sets:
                source, read = AudioSource(Path(audio[name].path)), partial(_read_phn, labels[name].path)
                drafts.append(Draft(name.key, source, labels[name], read, name.speaker, name.region))
        utterances = UtteranceReader(progress, faults, remarks).read(drafts, rate, set(timit_phones()))

        if self.has_lists:
            split = split_corpus(utterances, self, remarks)
        elif has_standard_sets:
            split = Split(*(_members(utterances, set_of, set_name) for set_name in Split._fields))
        else:
            split = split_every_tenth(utterances)
            held_out = (
                first_few(sorted({each.speaker for each in part})) for part in (split.dev, split.test)
            )
            remarks.append("It is split by speaker: dev is {}, and test is {}.".format(*held_out))
        marks = {
            "partial": bool(lacks),
            "with SA": self.include_sa,
            "own lists": self.has_lists,
            f"{rate} Hz": rate != RATE,
        }
        odd = ", ".join(mark for mark, applies in marks.items() if applies)
        if odd:
            remarks.append("These results do not compare with published TIMIT figures.")
        title = f"non-standard TIMIT ({odd})" if odd else "TIMIT"
        return Corpus(
            title,
            *split,
            timit_phones(),
            is_standard_timit=not odd,
            has_timit_phones=True,
            remarks=tuple(remarks),
        )


def _members(
    utterances: Iterable[Utterance], set_of: dict[str, str | None], name: str
) -> tuple[Utterance, ...]:
    return tuple(utterance for utterance in utterances if set_of[utterance.key] == name)


def _read_phn(path: str, rate: int) -> Labels:
    labels = read_labels(path, LabelFormat.TIMIT, rate)
    return labels._replace(segments=spelt_as_cntk(labels.segments))


def _find(
    root: Path, include_sa: bool, faults: Faults, remarks: list[str]
) -> tuple[dict[_Name, Found], dict[_Name, Found]]:
    """Find the audio and the label file of each utterance."""
    files = files_below(root, (*AUDIO_SUFFIXES, ".phn"))
    audio: dict[_Name, Found] = {}
    labels: dict[_Name, Found] = {}
    homes: dict[str, set[str]] = defaultdict(set)
    strays = []
    label_files = [file for file in files if file.suffix == ".phn"]
    for found, candidates in ((audio, one_per_recording(files)), (labels, label_files)):
        for file in candidates:
            home, sentence = "/".join(file.folders).lower(), file.stem.lower()
            if not ((place := _SPEAKER_FOLDER.search(home)) and _SENTENCE.fullmatch(sentence)):
                strays.append(file.path)
            elif include_sa or not sentence.startswith("sa"):
                side, region, speaker = place.groups()
                side = side or ("train" if speaker_sets().get(speaker) == "train" else "test")
                found[_Name(side, region, speaker, sentence)] = file
                homes[speaker].add(home)
    if not homes:
        raise InputError(
            root, "no TIMIT here: found no files such as TRAIN/DR1/FCJF0/SI1027.WAV or .PHN below it"
        )
    for speaker, folders in homes.items():
        if len(folders) > 1:
            cause = f"the speaker {speaker} is in more than one folder ({first_few(sorted(folders))})"
            faults.add(InputError(root, f"{cause}; remove one, or give the root of a single copy of TIMIT"))
    if strays:
        remarks.append(f"Not named as TIMIT's files are, and left out: {first_few(strays, shown=3)}.")
    return audio, labels


def _lone(file: Found, missing: str, suffix: str) -> InputError:
    expected = file.stem + (suffix.upper() if file.stem.isupper() else suffix)
    return InputError(file.path, f"it has no {missing}: {expected} is missing")


def _departures(names: Sequence[_Name], include_sa: bool) -> list[str]:
    """Tell how the three sets differ in size from the standard split."""
    sentences = SENTENCES_PER_SPEAKER + SA_SENTENCES * include_sa
    departures = []
    for set_name in Split._fields:
        expected = [speaker for speaker, listed in speaker_sets().items() if listed == set_name]
        counts = Counter(name.speaker for name in names if name.standard_set == set_name)
        if len(counts) != len(expected) or set(counts.values()) != {sentences}:
            wrong = [each for each in dict.fromkeys([*counts, *expected]) if counts[each] != sentences]
            wrong = wrong or sorted(counts.keys() - expected)
            departures.append(
                f"{set_name} has {counts.total()} utterances, not {len(expected) * sentences} "
                f"(see the speakers {first_few(wrong, shown=3)})"
            )
    return departures
