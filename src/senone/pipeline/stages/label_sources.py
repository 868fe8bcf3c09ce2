"""Where the labels of a network's stream come from. These are settings, so nothing here loads JAX."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from senone.core.choice import Choice
from senone.core.errors import SenoneError
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus
from senone.features.front_end import FrontEnd
from senone.graphs.units import Units
from senone.hmm.settings import MonophoneSettings, TriphoneSettings

if TYPE_CHECKING:
    from senone.pipeline.stages.alignments import Aligner
    from senone.pipeline.stages.targets import TargetMaker, Targets

ALIGNMENTS = {
    "gmm": f"{__name__}:GmmAlignment",
    "split": f"{__name__}:SplitAlignment",
    **dict.fromkeys(("tri1", "tri2", "tri3"), f"{__name__}:TriphoneAlignment"),
    "network": f"{__name__}:NetworkAlignment",
}
LABEL_SOURCES = {
    "states": f"{__name__}:States",
    "phones": f"{__name__}:Phones",
    "regions": f"{__name__}:Regions",
}


@dataclass(frozen=True)
class AlignmentSettings(Choice):
    """The `alignment` block says how the frames of a corpus get their states."""

    block, chosen_by, variants = "alignment", "source", ALIGNMENTS

    source: str = "gmm"
    features: FrontEnd | None = None
    """This is the Gaussian aligner's front end. Null takes the network's, or MFCCs to time phones alone."""

    def aligner(self, corpus: Corpus, usual_front_end: FrontEnd, progress: Progress) -> "Aligner":
        raise NotImplementedError

    def states(self, maker: "TargetMaker") -> "Targets":
        return maker.aligned_states()


@dataclass(frozen=True)
class GmmAlignment(AlignmentSettings):
    """Gaussian monophones are trained, and align."""

    gmm: MonophoneSettings = field(default_factory=MonophoneSettings)

    def aligner(self, corpus: Corpus, usual_front_end: FrontEnd, progress: Progress) -> "Aligner":
        from senone.pipeline.stages.alignments import gaussian_aligner

        return gaussian_aligner(corpus, self.features or usual_front_end, self.gmm, progress)


@dataclass(frozen=True)
class SplitAlignment(GmmAlignment):
    """Each phone is split into three equal states. Only untimed phones need the Gaussian aligner first."""

    def states(self, maker: "TargetMaker") -> "Targets":
        return maker.split_states()


@dataclass(frozen=True)
class TriphoneAlignment(AlignmentSettings):
    """Triphones are trained up to the stage that `source` names, and their tied states are the labels."""

    triphones: TriphoneSettings = field(default_factory=TriphoneSettings)

    def __post_init__(self) -> None:
        for key in ("lda", "fmllr"):
            if getattr(self.triphones, key) and not getattr(self.triphones.up_to(self.source), key):
                raise SenoneError(f"alignment.triphones.{key} does not apply to alignment={self.source}")

    def aligner(self, corpus: Corpus, usual_front_end: FrontEnd, progress: Progress) -> "Aligner":
        from senone.pipeline.stages.triphones import triphone_aligner

        settings = self.triphones.up_to(self.source)
        return triphone_aligner(corpus, self.features or usual_front_end, settings, progress)


@dataclass(frozen=True)
class NetworkAlignment(AlignmentSettings):
    """The model of a finished run aligns."""

    run: Path | None = None

    def __post_init__(self) -> None:
        if not self.run:
            raise SenoneError("alignment.source=network needs alignment.run=DIR, the run that aligns")

    def aligner(self, corpus: Corpus, usual_front_end: FrontEnd, progress: Progress) -> "Aligner":
        from senone.pipeline.stages.alignments import stored_aligner

        assert self.run
        return stored_aligner(corpus, self.run)


@dataclass(frozen=True)
class LabelSource(Choice):
    """A block of `streamLabels` says what a stream learns, unless the reader gives it an MLF."""

    chosen_by, variants = "source", LABEL_SOURCES
    is_of_phones = True

    source: str = "states"

    def names(self, corpus: Corpus) -> tuple[str, ...]:
        """Give the labels that a user's own MLF for this stream may have."""
        raise NotImplementedError

    def targets(self, maker: "TargetMaker", stream: str) -> "Targets":
        raise NotImplementedError


class States(LabelSource):
    """Each frame has an HMM state, from `alignment`."""

    def names(self, corpus: Corpus) -> tuple[str, ...]:
        return Units.of_states(corpus.phones).names

    def targets(self, maker: "TargetMaker", stream: str) -> "Targets":
        return maker.recipe.alignment.states(maker)


class Phones(LabelSource):
    """Each utterance has its transcript, for CTC."""

    def names(self, corpus: Corpus) -> tuple[str, ...]:
        """The blank comes last, under a name that no phone has."""
        blank = "_"
        while blank in corpus.phones:
            blank += "_"
        return (*corpus.phones, blank)

    def targets(self, maker: "TargetMaker", stream: str) -> "Targets":
        return maker.phones(self.names(maker.corpus), maker.recipe.needs_times(stream))


class Regions(LabelSource):
    """Each frame has the dialect region of its TIMIT speaker."""

    is_of_phones = False

    def names(self, corpus: Corpus) -> tuple[str, ...]:
        return tuple(f"dr{number}" for number in range(1, 9))

    def targets(self, maker: "TargetMaker", stream: str) -> "Targets":
        return maker.regions(self.names(maker.corpus))
