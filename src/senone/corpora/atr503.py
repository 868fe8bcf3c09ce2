"""The ATR503 sample set hasheaderless big-endian audio, and labels in a time unit that has to be inferred."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from senone.core.errors import Faults, InputError, ManyErrors, SenoneError
from senone.core.progress import Progress
from senone.core.segment import TICKS_PER_SECOND
from senone.corpora.corpus import Corpus, Utterance, phones_of
from senone.corpora.pairing import checked_pairs, utterance_keys
from senone.corpora.settings import RootedSettings, TimeUnit
from senone.corpora.splits import Split, split_corpus
from senone.corpora.utterances import Draft, UtteranceReader
from senone.corpora.walk import Found, files_below, files_in
from senone.formats.audio import AudioSource, RawFormat, audio_info
from senone.formats.label_file import LabelFormat, Labels, read_labels

RATE = 16000
NUM_UTTERANCES = 503
LABEL_FOLDER = Path("label/monophone/old")
KNOWN_PHONES = frozenset(["A", "E", "a", "ch", "cl", "e", "h", "i", "o", "s", "sil", "z"])
"""Those that the published recipe shows. Its full list is not public."""


@dataclass(frozen=True, kw_only=True)
class Atr503Settings(RootedSettings):
    label_folder: Path | None = None
    """The label files are here, from the root. The default is `label/monophone/old`."""
    time_unit: TimeUnit | None = None
    """The labels' times are in this unit. By default it is inferred."""

    def load(self, progress: Progress, faults: Faults) -> Corpus:
        root = self.folder
        raw = RawFormat(self.sample_rate or RATE, "big")
        files = files_below(root, (".ad", ".lab"))
        audio = [file for file in files if file.suffix == ".ad"]
        if not audio:
            raise InputError(root, "no ATR503 here: found no audio files such as speech/a01.ad below it")
        labels = files_in(root, self.label_folder or LABEL_FOLDER, files, (".lab",))
        remarks: list[str] = []
        pairs = checked_pairs(root, audio, labels, self.partial, faults, remarks)
        unit = self.time_unit or _infer_unit(pairs, raw)
        how = "set by corpus.timeUnit" if self.time_unit else "inferred; corpus.timeUnit overrides it"
        remarks.append(f"The labels' time unit is {unit.value} ({how}).")
        keys = utterance_keys([recording for recording, _ in pairs])
        drafts = [
            Draft(key, AudioSource(Path(recording.path), raw), place, partial(_read_lab, place.path, unit))
            for key, (recording, place) in sorted(zip(keys, pairs, strict=True))
        ]
        utterances = UtteranceReader(progress, faults, remarks).read(drafts, raw.rate)

        phones = phones_of(utterances)
        if len(utterances) == NUM_UTTERANCES and KNOWN_PHONES.issubset(phones):
            name = "non-standard ATR503 (own lists)" if self.has_lists else "ATR503"
        else:
            name = f"{len(utterances)} utterances in ATR503's layout (not ATR503)"
            remarks.append(
                f"ATR503 has {NUM_UTTERANCES} utterances with Japanese phones; this corpus differs."
            )
        split = split_corpus(utterances, self, remarks) if self.has_lists else published_split(utterances)
        return Corpus(name, *split, phones, remarks=tuple(remarks))


def published_split(utterances: Sequence[Utterance]) -> Split:
    """Give what scikit-learn's `train_test_split(test_size=0.1, random_state=0)` gives, order included."""
    if len(utterances) < 2:
        raise SenoneError("one utterance is too few for a training and a validation set")
    shuffled = tuple(utterances[index] for index in np.random.RandomState(0).permutation(len(utterances)))
    held_out = math.ceil(0.1 * len(utterances))
    return Split(shuffled[held_out:], shuffled[:held_out], ())


def _read_lab(path: str, unit: TimeUnit, rate: int) -> Labels:
    """The first phone is taken to start at 0, as in the published recipe."""
    labels = read_labels(path, LabelFormat.TIMIT, unit.per_second(rate))
    first = tuple(segment._replace(start_100ns=0) for segment in labels.segments[:1])
    return labels._replace(segments=first + labels.segments[1:])


def _infer_unit(pairs: Sequence[tuple[Found, Found]], raw: RawFormat) -> TimeUnit:
    """Give the unit in which most files' labels end within a factor of two of their audio's end."""
    votes: Counter[TimeUnit] = Counter()
    misfits = Faults()
    for audio, labels in pairs:
        with misfits.caught():
            seconds = audio_info(AudioSource(audio.path, raw)).num_samples / raw.rate
            segments = _read_lab(labels.path, TimeUnit.SECONDS, raw.rate).segments
            end = max((segment.end_100ns or 0 for segment in segments), default=0) / TICKS_PER_SECOND
            fits = [unit for unit in TimeUnit if seconds / 2 < end / unit.per_second(raw.rate) < seconds * 2]
            if not fits:
                units = ", ".join(unit.value for unit in TimeUnit)
                cause = f"the labels end at {end:g} and the audio lasts {seconds:g} s"
                raise InputError(labels.path, f"{cause}, which fits no time unit ({units})")
            votes.update(fits)
    if not votes:  # otherwise the odd files are reported with all other faults, once the unit is known
        raise ManyErrors(misfits.errors)
    return votes.most_common(1)[0][0]
