"""Mixture splitting, as HHEd's command MU does it."""

from collections.abc import Iterable

import numpy as np

from senone.formats.hmm_set import Gaussian, HmmSet, Mixture, Values

_STEP_IN_DEVIATIONS = 0.2
_NARROW_IN_DEVIATIONS = 4
_LAST = 1e9


def split_mixtures(
    hmms: HmmSet, count: int, mixtures: Iterable[Mixture] | None = None, *, increment: bool = False
) -> None:
    """Split the heaviest components until each mixture has `count` live ones, or that many more."""
    every = [pdf for state in hmms.states for pdf in state.streams if isinstance(pdf, Mixture)]
    gconsts = np.array([gaussian.gconst for mixture in every for _, gaussian in mixture.live()])
    too_narrow = gconsts.mean() - _NARROW_IN_DEVIATIONS * gconsts.std() - 1e-9
    for mixture in every if mixtures is None else mixtures:
        live = dict(mixture.live())
        wanted = count + increment * len(live)
        extra = max(wanted - len(mixture.weights), 0)
        mixture.weights = np.pad(mixture.weights, (0, extra))
        mixture.gaussians += [None] * extra
        splits = np.full(len(mixture.weights), np.inf)
        splits[list(live)] = [_LAST * (gaussian.gconst < too_narrow) for gaussian in live.values()]
        for slot in np.flatnonzero(np.isinf(splits))[: max(wanted - len(live), 0)].tolist():
            heaviest = int((mixture.weights - splits).argmax())
            mean, variance = live[heaviest].mean.array, live[heaviest].variance
            step = _STEP_IN_DEVIATIONS * np.sqrt(variance.array)
            mixture.weights[[heaviest, slot]] = mixture.weights[heaviest] / 2
            splits[[heaviest, slot]] = splits[heaviest] + 1
            for index, moved in ((heaviest, mean + step), (slot, mean - step)):
                mixture.gaussians[index] = live[index] = Gaussian(Values(moved), Values(variance.array))
