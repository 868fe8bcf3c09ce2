"""HHEd's ways to share, copy and compare the parts of models."""

from collections.abc import Container, Iterator, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from senone.core.errors import SenoneError
from senone.formats.hmm_set import Discrete, Gaussian, Mixture, Model, Shared, State, Values
from senone.formats.item_lists import Kind

Part = TypeVar("Part", bound=Shared)

_HASH_SIZE = 250007


def in_htk_order(names: Sequence[str]) -> list[str]:
    """Sort names as HTK's hash table does, which decides its lists and the names of compacted models.

    Names that share a place in the table keep their order.
    """
    encoded = np.array([name.encode() for name in names], bytes)
    hashes = np.zeros(len(encoded), np.uint32)
    for column in encoded.view(np.int8).reshape(len(encoded), -1).T:
        hashes = np.where(column != 0, 31 * hashes + column.astype(np.uint32), hashes)
    return [names[row] for row in np.argsort(hashes % _HASH_SIZE, kind="stable").tolist()]


def copied(part: Part, shared: Container[Shared]) -> Part:
    """Copy a part and all that it holds, except what is shared. Arrays are replaced, so they need no copy."""

    def own(inner: Any) -> Any:
        return inner if inner is None or inner in shared else copy(inner)

    def copy(outer: Any) -> Any:
        if isinstance(outer, Values):
            return Values(outer.array)
        if isinstance(outer, Gaussian):
            return Gaussian(own(outer.mean), own(outer.variance))
        if isinstance(outer, Mixture):
            return Mixture(outer.weights, list(map(own, outer.gaussians)))
        if isinstance(outer, State):
            return State(list(map(copy, outer.streams)), own(outer.stream_weights))
        if isinstance(outer, Model):
            return Model(list(map(own, outer.states)), own(outer.transitions))
        return Discrete(outer.dprobs)

    return cast(Part, copy(part))


def macros_used(part: Shared, shared: Container[Shared]) -> Iterator[Shared]:
    """Find the macros to which the definition of a part refers."""
    inner: list[Shared | None] = []
    if isinstance(part, Model):
        inner = [*part.states, part.transitions]
    elif isinstance(part, State):
        mixtures = [pdf for pdf in part.streams if isinstance(pdf, Mixture)]
        inner = [part.stream_weights, *(gaussian for pdf in mixtures for gaussian in pdf.gaussians)]
    elif isinstance(part, Gaussian):
        inner = [part.mean, part.variance]
    for each in inner:
        if each in shared:
            yield cast(Shared, each)
        elif each is not None and not isinstance(each, Values):
            yield from macros_used(each, shared)


def representative(kind: Kind, parts: Sequence[Any]) -> Shared:
    """Choose or compute the part that all of these become when they are tied."""
    if kind is Kind.STATE:
        return cast(State, max(parts, key=_breadth))
    shapes = {(part.mean if kind is Kind.GAUSSIAN else part).array.shape for part in parts}
    if len(shapes) > 1:
        raise SenoneError(f"{kind.plural} of sizes {min(shapes)[0]} and {max(shapes)[0]} cannot be tied")
    if kind in (Kind.MEAN, Kind.VARIANCE):
        arrays = np.array([part.array for part in parts])
        return Values(arrays.mean(axis=0) if kind is Kind.MEAN else arrays.max(axis=0))
    return cast(Shared, parts[0])


def _breadth(state: State) -> tuple[int, float]:
    if isinstance(pdf := state.streams[0], Discrete):
        return 0, 0
    live = pdf.live()
    return len(live) - len(pdf.weights), sum(gaussian.gconst for _, gaussian in live)


def identity(state: State) -> object:
    """Make a key that two states share if they are tied, or if all that they hold is."""
    if not all(isinstance(pdf, Mixture) for pdf in state.streams):
        return state
    return state.stream_weights and state.stream_weights.array.tobytes(), *(
        (pdf.weights.tobytes(), *((gaussian.mean, gaussian.variance) for _, gaussian in pdf.live()))
        for pdf in cast(list[Mixture], state.streams)
    )


