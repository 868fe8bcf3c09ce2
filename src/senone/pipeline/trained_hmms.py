"""Trained HMMs as HTK's own files, in the cache."""

import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from senone.core.cache import cached_stage
from senone.core.files import read_text, write_text
from senone.features.quantisation import quantise
from senone.formats.codebook import Codebook, read_codebook
from senone.formats.dictionary import write_word_list
from senone.formats.hmm_reader import read_hmm_set
from senone.formats.hmm_set import HmmSet
from senone.formats.hmm_writer import write_hmm_set
from senone.hmm.emissions import score_frames
from senone.pipeline.runs.folder import CODEBOOK_FILE, MODEL_LIST_FILE, MODELS_FILE
from senone.pipeline.settings import FrontEndSettings

_TIMING_FILE = "timing.json"


class AcousticModel(NamedTuple):
    hmms: HmmSet
    codebook: Codebook | None
    front_end: FrontEndSettings

    @classmethod
    def read(cls, folder: Path, front_end: FrontEndSettings) -> "AcousticModel":
        hmms = read_hmm_set([folder / MODELS_FILE])
        return cls(hmms, read_codebook(folder / CODEBOOK_FILE) if hmms.is_discrete else None, front_end)

    def observations(self, utterances: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The front end's features as the HMMs take them: as they are, or as codes."""
        kind, codebook = self.front_end.kind, self.codebook
        return [quantise(frames, kind, codebook) if codebook else frames for frames in utterances]

    def scores(self, utterances: Sequence[np.ndarray]) -> list[np.ndarray]:
        """From the front end's [frames, dim] features to [frames, states] log likelihoods."""
        return score_frames(self.hmms, self.observations(utterances))


class TrainedHmms(NamedTuple):
    model: AcousticModel
    folder: Path
    """In the cache. Its name changes with whatever the models depend on."""
    seconds: float

    @property
    def files(self) -> dict[str, str]:
        """The text of each HTK file that training left."""
        paths = sorted(self.folder.glob("[!.]*"))
        return {path.name: read_text(path) for path in paths if path.name != _TIMING_FILE}


def cached_hmms(inputs: object, train: Callable[[Path], HmmSet], front_end: FrontEndSettings) -> TrainedHmms:
    """Train once for these inputs. The models always come from their file, so all runs round them alike."""

    def build(folder: Path) -> None:
        began = time.perf_counter()
        hmms = train(folder)
        write_text(folder / _TIMING_FILE, json.dumps({"seconds": time.perf_counter() - began}))
        write_hmm_set(folder / MODELS_FILE, hmms)
        write_word_list(folder / MODEL_LIST_FILE, hmms.models)

    folder = cached_stage("hmms", inputs, build)
    seconds = json.loads(read_text(folder / _TIMING_FILE))["seconds"]
    return TrainedHmms(AcousticModel.read(folder, front_end), folder, seconds)
