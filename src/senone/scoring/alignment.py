"""Label strings are aligned at the least cost, many pairs at once.

A path is a string with a letter for each step: `H` a hit, `S` a substitution, `D` a deletion (a reference
label alone) and `I` an insertion (a hypothesis label alone).
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import SenoneError

Label = TypeVar("Label", bound=Hashable)

MAX_CELLS = 10**9
"""This is the largest product of a pair's two lengths. A cell takes a byte."""
_CELLS_PER_BATCH = 2**21
_END = 7


@dataclass(frozen=True)
class Costs:
    """These say what each error costs, and which step wins in a tie. Both change the counts."""

    substitution: int
    deletion: int
    insertion: int
    tie_order: str = "SDI"
    """These are the steps into a cell, the preferred one first. `S` stands for hits too."""

    def __post_init__(self) -> None:
        if min(self.substitution, self.deletion, self.insertion) < 0 or sorted(self.tie_order) != list("DIS"):
            raise SenoneError(f"costs cannot be negative, and the tie order has S, D and I once each: {self}")


HRESULTS = Costs(10, 7, 7)
NIST = Costs(4, 3, 3, tie_order="DSI")
SCLITE = Costs(4, 3, 3, tie_order="SID")
UNIT = Costs(1, 1, 1)


def align(
    references: Sequence[Sequence[Label]], hypotheses: Sequence[Sequence[Label]], costs: Costs = HRESULTS
) -> list[str]:
    """Find the cheapest path for each pair.

    >>> align(["abxxx", "ab"], ["yyyab", ""]), align(["abxxx"], ["yyyab"], UNIT)
    (['IIIHHDDD', 'DD'], ['SSSSS'])
    """
    ids = {label: index for index, label in enumerate(set(chain(*references, *hypotheses)))}
    lengths = [(len(ref), len(hyp)) for ref, hyp in zip(references, hypotheses, strict=True)]
    paths = [""] * len(lengths)
    for batch in _batches(lengths):
        ref_ids, ref_lengths = _padded([references[pair] for pair in batch], ids)
        hyp_ids, hyp_lengths = _padded([hypotheses[pair] for pair in batch], ids)
        steps = _best_steps(ref_ids, hyp_ids, costs)
        for pair, path in zip(batch, _trace_back(steps, ref_lengths, hyp_lengths, costs), strict=True):
            paths[pair] = path
    return paths


def _batches(lengths: list[tuple[int, int]]) -> Iterator[list[int]]:
    """Group pairs of like size, so that little is padded and a batch stays in the processor's cache."""
    batch: list[int] = []
    rows = columns = 0
    for pair in sorted(range(len(lengths)), key=lambda pair: max(lengths[pair])):
        num_ref, num_hyp = lengths[pair]
        if num_ref * num_hyp > MAX_CELLS:
            raise SenoneError(
                f"{num_ref:,} labels cannot be aligned with {num_hyp:,}: the limit of their product is "
                f"{MAX_CELLS:,}; score the recording in parts"
            )
        rows, columns = max(rows, num_ref + 1), max(columns, num_hyp + 1)
        if batch and rows * columns * len(batch) > _CELLS_PER_BATCH:
            yield batch
            batch, rows, columns = [], num_ref + 1, num_hyp + 1
        batch.append(pair)
    if batch:
        yield batch


def _padded(strings: list[Sequence[Label]], ids: dict[Label, int]) -> tuple[NDArray, NDArray]:
    """Give the ids as [longest, pairs], with at least one row, and the lengths [pairs]."""
    lengths = np.array(list(map(len, strings)))
    padded = np.zeros((max(lengths.max(), 1), len(strings)), np.min_scalar_type(len(ids)))
    filled = np.arange(len(padded)) < lengths[:, None]
    padded.T[filled] = np.fromiter(map(ids.__getitem__, chain(*strings)), padded.dtype)
    return padded, lengths


def _step_code(step: str, costs: Costs) -> int:
    """Give three bits that sort in the order of preference. A hit is one less than a substitution."""
    return 2 * costs.tie_order.index("S") if step == "H" else 2 * costs.tie_order.index(step) + 1


def _best_steps(ref_ids: NDArray, hyp_ids: NDArray, costs: Costs) -> NDArray[np.uint8]:
    """Give the code of the step into each cell, as [reference labels + 1, hypothesis labels + 1, pairs].

    The cells of an anti-diagonal do not depend on each other, so each is filled at once for all pairs.
    A candidate is `8 * cost + code`, and so one minimum settles both the cost and the tie.
    """
    (num_ref, num_pairs), num_hyp = ref_ids.shape, len(hyp_ids)
    hit, deletion, insertion = (_step_code(step, costs) for step in "HDI")
    dearest = max(costs.substitution, costs.deletion, costs.insertion)
    total = np.min_scalar_type(8 * dearest * (num_ref + num_hyp) + 8).type
    mismatch = total(8 * costs.substitution + 1)

    steps = np.empty((num_ref + 1, num_hyp + 1, num_pairs), np.uint8)
    steps[:, 0], steps[0, :], steps[0, 0] = deletion, insertion, _END
    cells = steps.reshape(-1, num_pairs)
    before_last, last, current = np.zeros((3, num_ref + 1, num_pairs), total)  # indexed by reference label
    for diagonal in range(1, num_ref + num_hyp + 1):
        first, end = max(1, diagonal - num_hyp), min(num_ref + 1, diagonal)
        here, above = slice(first, end), slice(first - 1, end - 1)
        best = (ref_ids[above] != hyp_ids[diagonal - end : diagonal - first][::-1]) * mismatch
        best += before_last[above]
        best += hit
        np.minimum(best, last[above] + (8 * costs.deletion + deletion), out=best)
        np.minimum(best, last[here] + (8 * costs.insertion + insertion), out=best)
        codes = best & 7
        cells[first * num_hyp + diagonal : end * num_hyp + diagonal : num_hyp] = codes
        np.subtract(best, codes, out=current[here])
        current[0] = 8 * costs.insertion * diagonal
        if diagonal <= num_ref:
            current[diagonal] = 8 * costs.deletion * diagonal
        before_last, last, current = last, current, before_last
    return steps


def _trace_back(steps: NDArray, ref_lengths: NDArray, hyp_lengths: NDArray, costs: Costs) -> list[str]:
    _, width, num_pairs = steps.shape
    cells_back, letters = np.zeros(_END + 1, np.intp), np.full(_END + 1, ord(" "), np.uint8)
    for step, cells in {"H": width + 1, "S": width + 1, "D": width, "I": 1}.items():
        cells_back[_step_code(step, costs)], letters[_step_code(step, costs)] = cells, ord(step)
    moves = cells_back * num_pairs
    places = (ref_lengths * width + hyp_lengths) * num_pairs + np.arange(num_pairs)
    longest = int((ref_lengths + hyp_lengths).max())
    codes = np.empty((longest, num_pairs), np.uint8)
    for row in codes[::-1]:
        row[:] = steps.take(places)
        places -= moves.take(row)
    text = letters.take(codes.T).tobytes().decode()
    return [text[pair * longest : (pair + 1) * longest].lstrip() for pair in range(num_pairs)]
