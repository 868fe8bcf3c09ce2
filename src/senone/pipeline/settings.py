"""The settings of whole experiments. Nothing here loads JAX, so a mistyped key is reported at once."""

from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from senone.core.errors import SenoneError
from senone.corpora.corpus import Corpus
from senone.corpora.settings import CorpusSettings
from senone.features.atr_front_end import AtrFrontEnd
from senone.features.front_end import FrontEndSettings as FrontEndSettings
from senone.features.quantisation import CodebookSettings
from senone.hmm.settings import MonophoneSettings
from senone.pipeline.decoding_settings import DecodingMethod, DecodingSettings
from senone.reader.feature_index import context_of, first_file_dim
from senone.runtime.settings import Device
from senone.scoring import alignment
from senone.scoring.protocols import Protocol
from senone.training.settings import TrainingSettings
from senone.training.task import inputs_and_outputs

REGIONS_STREAM = "regions"


class System(Enum):
    NETWORK = "network"
    GMM = "gmm"
    DISCRETE = "discrete"


class AlignmentSource(Enum):
    GMM = "gmm"
    SPLIT = "split"
    NETWORK = "network"


@dataclass(frozen=True)
class AlignmentSettings:
    """Where a hybrid network's frame labels come from, unless the reader has an MLF."""

    source: AlignmentSource = AlignmentSource.GMM
    features: FrontEndSettings | None = None
    """The GMM's front end. Null takes the network's, or MFCCs where the GMM only times the phones."""
    gmm: MonophoneSettings = field(default_factory=MonophoneSettings)
    run: Path | None = None
    """The finished run whose network realigns."""

    def __post_init__(self) -> None:
        if (self.source is AlignmentSource.NETWORK) != bool(self.run):
            raise SenoneError("alignment.source=network and alignment.run=DIR go together")


@dataclass(frozen=True)
class DiscreteSettings:
    codebook: CodebookSettings = field(default_factory=CodebookSettings)
    """The number of its `sizes` is that of the streams, which are split in HTK's standard way."""
    num_states: int = 3
    segment_rounds: int = 10
    """The most rounds of HInit, and of HRest."""
    passes: int = 1
    """Of HERest."""
    probability_floor: float = 3e-5
    """Of a code, in HRest and HERest."""

    def __post_init__(self) -> None:
        sizes = self.codebook.sizes
        if min(self.num_states, self.segment_rounds, len(sizes)) < 1 or self.passes < 0:
            raise SenoneError(
                "discrete.numStates and segmentRounds must be 1 or more, passes 0 or more, "
                "and codebook.sizes not empty"
            )
        if not 0 <= self.probability_floor < 1 / max(sizes):
            raise SenoneError(f"discrete.probabilityFloor must be from 0 to below 1/{max(sizes)}")


class CostsName(Enum):
    HRESULTS = "hresults"
    NIST = "nist"
    SCLITE = "sclite"
    UNIT = "unit"


@dataclass(frozen=True)
class ScoringSettings:
    protocol: Protocol | None = None
    """By default the standard one for TIMIT's phones, and the plain one for any others."""
    costs: CostsName = CostsName.HRESULTS

    def protocol_for(self, corpus: Corpus) -> Protocol:
        return self.protocol or (Protocol.STANDARD if corpus.has_timit_phones else Protocol.PLAIN)

    @property
    def alignment_costs(self) -> alignment.Costs:
        return getattr(alignment, self.costs.name)


@dataclass(frozen=True, kw_only=True)
class Job:
    recipe: str = ""
    out: Path | None = None
    """The run's folder. By default it follows from the settings."""


@dataclass(frozen=True, kw_only=True)
class TrainJob(TrainingSettings, Job):
    """`senone train`: training alone, from HTK files."""

    tensorboard: bool = False
    """Also log each epoch's figures for TensorBoard, in the run's folder."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sgd.truncated and not self.reader.truncated:
            raise SenoneError("SGD.truncated=true does not truncate by itself; set reader.truncated=true")
        if self.pretraining and not self.model.can_grow:
            raise SenoneError(
                f"pretraining grows a model layer by layer, which {self.model.type} cannot do; set it to null"
            )
        self._check_mode()
        for name in ("reader", "cv_reader"):
            if block := getattr(self, name):
                object.__setattr__(self, name, block.fitted(self.frame_dim))

    def frame_dim(self, stream: str) -> int | None:
        """Give the width of a stream's features, or None if its files do not tell."""
        features = self.reader.feature_streams.get(stream)
        return first_file_dim(features, self.reader.path_map) if features else None

    def _check_mode(self) -> None:
        """A user's module is checked once it is built, because only then does it tell its needs."""
        if not (self.model.is_causal or self.reader.whole_utterances):
            raise SenoneError(
                "this model reads later frames too, so it needs reader.truncated=false and "
                "reader.frameMode=false; recipe=timit/ctc has both"
            )
        if self.model.is_recurrent and self.reader.frame_mode:
            raise SenoneError(
                "this model reads sequences, so it needs reader.frameMode=false; recipe=timit/lstm has that"
            )


