"""A trained network's scores for the frames of a set: to decode it, or to align it anew."""

import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from senone.core.errors import InputError, first_few
from senone.core.plain import from_plain
from senone.core.progress import Progress
from senone.corpora.corpus import Corpus
from senone.formats.hmm_set import HmmSet
from senone.graphs.state_labels import phone_and_state
from senone.hmm.prototypes import prototype
from senone.hmm.topology import state_labels
from senone.pipeline.alignment_stage import Aligner
from senone.pipeline.feature_stage import feature_list
from senone.pipeline.settings import FrontEndSettings
from senone.reader.dataset import index_dataset
from senone.reader.settings import ReaderSettings
from senone.runtime.settings import Precision
from senone.training.inference import Inference
from senone.training.stored_model import FRONT_ENDS, Model, model_file


def frame_scores(
    model: Model, reader: ReaderSettings, split: str, precision: Precision, progress: Progress
) -> list[np.ndarray]:
    """Each utterance's [steps, labels] scaled log likelihoods or, for CTC, logits."""
    task = model.task
    dataset = index_dataset(reader.with_streams(task.inputs))
    with progress.task(f"Scoring the frames of {split}", dataset.num_frames) as advance:
        return list(Inference(task, model.network, precision).values(dataset, advance=advance))


def network_aligner(run: Path, corpus: Corpus, progress: Progress) -> Aligner:
    """The network of a finished hybrid run, with plain left-to-right phones."""
    file = model_file(run)
    model = Model.load(file)
    task = model.task
    if (
        FRONT_ENDS not in model.attachments
        or task.outputs[task.first_output].blank is not None
        or not task.streams[task.first_output].labels
    ):
        raise InputError(file, "cannot align: alignment.run must be a `senone run` of a hybrid recipe")
    front_ends = from_plain(dict[str, FrontEndSettings], model.attachments[FRONT_ENDS])
    front_end = front_ends[task.inputs[0]]

    columns = {label: column for column, label in enumerate(task.streams[task.first_output].labels)}
    num_states = Counter(phone_and_state(label)[0] for label in columns)
    models = {phone: prototype(num_states[phone] or 1, [1], [1]) for phone in corpus.phones}
    hmms = HmmSet.of(front_end.kind, [1], models)
    if missing := [label for label in state_labels(hmms) if label not in columns]:
        raise InputError(file, f"cannot align this corpus: it has no outputs {first_few(missing)}")
    order = [columns[label] for label in state_labels(hmms)]

    def scores_of(split: str) -> list[np.ndarray]:
        utterances = corpus.splits[split]
        streams = {
            name: replace(
                stream,
                scp_file=feature_list(utterances, [front_ends[name]] * len(utterances), split, progress),
            )
            for name, stream in task.reader.feature_streams.items()
        }
        reader = replace(task.reader, streams=dict(streams))
        return [each[:, order] for each in frame_scores(model, reader, split, Precision.FLOAT32, progress)]

    return Aligner(hmms, front_end, scores_of, None, hashlib.sha256(file.read_bytes()).hexdigest())
