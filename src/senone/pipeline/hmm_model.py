"""A run's HMMs as one file, with all that is needed to use them."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from senone.core.files import StrPath, write_text
from senone.core.plain import from_plain, to_plain
from senone.formats.tensor_file import kind_of, read_tensors, write_tensors
from senone.pipeline.decoding import Decoder
from senone.pipeline.decoding_settings import DecodingWeights
from senone.pipeline.runs.folder import CODEBOOK_FILE, MODELS_FILE
from senone.pipeline.settings import FrontEndSettings
from senone.pipeline.trained_hmms import AcousticModel, TrainedHmms

_KIND = "HMM model"


@dataclass(frozen=True)
class _Header:
    front_end: FrontEndSettings
    files: dict[str, str]
    decoders: dict[str, Any]
    sample_rate: int


class HmmModel(NamedTuple):
    acoustic: AcousticModel
    decoders: dict[str, tuple[Decoder, DecodingWeights]]
    """For "phones" and, if there was a dictionary, for "words"."""
    sample_rate: int

    @classmethod
    def load(cls, path: StrPath) -> "HmmModel":
        plain, arrays = read_tensors(path, _KIND)
        header = from_plain(_Header, plain)
        with tempfile.TemporaryDirectory() as folder:
            for name in header.files.keys() & {MODELS_FILE, CODEBOOK_FILE}:
                write_text(Path(folder, name), header.files[name])
            acoustic = AcousticModel.read(Path(folder), header.front_end)
        decoders = {}
        for unit, description in header.decoders.items():
            own = {name.partition("/")[2]: x for name, x in arrays.items() if name.startswith(f"{unit}/")}
            decoders[unit] = Decoder.restore(description, own)
        return cls(acoustic, decoders, header.sample_rate)


def is_hmm_model(path: StrPath) -> bool:
    return kind_of(path) == _KIND


def save_hmm_model(
    path: StrPath,
    trained: TrainedHmms,
    decoders: Mapping[str, tuple[Decoder, DecodingWeights]],
    sample_rate: int,
) -> None:
    """Write what `HmmModel.load` reads."""
    files = {name: text for name, text in trained.files.items() if name in (MODELS_FILE, CODEBOOK_FILE)}
    descriptions, arrays = {}, dict[str, np.ndarray]()
    for unit, (decoder, weights) in decoders.items():
        descriptions[unit], own = decoder.stored(weights)
        arrays |= {f"{unit}/{name}": values for name, values in own.items()}
    write_tensors(
        path, _KIND, to_plain(_Header(trained.model.front_end, files, descriptions, sample_rate)), arrays
    )
