"""The `corpus` block says which corpus to read. Each corpus adds its own keys, in its own file."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, StrEnum
from pathlib import Path

from senone.core.choice import Choice
from senone.core.errors import Faults, SenoneError
from senone.core.progress import Progress
from senone.core.segment import TICKS_PER_SECOND
from senone.corpora.corpus import Corpus

ALL_TIMIT_PHONES, FOLDED_PHONE_SETS = 61, (48, 39)
CORPORA = {
    "sample": "senone.corpora.bundled_sample:SampleSettings",
    "timit": "senone.corpora.timit:TimitSettings",
    "atr503": "senone.corpora.atr503:Atr503Settings",
    "folder": "senone.corpora.folder:FolderSettings",
}
CorpusName = StrEnum("CorpusName", {name.upper(): name for name in CORPORA})  # type: ignore[misc]


class TimeUnit(Enum):
    SECONDS = "seconds"
    MILLISECONDS = "milliseconds"
    SAMPLES = "samples"
    HTK = "100ns"

    def per_second(self, sample_rate: int) -> int:
        fixed = {TimeUnit.SECONDS: 1, TimeUnit.MILLISECONDS: 1000, TimeUnit.HTK: TICKS_PER_SECOND}
        return fixed.get(self, sample_rate)


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(Choice):
    """Every corpus has these keys. Calling this class gives the settings of the corpus that is named.

    >>> CorpusSettings(CorpusName.TIMIT, Path("/data/TIMIT")).include_sa
    False
    """

    block, chosen_by, variants = "corpus", "name", CORPORA
    __match_args__ = ("name", "root")  # These two may be given by position.

    name: CorpusName = CorpusName["SAMPLE"]
    train_list: Path | None = None
    """Like the next two, this file names an utterance a line, in place of the corpus's own split."""
    dev_list: Path | None = None
    test_list: Path | None = None
    phone_set: int = ALL_TIMIT_PHONES
    """TIMIT's phones are trained as these 61, 48 or 39. A corpus with other phones keeps its own."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", CorpusName(self.name))
        with Faults() as faults:
            if self.phone_set not in (ALL_TIMIT_PHONES, *FOLDED_PHONE_SETS):
                faults.add(SenoneError(f"corpus.phoneSet is 61, 48 or 39, not {self.phone_set}"))
            for cause in self.faults():
                faults.add(SenoneError(cause))

    @property
    def has_lists(self) -> bool:
        return bool(self.train_list or self.dev_list or self.test_list)

    def faults(self) -> Iterator[str]:
        """Yield what is wrong with these settings, without reading any file."""
        yield from ()

    def load(self, progress: Progress, faults: Faults) -> Corpus:
        """Read and split the corpus, and note the faults of single files. `load_corpus` checks the rest."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class RootedSettings(CorpusSettings):
    """A corpus in a folder of the user's has these keys too."""

    root: Path | None = None
    partial: bool = False
    """Accept an incomplete TIMIT. In other corpora, leave out audio without labels, and the reverse."""
    sample_rate: int | None = None
    """All audio must have this rate. By default it is 16000, or for `folder` that of most of its files."""

    @property
    def folder(self) -> Path:
        assert self.root
        return self.root.expanduser()

    def faults(self) -> Iterator[str]:
        if self.root is None:
            yield f"corpus={self.name} needs corpus.root=DIR, the folder that holds the corpus"
        if self.sample_rate is not None and self.sample_rate <= 0:
            yield f"corpus.sampleRate must be above 0, not {self.sample_rate}"
