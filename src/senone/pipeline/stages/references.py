"""What the held-out sets say, and how a system's hypotheses are scored against that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from senone.core.errors import SenoneError
from senone.core.segment import FRAME_100NS, Segment, Transcription
from senone.corpora.corpus import UNKNOWN_SPEAKERS, Corpus, Utterance
from senone.graphs.units import Units
from senone.pipeline.report.runs import Origin
from senone.pipeline.runs.folder import HELD_OUT_SPLITS
from senone.pipeline.settings import ScoringSettings
from senone.pipeline.stages.features import CorpusFeatures
from senone.pipeline.systems.system import PHONES, WORDS
from senone.reader.dataset import Dataset
from senone.scoring.counts import ErrorCounts
from senone.scoring.protocols import Protocol, are_timit_phones
from senone.scoring.score import score

Transcriptions = dict[str, Transcription]
"""Each utterance's labels stand under its key."""


@dataclass(frozen=True)
class References:
    """The right answers for dev and test, with all that a result must say about them."""

    labels: Mapping[str, Mapping[str, Transcriptions]]
    """`PHONES`, and perhaps `WORDS`, lead to the sets."""
    scoring: ScoringSettings
    protocol: Protocol
    description: str
    remarks: tuple[str, ...]
    is_standard_timit: bool = False
    origins: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of_corpus(cls, corpus: Corpus, scoring: ScoringSettings) -> "References":
        def held_out(labels_of: Callable[[Utterance], Transcription]) -> dict[str, Transcriptions]:
            sets = {split: corpus.splits[split] for split in HELD_OUT_SPLITS if split in corpus.splits}
            return {split: {u.key: labels_of(u) for u in utterances} for split, utterances in sets.items()}

        protocol = scoring.protocol_for(corpus.has_timit_phones)
        if corpus.folded_to and protocol in (Protocol.ALL_61, Protocol.KEEP_Q, Protocol.DROP_ENDS):
            raise SenoneError(
                f"scoring.protocol={protocol.value} tells apart phones that corpus.phoneSet="
                f"{corpus.folded_to} folds or deletes; set corpus.phoneSet=61"
            )
        protocol.apply(corpus.phones)  # to find out before training that it does not know them
        is_plain = protocol is Protocol.PLAIN  # which folds nothing, so it must get the phones as trained
        labels = {PHONES: held_out(lambda each: each.segments if is_plain else each.own_segments)}
        if corpus.dictionary:
            labels[WORDS] = held_out(lambda each: tuple(map(Segment, each.words)))
        origins = {each.key: Origin.entry(each) for each in corpus.dev + corpus.test}
        return cls(labels, scoring, protocol, corpus.name, corpus.remarks, corpus.is_standard_timit, origins)

    @classmethod
    def of_data(
        cls, sets: Mapping[str, Dataset], stream: str | None, scoring: ScoringSettings
    ) -> "References":
        """Take the phones of the corpus that a caller's set was prepared from, or else its own labels."""
        sources = {
            split: each.primary for split, each in sets.items() if isinstance(each.primary, CorpusFeatures)
        }
        if len(sources) == len(sets) and len({id(each.archive.corpus) for each in sources.values()}) == 1:
            whole = sources["train"].archive.corpus
            parts = {split: sources[split].utterances if split in sources else () for split in whole.splits}
            corpus = replace(whole, **parts)  # type: ignore[arg-type]
            if corpus.splits != whole.splits:
                corpus = replace(corpus, name=f"a part of {whole.name}", is_standard_timit=False)
            return cls.of_corpus(replace(corpus, dictionary={}), scoring)
        said = {}
        for split, each in sets.items():
            if split == "train":
                continue
            if split in sources:
                said[split] = {u.key: u.segments for u in sources[split].utterances}
            elif stream in each.labels and stream:
                said[split] = phones_of_labels(each, stream)
        return cls.of_sets(said, scoring, "data sets from Python")

    @classmethod
    def of_sets(
        cls, sets: Mapping[str, Transcriptions], scoring: ScoringSettings, description: str
    ) -> "References":
        """Make the references of data that come from no corpus of ours."""
        phones = {label.name for said in sets.values() for labels in said.values() for label in labels}
        protocol = scoring.protocol_for(are_timit_phones(phones))
        remarks = [UNKNOWN_SPEAKERS]
        if "test" not in sets:
            remarks.append("There is no test set, so the decoder's weights are not tuned.")
        return cls({PHONES: sets}, scoring, protocol, description, tuple(remarks))

    def counts(self, level: str, split: str, found: Sequence[Transcription]) -> ErrorCounts:
        """Score hypotheses that are in the order of the set's references."""
        said = self.labels[level][split]
        references, hypotheses = (
            {key: [label.name for label in labels] for key, labels in zip(said, each, strict=True)}
            for each in (said.values(), found)
        )
        protocol = self.protocol if level == PHONES else Protocol.PLAIN
        return score(references, hypotheses, protocol, self.scoring.alignment_costs)


def phones_of_labels(dataset: Dataset, stream: str, units: Units | None = None) -> Transcriptions:
    """Give the phones that a set's own labels spell, with their times if each frame has a label."""
    index = dataset.labels[stream]
    if index.phone_boundaries:
        return {
            key: tuple(Segment(index.names[label]) for label in runs.ids.tolist())
            for key, runs in zip(dataset.keys, index.utterances, strict=True)
        }
    period, found = dataset.primary.period_100ns or FRAME_100NS, {}
    spelling = units or index.units or Units.from_names(index.names)
    for key, runs, length in zip(dataset.keys, index.utterances, dataset.lengths.tolist(), strict=True):
        segments, start = [], 0
        for phone, states in spelling.phones_in(
            zip(runs.ids.tolist(), runs.durations(length).tolist(), strict=True)
        ):
            end = start + sum(frames for _, frames in states) * period
            segments.append(Segment(phone, start, start := end))
        found[key] = tuple(segments)
    return found
