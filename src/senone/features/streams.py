"""A frame is split into streams as HTK splits it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import SenoneError
from senone.formats.parameter_kind import ParameterKind

Columns = NDArray[np.intp]


def stream_columns(kind: ParameterKind, widths: Sequence[int]) -> list[Columns]:
    """Give the columns of each stream: HTK's standard split if it has these widths, else consecutive slices.

    >>> [columns.tolist() for columns in stream_columns(ParameterKind.parse("MFCC_E_D"), [2, 2, 2])]
    [[0, 1], [3, 4], [2, 5]]
    """
    standard = _standard_columns(kind, sum(widths), len(widths))
    if standard and [len(columns) for columns in standard] == list(widths):
        return standard
    return np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])


def split_streams(frames: NDArray, kind: ParameterKind, widths: Sequence[int]) -> list[NDArray]:
    """Give `[..., dim]` values as one `[..., width]` array for each stream."""
    if frames.shape[-1] != sum(widths):
        raise SenoneError(
            f"the frames have {frames.shape[-1]} values, but the streams' widths "
            f"({' '.join(map(str, widths))}) add up to {sum(widths)}"
        )
    return [frames.take(columns, axis=-1) for columns in stream_columns(kind, widths)]


def standard_widths(kind: ParameterKind, dim: int, num_streams: int) -> tuple[int, ...]:
    """Give the widths that HTK chooses when it is given only the number of streams."""
    standard = _standard_columns(kind, dim, num_streams)
    if not standard:
        raise SenoneError(f"{kind} has no standard split into {num_streams} streams; give each one's width")
    return tuple(map(len, standard))


def _standard_columns(kind: ParameterKind, dim: int, num_streams: int) -> list[Columns]:
    if num_streams == 1:
        return [np.arange(dim)]
    num_orders = 1 + kind.num_differences
    num_statics = kind.num_statics(dim)
    # Number the columns as if _N had not dropped the last static one.
    orders, places = np.divmod(np.arange(num_orders * num_statics), num_statics)
    if kind.has("N"):
        orders, places = np.delete([orders, places], num_statics - 1, axis=1)
    is_energy = places >= num_statics - kind.num_energies
    if num_streams == 2 and kind.num_energies:
        streams = is_energy.astype(int)
    elif num_streams == num_orders:
        streams = orders
    elif num_streams == num_orders + 1 and kind.num_energies:
        streams = np.where(is_energy, num_orders, orders)
    else:
        return []
    return [np.flatnonzero(streams == stream) for stream in range(num_streams)]
