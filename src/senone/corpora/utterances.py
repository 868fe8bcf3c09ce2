"""Read the audio headers and labels of utterances, and check that they fit each other."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from senone.core.errors import Faults, InputError, SenoneError
from senone.core.progress import Progress
from senone.corpora.corpus import Utterance
from senone.corpora.coverage import Coverage
from senone.corpora.walk import Found
from senone.formats.audio import AudioInfo, AudioSource, audio_info
from senone.formats.label_file import SHARED_TIMES, Labels
from senone.formats.written_names import PhoneSpellings

_PHONES_ABOVE = 0.8
"""Where more of the further names on timed lines than this are phones, they are no words."""
_ANY_RATE = 16000  # to check labels by when no audio can be read


class Draft(NamedTuple):
    """A draft is an utterance whose files have been found but not opened."""

    key: str
    audio: AudioSource
    labels: Found
    read_labels: Callable[[int], Labels]
    """Takes the audio's sample rate."""
    speaker: str = ""
    region: str | None = None
    words: tuple[str, ...] = ()

    def unlabelled(self, info: AudioInfo) -> Utterance:
        return Utterance(
            self.key, self.speaker, self.audio, info.num_samples, info.rate, (), self.region, self.words
        )


class UtteranceReader:
    """The reader gathers all utterances' faults in `faults`, and what is odd but harmless in `remarks`."""

    def __init__(self, progress: Progress, faults: Faults, remarks: list[str]) -> None:
        self._progress, self._faults, self._remarks = progress, faults, remarks

    def read(
        self, drafts: Sequence[Draft], rate: int | None, known_phones: Collection[str] | None = None
    ) -> list[Utterance]:
        """Without a `rate`, that of most files is expected.

        A faulty utterance has no segments, and no samples if its audio is at fault. It stays in the list,
        so that the split can be checked in the same pass.
        """
        infos: dict[str, AudioInfo] = {}
        utterances, all_labels, coverage = [], [], Coverage()
        with self._progress.task("Reading the corpus", 2 * len(drafts)) as advance:
            for draft in drafts:
                with self._faults.caught():
                    infos[draft.key] = audio_info(draft.audio)
                advance(1)
            rates = Counter(info.rate for info in infos.values())
            rate = rate or max(rates, key=rates.__getitem__, default=0)
            for draft in drafts:
                utterance = draft.unlabelled(AudioInfo(rate, 0))
                if info := infos.get(draft.key):
                    with self._faults.caught():
                        _check_audio(draft.audio, info, rate)
                        utterance = draft.unlabelled(info)
                with self._faults.caught():
                    labels = draft.read_labels(rate or _ANY_RATE)
                    _check_labels(draft, labels, known_phones)
                    if not draft.words:  # a dictionary's phones are checked there
                        all_labels.append(labels)
                    if utterance.num_samples:
                        labelled = replace(utterance, segments=labels.segments)
                        if labelled.is_timed:
                            coverage.add(labelled, labels)
                        utterance = labelled
                utterances.append(utterance)
                advance(1)
        with self._faults.caught():
            coverage.check()
        with self._faults.caught():
            _check_levels(all_labels)
        _check_spellings(all_labels, self._faults)
        self._remarks += coverage.remarks
        return utterances


def _check_audio(audio: AudioSource, info: AudioInfo, rate: int) -> None:
    if info.rate != rate:
        cause = f"the sample rate is {info.rate} Hz, expected {rate} Hz"
        raise InputError(audio.path, f"{cause}; resample the file, or set corpus.sampleRate")
    if not info.num_samples:
        raise InputError(audio.path, "the audio has no samples")


def _check_labels(draft: Draft, labels: Labels, known_phones: Collection[str] | None) -> None:
    if not labels.segments:
        raise InputError(labels.path, f"there are no labels for {draft.key}", draft.labels.line)
    names, _, ends, *_ = zip(*labels.segments, strict=True)
    if 0 < ends.count(None) < len(ends):
        cause = "this label has no start and end although others have; time all of them or none"
        raise labels.fault(ends.index(None), cause)
    if known_phones is not None and (unknown := set(names).difference(known_phones)):
        index = min(map(names.index, unknown))
        raise labels.fault(index, f"unknown phone {names[index]!r}")


def _check_spellings(files: Sequence[Labels], faults: Faults) -> None:
    if not any(labels.written for labels in files):
        return
    spellings, seen = PhoneSpellings(), set[str]()
    for labels in files:
        for index, written in enumerate(labels.written or labels.names):
            if written not in seen:
                seen.add(written)
                try:
                    spellings.add(written, f"{labels.path}:{labels.lines[index]}")
                except SenoneError as error:
                    faults.add(labels.fault(index, str(error)))


def _check_levels(files: Sequence[Labels]) -> None:
    """A name after a timed phone is its word, which is passed over, so it must not be a further phone."""
    above = [
        (name, labels, index)
        for labels in files
        for index, segment in enumerate(labels.segments)
        for name, _ in segment.above
        if name != segment.name
    ]
    phones = {name for labels in files for name in labels.names} if above else set()
    misread = [(labels, index) for name, labels, index in above if name in phones]
    if len(misread) > _PHONES_ABOVE * len(above):
        labels, index = misread[0]
        raise labels.fault(index, SHARED_TIMES)
