"""HLStats giveslabel counts and durations, and HTK's two kinds of bigram (HTK Book, HLStats)."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from senone.core.errors import SenoneError
from senone.formats.arpa import BackoffModel, Ngram
from senone.formats.label_file import Labels
from senone.formats.matrix_bigram import MAX_WORDS, MatrixBigram

DISCOUNT = 0.5


class LabelStatistics:
    """The counts are over transcriptions, each taken as `enter labels exit`."""

    def __init__(self, names: Iterable[str], enter: str = "!ENTER", exit: str = "!EXIT") -> None:
        if enter == exit:
            raise SenoneError(f"the labels for the start and the end of a sentence are both {enter!r}")
        self.enter, self.exit = enter, exit
        self.vocabulary = (enter, *sorted(set(names) - {enter, exit}), exit)
        self.counts: Counter[str] = Counter()
        self.pair_counts: Counter[tuple[str, str]] = Counter()
        self.durations_100ns: dict[str, list[int]] = {name: [] for name in self.vocabulary}

    def add(self, labels: Labels) -> None:
        for index, (name, start, end, _, _) in enumerate(labels.segments):
            if name not in self.durations_100ns:
                raise labels.fault(index, f"the label {name!r} is not in the list")
            if name in (self.enter, self.exit):
                if index != (0 if name == self.enter else len(labels.segments) - 1):
                    raise labels.fault(index, f"the sentence boundary {name!r} is inside the transcription")
            elif start is not None and end is not None:
                self.durations_100ns[name].append(end - start)
        inner = (name for name in labels.names if name not in (self.enter, self.exit))
        sentence = [self.enter, *inner, self.exit]
        self.counts.update(sentence)
        self.pair_counts.update(pairwise(sentence))

    def backoff_bigram(self, threshold: int = 0, unigram_floor: float = 1.0) -> BackoffModel:
        """With u(j) in proportion to max(n(j), unigram_floor), and for the pairs with n(i, j) > threshold,

            p(j | i) = (n(i, j) - 0.5) / n(i)        backoff(i) = (1 - sum p(j | i)) / (1 - sum u(j))

        A word after which every word is listed has a weight of zero, where HTK's depends on rounding.
        """
        if threshold < 0 or unigram_floor < 0:
            raise SenoneError("the bigram threshold and the unigram floor cannot be negative")
        floored = {name: max(self.counts[name], unigram_floor) for name in self.vocabulary} | {self.enter: 0}
        total = math.fsum(floored.values())
        position = {name: index for index, name in enumerate(self.vocabulary)}
        listed: dict[str, dict[str, float]] = {name: {} for name in self.vocabulary}
        for previous, name in sorted(self.pair_counts, key=lambda pair: position[pair[1]]):
            if (count := self.pair_counts[previous, name]) > threshold:
                listed[previous][name] = (count - DISCOUNT) / self.counts[previous]
        unigrams: dict[tuple[str, ...], Ngram] = {}
        bigrams: dict[tuple[str, ...], Ngram] = {}
        for previous, row in listed.items():
            unlisted = total - math.fsum(floored[name] for name in row)
            weight = (1 - sum(row.values())) * total / unlisted if unlisted > 0 else 0
            backoff = None if previous == self.exit else _log10(weight)
            unigrams[previous,] = Ngram(_log10(floored[previous] / (total or 1)), backoff)
            bigrams |= {(previous, name): Ngram(_log10(probability)) for name, probability in row.items()}
        return BackoffModel((unigrams, bigrams))

    def matrix_bigram(self, floor: float = 0.0) -> MatrixBigram:
        """Relative frequencies up to `floor` are raised to it, and the others share the rest of their row."""
        size = len(self.vocabulary)
        if size > MAX_WORDS:
            raise SenoneError(f"a matrix bigram has at most {MAX_WORDS:,} words, not {size:,}; use -o")
        if not 0 <= floor < 1 / (size - 1):
            raise SenoneError(f"with {size - 1} successors the floor must be from 0 to below 1/{size - 1}")
        position = {name: index for index, name in enumerate(self.vocabulary)}
        counts = np.zeros((size, size))
        for (previous, name), count in self.pair_counts.items():
            counts[position[previous], position[name]] = count
        counts = counts[:, 1:]  # nothing is followed by the start
        counts[~counts.any(axis=1)] = 1
        floored = counts / counts.sum(axis=1, keepdims=True) <= floor
        counts[floored] = 0
        shares = (1 - floor * floored.sum(axis=1, keepdims=True)) / counts.sum(axis=1, keepdims=True)
        probabilities = np.where(floored, floor, counts * shares)
        return MatrixBigram(self.vocabulary, np.pad(probabilities, ((0, 0), (1, 0))))


def _log10(probability: float) -> float:
    return math.log10(probability) if probability > 0 else -math.inf
