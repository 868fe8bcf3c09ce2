"""Frames lie in a table, and splicing turns them into a minibatch, in NumPy or on a device alike."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from senone.core.errors import Faults
from senone.reader.dataset import Dataset

Array = Any
"""This is a NumPy or a JAX array."""
Contexts = Mapping[str, tuple[int, int]]

PADDING = -1


class Table(NamedTuple):
    """A table has a row for each frame."""

    streams: dict[str, Array]
    """Features are `[rows, file width]`, and label ids `[rows]`."""
    boundaries: dict[str, Array]
    """For streams with `phoneBoundaries`, this says whether a label starts here."""
    before: Array
    """This many frames of the same utterance come before this one."""
    after: Array

    def columns(self) -> Iterator[Array]:
        yield from (*self.streams.values(), *self.boundaries.values(), self.before, self.after)

    def rows(self, first: int, end: int) -> "Table":
        """Give a view of some rows."""
        return Table(
            {name: column[first:end] for name, column in self.streams.items()},
            {name: column[first:end] for name, column in self.boundaries.items()},
            self.before[first:end],
            self.after[first:end],
        )


class Minibatch(NamedTuple):
    """A minibatch is a grid of `steps` by `slots` frames, time first. In frame mode there is one step."""

    streams: dict[str, Array]
    """Features with their context are `[steps, slots, dim]`, and label ids `[steps, slots]`."""
    boundaries: dict[str, Array]
    """For streams with `phoneBoundaries`, this says whether a label starts here `[steps, slots]`."""
    valid: Array
    """This is false for padding, whose values are finite and mean nothing `[steps, slots]`."""
    starts: Array
    """This marks an utterance's first frame, where recurrent state resets `[steps, slots]`."""


def empty_table(dataset: Dataset, rows: int) -> Table:
    features = {
        name: np.zeros((rows, index.file_dim), np.float32) for name, index in dataset.features.items()
    }
    return Table(
        {**features, **{name: np.zeros(rows, np.int32) for name in dataset.labels}},
        {name: np.zeros(rows, bool) for name, index in dataset.labels.items() if index.phone_boundaries},
        np.zeros(rows, np.int32),
        np.zeros(rows, np.int32),
    )


def load_utterances(dataset: Dataset, utterances: range, table: Table) -> None:
    """Read consecutive utterances into the first rows of `table`."""
    first = 0
    with Faults() as faults:
        for utterance in utterances:
            length = int(dataset.lengths[utterance])
            rows = table.rows(first, first + length)
            first += length
            rows.before[:] = np.arange(length)
            rows.after[:] = rows.before[::-1]
            for name, features in dataset.features.items():
                with faults.caught():
                    rows.streams[name][:] = features.read(utterance)
            for name, labels in dataset.labels.items():
                runs = labels.utterances[utterance]
                rows.streams[name][:], starts = runs.per_frame(length, labels.phone_boundaries)
                if labels.phone_boundaries:
                    rows.boundaries[name][:] = False
                    rows.boundaries[name][starts] = True


def context_rows(table: Table, rows: Array, context: tuple[int, int]) -> Array:
    """Give the rows `[..., width]` around each row. An utterance's edge frames repeat."""
    xp = rows.__array_namespace__()
    shifts = xp.arange(-context[0], context[1] + 1, dtype=rows.dtype)
    return rows[..., None] + xp.clip(shifts, -table.before[rows][..., None], table.after[rows][..., None])


def gather(table: Table, grid: Array, contexts: Contexts) -> Minibatch:
    """Give the minibatch whose frames are the table's rows `grid`, in which `PADDING` marks no frame."""
    valid = grid != PADDING
    rows = grid * valid
    streams = {
        name: column[context_rows(table, rows, contexts[name])].reshape(*grid.shape, -1)
        if any(contexts.get(name, ()))
        else column[rows]
        for name, column in table.streams.items()
    }
    boundaries = {name: column[rows] & valid for name, column in table.boundaries.items()}
    return Minibatch(streams, boundaries, valid, (table.before[rows] == 0) & valid)
