"""Hypotheses are scored against references, joined by key."""

from collections.abc import Iterable, Mapping, Sequence

from senone.core.errors import Faults, SenoneError, first_few
from senone.scoring.alignment import HRESULTS, Costs, align
from senone.scoring.counts import Alignment, ErrorCounts, total_counts
from senone.scoring.protocols import Protocol

Transcripts = Mapping[str, Sequence[str]]
"""These are the labels of each utterance, by key."""


def score(
    references: Transcripts,
    hypotheses: Transcripts,
    protocol: Protocol = Protocol.PLAIN,
    costs: Costs = HRESULTS,
) -> ErrorCounts:
    """Count a set's errors. An empty hypothesis is all deletions; a missing or surplus one is refused.

    >>> print(score({"a": "h# q ix n h#".split()}, {"a": "h# ih m".split()}, Protocol.STANDARD))
    50.00% (N=4, S=1, D=1, I=0)
    """
    return score_many(references, [hypotheses], protocol, costs)[0]


def score_many(
    references: Transcripts,
    candidates: Iterable[Transcripts],
    protocol: Protocol = Protocol.PLAIN,
    costs: Costs = HRESULTS,
) -> list[ErrorCounts]:
    """Score each set of hypotheses, such as the points of a tuning grid. Repeats are aligned once."""
    return list(map(total_counts, _align_sets(references, candidates, protocol, costs)))


def align_utterances(
    references: Transcripts,
    hypotheses: Transcripts,
    protocol: Protocol = Protocol.PLAIN,
    costs: Costs = HRESULTS,
) -> dict[str, Alignment]:
    """Give what `score` sums: each utterance's alignment, with its `counts` and `pairs()`."""
    return dict(zip(references, _align_sets(references, [hypotheses], protocol, costs)[0], strict=True))


def _align_sets(
    references: Transcripts, candidates: Iterable[Transcripts], protocol: Protocol, costs: Costs
) -> list[list[Alignment]]:
    """Give the alignments as [candidate][utterance], in the references' order."""
    distinct: dict[tuple[str, tuple[str, ...]], int] = {}
    sets = []
    for hypotheses in candidates:
        _check_keys(references, hypotheses)
        sets.append([distinct.setdefault((key, tuple(hypotheses[key])), len(distinct)) for key in references])
    folded = dict(zip(references, _folded(references.items(), protocol, "reference"), strict=True))
    refs, hyps = [folded[key] for key, _ in distinct], _folded(distinct, protocol, "hypothesis")
    alignments = list(map(Alignment, refs, hyps, align(refs, hyps, costs)))
    if label := protocol.free_deletion:
        alignments = [_forgiving(alignment, label) for alignment in alignments]
    return [[alignments[index] for index in indices] for indices in sets]


def _check_keys(references: Transcripts, hypotheses: Transcripts) -> None:
    with Faults() as faults:
        for has, lacks, name in (references, hypotheses, "hypothesis"), (hypotheses, references, "reference"):
            if keys := [key for key in has if key not in lacks]:
                faults.add(SenoneError(f"{len(keys)} utterance(s) have no {name}: {first_few(keys)}"))


def _folded(
    transcripts: Iterable[tuple[str, Sequence[str]]], protocol: Protocol, role: str
) -> list[tuple[str, ...]]:
    folded = []
    with Faults() as faults:
        for key, labels in transcripts:
            try:
                folded.append(protocol.apply(labels))
            except SenoneError as error:
                faults.add(SenoneError(f"the {role} of {key}: {error}"))
    return folded


def _forgiving(alignment: Alignment, label: str) -> Alignment:
    steps = zip(alignment.path, alignment.pairs(), strict=True)
    return alignment._replace(path="".join("F" if pair == (label, None) else step for step, pair in steps))
