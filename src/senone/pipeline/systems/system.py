"""A system is all that it takes to turn audio into labels, and it is stored as one file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from senone.core.files import StrPath
from senone.core.plain import from_plain, to_plain
from senone.core.progress import Progress
from senone.core.segment import FRAME_100NS
from senone.core.user_code import Trust
from senone.corpora.corpus import Corpus
from senone.features.front_end import FrontEnd
from senone.formats.tensor_file import read_tensors, write_tensors
from senone.graphs.units import Units
from senone.pipeline.decoding import Decoder, Tuned
from senone.pipeline.stages.features import FeatureArchive
from senone.pipeline.stages.transformed import TransformedArchive
from senone.pipeline.systems.acoustic import AcousticModel, Arrays, Header, arrays_under, named_under
from senone.pipeline.systems.feature_transform import FeatureTransform
from senone.pipeline.systems.format_1 import migrated
from senone.pipeline.systems.hmms import HmmModel
from senone.pipeline.systems.network import NetworkModel
from senone.pipeline.systems.triphones import TriphoneModel
from senone.reader.dataset import Dataset
from senone.training.stored_model import MODEL_KIND, model_file

PHONES, WORDS = "phones", "words"

_ACOUSTIC_MODELS: dict[str, type[AcousticModel]] = {
    "network": NetworkModel,
    "hmms": HmmModel,
    "triphones": TriphoneModel,
}


@dataclass(frozen=True)
class System:
    """A model that learnt from features, or that is the checkpoint of an epoch, has only its first part."""

    acoustic: AcousticModel
    front_ends: Mapping[str, FrontEnd] = field(default_factory=dict)
    """Each feature stream has one."""
    sample_rate: int | None = None
    units: Units | None = None
    decoders: Mapping[str, Tuned] = field(default_factory=dict)
    """There is one for `PHONES`, and there may be one for `WORDS`."""
    transforms: Mapping[str, FeatureTransform] = field(default_factory=dict)
    """A network reads these streams through the transforms of a triphone system."""

    @property
    def period_100ns(self) -> int:
        """This is the time from one row of scores to the next. A caller's own frames are 10 ms apart."""
        if not self.front_ends:
            return FRAME_100NS * self.acoustic.frame_stride
        front_end = self.front_ends[self.acoustic.inputs[0]]
        return front_end.true_period_100ns(self.sample_rate or 0) * self.acoustic.frame_stride

    def features_of(self, corpus: Corpus, split: str, progress: Progress) -> Dataset:
        """Make what the acoustic model reads of a corpus's set."""
        archives = {
            name: FeatureArchive(corpus, split, self.front_ends[name], progress, self.sample_rate)
            for name in self.acoustic.inputs
        }
        for name in archives.keys() & self.transforms:
            archives[name] = TransformedArchive.by(archives[name], self.transforms[name])
        return Dataset({name: archive.source() for name, archive in archives.items()}, {})

    def save(self, path: StrPath) -> None:
        header, own = self.acoustic.stored()
        arrays, decoders = dict(own), {}
        for name, (decoder, weights) in self.decoders.items():
            decoders[name], graph = decoder.stored(weights)
            arrays |= named_under(f"decoders/{name}", graph)
        for name, transform in self.transforms.items():
            header.setdefault("transforms", {})[name], values = transform.stored()
            arrays |= named_under(f"transforms/{name}", values)
        header |= {"front_ends": to_plain(self.front_ends), "sample_rate": self.sample_rate}
        header |= {"units": self.units and self.units.stored(), "decoders": decoders}
        write_tensors(path, MODEL_KIND, header, arrays)

    @classmethod
    def load(cls, run: StrPath, trust: Trust = ()) -> "System":
        """Open a run's folder or a model file. `trust` names the user's code that it may import."""
        file = model_file(run)
        header, arrays = read_tensors(file, MODEL_KIND, migrated)
        decoders = {}
        for name, description in header.get("decoders", {}).items():
            decoders[name] = Decoder.restore(description, arrays_under(f"decoders/{name}", arrays))
        return cls(
            _ACOUSTIC_MODELS[header["acoustic"]].restore(header, arrays, file, trust),
            from_plain(dict[str, FrontEnd], header.get("front_ends", {})),
            header.get("sample_rate"),
            Units.restore(header["units"]) if header.get("units") else None,
            decoders,
            _transforms(header, arrays),
        )


def stored_transforms(run: StrPath) -> dict[str, FeatureTransform]:
    """Read a stored system's transforms alone, which takes none of the user's code."""
    return _transforms(*read_tensors(model_file(run), MODEL_KIND, migrated))


def _transforms(header: Header, arrays: Arrays) -> dict[str, FeatureTransform]:
    return {
        name: FeatureTransform.restore(each, arrays_under(f"transforms/{name}", arrays))
        for name, each in header.get("transforms", {}).items()
    }
