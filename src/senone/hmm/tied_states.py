"""The recipes' tying of triphone states: questions about phones, and a senone for every context.

Phones are numbers here. As a neighbour, the number after the last phone is an utterance's edge.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import InputError, first_few
from senone.core.files import StrPath
from senone.formats.trees import Tree, read_questions
from senone.hmm.trees import Floor, Growth, Moments, grow_trees, merges

log = logging.getLogger(__name__)

PhoneQuestions = NDArray[np.bool_]
"""[questions, 3, phones + 1] The left neighbours, phones and right neighbours that make the answer yes."""

_LEFT, _PHONE, _RIGHT = range(3)
_FORMS = (
    (_PHONE, "*-", "+*"),
    (_LEFT, "", "-*"),
    (_RIGHT, "*+", ""),
    (_PHONE, "*-", ""),
    (_PHONE, "", "+*"),
    (_PHONE, "", ""),
)


@dataclass(frozen=True)
class SeenStates:
    """These are the states that the training data holds, each in one context."""

    contexts: NDArray[np.int64]
    """[states, 4] The left neighbour, the phone, the right neighbour and the state's position from 0."""
    moments: Moments


def clustered_questions(
    seen: SeenStates, num_phones: int, variance_floor: Floor, silence: int | None = None
) -> PhoneQuestions:
    """Ask about each phone, and about each group that forms as the phones are merged by likelihood.

    A neighbour is judged by its middle state and by the state that touches the phone. An utterance's
    edge belongs to every group that holds `silence`.
    """
    _, phones, _, positions = seen.contexts.T
    last = np.zeros(num_phones, np.int64)
    np.maximum.at(last, phones, positions)

    def groups(position: NDArray[np.int64]) -> list[list[int]]:
        rows = positions == position[phones]
        pooled = np.zeros((num_phones, seen.moments.shape[1]))
        np.add.at(pooled, phones[rows], seen.moments[rows])
        heard = np.flatnonzero(pooled[:, 0] > 0)
        return [heard[members].tolist() for _, members in merges(pooled[heard], variance_floor)][:-1]

    middle, single = groups(last // 2), [[phone] for phone in range(num_phones + 1)]
    # Of questions that part the seen contexts alike, the first is asked, and a wide one generalises best.
    asked = dict.fromkeys(
        (side, frozenset(group) | ({num_phones} if silence in group else set()))
        for side, near in ((_LEFT, groups(last)), (_RIGHT, groups(0 * last)))
        for group in sorted(near + middle + single, key=len, reverse=True)
    )
    questions = np.zeros((len(asked), 3, num_phones + 1), bool)
    for question, (side, members) in zip(questions, asked, strict=True):
        question[side, list(members)] = True
    return questions


def read_phone_questions(path: StrPath, phones: Sequence[str], silence: int | None = None) -> PhoneQuestions:
    """Read QS lines whose patterns are like `m-*` and `*+m`. The edge answers as `silence` does."""
    written = read_questions(path)
    questions = np.zeros((len(written), 3, len(phones) + 1), bool)
    exact = {
        f"{before}{phone}{after}": (side, number)
        for side, before, after in _FORMS[::-1]
        for number, phone in enumerate(phones)
    }
    for question, (name, patterns) in zip(questions, written.items(), strict=True):
        for pattern in patterns:
            if pattern in exact:  # so a phone may be called ? or *
                question[exact[pattern]] = True
                continue
            side, before, after = next(
                form for form in _FORMS if pattern.startswith(form[1]) and pattern.endswith(form[2])
            )
            inner = pattern.removeprefix(before).removesuffix(after).replace("[", "[[]")
            fitting = [number for number, phone in enumerate(phones) if fnmatchcase(phone, inner)]
            if not fitting and {"-", "+"} & set(inner[1:-1]):
                cause = f"the pattern {pattern!r} of {name!r} must ask about one phone, as m-* and *+m do"
                raise InputError(path, cause)
            question[side, fitting] = True
    if not questions[:, [_LEFT, _RIGHT]].any():
        raise InputError(
            path, f"no question asks about a neighbour among the phones {first_few(list(phones))}"
        )
    if idle := [name for name, question in zip(written, questions, strict=True) if not question.any()]:
        log.warning("%s: these questions name no phone of the corpus: %s", path, first_few(idle))
    if silence is not None:
        questions[..., -1] = questions[..., silence]
    return questions


def tie_states(
    seen: SeenStates, questions: PhoneQuestions, num_states: Sequence[int], growth: Growth
) -> tuple[NDArray[np.int64], list[Tree]]:
    """Grow a tree for each of the `num_states` of each phone, and give every context its senones.

    The table is [positions, phones + 1, phones, phones + 1], so that `table[position, left, phone, right]`
    is a senone, or -1 past a phone's last state. Senones are numbered by phone, and then by position.
    """
    by_left, by_phone, by_right = np.ascontiguousarray(questions.transpose(1, 2, 0))
    left, phones, right, positions = seen.contexts.T
    firsts = np.cumsum([0, *num_states])
    answers = by_left[left] | by_phone[phones] | by_right[right]
    trees = grow_trees(seen.moments, answers, firsts[phones] + positions, firsts[-1], growth)
    size = len(by_left)
    table = np.full((max(num_states), size, size - 1, size), -1)
    by_neighbours = (by_left[:, None] | by_right).reshape(size * size, -1)
    for phone in range(size - 1):
        answers = by_neighbours | by_phone[phone]
        for position, tree in enumerate(trees[firsts[phone] : firsts[phone + 1]]):
            table[position, :, phone] = tree.leaves_of(answers).reshape(size, size)
    return table, trees