def with_transition(
    matrix: NDArray[np.float64], source: int, target: int, probability: float
) -> NDArray[np.float64]:
    """Set one transition between states numbered from 1, and scale the others out of its source."""
    if source >= len(matrix) or not 1 < target <= len(matrix):
        raise SenoneError(f"a model of {len(matrix)} states can have no transition from {source} to {target}")
    changed = matrix.copy()
    row = changed[source - 1]
    row[target - 1] = 0
    if not row.any() and probability < 1:
        raise SenoneError(f"state {source} has no other transition than that to {target}")
    row *= (1 - probability) / (row.sum() or 1)
    row[target - 1] = probability
    return changed


def distances(states: Sequence[State]) -> NDArray[np.float64]:
    """Measure how far each state is from each other, as the mean over their streams."""
    streams = list(zip(*(state.streams for state in states), strict=True))
    if isinstance(streams[0][0], Discrete):
        raise SenoneError("discrete states cannot be clustered")
    single = all(len(cast(Mixture, pdf).weights) == 1 for pdfs in streams for pdf in pdfs)
    return np.mean([(_mean_distances if single else _divergences)(pdfs) for pdfs in streams], axis=0)


def means_and_variances(gaussians: Sequence[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return np.array([each.mean.array for each in gaussians]), np.array(
        [each.variance.array for each in gaussians]
    )


def _mean_distances(pdfs: Sequence[Mixture]) -> NDArray[np.float64]:
    means, variances = means_and_variances([pdf.gaussians[0] for pdf in pdfs])
    scales = variances**-0.5
    return np.sqrt(
        [
            ((means - mean) ** 2 * scales * scale).mean(axis=1)
            for mean, scale in zip(means, scales, strict=True)
        ]
    )


def _divergences(pdfs: Sequence[Any]) -> NDArray[np.float64]:
    sizes = np.array([len(pdf.live()) for pdf in pdfs])
    weights = np.concatenate([[pdf.weights[index] for index, _ in pdf.live()] for pdf in pdfs])
    means, variances = means_and_variances([gaussian for pdf in pdfs for _, gaussian in pdf.live()])
    starts, scores = np.cumsum(sizes) - sizes, []
    for own in map(slice, starts, starts + sizes):
        terms = (means[:, None] - means[own]) ** 2 / variances[own] + np.log(2 * np.pi * variances[own])
        scores.append(
            np.add.reduceat(logsumexp(-terms.sum(axis=2) / 2, axis=1, b=weights[own]), starts) / sizes
        )
    return -(np.array(scores) + np.array(scores).T)


def furthest_neighbour_clusters(
    between: NDArray[np.float64],
    count: int,
    max_size: float,
    occupancies: Sequence[float],
    min_occupancy: float,
) -> list[list[int]]:
    """Merge the nearest clusters until `count` are left or the next would span `max_size`.

    Then each cluster with too little occupancy joins its nearest.
    """
    between, clusters = between.copy(), {row: [row] for row in range(len(between))}
    np.fill_diagonal(between, np.inf)

    def merge(kept: int, gone: int) -> None:
        clusters[kept] += clusters.pop(gone)
        between[kept] = between[:, kept] = np.maximum(between[kept], between[gone])
        between[gone] = between[:, gone] = np.inf

    while len(clusters) > count and between.flat[nearest := int(between.argmin())] < max_size:
        merge(*sorted(divmod(nearest, len(between))))
    while min_occupancy and len(clusters) > 1:
        total, smallest = min((sum(occupancies[row] for row in rows), key) for key, rows in clusters.items())
        if total >= min_occupancy:
            break
        merge(smallest, int(between[smallest].argmin()))
    return list(clusters.values())
