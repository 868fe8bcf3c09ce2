"""What the columns of a model's scores mean."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from senone.graphs.contexts import EDGE, Contexts
from senone.graphs.graph import NULL, Graph, from_transitions

Alignment = Sequence[tuple[int, int]]
"""An utterance's segments, each as its column and its number of frames."""

_STATE_NAME = re.compile(r"(.+)(?:_s(\d+)|\[(\d+)\])")
_LEAST_STAY = 0.05
_EDGE = -1
"""This stands for a phone's entry before a state, and for its exit after one."""


@dataclass(frozen=True, eq=False)
class Units:
    """The columns of a model's scores, and the way in which phones are made of them.

    >>> units = Units.of_states(["aa", "b"])
    >>> units.names[3:], units.columns("b")
    (('b_s2', 'b_s3', 'b_s4'), [3, 4, 5])
    """

    names: tuple[str, ...]
    """Each column has a name, as in a label list."""
    models: Mapping[str, Graph]
    """Each phone has an HMM, whose nodes read columns. Under CTC it is one state."""
    blank: int | None = None
    """This is CTC's column for no phone."""
    unseen: tuple[str, ...] = ()
    """Training never saw these phones, so they can be aligned but are never recognised."""
    contexts: Contexts | None = None
    """With tied states, these choose each phone's HMM, and `models` has those of phones that stand alone."""

    @classmethod
    def of_contexts(cls, names: Sequence[str], contexts: Contexts) -> "Units":
        """Take the columns for tied states, each of which belongs to one place in one phone."""
        alone = (contexts.models[number] for number in contexts.table[EDGE, :, EDGE])
        return cls(tuple(names), dict(zip(contexts.phones, alone, strict=True)), contexts=contexts)

    @classmethod
    def of_states(cls, phones: Sequence[str], num_states: int = 3) -> "Units":
        """Give each phone left-to-right states of its own, named and ordered as CNTK's are."""
        names = tuple(f"{phone}_s{state + 2}" for phone in phones for state in range(num_states))
        columns = np.arange(len(names)).reshape(-1, num_states)
        return cls(names, dict(zip(phones, map(_left_to_right, columns), strict=True)))

    @classmethod
    def of_ctc(cls, names: Sequence[str], blank: int) -> "Units":
        """Take each label but the blank for a phone. The blank may be the column after the last name."""
        models = {name: _left_to_right([column]) for column, name in enumerate(names) if column != blank}
        return cls((*names, *["_"] * (blank == len(names))), models, blank)

    @classmethod
    def from_names(cls, names: Sequence[str]) -> "Units":
        """Read a user's label list, in which `aa_s3` and `aa[3]` are states and a plain name is a phone.

        >>> Units.from_names(["aa[3]", "pau", "aa[2]"]).columns("aa")
        [2, 0]
        """
        states: dict[str, list[tuple[int, int]]] = {}
        for column, name in enumerate(names):
            match = _STATE_NAME.fullmatch(name)
            phone, state = (match[1], int(match[2] or match[3])) if match else (name, 0)
            states.setdefault(phone, []).append((state, column))
        models = {phone: _left_to_right([c for _, c in sorted(each)]) for phone, each in states.items()}
        return cls(tuple(names), models)

    @property
    def phones(self) -> tuple[str, ...]:
        """These are the phones that can be recognised."""
        return tuple(phone for phone in self.models if phone not in self.unseen)

    def columns(self, phone: str) -> list[int]:
        """Give the columns of a phone's states, in their order."""
        classes = self.models[phone].classes
        return classes[classes != NULL].tolist()

    @cached_property
    def places(self) -> dict[int, tuple[str, int]]:
        """Each column that a model reads has a phone, and a place among that phone's states."""
        return {
            column: (phone, place)
            for number, (phone, alone) in enumerate(self.models.items())
            for model in (self.contexts.models_of(number) if self.contexts else [alone])
            for place, column in enumerate(model.classes[1:-1].tolist())
        }

    def phones_in(self, alignment: Iterable[tuple[int, int]]) -> list[tuple[str, list[tuple[int, int]]]]:
        """Give each phone of an alignment with its segments. It ends where no later state of it follows."""
        phones: list[tuple[str, list[tuple[int, int]]]] = []
        last = 0
        for column, frames in alignment:
            if frames:
                phone, state = self.places[column]
                if not phones or phone != phones[-1][0] or state <= last:
                    phones.append((phone, []))
                phones[-1][1].append((column, frames))
                last = state
        return phones

    def counted(self, alignments: Iterable[Alignment]) -> tuple["Units", list[list[str]]]:
        """Give these units with the transitions of a training set, and the phones of its utterances.

        A state that never occurs there is left out, because a network has learnt nothing about it.
        Tied states keep the transitions of the system that tied them.
        """
        utterances = list(map(self.phones_in, alignments))
        sentences = [[phone for phone, _ in phones] for phones in utterances]
        if self.contexts:
            return replace(self, unseen=tuple(sorted(set(self.models).difference(*sentences)))), sentences
        moves, frames = Counter[tuple[int, int]](), Counter[int]()
        for states, count in Counter(tuple(each) for phones in utterances for _, each in phones).items():
            for move in pairwise([_EDGE, *(column for column, _ in states), _EDGE]):
                moves[move] += count
            for column, length in states:
                frames[column] += count * length

        models, unseen = {}, []
        for phone in sorted(self.models):
            if seen := [column for column in self.columns(phone) if frames[column]]:
                models[phone] = _counted_model(seen, moves, frames)
            else:
                models[phone] = self.models[phone]
                unseen.append(phone)
        return Units(self.names, models, None, tuple(unseen)), sentences

    def stored(self) -> dict[str, Any]:
        """Give a JSON object from which `restore` makes these units."""
        models = {phone: [array.tolist() for array in astuple(graph)] for phone, graph in self.models.items()}
        plain = {"names": self.names, "models": models, "blank": self.blank, "unseen": self.unseen}
        return plain | ({"contexts": self.contexts.stored()} if self.contexts else {})

    @classmethod
    def restore(cls, plain: Mapping[str, Any]) -> "Units":
        models = {phone: Graph(*map(np.array, arrays)) for phone, arrays in plain["models"].items()}
        contexts = Contexts.restore(plain["contexts"]) if "contexts" in plain else None
        return cls(tuple(plain["names"]), models, plain["blank"], tuple(plain["unseen"]), contexts)


def _left_to_right(columns: Sequence[int] | np.ndarray) -> Graph:
    """Staying is as likely as moving on, so the frames' scores alone decide."""
    moves = (np.eye(len(columns) + 2, k=1) + np.diag([0, *[1] * len(columns), 0])) / 2
    return from_transitions(np.array(columns), moves)


def _counted_model(columns: list[int], moves: Counter[tuple[int, int]], frames: Counter[int]) -> Graph:
    counts = np.array([[moves[a, b] for b in [*columns, _EDGE]] for a in [_EDGE, *columns]], float)
    visits = counts[1:].sum(axis=1)
    stay = np.append(0, np.maximum(1 - visits / [frames[column] for column in columns], _LEAST_STAY))
    counts += np.eye(len(counts))  # the plain route through all states is always open
    matrix = np.diag(np.append(stay, 0))
    matrix[:-1, 1:] += (1 - stay[:, None]) * counts / counts.sum(axis=1, keepdims=True)
    return from_transitions(np.array(columns), matrix)