@dataclass(frozen=True, kw_only=True)
class Experiment(Job):
    """What every run from a corpus to an error rate has."""

    system: System = System.NETWORK
    corpus: CorpusSettings = field(default_factory=CorpusSettings)
    features: FrontEndSettings
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    scoring: ScoringSettings = field(default_factory=ScoringSettings)


@dataclass(frozen=True, kw_only=True)
class NetworkExperiment(TrainJob, Experiment):
    """`senone run` with a network. The pipeline fills in the readers' files."""

    alignment: AlignmentSettings = field(default_factory=AlignmentSettings)
    stream_features: dict[str, FrontEndSettings] = field(default_factory=dict)
    """The front ends of the streams that do not take `features`."""
    hop_search: bool = False
    """Pick each utterance's frame shift from its labels, as the published ATR503 script does."""
    published: str | None = None
    """The table in `recipes/timit/published` that a run on standard TIMIT is shown beside."""

    def __post_init__(self) -> None:
        in_step = {name: each.in_step_with(self.features) for name, each in self.stream_features.items()}
        if self.reader.feature_streams.keys() - in_step.keys():  # else no stream takes `features`
            object.__setattr__(self, "stream_features", in_step)
        super().__post_init__()
        inputs, _ = inputs_and_outputs(self)
        self._fit_bands(inputs)
        if strangers := sorted(self.stream_features.keys() - self.reader.feature_streams.keys()):
            raise SenoneError(f"streamFeatures.{strangers[0]} is not one of the reader's feature streams")
        is_ctc = all(stream.phone_boundaries for stream in self.reader.label_streams.values())
        if self.hop_search and not (is_ctc and isinstance(self.features, AtrFrontEnd)):
            raise SenoneError("hopSearch=true suits only CTC on features=atr; set hopSearch=false")
        if is_ctc and self.alignment.source is not AlignmentSource.GMM:
            raise SenoneError("this recipe learns no states, so alignment.source has no effect; leave it out")

    @property
    def phone_stream(self) -> str | None:
        """The first learnt stream that is made of phones or their states."""
        labels = self.reader.label_streams
        learnt = self.outputs or [name for name in labels if name not in self.inputs]
        return next((name for name in learnt if name in labels and name != REGIONS_STREAM), None)

    def front_end(self, stream: str) -> FrontEndSettings:
        return self.stream_features.get(stream, self.features)

    def frame_dim(self, stream: str) -> int:
        return self.front_end(stream).dim

    def _fit_bands(self, inputs: tuple[str, ...]) -> None:
        """Recipes take `bands` from the front end's channels, but cepstra leave none to convolve or mask."""
        streams = self.reader.feature_streams
        off: dict[str, dict[str, float]]
        off = {"model": {"bands": 0}, "augmentation": {"bands": 0, "band_warp": 0.0, "band_masks": 0}}
        for key, changes in off.items():
            block = getattr(self, key)
            bands = getattr(block, "bands", 0)
            for name in (name for name in inputs if name in streams and bands):
                width = self.frame_dim(name)
                if width * (sum(context_of(name, streams[name], width, "this recipe")) + 1) % bands:
                    if bands != getattr(self.features, "num_chans", None):
                        raise SenoneError(
                            f"{key}.bands is {bands}, which does not divide the {width} values of "
                            f"{name}; set it to the number of filter-bank channels"
                        )
                    object.__setattr__(self, key, replace(block, **changes))


@dataclass(frozen=True, kw_only=True)
class HmmExperiment(Experiment):
    seed: int = 0
    """Only recorded: nothing in training HMMs is random."""
    device: Device = Device.AUTO


@dataclass(frozen=True, kw_only=True)
class GmmExperiment(HmmExperiment):
    """`senone run` with Gaussian monophones."""

    system: System = System.GMM
    gmm: MonophoneSettings = field(default_factory=MonophoneSettings)
    word_decoding: DecodingSettings = field(default_factory=DecodingSettings)
    """For a corpus with word transcripts and a dictionary."""

    def __post_init__(self) -> None:
        if (self.word_decoding.method, self.word_decoding.ngram_order) != (DecodingMethod.VITERBI, 2):
            raise SenoneError(
                "wordDecoding is Viterbi with a bigram; only its two lists of weights can change"
            )


@dataclass(frozen=True, kw_only=True)
class DiscreteExperiment(HmmExperiment):
    """`senone run` with discrete HMMs."""

    system: System = System.DISCRETE
    label_script: str | None = None
    """An HLEd script for the corpus's labels: a file, or the name of one in `recipes/htk` without `.led`."""
    discrete: DiscreteSettings = field(default_factory=DiscreteSettings)


AnyExperiment = NetworkExperiment | GmmExperiment | DiscreteExperiment
EXPERIMENTS: dict[System, type[AnyExperiment]] = {
    kind.system: kind for kind in (NetworkExperiment, GmmExperiment, DiscreteExperiment)
}
