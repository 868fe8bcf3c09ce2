"""Tuning a decoder on dev, then decoding and scoring each held-out set."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from senone.core.progress import Progress
from senone.core.segment import Segment, Transcription
from senone.corpora.corpus import Corpus, Utterance
from senone.formats.label_file import format_labels
from senone.formats.mlf import write_mlf
from senone.pipeline.decoding import Decoder, tune
from senone.pipeline.decoding_settings import DecodingWeights
from senone.pipeline.runs.folder import WORDS_INFIX, transcriptions_file
from senone.pipeline.settings import ScoringSettings
from senone.scoring.alignment import Costs
from senone.scoring.counts import ErrorCounts
from senone.scoring.protocols import Protocol
from senone.scoring.score import score

_UNTUNED_LM_WEIGHT = {"hybrid": 2.0, "ctc": 0.5}

References = dict[str, dict[str, Transcription]]
"""By held-out set, and then by key."""


class Unit(NamedTuple):
    """What is recognised, phones or words, and how it is scored."""

    references: References
    protocol: Protocol
    costs: Costs
    file_infix: str = ""

    @classmethod
    def phones(cls, corpus: Corpus, scoring: ScoringSettings) -> "Unit":
        protocol = scoring.protocol_for(corpus)
        protocol.apply(corpus.phones)  # to find out before training that it does not know them
        return cls(_held_out(corpus, lambda each: each.segments), protocol, scoring.alignment_costs)

    @classmethod
    def words(cls, corpus: Corpus, scoring: ScoringSettings) -> "Unit":
        references = _held_out(corpus, lambda each: tuple(map(Segment, each.words)))
        return cls(references, Protocol.PLAIN, scoring.alignment_costs, WORDS_INFIX)

    def counts(self, split: str, found: Sequence[Transcription]) -> ErrorCounts:
        references, hypotheses = (
            {
                key: [label.name for label in labels]
                for key, labels in zip(self.references[split], each, strict=True)
            }
            for each in (self.references[split].values(), found)
        )
        return score(references, hypotheses, self.protocol, self.costs)


def _held_out(corpus: Corpus, labels_of: Callable[[Utterance], Transcription]) -> References:
    sets = corpus.splits.items()
    return {
        split: {u.key: labels_of(u) for u in utterances} for split, utterances in sets if split != "train"
    }


class Scored(NamedTuple):
    decoder: Decoder
    weights: DecodingWeights
    counts: dict[str, ErrorCounts]
    """By set."""


def decode_and_score(
    decoder: Decoder,
    scores_of: Callable[[str], Sequence[np.ndarray]],
    period_100ns: int,
    unit: Unit,
    folder: Path,
    progress: Progress,
) -> Scored:
    """`scores_of` gives the frame scores of "dev" or "test". Hypotheses and references are left as MLFs."""
    weights, counts = _untuned(decoder), {}
    for split, references in unit.references.items():
        scores, keys = scores_of(split), list(references)
        if split == "dev" and "test" in unit.references:
            weights = tune(decoder, scores, lambda found: unit.counts("dev", found).per, progress)
        with progress.task(f"Decoding {split}", len(keys)) as advance:
            found = decoder.decode(scores, weights, period_100ns, keys, advance)
        counts[split] = unit.counts(split, found)
        for name, extension, each in (
            ("hypotheses", "rec", found),
            ("references", "lab", references.values()),
        ):
            entries = zip((f"*/{key}.{extension}" for key in keys), map(format_labels, each), strict=True)
            write_mlf(folder / transcriptions_file(split, name, unit.file_infix), entries)
    return Scored(decoder, weights, counts)


def _untuned(decoder: Decoder) -> DecodingWeights:
    """The settings' values that are nearest to the usual ones."""
    usual = _UNTUNED_LM_WEIGHT["hybrid" if decoder.blank is None else "ctc"]
    settings = decoder.settings
    return DecodingWeights(
        min(settings.lm_weights, key=lambda weight: abs(weight - usual)),
        min(settings.insertion_penalties, key=abs),
    )
