"""A finished run, put to use on new audio."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath, naming_faults
from senone.core.plain import from_plain
from senone.core.segment import FRAME_100NS, Segment
from senone.core.user_code import Trust
from senone.corpora.phone_sets import folded_names
from senone.corpora.settings import FOLDED_PHONE_SETS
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
from senone.pipeline.decoding.transcripts import Transcript, as_listed
from senone.pipeline.systems.network import NetworkModel
from senone.pipeline.systems.system import PHONES, WORDS, System
from senone.reader.arrays import checked_frames
from senone.reader.dataset import Dataset
from senone.reader.feature_source import ArrayFeatures
from senone.runtime import devices
from senone.runtime.settings import Device
from senone.scoring.protocols import SILENCE, timit_phone_map
from senone.training.stored_model import model_file

log = logging.getLogger(__name__)

MAX_RECOGNIZED_SECONDS = 3600
MAX_ALIGNED_SECONDS = 600
"""Aligning takes time as the square of the length."""
_FILES_AT_ONCE, _FRAMES_AT_ONCE = 64, 100_000
_ATR_SUFFIX = ".ad"  # headerless and big-endian

Recording = StrPath | ArrayLike


class _Heard(NamedTuple):
    dataset: Dataset
    seconds: float
    recording: Audio | None


class _Scored(NamedTuple):
    seconds: float
    scores: np.ndarray


def load(run: StrPath, *, device: str = "auto", trust: Trust = ()) -> "Recognizer":
    """Open a finished run, to recognise and align new audio.

    Args:
        run: The run's folder, or its `model.safetensors` under any name.
        device: "auto", "cpu" or "gpu".
        trust: The model's own Flax class, or its dotted path, if it has one.

    Example:
        `senone.load("exp/fast").recognize("talk.wav").phones`
    """
    chosen = from_plain(Device, device, "device")
    with devices.using(chosen):
        devices.start(chosen)
        system, file = System.load(run, trust), model_file(run)
    if not (system.front_ends or system.decoders):
        raise InputError(
            file,
            "has no front end and no decoder, as after `senone train` or in a checkpoint; "
            "`senone decode` and `senone write` run it on features",
        )
    if not system.decoders:
        raise InputError(file, "has no decoder, because its first output is not phones")
    given = system.front_ends or system.acoustic.inputs[:1]
    if labelled := [name for name in system.acoustic.inputs if name not in given]:
        raise InputError(file, f"takes {labelled[0]} as an input too, which a recording alone cannot give")
    return Recognizer(system, chosen)


class Recognizer:
    """A recogniser turns recordings into timed phones, with a finished run's system. `senone.load` makes one.

    A recording is a file or, with its `rate` in Hz, an array of `[samples]` or `[samples, channels]`.
    For a model that learnt from a caller's own features, it is a `[frames, dim]` array of those.
    """

    def __init__(self, system: System, device: Device = Device.AUTO) -> None:
        assert system.units
        self._system, self._units, self._device = system, system.units, device
        self.sample_rate = system.sample_rate or 0
        """Recordings are converted to this rate, the training corpus's. A model of features has 0."""
        self._low_rates: set[int] = set()

    @property
    def phones(self) -> tuple[str, ...]:
        """These are the phones that the model can recognise."""
        return self._units.phones

    @property
    def labels(self) -> tuple[str, ...]:
        """These are the names of the columns of `scores` and `posteriors`: states, or phones and a blank."""
        return self._units.names

    def recognize(self, audio: Recording, rate: int | None = None, *, words: bool = False) -> TimedLabels:
        """Give a recording's phones, as the run would. `words` is for a run that had a dictionary."""
        levels = self._levels(words)
        with _blaming(audio):
            scored = self._scored(audio, rate)
            return self._decoded([scored], [_name(audio)], levels)[0]

    def recognize_all(
        self, paths: Iterable[StrPath], *, words: bool = False
    ) -> Iterator[TimedLabels | SenoneError]:
        """Recognise files in turn, searched side by side. A bad file gives its error in place of labels."""
        levels = self._levels(words)
        for group in self._groups(paths):
            good = [(_name(path), each) for path, each in group if isinstance(each, _Scored)]
            found = iter(self._decoded([each for _, each in good], [name for name, _ in good], levels))
            yield from (next(found) if isinstance(each, _Scored) else each for _, each in group)

    def align(
        self,
        audio: Recording,
        transcript: str | Sequence[str],
        rate: int | None = None,
        *,
        dictionary: StrPath | Dictionary | None = None,
    ) -> TimedLabels:
        """Give the times of a transcript's phones. With a dictionary, the transcript is of words."""
        names = transcript.split() if isinstance(transcript, str) else transcript
        segments = tuple(map(Segment, names))
        if isinstance(dictionary, str | os.PathLike):
            with naming_faults(dictionary):
                dictionary = _dictionary(Path(dictionary).absolute(), Path(dictionary).stat().st_mtime_ns)
        if dictionary is not None:
            names = as_listed(spoken_words(Labels("", segments, ())), dictionary)
        else:
            names = self._as_trained(names)
        with _blaming(audio), devices.using(self._device):
            spoken = Transcript(names, dictionary, self._units)
            heard = self._heard(audio, rate, MAX_ALIGNED_SECONDS)
            scores = self._system.acoustic.scores(heard.dataset)[0]
            pauses = long_pauses(heard.recording) if heard.recording else []
            phones, words = map(_intervals, spoken.timed(scores, self._system.period_100ns, pauses))
        return TimedLabels(heard.seconds, phones, None if dictionary is None else words)

    def features(self, audio: Recording, rate: int | None = None) -> dict[str, np.ndarray]:
        """Give each input stream's [frames, dim] features, as the exported network takes them."""
        with _blaming(audio):
            return {name: each.read(0) for name, each in self._heard(audio, rate).dataset.features.items()}

    def scores(self, audio: Recording, rate: int | None = None) -> np.ndarray:
        """Give what is decoded: `[steps, labels]` log likelihoods, scaled for a hybrid, or CTC's logits."""
        with _blaming(audio):
            return self._scored(audio, rate).scores

    def posteriors(self, audio: Recording, rate: int | None = None) -> np.ndarray:
        """Give `[steps, labels]` log posteriors. For HMMs, all states are equally likely beforehand."""
        with _blaming(audio), devices.using(self._device):
            return self._system.acoustic.log_posteriors(self._heard(audio, rate).dataset)[0]

    def _as_trained(self, names: Sequence[str]) -> Sequence[str]:
        """A transcript in TIMIT's own 61 phones is spelt and folded as the model's training set was."""
        spelt = [segment.name for segment in spelt_as_cntk(tuple(map(Segment, names)))]
        known, forms = set(self._units.models), [names, spelt]
        for size in FOLDED_PHONE_SETS:
            if known <= set(timit_phone_map(size).values()) and SILENCE in known:
                forms.append(folded_names(names, size))
        return next((form for form in forms if set(form) <= known), forms[-1])

    def _levels(self, words: bool) -> list[str]:
        if words and WORDS not in self._system.decoders:
            raise SenoneError("this model knows no words: that takes a run on a corpus with a dictionary")
        return [PHONES, WORDS] if words else [PHONES]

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
        system = self._system
        streams = {
            name: speech_features(system.front_ends[name], recording) for name in system.acoustic.inputs
        }
        for name in streams.keys() & system.transforms:
            with devices.using(self._device):
                (streams[name],) = system.transforms[name](ArrayFeatures([streams[name]], ["recording"]))
        return streams

    def _own_frames(self, values: Recording, rate: int | None) -> np.ndarray:
        acoustic = self._system.acoustic
        assert isinstance(acoustic, NetworkModel)
        stream = acoustic.model.task.streams[acoustic.inputs[0]]
        width = stream.dim // (sum(stream.context) + 1)
        if not (isinstance(values, str | os.PathLike) or rate):
            frames = checked_frames("it", values)
            if frames.shape[1] == width:
                return frames
        raise SenoneError(
            f"the model learnt from features and has no front end, so it takes a [frames, {width}] array "
            "in Python, or lists of features in `senone decode` and `senone write`"
        )

    def _heard(
        self, audio: Recording, rate: int | None, max_seconds: float = MAX_RECOGNIZED_SECONDS
    ) -> _Heard:
        """Each recording is a set of its own, so that its result depends on no other."""
        if self._system.front_ends:
            recording = self._read(audio, rate, max_seconds)
            streams, seconds = self._features(recording), len(recording.samples) / recording.rate
        else:
            recording, frames = None, self._own_frames(audio, rate)
            streams, seconds = {self._system.acoustic.inputs[0]: frames}, len(frames) * FRAME_100NS / 1e7
        sources = {name: ArrayFeatures([each], ["recording"]) for name, each in streams.items()}
        return _Heard(Dataset(dict(sources), {}), seconds, recording)

    def _scored(self, audio: Recording, rate: int | None) -> _Scored:
        heard = self._heard(audio, rate)
        with devices.using(self._device):
            return _Scored(heard.seconds, self._system.acoustic.scores(heard.dataset)[0])

    def _groups(self, paths: Iterable[StrPath]) -> Iterator[list[tuple[StrPath, _Scored | SenoneError]]]:
        """Yield as many files as are worth searching side by side."""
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
        self, scored: Sequence[_Scored], names: Sequence[str], levels: list[str]
    ) -> list[TimedLabels]:
        tiers = []
        for level in levels:
            decoder, weights = self._system.decoders[level]
            with devices.using(self._device):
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
