"""The states of each training and dev utterance, with their times, found by a system and cached."""

import logging
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from senone.core.cache import cached_stage
from senone.core.errors import InputError, first_few
from senone.core.progress import Progress
from senone.core.segment import TICKS_PER_SECOND
from senone.corpora.corpus import Corpus, Utterance
from senone.corpora.trainable import check_alignable
from senone.features.front_end import FrontEnd
from senone.formats.tensor_file import read_tensors, write_tensors
from senone.graphs.lexicon import one_model_words
from senone.graphs.phone_loop import NO_PHONE
from senone.graphs.units import Units
from senone.hmm.settings import MonophoneSettings
from senone.hmm.topology import hmm_units
from senone.pipeline.decoding.aligner import align
from senone.pipeline.decoding.words import forced_words, forcing_dictionary
from senone.pipeline.runs.identity import file_digests
from senone.pipeline.stages.features import FeatureArchive, frame_centres
from senone.pipeline.stages.monophones import trained_monophones
from senone.pipeline.systems.hmms import FEATURES
from senone.pipeline.systems.network import NetworkModel
from senone.pipeline.systems.system import System
from senone.reader.dataset import Dataset
from senone.training.stored_model import model_file

logger = logging.getLogger(__name__)

_REVISION = 2
"""Raise this when alignments change, so that cached ones are made again."""
_FILE = "alignments.safetensors"


class Aligner(NamedTuple):
    """A system that aligns, of which all but the slow part is known at once."""

    description: str
    units: Units
    trained: Callable[[], tuple[System, str]]
    """This gives the system, and a name that changes whenever the system does."""


class States(NamedTuple):
    """Each array has an entry for each state of an utterance, in order."""

    columns: np.ndarray
    starts_100ns: np.ndarray
    begins_phone: np.ndarray


class Alignments(NamedTuple):
    states: dict[str, States]
    unaligned: tuple[str, ...] = ()
    """These utterances have no path, so their states are spread evenly."""
    tied_units: Units | None = None
    """The columns are these, and not the aligner's own, where its training tied the states."""


def gaussian_aligner(
    corpus: Corpus, front_end: FrontEnd, settings: MonophoneSettings, progress: Progress
) -> Aligner:
    check_alignable(corpus, front_end.num_frames, settings.num_states)

    def trained() -> tuple[System, str]:
        hmms = trained_monophones(corpus, front_end, settings, progress)
        return System(hmms.model, {FEATURES: front_end}, None, hmm_units(hmms.model.hmms)), hmms.identity

    units = Units.of_states(corpus.phones, settings.num_states)
    return Aligner(f"{settings.mixtures[-1]}-Gaussian monophones", units, trained)


def stored_aligner(corpus: Corpus, run: Path) -> Aligner:
    file = model_file(run)
    system = System.load(file)
    if not (system.front_ends and system.units) or system.units.blank is not None:
        raise InputError(file, "cannot align: alignment.run must be a `senone run` of a hybrid recipe")
    if missing := [phone for phone in corpus.phones if phone not in system.units.models]:
        raise InputError(file, f"cannot align this corpus: it has no outputs for {first_few(missing)}")
    num_states = min(len(system.units.columns(phone)) for phone in corpus.phones)
    check_alignable(corpus, system.front_ends[system.acoustic.inputs[0]].num_frames, num_states)
    return Aligner(f"the network of {run}", system.units, lambda: (system, file_digests([file])[file]))


def even_alignments(corpus: Corpus, units: Units) -> Alignments:
    """Give alignments that need no model, with which a recipe can be checked."""
    return Alignments({u.key: _even_states(u, units) for u in corpus.train + corpus.dev})


def forced_alignments(corpus: Corpus, aligner: Aligner, progress: Progress) -> Alignments:
    """Align train and dev. Words may take any of their pronunciations, and pauses between them."""
    (system, identity), utterances = aligner.trained(), corpus.train + corpus.dev
    dictionary = forcing_dictionary(corpus) if corpus.dictionary else one_model_words(corpus.phones)
    transcripts = {u.key: forced_words(u) if corpus.dictionary else u.phones for u in utterances}
    units, front_end = system.units or aligner.units, system.front_ends[system.acoustic.inputs[0]]

    def build(folder: Path) -> None:
        found, unaligned = [], []
        for split in ("train", "dev"):
            members = corpus.splits[split]
            dataset, paths = system.features_of(corpus, split, progress), []
            with progress.task(f"Aligning {split}", len(members)) as advance:
                for part in _parts(dataset, system):
                    frames, emit = system.acoustic.search_inputs(part)
                    paths += align(
                        units, dictionary, [transcripts[key] for key in part.keys], frames, emit, advance
                    )
            for utterance, path in zip(members, paths, strict=True):
                if path is None:
                    found.append(_even_states(utterance, units))
                    unaligned.append(utterance.key)
                    continue
                centres = frame_centres(corpus, utterance, front_end)
                starts = np.append(0, (centres[:-1] + centres[1:]) / 2)  # half way from the frame before
                found.append(States(path.columns, starts[path.first_frames], path.phones != NO_PHONE))
        arrays = dict(zip(States._fields, map(np.concatenate, zip(*found, strict=True)), strict=True))
        arrays["ends"] = np.cumsum([len(each.columns) for each in found])
        write_tensors(folder / _FILE, "alignment", {"unaligned": unaligned}, arrays)

    audio = [FeatureArchive(corpus, split, front_end, progress).identity for split in ("train", "dev")]
    inputs = [
        _REVISION,
        identity,
        audio,
        repr([u.segments for u in utterances]),
        repr(transcripts),
        dictionary,
    ]
    header, arrays = read_tensors(cached_stage("alignments", inputs, build) / _FILE, "alignment")
    if unaligned := header["unaligned"]:
        logger.warning(
            "%d utterances have fewer frames than states and cannot be aligned, so their phones are split "
            "evenly: %s",
            len(unaligned),
            ", ".join(unaligned),
        )
    parts = (np.split(arrays[name], arrays["ends"][:-1]) for name in States._fields)
    return Alignments(
        dict(zip(transcripts, map(States, *parts), strict=True)),
        tuple(unaligned),
        units if units.contexts else None,
    )


def _parts(dataset: Dataset, system: System) -> list[Dataset]:
    """A network's scores of thousands of tied states would not fit in memory for a whole training set."""
    if not (isinstance(system.acoustic, NetworkModel) and system.units and system.units.contexts):
        return [dataset]
    return [dataset.select(range(first, end)) for first, end in pairwise(dataset.chunks.tolist())]


def _even_states(utterance: Utterance, units: Units) -> States:
    """States share their phone's time equally, and untimed phones the utterance's."""
    bounds = np.linspace(0, utterance.seconds * TICKS_PER_SECOND, len(utterance.segments) + 1)
    if utterance.is_timed:
        bounds[1:-1] = [segment.start_100ns for segment in utterance.segments[1:]]
    columns = list(map(units.columns, utterance.phones))
    counts = np.array(list(map(len, columns)))
    places = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    starts = np.repeat(bounds[:-1], counts) + places * np.repeat(np.diff(bounds) / counts, counts)
    return States(np.concatenate(columns), starts, places == 0)
