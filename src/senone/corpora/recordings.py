"""Find the recordings that a user names, their keys, and the transcript of each."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from senone.core.errors import Faults, InputError, SenoneError, first_few
from senone.core.files import read_text
from senone.corpora.folder import LABEL_SUFFIXES, format_of
from senone.corpora.pairing import pair_by_name, plain_name, utterance_keys
from senone.corpora.transcripts import read_transcripts
from senone.corpora.walk import AUDIO_SUFFIXES, Found, files_below, walk
from senone.formats.audio import AudioSource, read_audio, starts_as_audio
from senone.formats.label_file import read_labels
from senone.formats.timed_output import mlf_name

log = logging.getLogger(__name__)

_OTHER_SUFFIXES = """.3gp .aac .ac3 .ad .adc .aif .aifc .aiff .alaw .amr .ape .au .caf .ds2 .dss .gsm .m4a
.m4b .mka .mkv .mov .mp2 .mp3 .mp4 .oga .pcm .raw .rf64 .shn .snd .spx .ulaw .voc .vox .w64 .wave .webm
.wma"""
RECORDING_SUFFIXES = (*AUDIO_SUFFIXES, *_OTHER_SUFFIXES.split())
"""A file with one of these is tried, so that it is named if it cannot be read."""
_TEXT_SUFFIX = ".txt"
_WORD_SUFFIXES = (".wrd", ".lab")
_UNSAFE = re.compile(r'[\s;"\\]')
"""What an MLF or CTM may have to replace in a name."""


def find_recordings(names: Iterable[str], faults: Faults) -> dict[str, Found]:
    """Give the recordings by a distinct key, in the order given. A folder stands for the audio below it."""
    found: dict[Path, Found] = {}
    for name in names:
        with faults.caught():
            for path in _audio_below(name, faults) if Path(name).is_dir() else [name]:
                place = Path(os.path.normpath(Path(path).absolute()))
                found.setdefault(place, Found(place.parent.parts, _stem(place), place.suffix.lower(), path))
    recordings = list(found.values())
    return dict(zip(_keys(recordings), recordings, strict=True))


def _keys(recordings: Sequence[Found]) -> list[str]:
    """Give the files' own names if every format can tell them apart, and otherwise keys as in a corpus."""
    stems = [each.stem for each in recordings]
    are_distinct = len({plain_name(_UNSAFE.sub("_", stem)) for stem in stems}) == len(stems)
    return stems if are_distinct and all(map(str.isprintable, stems)) else utterance_keys(recordings)


def _stem(path: Path) -> str:
    """A doubled suffix, as in `SI1027.WAV.wav`, is no part of it."""
    return Path(path.stem).stem if path.stem.lower().endswith(AUDIO_SUFFIXES) else path.stem


def _audio_below(folder: str, faults: Faults) -> list[str]:
    """These are all the files that are audio by their names or by their contents, but for copies."""
    namesakes: dict[tuple[tuple[str, ...], str], list[Path]] = {}
    for folders, entry in walk(Path(folder), faults.add):
        path = Path(folder, *folders, entry.name)
        if not entry.name.startswith("._"):  # macOS keeps a file's attributes under such a name
            with faults.caught():
                if path.suffix.lower() in RECORDING_SUFFIXES or (entry.is_file() and starts_as_audio(path)):
                    namesakes.setdefault((folders, _stem(path)), []).append(path)
    if not namesakes:
        raise InputError(folder, f"found no audio files ({', '.join(AUDIO_SUFFIXES)}) below this folder")
    kept, copies = list[str](), list[str]()
    for _, (first, *others) in sorted(namesakes.items()):
        kept.append(str(first))
        for other in others:
            (copies if _has_same_samples(first, other) else kept).append(str(other))
    if copies:
        log.warning("left out copies of recordings with the same name and samples: %s", first_few(copies))
    return kept


def _has_same_samples(*paths: Path) -> bool:
    try:
        one, other = (read_audio(AudioSource(path, mix_down=True)) for path in paths)
    except SenoneError:
        return False
    return one.rate == other.rate and np.array_equal(one.samples, other.samples)


class Transcripts:
    """Transcripts come from MLFs, files of many transcripts and folders of label files; without any, from
    beside the audio.
    """

    def __init__(
        self, recordings: dict[str, Found], sources: Sequence[Path], words: bool, faults: Faults
    ) -> None:
        self._recordings, self._sources = recordings, sources
        # TIMIT has a .phn and a .wrd for each recording, and only one of them suits.
        self._suffixes = (*(_WORD_SUFFIXES if words else LABEL_SUFFIXES), _TEXT_SUFFIX)
        stems = {plain_name(each.stem) for each in recordings.values()}
        lone = [path for path in sources if not path.is_dir() and _is_one_transcript(path, stems)]
        lists = [path for path in sources if not path.is_dir() and path not in lone]
        self._entries = read_transcripts(lists, faults)
        files = [
            Found(path.absolute().parent.parts, path.stem, path.suffix.lower(), str(path)) for path in lone
        ]
        for folder in filter(Path.is_dir, sources):
            files += self._preferred(files_below(folder, self._suffixes))

        places = [*self._entries, *files]
        self._places = dict(pair_by_name(list(recordings.values()), places, faults).pairs)
        by_key = {place.stem: place for place in places}  # as in an MLF that `recognize` wrote
        for key, audio in recordings.items():
            if audio not in self._places and (name := mlf_name(key)) != audio.stem and name in by_key:
                self._places[audio] = by_key[name]
        if len(recordings) == len(sources) == len(lone) == 1:
            self._places = dict.fromkeys(recordings.values(), files[0])
        elif not sources:
            self._places = {audio: place for audio in recordings.values() if (place := self._beside(audio))}

    @property
    def files(self) -> set[Path]:
        return {Path(place.path) for place in self._places.values()}

    def of(self, key: str) -> list[str]:
        audio = self._recordings[key]
        place = self._places.get(audio)
        if place is None:
            searched = ", ".join(map(str, self._sources)) or f"a {' or '.join(self._suffixes)} file beside it"
            raise InputError(audio.path, f"found no transcript of this name in {searched}")
        return self._entries[place].names if place in self._entries else _read_names(place)

    def _preferred(self, files: Iterable[Found]) -> list[Found]:
        """Of a recording's files, give the one with the earliest suffix."""
        worst_first = sorted(files, key=lambda file: -self._suffixes.index(file.suffix))
        return list({(file.folders, plain_name(file.stem)): file for file in worst_first}.values())

    def _beside(self, audio: Found) -> Found | None:
        for suffix in self._suffixes:
            for spelling in (suffix, suffix.upper()):
                if (path := Path(audio.path).with_name(audio.stem + spelling)).is_file():
                    return audio._replace(suffix=suffix, path=str(path))
        return None


def _is_one_transcript(path: Path, audio_stems: set[str]) -> bool:
    """A `.txt` is one recording's if it has its name, and otherwise lists many."""
    suffix = path.suffix.lower()
    is_named_text = suffix == _TEXT_SUFFIX and plain_name(path.stem) in audio_stems
    return is_named_text or suffix in (*LABEL_SUFFIXES, *_WORD_SUFFIXES)


def _read_names(file: Found) -> list[str]:
    """A `.lab` with no times and several names on a line is running text, as other aligners take it."""
    if file.suffix != _TEXT_SUFFIX:
        labels = read_labels(file.path, format_of(file))
        if not any(each.above and each.start_100ns is None for each in labels.segments):
            return " ".join(labels.names).split()  # running text may quote several words
    return read_text(file.path).split()
