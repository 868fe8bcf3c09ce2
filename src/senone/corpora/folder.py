"""Anyone's corpus isaudio files below a folder, with label files, an MLF, or transcripts and a dictionary."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from senone.core.errors import Faults, InputError, first_few
from senone.core.files import numbered_lines
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus, phones_of
from senone.corpora.layout import Place, places_of
from senone.corpora.pairing import checked_pairs, utterance_keys
from senone.corpora.settings import RootedSettings, TimeUnit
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
from senone.scoring.protocols import are_timit_phones

LABEL_SUFFIXES = (".lab", ".phn")


@dataclass(frozen=True, kw_only=True)
class FolderSettings(RootedSettings):
    label_folder: Path | None = None
    """The label files are here, from the root."""
    label_format: LabelFormat | None = None
    """By default it is TIMIT for `.phn`, ESPS for a file with a `#` line, and otherwise HTK."""
    time_unit: TimeUnit | None = None
    """The times in `start end phone` lines are in this unit. By default the label format decides."""
    mlf: tuple[Path, ...] = ()
    """These master label files of phones take the place of label files."""
    transcripts: tuple[Path, ...] = ()
    """These files of word transcripts take the place of label files."""
    dictionary: tuple[Path, ...] = ()
    """These files give the pronunciations of the words in `transcripts`."""
    # The stored runs of other corpora may say false.
    speaker_folders: bool | None = field(default=None, metadata={"stored_defaults": (False,)})
    """If true, each audio file's own folder is its speaker. By default the layout tells sets and speakers."""

    def faults(self) -> Iterator[str]:
        yield from super().faults()
        if bool(self.transcripts) != bool(self.dictionary):
            yield "corpus.transcripts and corpus.dictionary go together; give both or neither"
        if self.time_unit and self.label_format is LabelFormat.ESPS:
            yield "corpus.timeUnit does not apply to corpus.labelFormat=esps, which is in seconds"
        sources = (self.mlf, self.transcripts, self.label_folder or self.label_format or self.time_unit)
        if sum(map(bool, sources)) > 1:
            yield (
                "labels come from one place: corpus.mlf, corpus.transcripts, or label files "
                "(corpus.labelFolder, corpus.labelFormat, corpus.timeUnit); give the keys of only one"
            )

    def load(self, progress: Progress, faults: Faults) -> Corpus:
        root = self.folder
        files = files_below(root, AUDIO_SUFFIXES + LABEL_SUFFIXES)
        audio = recordings_among(files, root)
        remarks: list[str] = []
        dictionary = read_dictionaries(self.dictionary, self.transcripts)
        entries = read_mlf_entries(self.mlf, faults) | read_transcripts(self.transcripts, faults)
        labels = list(entries) if self.mlf or dictionary else _label_files(root, files, self)
        pairs = checked_pairs(root, audio, labels, self.partial, faults, remarks)

        def read(place: Found, rate: int) -> Labels:
            if dictionary:
                return pronounce(entries[place], dictionary)
            return entries[place] if self.mlf else _read_label_file(place, self, rate)

        recordings = [recording for recording, _ in pairs]
        keys = utterance_keys(recordings)
        layout = dict(zip(keys, _places(recordings, self, remarks), strict=True))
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
        utterances = UtteranceReader(progress, faults, remarks).read(drafts, self.sample_rate)

        phones = phones_of(utterances)
        has_timit_phones = are_timit_phones(phones)
        if has_timit_phones:
            utterances = [replace(each, segments=spelt_as_cntk(each.segments)) for each in utterances]
            phones = phones_of(utterances)
            remarks.append("The labels are TIMIT's phones, so its scoring protocols apply.")
        if dictionary:  # alignment may choose any pronunciation of the words that are spoken
            spoken = {word for utterance in utterances if utterance.segments for word in utterance.words}
            variants = {phone for word in spoken for each in dictionary[word] for phone in each.models}
            phones = tuple(sorted(variants.union(phones)))
        folder_sets = {key: layout[key].set_name for key in keys} if self.speaker_folders is None else None
        split = split_corpus(utterances, self, remarks, folder_sets)
        return Corpus(
            f"own corpus ({root.resolve().name})",
            *split,
            phones,
            has_timit_phones=has_timit_phones,
            remarks=tuple(remarks),
            dictionary=dictionary,
        )


def _places(recordings: list[Found], settings: FolderSettings, remarks: list[str]) -> list[Place]:
    if settings.speaker_folders is not None:
        return [
            Place("", Path(each.path).parent.name if settings.speaker_folders else "") for each in recordings
        ]
    places = places_of(recordings)
    if speakers := sorted({place.speaker for place in places} - {""}):
        remarks.append(f"Each of these folders is taken for one speaker: {first_few(speakers)}.")
    return places


def _label_files(root: Path, files: list[Found], settings: FolderSettings) -> list[Found]:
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


def _read_label_file(file: Found, settings: FolderSettings, rate: int) -> Labels:
    if settings.time_unit:
        return read_labels(file.path, LabelFormat.TIMIT, settings.time_unit.per_second(rate))
    return read_labels(file.path, settings.label_format or format_of(file), rate)


def format_of(file: Found) -> LabelFormat:
    if any(line == "#" for _, line in numbered_lines(file.path)):
        return LabelFormat.ESPS
    return LabelFormat.TIMIT if file.suffix == ".phn" else LabelFormat.HTK
