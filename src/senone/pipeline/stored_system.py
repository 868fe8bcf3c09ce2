"""A run's model file, of a network or of HMMs, opened as the one thing that recognition needs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from senone.core.errors import InputError
from senone.core.files import StrPath
from senone.core.plain import from_plain
from senone.graphs.graph import Graph, from_transitions
from senone.graphs.state_labels import phone_and_state
from senone.hmm.topology import model_graphs
from senone.pipeline.decoding import Decoder
from senone.pipeline.decoding_settings import DecodingWeights
from senone.pipeline.hmm_model import HmmModel, is_hmm_model
from senone.pipeline.settings import FrontEndSettings
from senone.reader.dataset import Dataset
from senone.reader.feature_source import ArrayFeatures
from senone.runtime.settings import Precision
from senone.training.inference import Inference
from senone.training.stored_model import DECODER, FRONT_ENDS, PRECISION, SAMPLE_RATE, Model, model_file


class StoredSystem(NamedTuple):
    sample_rate: int
    period_100ns: int
    """Of the scores."""
    front_ends: Mapping[str, FrontEndSettings]
    """By input stream."""
    scores: Callable[[Mapping[str, np.ndarray]], np.ndarray]
    """From those streams' features."""
    decoders: Mapping[str, tuple[Decoder, DecodingWeights]]
    """For "phones", and perhaps for "words"."""
    phone_models: Mapping[str, Graph]
    """To align with. CTC has none."""


def open_system(run: StrPath, trust: Collection[str]) -> StoredSystem:
    file = model_file(run)
    return _hmm_system(file) if is_hmm_model(file) else _network_system(file, trust)


def _hmm_system(file: Path) -> StoredSystem:
    model = HmmModel.load(file)
    acoustic = model.acoustic
    return StoredSystem(
        model.sample_rate,
        acoustic.front_end.period_100ns,
        {"features": acoustic.front_end},
        lambda features: acoustic.scores([features["features"]])[0],
        model.decoders,
        model_graphs(acoustic.hmms),
    )


def _network_system(file: Path, trust: Collection[str]) -> StoredSystem:
    model = Model.load(file, trust)
    task, attached = model.task, model.attachments
    if not attached.keys() >= {FRONT_ENDS, SAMPLE_RATE, PRECISION}:
        raise InputError(file, "has no front end and no decoder: only the final model of a `senone run` does")
    if DECODER not in attached:
        raise InputError(
            file, f"has no decoder, because its first output, {task.first_output}, is not phones"
        )
    if labelled := [name for name in task.inputs if task.streams[name].labels]:
        raise InputError(file, f"takes the labels {labelled[0]} as an input, which audio alone cannot give")

    front_ends = from_plain(dict[str, FrontEndSettings], attached[FRONT_ENDS])
    inference = Inference(task, model.network, from_plain(Precision, attached[PRECISION]))

    def scorer(features: Mapping[str, np.ndarray]) -> np.ndarray:
        frames = min(map(len, features.values()))
        dataset = Dataset({name: ArrayFeatures([x[:frames]], [""]) for name, x in features.items()}, {})
        return next(inference.values(dataset))

    decoder, weights = Decoder.restore(attached[DECODER], model.attached_arrays)
    return StoredSystem(
        attached[SAMPLE_RATE],
        front_ends[task.inputs[0]].period_100ns * task.model.frame_stride,
        {name: front_ends[name] for name in task.inputs},
        scorer,
        {"phones": (decoder, weights)},
        _left_to_right(decoder, task.streams[task.first_output].labels) if decoder.blank is None else {},
    )


def _left_to_right(decoder: Decoder, labels: Sequence[str]) -> dict[str, Graph]:
    """Each phone's states in turn. Staying is as likely as moving on, so the network alone decides."""
    models = {}
    for number, phone in enumerate(decoder.phones):
        own = np.flatnonzero(decoder.class_phones == number).tolist()
        states = sorted(own, key=lambda state: phone_and_state(labels[state]))
        moves = (np.eye(len(states) + 2, k=1) + np.diag([0, *[1] * len(states), 0])) / 2
        models[phone] = from_transitions(np.array(states), moves)
    return models
