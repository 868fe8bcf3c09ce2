"""Choosing a decoder's two weights."""

from collections.abc import Callable, Sequence

import numpy as np

from senone.core.progress import SILENT, Progress
from senone.core.segment import Transcription
from senone.pipeline.decoding.decoder import Decoder
from senone.pipeline.decoding_settings import DecodingWeights

_STEPS_BEYOND_GRID = 40
_USUAL_TRIALS = 20


def tune(
    decoder: Decoder,
    dev_scores: Sequence[np.ndarray],
    error_of: Callable[[list[Transcription]], float],
    progress: Progress = SILENT,
) -> DecodingWeights:
    """Walk downhill on the settings' grid, first two steps at a time, until no neighbour has less error."""
    if decoder.loop is None:
        return DecodingWeights()
    lm_weights = [weight for weight in _extended(decoder.settings.lm_weights) if weight >= 0]
    penalties = _extended(decoder.settings.insertion_penalties)
    errors: dict[tuple[int, int], float] = {}

    def weights_at(point: tuple[int, int]) -> DecodingWeights:
        return DecodingWeights(lm_weights[point[0]], penalties[point[1]])

    with progress.task("Tuning the decoder", _USUAL_TRIALS) as advance:

        def error_at(point: tuple[int, int]) -> float:
            if not (0 <= point[0] < len(lm_weights) and 0 <= point[1] < len(penalties)):
                return np.inf
            if point not in errors:
                found = decoder.transcribe(dev_scores, weights_at(point))
                errors[point] = error_of([each or () for each in found])
                advance(len(errors) < _USUAL_TRIALS)
            return errors[point]

        best = _nearest(lm_weights, _usual_lm_weight(decoder)), _nearest(penalties, 0)
        # More weight on the n-gram deletes phones and a higher penalty restores them, hence the diagonal.
        directions = [(1, 1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1)]
        for stride in (2, 1):
            while True:
                steps = (
                    (step, (best[0] + stride * step[0], best[1] + stride * step[1])) for step in directions
                )
                better = next((pair for pair in steps if error_at(pair[1]) < error_at(best)), None)
                if better is None:
                    break
                step, best = better
                directions.sort(key=step.__ne__)  # what helped is tried first
        advance(max(_USUAL_TRIALS - len(errors), 1))
    return weights_at(best)


def _extended(values: Sequence[float]) -> list[float]:
    """Give the grid, continued at both ends in its outermost steps."""
    grid = sorted(set(map(float, values)))
    if len(grid) == 1:
        return grid
    beyond = range(1, _STEPS_BEYOND_GRID + 1)
    below = [grid[0] - count * (grid[1] - grid[0]) for count in reversed(beyond)]
    return below + grid + [grid[-1] + count * (grid[-1] - grid[-2]) for count in beyond]


def usual_weights(decoder: Decoder) -> DecodingWeights:
    """Give the settings' values that are nearest to the usual ones, for when nothing may be tuned."""
    lm_weights, penalties = decoder.settings.lm_weights, decoder.settings.insertion_penalties
    return DecodingWeights(
        lm_weights[_nearest(lm_weights, _usual_lm_weight(decoder))], penalties[_nearest(penalties, 0)]
    )


def _usual_lm_weight(decoder: Decoder) -> float:
    return 2.0 if decoder.blank is None else 0.5


def _nearest(values: Sequence[float], wanted: float) -> int:
    return int(np.abs(np.subtract(values, wanted)).argmin())
