"""A finished run, put to use on new audio."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath, naming_faults
from senone.core.plain import from_plain
from senone.core.segment import Segment
from senone.corpora.timit import spelt_as_cntk
from senone.corpora.transcripts import read_dictionaries, spoken_words
from senone.features.passages import speech_features
from senone.features.pauses import long_pauses
from senone.features.resampling import resampled
from senone.formats.audio import Audio, AudioSource, RawFormat
from senone.formats.dictionary import Dictionary
from senone.formats.label_file import Labels
from senone.formats.recording import as_recording, read_recording
from senone.formats.timed_labels import Interval, TimedLabels
from senone.pipeline.forcing import as_listed, breaks_at, ending_at, forced_graph
from senone.pipeline.stored_system import StoredSystem, open_system
from senone.runtime import devices
from senone.runtime.settings import Device

log = logging.getLogger(__name__)

MAX_RECOGNIZED_SECONDS = 3600
MAX_ALIGNED_SECONDS = 600
"""Aligning takes time as the square of the length."""
_FILES_AT_ONCE, _FRAMES_AT_ONCE = 64, 100_000
_ATR_SUFFIX = ".ad"  # headerless and big-endian

Recording = StrPath | ArrayLike


class _Scored(NamedTuple):
    seconds: float
    scores: np.ndarray


def load(run: StrPath, *, device: str = "auto", trust: str | Collection[str] = ()) -> "Recognizer":
    """Open a run's folder, or its model file. `trust` names the model's own module, if it has one."""
    devices.start(from_plain(Device, device, "device"))
    return Recognizer(open_system(run, [trust] if isinstance(trust, str) else trust))


class Recognizer:
    """A recording is a file or, with its `rate`, an array of [samples] or [samples, channels]."""

    def __init__(self, system: StoredSystem) -> None:
        self._system = system
        self._low_rates: set[int] = set()

    @property
    def sample_rate(self) -> int:
        """That of the training corpus, to which recordings are converted."""
        return self._system.sample_rate

    @property
    def phones(self) -> tuple[str, ...]:
        return self._system.decoders["phones"][0].phones

    def recognize(self, audio: Recording, rate: int | None = None, *, words: bool = False) -> TimedLabels:
        """The run's own hypothesis. `words` is for HMMs that were trained with a dictionary."""
        units = self._units(words)
        with _blaming(audio):
            scored = self._scored(audio, rate)
            return self._decoded([scored], [_name(audio)], units)[0]

    def recognize_all(
        self, paths: Iterable[StrPath], *, words: bool = False
    ) -> Iterator[TimedLabels | SenoneError]:
        """As `recognize` for each file in turn, but faster. A bad file gives its error in place of labels."""
        units = self._units(words)
        for group in self._groups(paths):
            good = [(_name(path), each) for path, each in group if isinstance(each, _Scored)]
            found = iter(self._decoded([each for _, each in good], [name for name, _ in good], units))
            yield from (next(found) if isinstance(each, _Scored) else each for _, each in group)

    def align(
        self,
        audio: Recording,
        transcript: str | Sequence[str],
        rate: int | None = None,
        *,
        dictionary: StrPath | Dictionary | None = None,
    ) -> TimedLabels:
        """The times of a transcript's phones. With a dictionary, the transcript is of words."""
        names = transcript.split() if isinstance(transcript, str) else transcript
        segments = tuple(map(Segment, names))
        if isinstance(dictionary, str | os.PathLike):
            with naming_faults(dictionary):
                dictionary = _dictionary(Path(dictionary).absolute(), Path(dictionary).stat().st_mtime_ns)
        if dictionary is not None:
            names = as_listed(spoken_words(Labels("", segments, ())), dictionary)
        elif not set(names) <= set(self.phones):  # perhaps as TIMIT's own files spell them
            names = [segment.name for segment in spelt_as_cntk(segments)]
        with _blaming(audio):
            system = self._system
            graph_with = partial(
                forced_graph, names, dictionary, system.decoders["phones"][0], system.phone_models
            )
            graph = graph_with()
            recording = self._read(audio, rate, MAX_ALIGNED_SECONDS)
            scores = system.scores(self._features(recording))
            pauses = long_pauses(recording)
            if pauses and dictionary is None:  # a first pass finds which phones the pauses come between
                _, spoken = graph_with(range(len(names))).timed(scores, system.period_100ns)
                graph = graph_with(breaks_at(pauses, spoken))
            tiers = graph.timed(scores, system.period_100ns)
            phones, words = (_intervals(ending_at(pauses, tier)) for tier in tiers)
        return TimedLabels(
            len(recording.samples) / recording.rate, phones, None if dictionary is None else words
        )

    def features(self, audio: Recording, rate: int | None = None) -> dict[str, np.ndarray]:
        """Each input stream's [frames, dim] features, as the exported network takes them."""
        with _blaming(audio):
            return self._features(self._read(audio, rate, MAX_RECOGNIZED_SECONDS))

    def scores(self, audio: Recording, rate: int | None = None) -> np.ndarray:
        """What is decoded: [steps, labels] log likelihoods, scaled for a hybrid network, or CTC's logits."""
        return self._system.scores(self.features(audio, rate))

    def _units(self, words: bool) -> list[str]:
        if words and "words" not in self._system.decoders:
            raise SenoneError("this model knows no words: that takes timit/gmm on a corpus with a dictionary")
        return ["phones", "words"] if words else ["phones"]

    def _read(self, audio: Recording, rate: int | None, max_seconds: float) -> Audio:
        if not isinstance(audio, str | os.PathLike):
            if rate is None:
                raise SenoneError("give its sample rate too, as in rate=16000")
            return as_recording(audio, rate, max_seconds)
        if rate is not None:
            raise SenoneError("a file has its own sample rate, so leave `rate` out")
        is_raw = os.fspath(audio).lower().endswith(_ATR_SUFFIX)
        return read_recording(
            AudioSource(audio, RawFormat(self.sample_rate, "big") if is_raw else None), max_seconds
        )

    def _features(self, recording: Audio) -> dict[str, np.ndarray]:
        if recording.rate < self.sample_rate and recording.rate not in self._low_rates:
            self._low_rates.add(recording.rate)
            log.warning(
                "audio at %d Hz lacks high frequencies that the model learnt at %d Hz; expect more errors",
                recording.rate,
                self.sample_rate,
            )
        recording = resampled(recording, self.sample_rate)
        return {name: speech_features(each, recording) for name, each in self._system.front_ends.items()}

    def _scored(self, audio: Recording, rate: int | None) -> _Scored:
        recording = self._read(audio, rate, MAX_RECOGNIZED_SECONDS)
        return _Scored(
            len(recording.samples) / recording.rate, self._system.scores(self._features(recording))
        )

    def _groups(self, paths: Iterable[StrPath]) -> Iterator[list[tuple[StrPath, _Scored | SenoneError]]]:
        """As many files as are worth searching side by side."""
        group: list[tuple[StrPath, _Scored | SenoneError]] = []
        frames = 0
        for path in paths:
            try:
                with _blaming(path):
                    scored = self._scored(path, None)
                group.append((path, scored))
                frames += len(scored.scores)
            except SenoneError as error:
                group.append((path, error))
            if len(group) == _FILES_AT_ONCE or frames >= _FRAMES_AT_ONCE:
                yield group
                group, frames = [], 0
        yield group

    def _decoded(
        self, scored: Sequence[_Scored], names: Sequence[str], units: list[str]
    ) -> list[TimedLabels]:
        tiers = []
        for unit in units:
            decoder, weights = self._system.decoders[unit]
            found = decoder.decode(
                [each.scores for each in scored], weights, self._system.period_100ns, names
            )
            tiers.append(map(_intervals, found))
        return list(map(TimedLabels, (each.seconds for each in scored), *tiers))


@lru_cache(maxsize=1)
def _dictionary(path: Path, modified_ns: int) -> Dictionary:
    """Read once for many recordings, and again after an edit."""
    return read_dictionaries([path], ())


def _intervals(segments: Iterable[Segment]) -> tuple[Interval, ...]:
    return tuple(map(Interval.of, segments))


def _name(audio: Recording) -> str:
    return os.fspath(audio) if isinstance(audio, str | os.PathLike) else "the array"


@contextmanager
def _blaming(audio: Recording) -> Iterator[None]:
    """Name the recording in the faults that name no file."""
    try:
        yield
    except SenoneError as error:
        raise (error if isinstance(error, InputError) else InputError(_name(audio), str(error))) from None
