"""The M step: new parameters from sums over frames, with HTK's floors. Tied parameters pool their sums."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from senone.core.errors import SenoneError
from senone.formats.hmm_set import (
    MIN_WEIGHT,
    Discrete,
    HmmSet,
    Mixture,
    Model,
    Values,
    from_dprobs,
    to_dprobs,
)
from senone.graphs.context_copies import Bools
from senone.graphs.graph import Floats, Ints
from senone.hmm.emissions import Emissions, GaussianStream
from senone.hmm.settings import UpdateRules

_MIN_OCCUPANCY = 1e-6
_RESOLUTION = 1e-6
"""A variance under this share of the mean square is float32's noise."""


class Statistics(NamedTuple):
    emissions: Emissions
    sums: Sequence[Floats]
    """For each stream, the total of `emissions.sums`."""
    transitions: Mapping[Model, Floats]
    """Each model in use has its counts."""


class _Moments(NamedTuple):
    """Each of a stream's components that took frames has a row. The sums are about `origin`."""

    means: list[Values]
    variances: list[Values]
    occupancies: Floats
    """[components, 1]"""
    firsts: Floats
    seconds: Floats
    origin: Floats
    floor: Floats
    wanted: Bools
    """The other rows belong to frozen models. They only add to what they share with these."""


def update(
    hmms: HmmSet,
    statistics: Statistics,
    rules: UpdateRules,
    frozen: Collection[Model] = (),
    *,
    renormalise_codes: bool = True,
) -> None:
    """Parameters that only `frozen` models use stay as they are, as do those that no frame reached."""
    models = [model for model in statistics.transitions if model not in frozen]
    if "t" in rules.parameters:
        pooled: dict[Values, Any] = defaultdict(float)
        for model, counts in statistics.transitions.items():
            pooled[model.transitions] += counts
        for transitions in {model.transitions for model in models}:
            totals = pooled[transitions].sum(axis=1, keepdims=True)
            shares = pooled[transitions] / np.maximum(totals, _MIN_OCCUPANCY)
            transitions.array = np.where(totals > _MIN_OCCUPANCY, shares, transitions.array)

    states, wanted, moments = hmms.states, {state for model in models for state in model.states}, []
    is_wanted = np.array([state in wanted for state in states])
    for stream, (scorer, sums) in enumerate(zip(statistics.emissions.streams, statistics.sums, strict=True)):
        counts = sums[:, :, 0] if isinstance(scorer, GaussianStream) else sums
        reached = np.flatnonzero(counts.sum(axis=1) > _MIN_OCCUPANCY)
        rows = reached[is_wanted[reached]]
        pdfs = [states[row].streams[stream] for row in rows.tolist()]
        shares = counts[rows] / counts[rows].sum(axis=1, keepdims=True)
        if isinstance(scorer, GaussianStream):
            mixtures = [cast(Mixture, states[row].streams[stream]) for row in reached.tolist()]
            origin, floor = (
                np.asarray(scorer.origin, np.float64),
                hmms.variance_floor(stream, rules.variance_floor),
            )
            moments.append(_moments(mixtures, sums[reached], origin, floor, is_wanted[reached]))
            if "w" in rules.parameters:
                _update_weights(cast(list[Mixture], pdfs), shares, rules.weight_floor)
        elif "w" in rules.parameters:
            for pdf, own in zip(cast(list[Discrete], pdfs), shares, strict=True):
                pdf.dprobs = floored_dprobs(own, rules.weight_floor, renormalise_codes)
    _update_gaussians([each for each in moments if each.means], rules)


def _moments(mixtures: list[Mixture], sums: Floats, origin: Floats, floor: Floats, wanted: Bools) -> _Moments:
    rows, slots = np.nonzero(sums[:, :, 0] > _MIN_OCCUPANCY)  # a dead component takes no frames
    gaussians = [
        mixtures[row].gaussians[slot] for row, slot in zip(rows.tolist(), slots.tolist(), strict=True)
    ]
    occupancies, firsts, seconds = np.split(sums[rows, slots], [1, 1 + len(origin)], axis=1)
    means, variances = (
        [each.mean for each in gaussians if each],
        [each.variance for each in gaussians if each],
    )
    return _Moments(means, variances, occupancies, firsts, seconds, origin, floor, wanted[rows])


