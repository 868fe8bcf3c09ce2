"""Tuning a system's decoders on dev, and then decoding and scoring each held-out set."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from senone.core.progress import Progress
from senone.core.segment import Transcription
from senone.pipeline.decoding import Decoder, Tuned, tune, usual_weights
from senone.pipeline.stages.references import References
from senone.pipeline.systems.acoustic import AcousticModel
from senone.pipeline.systems.system import PHONES
from senone.reader.dataset import Dataset
from senone.scoring.counts import ErrorCounts

Scores = Mapping[str, list[np.ndarray]]
"""Each held-out set has the frame scores of its utterances."""


class Scored(NamedTuple):
    """One set's result, for phones or for words."""

    hypotheses: list[Transcription]
    counts: ErrorCounts


def frame_scores(
    acoustic: AcousticModel, sets: Mapping[str, Dataset], references: References, progress: Progress
) -> Scores:
    scores = {}
    for split in references.labels[PHONES]:
        with progress.task(f"Scoring the frames of {split}", sets[split].num_frames) as advance:
            scores[split] = acoustic.scores(sets[split], advance)
    return scores


def tuned(
    decoders: Mapping[str, Decoder], scores: Scores, references: References, progress: Progress
) -> dict[str, Tuned]:
    """Choose each decoder's weights on dev. With no test set, dev is reported, so it must steer nothing."""
    if not {"dev", "test"} <= scores.keys():
        return {level: Tuned(decoder, usual_weights(decoder)) for level, decoder in decoders.items()}

    def error_of(level: str, found: list[Transcription]) -> float:
        return references.counts(level, "dev", found).per

    return {
        level: Tuned(decoder, tune(decoder, scores["dev"], partial(error_of, level), progress))
        for level, decoder in decoders.items()
    }


def scored(
    decoders: Mapping[str, Tuned],
    scores: Scores,
    period_100ns: int,
    references: References,
    progress: Progress,
) -> dict[str, dict[str, Scored]]:
    """Give the result of each decoder on each set."""
    results: dict[str, dict[str, Scored]] = {level: {} for level in decoders}
    for level, (decoder, weights) in decoders.items():
        for split, said in references.labels[level].items():
            with progress.task(f"Decoding {split}", len(said)) as advance:
                found = decoder.decode(scores[split], weights, period_100ns, list(said), advance)
            results[level][split] = Scored(found, references.counts(level, split, found))
    return results
