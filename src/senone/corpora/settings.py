"""The `corpus` block of the config."""

from dataclasses import dataclass, fields
from enum import Enum
from pathlib import Path

from senone.core.errors import Faults, SenoneError
from senone.core.segment import TICKS_PER_SECOND
from senone.formats.label_file import LabelFormat


class CorpusName(Enum):
    SAMPLE = "sample"
    TIMIT = "timit"
    ATR503 = "atr503"
    FOLDER = "folder"


class TimeUnit(Enum):
    SECONDS = "seconds"
    MILLISECONDS = "milliseconds"
    SAMPLES = "samples"
    HTK = "100ns"

    def per_second(self, sample_rate: int) -> int:
        fixed = {TimeUnit.SECONDS: 1, TimeUnit.MILLISECONDS: 1000, TimeUnit.HTK: TICKS_PER_SECOND}
        return fixed.get(self, sample_rate)


# The keys that only some corpora take, by field: the key as users type it, and those corpora.
_RESTRICTED = {
    "root": ("root", (CorpusName.TIMIT, CorpusName.ATR503, CorpusName.FOLDER)),
    "partial": ("partial", (CorpusName.TIMIT, CorpusName.ATR503, CorpusName.FOLDER)),
    "include_sa": ("includeSA", (CorpusName.TIMIT,)),
    "sample_rate": ("sampleRate", (CorpusName.TIMIT, CorpusName.ATR503, CorpusName.FOLDER)),
    "label_folder": ("labelFolder", (CorpusName.ATR503, CorpusName.FOLDER)),
    "time_unit": ("timeUnit", (CorpusName.ATR503, CorpusName.FOLDER)),
    "label_format": ("labelFormat", (CorpusName.FOLDER,)),
    "mlf": ("mlf", (CorpusName.FOLDER,)),
    "transcripts": ("transcripts", (CorpusName.FOLDER,)),
    "dictionary": ("dictionary", (CorpusName.FOLDER,)),
    "speaker_folders": ("speakerFolders", (CorpusName.FOLDER,)),
}


@dataclass(frozen=True)
class CorpusSettings:
    name: CorpusName = CorpusName.SAMPLE
    root: Path | None = None
    partial: bool = False
    """Accept an incomplete TIMIT. In other corpora, leave out audio without labels, and the reverse."""
    include_sa: bool = False
    """Keep TIMIT's two SA sentences, which every speaker reads. Its results are marked."""
    train_list: Path | None = None
    """Like the next two: a file that names an utterance a line, in place of the corpus's own split."""
    dev_list: Path | None = None
    test_list: Path | None = None
    sample_rate: int | None = None
    """The rate that all audio must have. By default 16000, or for `folder` that of most of its files."""
    label_folder: Path | None = None
    """Where the label files are, from the root. ATR503's default is `label/monophone/old`."""
    label_format: LabelFormat | None = None
    """By default TIMIT for `.phn`, ESPS for a file with a `#` line, and otherwise HTK."""
    time_unit: TimeUnit | None = None
    """The unit in `start end phone` lines. ATR503's is inferred; otherwise the label format decides."""
    mlf: tuple[Path, ...] = ()
    """Master label files of phones, in place of label files."""
    transcripts: tuple[Path, ...] = ()
    """Files of word transcripts, in place of label files."""
    dictionary: tuple[Path, ...] = ()
    """The pronunciations of the words in `transcripts`."""
    speaker_folders: bool | None = None
    """Whether each audio file's own folder is its speaker. By default the layout tells sets and speakers."""

    def __post_init__(self) -> None:
        if self.speaker_folders is False and self.name is not CorpusName.FOLDER:
            object.__setattr__(self, "speaker_folders", None)  # stored runs of every corpus may say false
        with Faults() as faults:
            for cause in self._faults():
                faults.add(SenoneError(cause))

    @property
    def has_lists(self) -> bool:
        return bool(self.train_list or self.dev_list or self.test_list)

    def _faults(self) -> list[str]:
        causes = []
        given = {field.name for field in fields(self) if getattr(self, field.name) != field.default}
        for field, (key, corpora) in _RESTRICTED.items():
            if field in given and self.name not in corpora:
                takers = " or ".join(f"corpus={corpus.value}" for corpus in corpora)
                causes.append(f"corpus.{key} does not apply to corpus={self.name.value}; it is for {takers}")
        if self.root is None and self.name is not CorpusName.SAMPLE:
            causes.append(f"corpus={self.name.value} needs corpus.root=DIR, the folder that holds the corpus")
        if self.sample_rate is not None and self.sample_rate <= 0:
            causes.append(f"corpus.sampleRate must be above 0, not {self.sample_rate}")
        if bool(self.transcripts) != bool(self.dictionary):
            causes.append("corpus.transcripts and corpus.dictionary go together; give both or neither")
        if self.time_unit and self.label_format is LabelFormat.ESPS:
            causes.append("corpus.timeUnit does not apply to corpus.labelFormat=esps, which is in seconds")
        sources = (self.mlf, self.transcripts, self.label_folder or self.label_format or self.time_unit)
        if sum(map(bool, sources)) > 1:
            causes.append(
                "labels come from one place: corpus.mlf, corpus.transcripts, or label files "
                "(corpus.labelFolder, corpus.labelFormat, corpus.timeUnit); give the keys of only one"
            )
        return causes
