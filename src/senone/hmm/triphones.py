"""Left-to-right triphones whose states are tied, and the alignments from which they are made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from senone.formats.trees import Tree
from senone.graphs.contexts import Contexts
from senone.graphs.graph import Floats, Graph, Ints, from_transitions
from senone.graphs.units import Units
from senone.hmm.mixtures import FRAMES_TO_UPDATE, Mixtures
from senone.hmm.tied_states import PhoneQuestions, SeenStates, clustered_questions, tie_states
from senone.hmm.trees import Growth, mean_and_variance, moments_of

_LEAST_PROBABILITY = 0.01
_LEAST_GAIN, _LEAST_FRAMES = 100, 50
"""A split of a tree's leaf must gain this log likelihood, and leave so many frames on each side."""


class PhoneAlignment(NamedTuple):
    """The phones of all utterances lie end to end. No tying is involved, so any later models can use it."""

    contexts: Ints
    """[phones, 3] The left neighbour, the phone and the right neighbour, as `Contexts` numbers them."""
    durations: Ints
    """[phones, states] Each state takes one frame or more."""

    def stay(self, num_phones: int) -> Floats:
        """Give the probability of each state's loop, as `[num_phones, states]`."""
        frames, visits = np.full((num_phones, self.durations.shape[1]), 2), np.ones((num_phones, 1))
        np.add.at(frames, self.contexts[:, 1], self.durations)
        np.add.at(visits, self.contexts[:, 1], 1)
        return np.clip(1 - visits / frames, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)

    def seen_states(self, frames: np.ndarray) -> SeenStates:
        """Add up the frames of each state in each context."""
        contexts, numbers = np.unique(self.contexts, axis=0, return_inverse=True)
        num_states, lengths = self.durations.shape[1], self.durations.ravel()
        states = np.repeat(numbers.reshape(-1, 1) * num_states + np.arange(num_states), lengths)
        sums = np.empty((2, frames.shape[1], len(contexts) * num_states))
        for dim, column in enumerate(frames.T):
            values = column.astype(np.float64)
            sums[:, dim] = np.bincount(states, values), np.bincount(states, values**2)
        positions = np.tile(np.arange(num_states), len(contexts))
        return SeenStates(
            np.column_stack([contexts.repeat(num_states, axis=0), positions]),
            moments_of(np.bincount(states).astype(np.float64), sums[0].T, sums[1].T),
        )


@dataclass(frozen=True, eq=False)
class Triphones:
    """Every phone has a senone for each of its states in every context."""

    phones: tuple[str, ...]
    senones: Ints
    """[left, phone, right, states] As a neighbour, the number after the last phone is an utterance's edge."""
    stay: Floats
    """[phones, states] All of a phone's contexts share these probabilities of its states' loops."""
    mixtures: Mixtures

    @property
    def num_senones(self) -> int:
        return len(self.mixtures.sizes)

    @cached_property
    def places(self) -> Ints:
        """[senones, 2] Each senone belongs to one phone, and to one position among its states."""
        places = np.zeros((self.num_senones, 2), np.int64)
        for phone, position in np.ndindex(self.stay.shape):
            places[self.senones[:, phone, :, position]] = phone, position
        return places

    @cached_property
    def units(self) -> Units:
        """The senones of the state `aa_s2` are named `aa_s2_1`, `aa_s2_2` and so on."""
        keys = self.places @ [self.stay.shape[1], 1]
        ranks = np.arange(len(keys)) - keys.searchsorted(keys) + 1
        names = [
            f"{self.phones[phone]}_s{position + 2}_{rank}"
            for (phone, position), rank in zip(self.places.tolist(), ranks.tolist(), strict=True)
        ]
        graphs = {phone: self._graph(number) for number, phone in enumerate(self.phones)}
        return Units.of_contexts(names, Contexts.of_states(graphs, self.senones))

    def transitions(self, phone: int) -> Floats:
        """Give HTK's matrix, with the entry first and the exit last."""
        return np.diag([0, *self.stay[phone], 0]) + np.diag([1, *(1 - self.stay[phone])], k=1)

    def _graph(self, phone: int) -> Graph:
        return from_transitions(self.senones[-1, phone, -1], self.transitions(phone))

    def senones_of(self, alignment: PhoneAlignment) -> Ints:
        """Give each frame's senone."""
        return np.repeat(self.senones[*alignment.contexts.T], alignment.durations.ravel())

    def is_speech(self, silence: Sequence[str]) -> np.ndarray:
        """Tell of each senone whether its phone is none of these."""
        return np.array([phone not in silence for phone in self.phones])[self.places[:, 0]]


def tied_triphones(
    phones: Sequence[str],
    frames: np.ndarray,
    alignment: PhoneAlignment,
    most_leaves: int,
    variance_floor: Floats,
    questions: PhoneQuestions | None,
    silence: int | None,
) -> tuple[Triphones, PhoneQuestions, list[Tree]]:
    """Grow the trees, and give each senone one Gaussian. Without `questions`, the phones are clustered."""
    seen, num_states = alignment.seen_states(frames), alignment.durations.shape[1]
    if questions is None:
        questions = clustered_questions(seen, len(phones), variance_floor, silence)
    growth = Growth(_LEAST_GAIN, _LEAST_FRAMES, most_leaves, variance_floor=variance_floor)
    table, trees = tie_states(seen, questions, [num_states] * len(phones), growth)
    senones = np.moveaxis(table, 0, -1)
    left, phone, right, position = seen.contexts.T
    moments = np.zeros((senones.max() + 1, seen.moments.shape[1]))
    np.add.at(moments, senones[left, phone, right, position], seen.moments)
    moments[moments[:, 0] < FRAMES_TO_UPDATE] = seen.moments.sum(axis=0)
    means, variances = mean_and_variance(moments)
    mixtures = Mixtures.single(means, np.maximum(variances, variance_floor))
    return Triphones(tuple(phones), senones, alignment.stay(len(phones)), mixtures), questions, trees
