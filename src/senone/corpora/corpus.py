"""Nothing downstream of utterances and corpora knows how a corpus lies on disk."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from senone.core.segment import Transcription
from senone.formats.audio import AudioSource
from senone.formats.dictionary import Dictionary

UNKNOWN_SPEAKERS = (
    "The speakers are unknown, so those of dev and test may also be in training, "
    "and each PER may be lower than it would be for new speakers."
)


@dataclass(frozen=True, slots=True)
class Utterance:
    key: str
    """Unique in its corpus, and made of letters, digits, `_` and `-` only, so safe in SCP and MLF lines."""
    speaker: str
    """Empty where the corpus does not tell."""
    audio: AudioSource
    num_samples: int
    rate: int
    segments: Transcription
    """The phones: at least one, and either all timed, in order, or all untimed."""
    region: str | None = None
    """TIMIT's dialect region, `dr1` to `dr8`."""
    words: tuple[str, ...] = ()
    """The word transcript, where the phones were looked up in a dictionary."""
    unfolded: Transcription = ()
    """These are the corpus's own labels, where `corpus.phoneSet` has folded `segments`."""

    @property
    def own_segments(self) -> Transcription:
        """These are the labels that hypotheses are scored against."""
        return self.unfolded or self.segments

    @property
    def seconds(self) -> float:
        return self.num_samples / self.rate

    @property
    def phones(self) -> tuple[str, ...]:
        return tuple(segment.name for segment in self.segments)

    @property
    def is_timed(self) -> bool:
        return self.segments[0].end_100ns is not None


@dataclass(frozen=True)
class Corpus:
    name: str
    """What results call it. Only the whole of TIMIT in its standard split is plain `TIMIT`."""
    train: tuple[Utterance, ...]
    dev: tuple[Utterance, ...]
    test: tuple[Utterance, ...]
    """Empty where the corpus has no test set, as in ATR503."""
    phones: tuple[str, ...]
    """Sorted, and covering all three sets."""
    is_standard_timit: bool = False
    """Whether figures may stand beside published TIMIT figures."""
    has_timit_phones: bool = False
    """Whether TIMIT's 61 phones, and so its foldings and scoring protocols, apply."""
    remarks: tuple[str, ...] = ()
    """What the user should know: what was inferred, left out or is not standard."""
    dictionary: Dictionary = field(default_factory=dict)
    """All pronunciations of the utterances' `words`, where the corpus has word transcripts."""
    folded_to: int | None = None
    """This is 48 or 39 where TIMIT's phones have been folded for training."""
    has_format_1_features: bool = False
    """A run that began in format 1 keeps its features, which take no notice of pauses."""

    @property
    def splits(self) -> dict[str, tuple[Utterance, ...]]:
        """Give the sets that are not empty, by name."""
        named = {"train": self.train, "dev": self.dev, "test": self.test}
        return {name: utterances for name, utterances in named.items() if utterances}

    @property
    def utterances(self) -> tuple[Utterance, ...]:
        return self.train + self.dev + self.test

    @property
    def is_timed(self) -> bool:
        return all(utterance.is_timed for utterance in self.utterances)


def phones_of(utterances: Iterable[Utterance]) -> tuple[str, ...]:
    """Give the phones that occur, sorted."""
    return tuple(sorted({segment.name for utterance in utterances for segment in utterance.segments}))
