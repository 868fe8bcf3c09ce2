"""TIMIT's 61 phones are often folded to 48 or 39 for training, as Lee and Hon first did."""

from collections.abc import Iterable
from dataclasses import replace

from senone.core.errors import Faults, InputError
from senone.core.segment import Segment, Transcription
from senone.corpora.corpus import Corpus, Utterance
from senone.scoring.protocols import timit_phone_map


def folded_names(phones: Iterable[str], size: int) -> tuple[str, ...]:
    """Fold TIMIT's phones and delete `q`. Any other name stays as it is.

    >>> folded_names("h# q ao bcl axh sp".split(), 48)
    ('sil', 'ao', 'vcl', 'ax', 'sp')
    """
    folding = timit_phone_map(size)
    return tuple(filter(None, (folding.get(phone, phone) for phone in phones)))


def folded_corpus(corpus: Corpus, size: int, faults: Faults) -> Corpus:
    """Fold the labels and the dictionary. Nothing is merged, so the standard score counts the same phones."""

    def folded(utterance: Utterance) -> Utterance:
        if not (segments := _folded_segments(utterance.segments, size)) and utterance.segments:
            cause = f"its only label is q, which corpus.phoneSet={size} deletes"
            faults.add(InputError(utterance.audio.path, cause))
        return replace(utterance, segments=segments, unfolded=utterance.segments)

    return replace(
        corpus,
        train=tuple(map(folded, corpus.train)),
        dev=tuple(map(folded, corpus.dev)),
        test=tuple(map(folded, corpus.test)),
        phones=tuple(sorted(set(folded_names(corpus.phones, size)))),
        dictionary={
            word: tuple(replace(each, models=folded_names(each.models, size)) for each in variants)
            for word, variants in corpus.dictionary.items()
        },
        folded_to=size,
        remarks=(*corpus.remarks, f"TIMIT's phones are folded to {size} for training."),
    )


def _folded_segments(segments: Transcription, size: int) -> Transcription:
    """A glottal stop mostly opens a vowel, so its time goes to the next phone, if there is one."""
    folding, kept = timit_phone_map(size), list[Segment]()
    deleted: Segment | None = None
    for segment in segments:
        if name := folding.get(segment.name, segment.name):
            kept.append(segment._replace(name=name, start_100ns=(deleted or segment).start_100ns))
        deleted = None if name else deleted or segment
    if deleted and kept:
        kept[-1] = kept[-1]._replace(end_100ns=segments[-1].end_100ns)
    return tuple(kept)
