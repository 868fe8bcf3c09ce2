"""Change the qualifiers of whole utterances: differences, mean removal and dropped energy terms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import SenoneError
from senone.features.settings import check_ranges
from senone.formats.parameter_kind import ParameterKind

MAX_DIFFERENCE_WINDOW = 100


@dataclass(frozen=True, kw_only=True)
class Differences:
    """These keys say how _D, _A and _T are computed. A window counts the frames on each side."""

    delta_window: int = 2
    acc_window: int = 2
    third_window: int = 2
    simple_diffs: bool = False

    def __post_init__(self) -> None:
        allowed = (1, MAX_DIFFERENCE_WINDOW)
        check_ranges(self, delta_window=allowed, acc_window=allowed, third_window=allowed)

    def differentiate(self, frames: NDArray, order: int) -> NDArray:
        """Compute differences of `order` 1, 2 or 3 from those of the order below, with the end frames
        repeated.

        `d[t] = sum_h h (x[t+h] - x[t-h]) / (2 sum_h h^2)` over h = 1..window, or over h = window alone for
        simple differences.

        >>> Differences().differentiate(np.arange(5.0)[:, None], 1).ravel()
        array([0.5, 0.8, 1. , 0.8, 0.5])
        """
        window = (self.delta_window, self.acc_window, self.third_window)[order - 1]
        lags = [window] if self.simple_diffs else range(1, window + 1)
        padded = np.concatenate([*[frames[:1]] * window, frames, *[frames[-1:]] * window])
        total = np.zeros_like(frames)
        for lag in lags:
            total += lag * (padded[window + lag :][: len(frames)] - padded[window - lag :][: len(frames)])
        return total / (2 * sum(lag * lag for lag in lags))


def parse_target_kind(text: str) -> ParameterKind:
    """Parse a kind that can be asked for. _C and _K are dropped, as SAVECOMPRESSED and SAVEWITHCRC decide
    them.
    """
    kind = ParameterKind.parse(text).without("CK")
    has = kind.has
    rules = {
        "_A needs _D": has("A") and not has("D"),
        "_T needs _A": has("T") and not has("A"),
        "_N needs _D, and _E or _0": has("N") and not (has("D") and kind.num_energies),
        "_D goes with _0 or _E, but not both": has("0") and has("E") and has("D"),
        "the LPC kinds have no _0": has("0") and kind.base.startswith("LP"),
        f"{kind.base} takes no qualifiers": kind.base in ("WAVEFORM", "DISCRETE") and kind.qualifiers,
        f"{kind.base} is not supported": kind.base in ("LPDELCEP", "IREFC"),
    }
    for rule, broken in rules.items():
        if broken:
            raise SenoneError(rule)
    return kind


def convert_qualifiers(
    frames: NDArray, source: ParameterKind, target: ParameterKind, differences: Differences
) -> NDArray[np.float32]:
    """Give `[frames, dim]` values of kind `source` as kind `target`. Differences that are there are kept.

    Leaving out _Z changes no value, and stored energy is not normalised again.
    """
    if source.without("CKVZ") == target.without("CKVZ") and source.has("Z") >= target.has("Z"):
        return frames.astype(np.float32, copy=False)
    _check_convertible(source, target)
    num_coefficients = source.num_statics(frames.shape[1]) - source.num_energies
    kept = [True] * num_coefficients + [target.has(term) for term in "0E" if source.has(term)]
    stored = np.split(frames, 1 + source.num_differences, axis=1)[: 1 + target.num_differences]
    orders = [np.compress(kept, block, axis=1).astype(np.float64, copy=False) for block in stored]
    while len(orders) <= target.num_differences:
        orders.append(differences.differentiate(orders[-1], len(orders)))
    if target.has("Z") and not source.has("Z") and len(frames):
        without_energy = orders[0][:, : num_coefficients + target.has("0")]
        without_energy -= without_energy.mean(axis=0)
    if target.has("N"):
        orders[0] = orders[0][:, :-1]
    return np.concatenate(orders, axis=1, dtype=np.float32)


def _check_convertible(source: ParameterKind, target: ParameterKind) -> None:
    lacks_energy = any(target.has(term) and not source.has(term) for term in "0E")
    if source.base != target.base or lacks_energy or source.has("N"):
        raise SenoneError(
            f"{source.without('CK')} cannot be converted to the TARGETKIND {target}; "
            "make such features from the audio"
        )
