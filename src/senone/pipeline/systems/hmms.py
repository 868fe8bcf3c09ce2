"""Gaussian or discrete HMMs as an acoustic model. They are kept as HTK's own files."""

import json
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from senone.core.cache import cached_stage
from senone.core.files import StoredText, read_text, write_text
from senone.core.progress import Advance, ignore_advance
from senone.core.user_code import Trust
from senone.features.quantisation import quantise
from senone.formats.codebook import read_codebook
from senone.formats.dictionary import write_word_list
from senone.formats.hmm_reader import read_hmm_set
from senone.formats.hmm_set import HmmSet
from senone.formats.hmm_writer import write_hmm_set
from senone.graphs.units import Units
from senone.hmm.emissions import Emissions, score_frames
from senone.hmm.topology import hmm_units
from senone.pipeline.runs.folder import CODEBOOK_FILE, MODEL_LIST_FILE, MODELS_FILE
from senone.pipeline.systems.acoustic import AcousticModel, Arrays, Header
from senone.reader.dataset import Dataset
from senone.search.batches import Emit

FEATURES = "features"
_TIMING_FILE = "timing.json"


class GenerativeModel(AcousticModel):
    """Its scores are the log likelihoods of one stream's frames."""

    inputs = (FEATURES,)

    @property
    @abstractmethod
    def units(self) -> Units: ...

    def log_posteriors(self, dataset: Dataset) -> list[np.ndarray]:
        """HMMs have no prior over their states, so all count as equally likely."""
        return [each - np.logaddexp.reduce(each, axis=1, keepdims=True) for each in self.scores(dataset)]


class HmmModel(GenerativeModel):
    """The models always come from their text, so that all runs round them alike."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = {name: text for name, text in files.items() if name in (MODELS_FILE, CODEBOOK_FILE)}
        self.hmms = read_hmm_set([StoredText(MODELS_FILE, files[MODELS_FILE])])
        is_discrete = self.hmms.is_discrete
        self._codebook = (
            read_codebook(StoredText(CODEBOOK_FILE, files[CODEBOOK_FILE])) if is_discrete else None
        )

    @property
    def units(self) -> Units:
        return hmm_units(self.hmms)

    def scores(self, dataset: Dataset, advance: Advance = ignore_advance) -> list[np.ndarray]:
        scores = score_frames(self.hmms, self._observations(dataset))
        advance(dataset.num_frames)
        return scores

    def search_inputs(self, dataset: Dataset) -> tuple[Sequence[np.ndarray], Emit]:
        return self._observations(dataset), Emissions.of(self.hmms).scores

    def _observations(self, dataset: Dataset) -> list[np.ndarray]:
        frames, codebook = all_frames(dataset), self._codebook
        return [quantise(each, codebook.kind, codebook) for each in frames] if codebook else frames

    def stored(self) -> tuple[Header, Arrays]:
        return {"acoustic": "hmms", "files": self._files}, {}

    @classmethod
    def restore(cls, header: Header, arrays: Arrays, file: Path, trust: Trust) -> Self:
        return cls(header["files"])


def all_frames(dataset: Dataset) -> list[np.ndarray]:
    return list(map(dataset.features[FEATURES].read, range(len(dataset.keys))))


class TrainedHmms(NamedTuple):
    model: HmmModel
    files: dict[str, str]
    """Each HTK file that training left has its text here."""
    identity: str
    """This changes with whatever the models depend on."""
    seconds: float


def cached_hmms(inputs: object, train: Callable[[Path], HmmSet]) -> TrainedHmms:
    """Train once for these inputs. `train` may leave further files in the folder that it is given."""

    def build(folder: Path) -> None:
        began = time.perf_counter()
        hmms = train(folder)
        write_text(folder / _TIMING_FILE, json.dumps(time.perf_counter() - began))
        write_hmm_set(folder / MODELS_FILE, hmms)
        write_word_list(folder / MODEL_LIST_FILE, hmms.models)

    folder = cached_stage("hmms", inputs, build)
    files = {path.name: read_text(path) for path in sorted(folder.glob("[!.]*"))}
    seconds = json.loads(files.pop(_TIMING_FILE))
    return TrainedHmms(HmmModel(files), files, folder.name, seconds)
