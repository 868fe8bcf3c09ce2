"""The few rows of each transcript's graph that a chunk of frames can reach, and the beam that keeps them few.

A band is cut out on the host, so its width is all that a compiled shape knows of the graphs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from senone.core.errors import SenoneError
from senone.graphs.graph import NULL, Ints
from senone.search.layout import Incoming, Layout
from senone.search.recursion import Block, Stages

Beam = float | Sequence[float] | None
"""A width in natural logs, or HTK's `f i l`: a width, a step by which to widen it, and a limit. 0 is none."""

_MAX_WIDENINGS = 8
_LEAST_ROWS = 32


def widths_to_try(beam: Beam) -> list[float]:
    """The last is always infinite, so that no utterance is lost to a beam.

    >>> widths_to_try((250, 150, 600)), widths_to_try(100), widths_to_try(None)
    ([250.0, 400.0, 550.0, inf], [100.0, 400.0, inf], [inf])
    """
    width, *widening = np.atleast_1d(np.asarray(beam or 0, float)).tolist()
    if not all(each >= 0 for each in (width, *widening)):
        raise SenoneError(f"a beam, its step and its limit cannot be negative, as in {beam}")
    if not 0 < width < math.inf:
        return [math.inf]
    step, limit = widening if len(widening) == 2 else (3 * width, 4 * width)
    wider = {width + step * count for count in range(1, _MAX_WIDENINGS + 1)}
    return [width, *sorted(each for each in wider if width < each <= limit), math.inf]


@dataclass(frozen=True, eq=False)
class Band:
    """A run of each lane's rows, as a graph of its own. It has the tables of a `Layout`."""

    layout: Layout
    first_rows: Ints
    """[lanes]"""
    num_rows: int

    @classmethod
    def around(cls, layout: Layout, is_alive: np.ndarray, ahead: int) -> "Band":
        """Cover the rows that are alive, those that they can go back to, and at least `ahead` more."""
        first = layout.lowest_reachable[is_alive.argmax(axis=0), np.arange(is_alive.shape[1])]
        last = (is_alive * np.arange(len(is_alive))[:, None]).max(axis=0)
        needed = int((last - first).max()) + 1 + ahead
        width = min(max(1 << (needed - 1).bit_length(), _LEAST_ROWS), layout.num_rows)
        return cls(layout, np.minimum(first, layout.num_rows - width), width)

    @cached_property
    def _places(self) -> Ints:
        lanes = len(self.first_rows)
        return (self.first_rows + np.arange(self.num_rows)[:, None]) * lanes + np.arange(lanes)

    def cut(self, whole: np.ndarray) -> np.ndarray:
        """From [..., all rows, lanes] to [..., the band's rows, lanes]."""
        return np.take(whole.reshape(*whole.shape[:-2], -1), self._places, axis=-1)

    def spread(self, part: np.ndarray, elsewhere: float) -> np.ndarray:
        """From [the band's rows, lanes] to [all rows, lanes]."""
        whole = np.full((self.layout.num_rows, part.shape[1]), elsewhere, part.dtype)
        whole.ravel()[self._places] = part
        return whole

    def is_left_from(self, was_alive: np.ndarray) -> bool:
        """Tell whether an arc leads beyond the band from any of these [rows, lanes]."""
        return bool(
            (was_alive & (self.cut(self.layout.highest_next) >= self.first_rows + self.num_rows)).any()
        )

    @cached_property
    def scored_classes(self) -> np.ndarray:
        """[lanes, rows] The class that each column of the band's scores is for."""
        return np.maximum(self.cut(np.asarray(self.layout.classes)), 0).T

    @cached_property
    def classes(self) -> np.ndarray:
        """[rows, lanes] Each row reads a column of its own."""
        is_null = self.cut(np.asarray(self.layout.classes)) == NULL
        return np.where(is_null, NULL, np.arange(self.num_rows, dtype=np.int32)[:, None])

    @cached_property
    def slot_arcs(self) -> list[Ints]:
        return [self.cut(self.layout.slot_arcs[0])]

    @cached_property
    def _slots(self) -> tuple[np.ndarray, np.ndarray]:
        """[slots, rows, lanes] Source rows and weights. Arcs from outside the band are closed."""
        sources, weights = (each[self.slot_arcs[0]] for each in self.layout.sources_and_weights)
        sources -= self.first_rows.astype(np.int32)
        is_inside = (sources >= 0) & (sources < self.num_rows)
        return np.where(is_inside, sources, 0), np.where(is_inside, weights, -np.inf)

    @cached_property
    def stages(self) -> Stages:
        sources, weights = self._slots
        offsets = self.layout.offsets
        return [[Block(weights, None if offsets else sources, offsets)]]

    def _by_target(self, slots: np.ndarray) -> np.ndarray:
        """The lowest source comes first, as in a `Layout`."""
        return np.stack(list(slots[::-1] if self.layout.offsets else slots), axis=-1).ravel()

    @property
    def by_target(self) -> Ints:
        return self._by_target(self.slot_arcs[0])

    @property
    def incoming(self) -> Incoming:
        degrees = np.full(self._places.shape, self.layout.max_slots, np.int32)
        firsts = np.arange(degrees.size, dtype=np.int32).reshape(degrees.shape) * degrees
        return Incoming(firsts, degrees, *map(self._by_target, self._slots))