def _update_gaussians(moments: list[_Moments], rules: UpdateRules) -> None:
    """mean = sum y x / sum y, and then variance = sum y (x - mean)^2 / sum y.

    As in HTK, a variance that serves several means is taken about their old values.
    """
    for width in {len(each.origin) for each in moments}:  # streams of one width may share vectors
        streams = [each for each in moments if len(each.origin) == width]
        occupancies = np.concatenate([each.occupancies for each in streams])
        wanted = np.concatenate([each.wanted for each in streams])
        means = [mean for each in streams for mean in each.means]
        variances = [variance for each in streams for variance in each.variances]
        is_shared = _serve_several(variances, means)
        old_scatter = np.concatenate(list(map(_scatter, streams)))[is_shared] if is_shared.any() else 0.0
        if "m" in rules.parameters:
            totals = [each.firsts + each.occupancies * each.origin for each in streams]
            _pool(means, wanted, np.concatenate(totals), occupancies)
        if "v" in rules.parameters:
            scatter = np.concatenate(list(map(_scatter, streams)))
            scatter[is_shared] = old_scatter
            floors = np.repeat(
                [each.floor for each in streams], [len(each.means) for each in streams], axis=0
            )
            _pool(variances, wanted, scatter, occupancies, np.maximum(floors, 1e-20))


def _serve_several(variances: list[Values], means: list[Values]) -> Bools:
    last_means = dict(zip(variances, means, strict=True))
    shared = {each for each, mean in zip(variances, means, strict=True) if last_means[each] is not mean}
    return np.array([each in shared for each in variances])


def _scatter(of: _Moments) -> Floats:
    offsets = np.array([mean.array for mean in of.means]) - of.origin
    return np.maximum(
        of.seconds - offsets * (2 * of.firsts - of.occupancies * offsets), _RESOLUTION * of.seconds
    )


def _pool(
    vectors: list[Values], wanted: Bools, totals: Floats, occupancies: Floats, floors: Floats | None = None
) -> None:
    """Set each wanted vector to the sum of its rows of `totals` over that of their occupancies."""
    last_rows = dict(zip(vectors, range(len(vectors)), strict=True))
    places: Ints = np.array([last_rows[each] for each in vectors])
    cells = places[:, None] * totals.shape[1] + np.arange(totals.shape[1])
    sums = np.bincount(cells.ravel(), totals.ravel()).reshape(totals.shape)
    pooled = sums / np.bincount(places, occupancies[:, 0])[places, None]
    if floors is not None:
        pooled = np.maximum(pooled, floors)
    for row in np.unique(places[wanted]).tolist():
        vectors[row].array = pooled[row]


def _update_weights(mixtures: list[Mixture], shares: Floats, floor: float) -> None:
    is_present = np.arange(shares.shape[1]) < np.array([len(pdf.weights) for pdf in mixtures])[:, None]
    for row, pdf in enumerate(mixtures):
        if None in pdf.gaussians:
            is_present[row, : len(pdf.weights)] = [gaussian is not None for gaussian in pdf.gaussians]
    weights = np.where(shares > MIN_WEIGHT, shares, 0.0)
    scales = _scale_above_floor(weights, is_present.sum(axis=1, keepdims=True), floor)
    for pdf, own in zip(
        mixtures, np.where(weights > floor, weights * scales, floor) * is_present, strict=True
    ):
        pdf.weights = own[: len(pdf.weights)]


def _scale_above_floor(weights: Floats, sizes: Ints | int, floor: float) -> Floats:
    """Give what makes room for the weights that are raised to the floor. Each row has `sizes` of them."""
    if floor * (most := np.max(sizes, initial=0)) >= 1:
        raise SenoneError(f"the weight floor {floor:g} (-w) is too high for {most} weights")
    is_above = weights > floor
    room = 1 - floor * (sizes - is_above.sum(axis=-1, keepdims=True))
    return cast(Floats, room / (weights * is_above).sum(axis=-1, keepdims=True))


def floored_dprobs(shares: Floats, floor: float, renormalise: bool) -> np.ndarray:
    """HRest and HERest floor the quantised values and renormalise. HInit only raises them."""
    if not renormalise:
        return to_dprobs(np.maximum(shares, floor))
    dprobs = to_dprobs(np.where(shares > MIN_WEIGHT, shares, 0.0))
    decoded = from_dprobs(dprobs)
    if (decoded > floor).all():
        return dprobs
    scale = _scale_above_floor(decoded, len(decoded), floor)
    dprobs = np.where(decoded > floor, dprobs, to_dprobs(np.array(floor)))
    decoded = from_dprobs(dprobs)
    return np.where(decoded > floor, to_dprobs(decoded * scale), dprobs)
