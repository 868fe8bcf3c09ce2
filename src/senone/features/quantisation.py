"""Make codebooks, and look frames up in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import SenoneError
from senone.features.clustering import bisect, cluster_list
from senone.features.streams import split_streams
from senone.features.threads import serial_product
from senone.formats.codebook import MAX_CODE, NO_CHILD, Codebook, StreamCodebook
from senone.formats.parameter_kind import ParameterKind

DEFAULT_SIZE = 256

_BLOCK_COSTS = 1 << 18
_LEAST_VARIANCE_SHARE = 1e-9


class Metric(Enum):
    EUCLIDEAN = "euclidean"
    DIAGONAL = "diagonal"
    """Clustered with the global variances; each node then stores those of its own members."""
    GLOBAL_DIAGONAL = "global-diagonal"
    """Clustered with the global variances, which every node stores."""


@dataclass(frozen=True)
class CodebookSettings:
    sizes: tuple[int, ...] = (DEFAULT_SIZE,)
    """The number of codes in each stream."""
    metric: Metric = Metric.EUCLIDEAN
    tree: bool = False

    def __post_init__(self) -> None:
        for size in self.sizes:
            if not 1 <= size <= MAX_CODE:
                raise SenoneError(f"a codebook has from 1 to {MAX_CODE} codes, not {size}")
            if self.tree and size.bit_count() != 1:
                raise SenoneError(f"a tree codebook's size must be a power of two, not {size}")


def make_codebook(
    frames: NDArray, kind: ParameterKind, widths: Sequence[int], settings: CodebookSettings
) -> Codebook:
    """Make HQuant's codebook for `[frames, dim]` values, split into streams of these `widths`."""
    make_stream = _make_tree if settings.tree else _make_list
    streams: list[StreamCodebook] = []
    for vectors, size in zip(split_streams(frames, kind, widths), settings.sizes, strict=True):
        try:
            weights = None if settings.metric is Metric.EUCLIDEAN else _inverse_variance(vectors)
            stream, members = make_stream(vectors, size, weights)
            if settings.metric is Metric.DIAGONAL:
                # A value can be constant in one cluster, as the energy is at its floor.
                least = _LEAST_VARIANCE_SHARE * vectors.var(axis=0, dtype=np.float64)
                own = [_inverse_variance(vectors[indices], least) for indices in members]
                stream = stream._replace(inverse_variances=np.stack(own))
            elif weights is not None:
                stream = stream._replace(inverse_variances=np.tile(weights, (len(members), 1)))
        except SenoneError as error:
            raise SenoneError(f"stream {len(streams) + 1}: {error}") from None
        streams.append(stream)
    return Codebook(kind, tuple(streams))


def _inverse_variance(vectors: NDArray, least: NDArray | float = 0.0) -> NDArray[np.float32]:
    variance = np.maximum(vectors.var(axis=0, dtype=np.float64), least) if len(vectors) else np.zeros(1)
    if variance.min() < 1e-30:
        raise SenoneError(
            f"value {variance.argmin() + 1} never varies in a cluster of {len(vectors)} vectors, so it has "
            "no inverse variance; use global variances (-g), the Euclidean metric or fewer codes"
        )
    return (1 / variance).astype(np.float32)


def _make_list(vectors: NDArray, size: int, weights: NDArray | None) -> tuple[StreamCodebook, list[NDArray]]:
    """Give the nodes, from the highest code down, and the indices of each one's members."""
    centres, assignment = cluster_list(vectors, size, weights)
    order = np.arange(size)[::-1]
    return StreamCodebook(order + 1, centres[order]), [np.flatnonzero(assignment == index) for index in order]


def _make_tree(vectors: NDArray, size: int, weights: NDArray | None) -> tuple[StreamCodebook, list[NDArray]]:
    """Give the nodes in pre-order, and the indices of each one's members."""
    nodes: list[tuple[int, NDArray, tuple[int, int], NDArray]] = []

    def grow(centre: NDArray, members: NDArray, first_code: int, num_leaves: int) -> None:
        if num_leaves == 1:
            nodes.append((first_code, centre, (NO_CHILD, NO_CHILD), members))
            return
        nodes.append((0, centre, (len(nodes) + 1, len(nodes) + num_leaves), members))
        centres, sides = bisect(vectors[members], centre, weights)
        for side in (0, 1):
            grow(centres[side], members[sides == side], first_code + side * num_leaves // 2, num_leaves // 2)

    grow(cluster_list(vectors, 1).centres[0], np.arange(len(vectors)), 1, size)
    codes, means, children, members = zip(*nodes, strict=True)
    return StreamCodebook(np.array(codes), np.stack(means), children=np.array(children)), list(members)


def quantise(frames: NDArray, kind: ParameterKind, codebook: Codebook) -> NDArray[np.int16]:
    """Give `[frames, streams]` codes, counted from 1, for `[frames, dim]` values of `kind`."""
    if codebook.kind.code and codebook.kind.without("CKVZ") != kind.without("CKVZ"):
        raise SenoneError(f"the codebook is for {codebook.kind}, but the frames are {kind.without('V')}")
    streams = zip(split_streams(frames, kind, codebook.widths), codebook.streams, strict=True)
    return np.stack([_look_up(vectors, stream) for vectors, stream in streams], axis=1).astype(np.int16)


def _look_up(vectors: NDArray, stream: StreamCodebook) -> NDArray:
    """A node costs `sum(v (x - m)^2 - ln v)`, a polynomial in x. Ties go to the earlier or the left node."""
    means = stream.means.astype(np.float64)
    weights = (
        np.ones_like(means) if stream.inverse_variances is None else stream.inverse_variances.astype(float)
    )
    constants = (weights * means**2 - np.log(weights)).sum(axis=1)
    polynomials = np.column_stack([weights, -2 * weights * means, constants])
    powers = np.column_stack([np.square(vectors, dtype=np.float64), vectors, np.ones(len(vectors))])
    nodes = np.zeros(len(vectors), np.intp)
    if stream.children is None:
        step = max(1, _BLOCK_COSTS // len(means))
        for first in range(0, len(vectors), step):
            block = slice(first, first + step)
            nodes[block] = serial_product(powers[block], polynomials.T).argmin(axis=1)
    else:
        while (inner := np.flatnonzero(stream.children[nodes, 0] != NO_CHILD)).size:
            children = stream.children[nodes[inner]]
            costs = np.vecdot(polynomials[children], powers[inner, None])
            nodes[inner] = np.where(costs[:, 1] < costs[:, 0], children[:, 1], children[:, 0])
    return stream.codes[nodes]
