"""This is CNTK's `EditDistanceError` node, for comparing with its logs. It is not a phone error rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from senone.core.errors import SenoneError
from senone.scoring.alignment import Costs, align

_PENALTY_UNITS = 1000
_MAX_PENALTY = 1e6


@dataclass(frozen=True)
class EditDistance:
    """The node's penalties choose the path, to three decimals, and the edits on it are counted."""

    sub_pen: float = 1.0
    del_pen: float = 1.0
    ins_pen: float = 1.0
    squash_inputs: bool = False
    """Merge runs of equal ids, in the reference too, before `tokens_to_ignore` are removed."""
    tokens_to_ignore: tuple[int, ...] = ()
    reference_first: bool = False
    """The reference is the first input of CNTK's command-line tool, and the second of its Python API."""

    def __post_init__(self) -> None:
        if not all(0 <= penalty <= _MAX_PENALTY for penalty in (self.sub_pen, self.del_pen, self.ins_pen)):
            raise SenoneError(f"subPen, delPen and insPen must be from 0 to {_MAX_PENALTY:,.0f}")

    def count_edits(
        self, hypotheses: Sequence[ArrayLike], references: Sequence[ArrayLike]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Give each utterance's edits and reduced reference length, from its id on every frame, unpadded."""
        refs, hyps = list(map(self._reduced, references)), list(map(self._reduced, hypotheses))
        penalties = (self.sub_pen, self.del_pen, self.ins_pen)
        substitution, deletion, insertion = (round(_PENALTY_UNITS * penalty) for penalty in penalties)
        costs = Costs(substitution, deletion, insertion, tie_order="SID")
        # To CNTK a deletion is a symbol of the first input alone, whichever of the two is the reference.
        paths = align(refs, hyps, costs) if self.reference_first else align(hyps, refs, costs)
        edits = [len(path) - path.count("H") for path in paths]
        return np.array(edits, np.int64), np.array(list(map(len, refs)), np.int64)

    def node_values(
        self, hypotheses: Sequence[ArrayLike], references: Sequence[ArrayLike], minibatch_sizes: Sequence[int]
    ) -> NDArray[np.float64]:
        """Give `edits * frames / reduced reference length` for each of many minibatches at once.

        Minibatch k is the next `minibatch_sizes[k]` utterances. The values' sum, divided by all the frames,
        is the figure that CNTK reports for an epoch. An empty reduced reference counts as one symbol.

        >>> node = EditDistance(squash_inputs=True, tokens_to_ignore=(9,))
        >>> node.node_values([[1, 9, 1, 2], [3, 3]], [[1, 1, 2, 2], [3, 3]], [1, 1])
        array([2., 0.])
        """
        if sum(minibatch_sizes) != len(references):
            raise ValueError(f"the minibatches hold {sum(minibatch_sizes)} of {len(references)} utterances")
        each = np.array([*self.count_edits(hypotheses, references), list(map(np.size, references))])
        bounds = pairwise(np.cumsum([0, *minibatch_sizes]))
        edits, lengths, frames = np.reshape([each[:, start:end].sum(1) for start, end in bounds], (-1, 3)).T
        return edits * frames / np.maximum(lengths, 1)

    def _reduced(self, frame_ids: ArrayLike) -> list[int]:
        ids = np.asarray(frame_ids)
        kept = np.ones(len(ids), bool)
        if self.squash_inputs:
            kept[1:] = ids[1:] != ids[:-1]
        for token in self.tokens_to_ignore:
            kept &= ids != token
        return ids[kept].tolist()
