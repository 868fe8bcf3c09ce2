"""Loading the data files of a model tool, and checking them against its models."""

import logging
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from senone.cli.htk.command_line import Arguments, Flag
from senone.cli.htk.data_flags import data_files
from senone.cli.htk.label_flags import label_store
from senone.core.errors import Faults, InputError, SenoneError
from senone.core.inputs import FileKind, note_input
from senone.features.htk_data import HtkLoader, Observations
from senone.features.labelled_frames import label_spans
from senone.formats.hmm_set import Discrete, HmmSet
from senone.formats.htk_script import DataFile

log = logging.getLogger(__name__)

ROUND_FLAGS = (
    Flag("-e", "tolerance", "stop when the log likelihood changes by less", float, default=1e-4),
    Flag("-i", "max_rounds", "most rounds", int, default=20),
    Flag("-m", "min_segments", "fewest segments to train on", int, default=3),
)


class ModelData(NamedTuple):
    names: list[str]
    frames: list[np.ndarray]
    """[frames, dim] values, or [frames, streams] codes for discrete models."""
    periods_100ns: list[float]


def load_data(given: Arguments, hmms: HmmSet) -> ModelData:
    files, data = data_files(given), ModelData([], [], [])
    with Faults() as faults:
        for file, loaded in zip(
            files, HtkLoader(given.config, given.source_format).load_all(files), strict=True
        ):
            with faults.caught():
                data.frames.append(
                    _codes(hmms, loaded, file) if hmms.is_discrete else _values(hmms, loaded, file)
                )
                data.names.append(file.name)
                data.periods_100ns.append(loaded.period_100ns)
    return data


def _values(hmms: HmmSet, loaded: Observations, file: DataFile) -> np.ndarray:
    kind, dim = loaded.kind.without("V"), loaded.frames.shape[1]
    if (kind, dim) != (hmms.kind.without("V"), sum(hmms.widths)):
        cause = f"{dim} {kind} values a frame, but the models are for {sum(hmms.widths)} {hmms.kind}"
        raise InputError(file.path, f"{cause}; set TARGETKIND in a config (-C)")
    return loaded.frames


def _codes(hmms: HmmSet, loaded: Observations, file: DataFile) -> np.ndarray:
    if loaded.codes is None:
        raise InputError(file.path, "discrete models need DISCRETE data, or VQTABLE and a TARGETKIND with _V")
    streams = next(iter(hmms.models.values())).states[0].streams
    sizes = [len(pdf.dprobs) for pdf in streams if isinstance(pdf, Discrete)]
    if loaded.codes.shape[1] != len(sizes) or (loaded.codes > sizes).any():
        highest = loaded.codes.max(axis=0, initial=0).tolist()
        raise InputError(file.path, f"the streams have codes up to {highest}, but the models up to {sizes}")
    return loaded.codes


def load_segments(given: Arguments, hmms: HmmSet, min_frames: int, min_segments: int) -> list[np.ndarray]:
    """The stretches that carry the label of -l, or else the whole files."""
    data = load_data(given, hmms)
    segments = data.frames
    if given.label is not None:
        store, segments = label_store(given), []
        with Faults() as faults:
            for name, frames, period in zip(*data, strict=True):
                with faults.caught():
                    spans = label_spans(store.labels_for(name), given.label, period, len(frames))
                    segments += [frames[span] for span in spans]
    usable = [frames for frames in segments if len(frames) >= min_frames]
    what = "files" if given.label is None else f"segments labelled {given.label}"
    if len(usable) < len(segments):
        log.warning(
            "%d %s have under %d frames, and are left out", len(segments) - len(usable), what, min_frames
        )
    if len(usable) < max(min_segments, 1):
        raise SenoneError(
            f"there are {len(usable)} usable {what}, but at least {max(min_segments, 1)} are needed"
        )
    return usable


def load_transcripts(
    given: Arguments, names: list[str], known: Container[str], source: str
) -> list[list[str]]:
    """The labels of each data file, all of which must be among those `known` from the file `source`."""
    store, transcripts = label_store(given), []
    with Faults() as faults:
        for name in names:
            with faults.caught():
                labels = store.labels_for(name)
                note_input(labels.path, FileKind.LABELS)
                transcripts.append(labels.names)
                for index, label in enumerate(transcripts[-1]):
                    if label not in known:
                        faults.add(labels.fault(index, f"the label {label!r} is not in {source}"))
    return transcripts
