"""A trained network as an acoustic model."""

from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from senone.core.plain import from_plain
from senone.core.progress import Advance, ignore_advance
from senone.core.user_code import Trust
from senone.pipeline.systems.acoustic import AcousticModel, Arrays, Header
from senone.reader.dataset import Dataset
from senone.runtime.settings import Precision
from senone.training.inference import LOG_POSTERIOR, SCALED_LOG_LIKELIHOOD, Inference
from senone.training.stored_model import Model


class NetworkModel(AcousticModel):
    """Its scores are those of its first output: logits less the log prior, which CTC does not have."""

    def __init__(self, model: Model, precision: Precision) -> None:
        self.model, self._precision = model, precision

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.model.task.inputs

    @property
    def frame_stride(self) -> int:
        return self.model.task.model.frame_stride

    @cached_property
    def _inference(self) -> Inference:
        return Inference(self.model.task, self.model.network, self._precision)

    def scores(self, dataset: Dataset, advance: Advance = ignore_advance) -> list[np.ndarray]:
        return list(self._inference.values(dataset, SCALED_LOG_LIKELIHOOD, advance))

    def log_posteriors(self, dataset: Dataset) -> list[np.ndarray]:
        return list(self._inference.values(dataset, LOG_POSTERIOR))

    def stored(self) -> tuple[Header, Arrays]:
        header, arrays = self.model.stored()
        return header | {"precision": self._precision.value}, arrays

    @classmethod
    def restore(cls, header: Header, arrays: Arrays, file: Path, trust: Trust) -> Self:
        precision = from_plain(Precision, header.get("precision", Precision.FLOAT32.value))
        return cls(Model.restore(header, arrays, file, trust), precision)
