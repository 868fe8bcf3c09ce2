"""Tied-state triphones as an acoustic model. They are kept as arrays, with their features' transform."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from senone.core.progress import Advance, ignore_advance
from senone.core.user_code import Trust
from senone.graphs.units import Units
from senone.hmm.emissions import score_frames
from senone.hmm.mixtures import Mixtures
from senone.hmm.triphones import Triphones
from senone.pipeline.systems.acoustic import Arrays, Header, arrays_under, named_under
from senone.pipeline.systems.feature_transform import FeatureTransform
from senone.pipeline.systems.hmms import FEATURES, GenerativeModel
from senone.reader.dataset import Dataset
from senone.search.batches import Emit


@dataclass(frozen=True, eq=False)
class TriphoneModel(GenerativeModel):
    hmms: Triphones
    transform: FeatureTransform

    @property
    def units(self) -> Units:
        return self.hmms.units

    def scores(self, dataset: Dataset, advance: Advance = ignore_advance) -> list[np.ndarray]:
        scores = score_frames(self.hmms.mixtures.emissions, self.transform(dataset.features[FEATURES]))
        advance(dataset.num_frames)
        return scores

    def search_inputs(self, dataset: Dataset) -> tuple[Sequence[np.ndarray], Emit]:
        return self.transform(dataset.features[FEATURES]), self.hmms.mixtures.emissions.scores

    def stored(self) -> tuple[Header, Arrays]:
        hmms, (transform, its_arrays) = self.hmms, self.transform.stored()
        header = {"acoustic": "triphones", "phones": hmms.phones, "transform": transform}
        arrays: dict[str, np.ndarray] = {"senones": hmms.senones.astype(np.int32), "stay": hmms.stay}
        arrays |= named_under("mixtures", vars(hmms.mixtures))
        return header, arrays | named_under("transform", its_arrays)

    @classmethod
    def restore(cls, header: Header, arrays: Arrays, file: Path, trust: Trust) -> Self:
        mixtures = Mixtures(**arrays_under("mixtures", arrays))
        hmms = Triphones(
            tuple(header["phones"]), arrays["senones"].astype(np.int64), arrays["stay"], mixtures
        )
        return cls(hmms, FeatureTransform.restore(header["transform"], arrays_under("transform", arrays)))
