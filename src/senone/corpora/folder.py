"""Anyone's corpus: audio files below a folder, with label files, an MLF, or transcripts and a dictionary."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from senone.core.errors import Faults, InputError, first_few
from senone.core.files import numbered_lines
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus, phones_of
from senone.corpora.layout import Place, places_of
from senone.corpora.pairing import checked_pairs, utterance_keys
from senone.corpora.settings import CorpusSettings
from senone.corpora.splits import split_corpus
from senone.corpora.timit import spelt_as_cntk
from senone.corpora.transcripts import (
    pronounce,
    read_dictionaries,
    read_mlf_entries,
    read_transcripts,
    spoken_words,
)
from senone.corpora.utterances import Draft, UtteranceReader
from senone.corpora.walk import AUDIO_SUFFIXES, Found, files_below, files_in, recordings_among
from senone.formats.audio import AudioSource
from senone.formats.label_file import LabelFormat, Labels, read_labels
from senone.scoring.protocols import timit_phone_map

LABEL_SUFFIXES = (".lab", ".phn")


def load_folder(root: Path, settings: CorpusSettings, progress: Progress, faults: Faults) -> Corpus:
    files = files_below(root, AUDIO_SUFFIXES + LABEL_SUFFIXES)
    audio = recordings_among(files, root)
    remarks: list[str] = []
    dictionary = read_dictionaries(settings.dictionary, settings.transcripts)
    entries = read_mlf_entries(settings.mlf, faults) | read_transcripts(settings.transcripts, faults)
    labels = list(entries) if settings.mlf or dictionary else _label_files(root, files, settings)
    pairs = checked_pairs(root, audio, labels, settings.partial, faults, remarks)

    def read(place: Found, rate: int) -> Labels:
        if dictionary:
            return pronounce(entries[place], dictionary)
        return entries[place] if settings.mlf else _read_label_file(place, settings, rate)

    recordings = [recording for recording, _ in pairs]
    keys = utterance_keys(recordings)
    layout = dict(zip(keys, _places(recordings, settings, remarks), strict=True))
    drafts = [
        Draft(
            key,
            AudioSource(Path(recording.path)),
            place,
            partial(read, place),
            speaker=layout[key].speaker,
            words=spoken_words(entries[place]) if dictionary else (),
        )
        for key, (recording, place) in sorted(zip(keys, pairs, strict=True))
    ]
    utterances = UtteranceReader(progress, faults, remarks).read(drafts, settings.sample_rate)

    phones = phones_of(utterances)
    has_timit_phones = "h#" in phones and set(phones) <= set(timit_phone_map(61))
    if has_timit_phones:
        utterances = [replace(each, segments=spelt_as_cntk(each.segments)) for each in utterances]
        phones = phones_of(utterances)
        remarks.append("The labels are TIMIT's phones, so its scoring protocols apply.")
    if dictionary:  # alignment may choose any pronunciation of the words that are spoken
        spoken = {word for utterance in utterances if utterance.segments for word in utterance.words}
        variants = {phone for word in spoken for each in dictionary[word] for phone in each.models}
        phones = tuple(sorted(variants.union(phones)))
    folder_sets = {key: layout[key].set_name for key in keys} if settings.speaker_folders is None else None
    split = split_corpus(utterances, settings, remarks, folder_sets)
    return Corpus(
        f"own corpus ({root.resolve().name})",
        *split,
        phones,
        has_timit_phones=has_timit_phones,
        remarks=tuple(remarks),
        dictionary=dictionary,
    )


def _places(recordings: list[Found], settings: CorpusSettings, remarks: list[str]) -> list[Place]:
    if settings.speaker_folders is not None:
        return [
            Place("", Path(each.path).parent.name if settings.speaker_folders else "") for each in recordings
        ]
    places = places_of(recordings)
    if speakers := sorted({place.speaker for place in places} - {""}):
        remarks.append(f"Each of these folders is taken for one speaker: {first_few(speakers)}.")
    return places


def _label_files(root: Path, files: list[Found], settings: CorpusSettings) -> list[Found]:
    if settings.label_folder:
        files = files_in(root, settings.label_folder, files, LABEL_SUFFIXES)
    labels = [file for file in files if file.suffix in LABEL_SUFFIXES]
    if not labels:
        advice = "for labels in other forms, see corpus.labelFolder, corpus.mlf and corpus.transcripts"
        raise InputError(root, f"found audio but no .lab or .phn files below this folder; {advice}")
    if settings.label_format:
        usual = ".phn" if settings.label_format is LabelFormat.TIMIT else ".lab"
        return [file for file in labels if file.suffix == usual] or labels
    return labels


def _read_label_file(file: Found, settings: CorpusSettings, rate: int) -> Labels:
    if settings.time_unit:
        return read_labels(file.path, LabelFormat.TIMIT, settings.time_unit.per_second(rate))
    return read_labels(file.path, settings.label_format or format_of(file), rate)


def format_of(file: Found) -> LabelFormat:
    if any(line == "#" for _, line in numbered_lines(file.path)):
        return LabelFormat.ESPS
    return LabelFormat.TIMIT if file.suffix == ".phn" else LabelFormat.HTK
