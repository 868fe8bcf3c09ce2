"""The settings of whole experiments. Nothing here loads JAX, so a mistyped key is reported at once."""

from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from senone.core.errors import SenoneError
from senone.corpora.settings import CorpusSettings
from senone.features.atr_front_end import AtrFrontEnd
from senone.features.front_end import FrontEnd
from senone.features.quantisation import CodebookSettings
from senone.hmm.settings import MonophoneSettings, TriphoneSettings
from senone.pipeline.decoding_settings import DecodingMethod, DecodingSettings
from senone.pipeline.stages.label_sources import AlignmentSettings, LabelSource
from senone.reader.feature_index import context_of, first_file_dim
from senone.reader.settings import ReaderSettings
from senone.runtime.settings import Device, Parallel
from senone.scoring import alignment
from senone.scoring.protocols import Protocol
from senone.training.settings import TrainingSettings
from senone.training.task import inputs_and_outputs


class SystemKind(Enum):
    NETWORK = "network"
    GMM = "gmm"
    TRIPHONES = "triphones"
    DISCRETE = "discrete"


class TransformName(Enum):
    TRI2 = "tri2"
    TRI3 = "tri3"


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

    def protocol_for(self, has_timit_phones: bool) -> Protocol:
        return self.protocol or (Protocol.STANDARD if has_timit_phones else Protocol.PLAIN)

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
        self._fit_dims()

    def _fit_dims(self) -> None:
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
class DatasetJob(TrainJob):
    """A network that learns from data sets which come from no recipe's corpus, and is then scored."""

    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    scoring: ScoringSettings = field(default_factory=ScoringSettings)

    def _fit_dims(self) -> None:
        """Only the data sets tell the widths of their features."""


@dataclass(frozen=True, kw_only=True)
class Experiment(Job):
    """What every run from a corpus to an error rate has."""

    system: SystemKind = SystemKind.NETWORK
    corpus: CorpusSettings = field(default_factory=CorpusSettings)
    features: FrontEnd
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    word_decoding: DecodingSettings = field(default_factory=DecodingSettings)
    """This is for a corpus with word transcripts and a dictionary."""
    scoring: ScoringSettings = field(default_factory=ScoringSettings)

    def __post_init__(self) -> None:
        if (self.word_decoding.method, self.word_decoding.ngram_order) != (DecodingMethod.VITERBI, 2):
            raise SenoneError(
                "wordDecoding is Viterbi with a bigram; only its two lists of weights can change"
            )

    @property
    def front_ends(self) -> dict[str, FrontEnd]:
        """Each feature stream has one."""
        return {"features": self.features}


