"""An alignment amounts to error counts and confusions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

LabelPair = tuple[str | None, str | None]
"""A reference label is paired with a hypothesis label. None is the gap opposite a lone label."""


@dataclass(frozen=True)
class ErrorCounts:
    """`n` is the number of reference labels. Counts add up with `+`, or with `sum(each, ErrorCounts())`.

    >>> print(ErrorCounts(n=150, substitutions=20, deletions=8) + ErrorCounts(n=50, insertions=3))
    15.50% (N=200, S=20, D=8, I=3)
    """

    n: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @staticmethod
    def of_path(path: str) -> "ErrorCounts":
        insertions = path.count("I")
        return ErrorCounts(len(path) - insertions, path.count("S"), path.count("D"), insertions)

    @property
    def hits(self) -> int:
        return self.n - self.substitutions - self.deletions

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def per(self) -> float:
        """Give the error rate in percent, which can exceed 100. An empty reference counts as one label."""
        return 100 * self.errors / max(self.n, 1)

    def __add__(self, other: "ErrorCounts") -> "ErrorCounts":
        return ErrorCounts(
            self.n + other.n,
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
        )

    def __str__(self) -> str:
        return (
            f"{self.per:.2f}% (N={self.n}, S={self.substitutions}, D={self.deletions}, I={self.insertions})"
        )


class Alignment(NamedTuple):
    """This holds the labels of one utterance as they were scored, and the path between them."""

    reference: Sequence[str]
    hypothesis: Sequence[str]
    path: str
    """These are the letters of `alignment.align`, and `F` for a deletion that the protocol forgives."""

    @property
    def counts(self) -> ErrorCounts:
        return ErrorCounts.of_path(self.path)

    def pairs(self) -> list[LabelPair]:
        """Give the labels side by side. A forgiven deletion appears as a hit, which is how it is counted.

        >>> Alignment(["a", "b"], ["c", "d"], "DSI").pairs()
        [('a', None), ('b', 'c'), (None, 'd')]
        """
        reference, hypothesis = iter(self.reference), iter(self.hypothesis)
        pairs: list[LabelPair] = []
        for step in self.path:
            label = None if step == "I" else next(reference)
            pairs.append((label, None if step == "D" else label if step == "F" else next(hypothesis)))
        return pairs


def total_counts(alignments: Iterable[Alignment]) -> ErrorCounts:
    return ErrorCounts.of_path("".join(alignment.path for alignment in alignments))


def confusions(alignments: Iterable[Alignment]) -> Counter[LabelPair]:
    """Count how often each pair of labels was aligned, hits included."""
    return Counter(pair for alignment in alignments for pair in alignment.pairs())