@dataclass(frozen=True, kw_only=True)
class NetworkExperiment(TrainJob, Experiment):
    """`senone run` with a network."""

    alignment: AlignmentSettings = field(default_factory=AlignmentSettings)
    stream_features: dict[str, FrontEnd] = field(default_factory=dict)
    """The front ends of the streams that do not take `features`."""
    feature_transform: TransformName | None = None
    """The streams that take `features` get them as these triphones do: through LDA and MLLT, or fMLLR too."""
    stream_labels: dict[str, LabelSource] = field(default_factory=dict)
    """These streams of labels have another source than the one that `label_source` gives by default."""
    hop_search: bool = False
    """Pick each utterance's frame shift from its labels, as the published ATR503 script does."""
    published: str | None = None
    """The table in `recipes/timit/published` that a run on standard TIMIT is shown beside."""

    def __post_init__(self) -> None:
        in_step = {name: each.in_step_with(self.features) for name, each in self.stream_features.items()}
        if self.reader.feature_streams.keys() - in_step.keys():  # else no stream takes `features`
            object.__setattr__(self, "stream_features", in_step)
        if self.feature_transform and (self.hop_search or not self.transformed_streams):
            raise SenoneError("featureTransform needs a stream that takes `features`, and hopSearch=false")
        TrainJob.__post_init__(self)
        Experiment.__post_init__(self)
        inputs, _ = inputs_and_outputs(self)
        self._fit_bands(inputs)
        if strangers := sorted(self.stream_features.keys() - self.reader.feature_streams.keys()):
            raise SenoneError(f"streamFeatures.{strangers[0]} is not one of the reader's feature streams")
        if strangers := sorted(self.stream_labels.keys() - self.reader.label_streams.keys()):
            raise SenoneError(f"streamLabels.{strangers[0]} is not one of the reader's label streams")
        unusual = {
            name: each for name, each in self.stream_labels.items() if each != self._usual_source(name)
        }
        object.__setattr__(self, "stream_labels", unusual)
        for key, block in (("reader", self.reader), ("cvReader", self.cv_reader)):
            for name, stream in block.feature_streams.items() if block else ():
                if stream.scp_file:
                    raise SenoneError(
                        f"`run` makes the features itself; for {key}.{name}.scpFile, use `senone train`"
                    )
        is_ctc = all(stream.phone_boundaries for stream in self.reader.label_streams.values())
        if self.hop_search and not (is_ctc and isinstance(self.features, AtrFrontEnd)):
            raise SenoneError("hopSearch=true suits only CTC on features=atr; set hopSearch=false")
        if is_ctc and self.alignment.source != "gmm":
            raise SenoneError("this recipe learns no states, so alignment.source has no effect; leave it out")

    @property
    def phone_stream(self) -> str | None:
        """This is the first learnt stream that is made of phones or their states."""
        labels = self.reader.label_streams
        learnt = self.outputs or [name for name in labels if name not in self.inputs]
        return next(
            (name for name in learnt if name in labels and self.label_source(name).is_of_phones), None
        )

    @property
    def front_ends(self) -> dict[str, FrontEnd]:
        return {name: self.stream_features.get(name, self.features) for name in self.reader.feature_streams}

    @property
    def transformed_streams(self) -> list[str]:
        streams = self.reader.feature_streams if self.feature_transform else ()
        return [name for name in streams if name not in self.stream_features]

    @property
    def transforming_triphones(self) -> TriphoneSettings:
        """They have the aligner's keys, so that a system which does both jobs is trained once."""
        assert self.feature_transform
        return getattr(self.alignment, "triphones", TriphoneSettings()).up_to(self.feature_transform.value)

    def label_source(self, stream: str) -> LabelSource:
        return self.stream_labels.get(stream) or self._usual_source(stream)

    def _usual_source(self, stream: str) -> LabelSource:
        """Transcripts are phones. Any other stream takes the source of its own name, or else states."""
        if self.reader.label_streams[stream].phone_boundaries:
            return LabelSource("phones")
        return LabelSource(stream if stream in LabelSource.variants.keys() - {"phones"} else "states")

    @property
    def may_align(self) -> bool:
        """Tell whether any stream learns states, or needs times that the corpus may lack."""
        sources = {name: self.label_source(name).source for name in self.reader.label_streams}
        return any(
            each == "states" or (each == "phones" and self.needs_times(n)) for n, each in sources.items()
        )

    def needs_times(self, stream: str) -> bool:
        """Tell whether a stream of transcripts cannot do without the times of its labels."""
        return bool(self.reader.row_length) or (stream in self.outputs and self.outputs[stream].needs_times)

    def block(self, split: str) -> ReaderSettings:
        """Give the reader block of train, dev or test."""
        return self.reader if split == "train" else self.cv_reader or self.reader

    def frame_dim(self, stream: str) -> int:
        front_end = self.stream_features.get(stream, self.features)
        if stream in self.transformed_streams and (lda := self.transforming_triphones.lda):
            return min(lda.dim, front_end.kind.num_statics(front_end.dim) * (2 * lda.context + 1))
        return front_end.dim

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
                values = width * (sum(context_of(name, streams[name], width, "this recipe")) + 1)
                if values % bands or name in self.transformed_streams:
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

    @property
    def parallel(self) -> Parallel:
        return Parallel()


@dataclass(frozen=True, kw_only=True)
class GmmExperiment(HmmExperiment):
    """`senone run` with Gaussian monophones."""

    system: SystemKind = SystemKind.GMM
    gmm: MonophoneSettings = field(default_factory=MonophoneSettings)


@dataclass(frozen=True, kw_only=True)
class TriphoneExperiment(HmmExperiment):
    """`senone run` with tied-state triphones."""

    system: SystemKind = SystemKind.TRIPHONES
    triphones: TriphoneSettings = field(default_factory=TriphoneSettings)


@dataclass(frozen=True, kw_only=True)
class DiscreteExperiment(HmmExperiment):
    """`senone run` with discrete HMMs."""

    system: SystemKind = SystemKind.DISCRETE
    label_script: str | None = None
    """An HLEd script for the corpus's labels: a file, or the name of one in `recipes/htk` without `.led`."""
    discrete: DiscreteSettings = field(default_factory=DiscreteSettings)


AnyExperiment = NetworkExperiment | GmmExperiment | TriphoneExperiment | DiscreteExperiment
ScoredJob = AnyExperiment | DatasetJob
EXPERIMENTS: dict[SystemKind, type[AnyExperiment]] = {
    kind.system: kind for kind in (NetworkExperiment, GmmExperiment, TriphoneExperiment, DiscreteExperiment)
}
