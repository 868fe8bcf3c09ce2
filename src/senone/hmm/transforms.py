"""Linear transforms of the features: LDA, MLLT for all speakers, and fMLLR for each.

MLLT is from Gales, "Semi-tied covariance matrices for hidden Markov models" (1999), and fMLLR from his
"Maximum likelihood linear transformations for HMM-based speech recognition" (1998).
"""

from collections.abc import Iterable

import numpy as np

from senone.features.threads import serial_product
from senone.graphs.graph import Floats, Ints
from senone.hmm.mixtures import Mixtures, StateFrames, shares

_RIDGE = 1e-6
"""This share of the mean variance keeps a covariance invertible where some features never vary."""
_ROUNDS = 20
_SPEAKERS_AT_ONCE, _FRAMES_AT_ONCE = 32, 1024


def spliced(frames: np.ndarray, context: int) -> np.ndarray:
    """Join each frame with `context` frames on each side. The end frames are repeated.

    >>> spliced(np.array([[1], [2], [3]]), 1).tolist()
    [[1, 1, 2], [1, 2, 3], [2, 3, 3]]
    """
    places = np.arange(len(frames))[:, None] + np.arange(-context, context + 1)
    return frames.take(places, axis=0, mode="clip").reshape(len(frames), places.shape[1] * frames.shape[1])


def transformed(frames: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply an affine transform, whose last column is its offset."""
    matrix = matrix.astype(np.float32)
    return serial_product(frames, matrix[:, :-1].T) + matrix[:, -1]


def lda(utterances: Iterable[tuple[np.ndarray, Ints]], num_classes: int, dim: int) -> Floats:
    """Give the affine transform to the `dim` directions that best tell the frames' classes apart.

    Each utterance is its frames and their classes. The result has a mean of 0, and unit variance in a class.
    """
    counts, sums, squares = np.zeros(num_classes), np.zeros(()), np.zeros(())
    for frames, classes in utterances:
        values = frames.astype(np.float64)
        if not sums.ndim:
            sums = np.zeros((num_classes, frames.shape[1]))
        firsts = np.flatnonzero(np.diff(classes, prepend=-1))
        np.add.at(sums, classes[firsts], np.add.reduceat(values, firsts))
        counts += np.bincount(classes, minlength=num_classes)
        squares = squares + values.T @ values
    mean = sums.sum(axis=0) / counts.sum()
    of_means = (sums.T / np.maximum(counts, 1)) @ sums / counts.sum()
    whitening = np.linalg.inv(np.linalg.cholesky(_invertible(squares / counts.sum() - of_means)))
    _, directions = np.linalg.eigh(whitening @ (of_means - np.outer(mean, mean)) @ whitening.T)
    matrix = directions.T[::-1][:dim] @ whitening
    return np.column_stack([matrix, -matrix @ mean])


def mllt(mixtures: Mixtures, data: StateFrames) -> Floats:
    """Give the square matrix which, applied to the frames and the means, best suits diagonal Gaussians."""
    dim = mixtures.means.shape[1]
    scatters = np.zeros((len(mixtures.weights), dim, dim), np.float32)
    for each in shares(mixtures, data, dim * dim):
        deviations = data.frames[each.frames] - mixtures.means[each.gaussians, None].astype(np.float32)
        scatters[each.gaussians] += (deviations * each.posteriors[:, :, None]).mT @ deviations
    quadratic = np.tensordot(1 / mixtures.variances.T, scatters, 1)[None] / len(data.frames)
    return _best_rows(quadratic, np.zeros((1, dim, dim)))[0]


def fmllr(
    mixtures: Mixtures, data: StateFrames, speakers: Ints, num_speakers: int, least_frames: tuple[int, int]
) -> Floats:
    """Give each speaker's affine transform of the frames to the mixtures, as `[speakers, dim, dim + 1]`.

    Each frame has its speaker's number, or -1 if it does not count. A speaker needs `least_frames` for a
    diagonal transform and for a full one, and with fewer gets the identity.
    """
    frames, dim = data.frames, data.frames.shape[1]
    table = np.hstack([1 / mixtures.variances, mixtures.means / mixtures.variances]).astype(np.float32)
    targets = np.empty((len(frames), 2 * dim), np.float32)
    for each in shares(mixtures, data):
        targets[each.frames] = each.posteriors.T @ table[each.gaussians]

    counts = np.bincount(speakers + 1, minlength=num_speakers + 1)
    own = np.split(np.argsort(speakers[data.order], kind="stable"), np.cumsum(counts))[1:]
    matrices = np.tile(np.eye(dim, dim + 1), (num_speakers, 1, 1))
    is_full = counts[1:] >= max(least_frames)
    for speaker in np.flatnonzero(~is_full & (counts[1:] >= least_frames[0])):
        matrices[speaker] = _diagonal_fmllr(frames[own[speaker]], targets[own[speaker]])
    full = np.flatnonzero(is_full)
    for first in range(0, len(full), _SPEAKERS_AT_ONCE):
        group = full[first:][:_SPEAKERS_AT_ONCE]
        terms = (_fmllr_terms(frames[own[speaker]], targets[own[speaker]]) for speaker in group)
        matrices[group] = _best_rows(*map(np.array, zip(*terms, strict=True)))
    return matrices


def _fmllr_terms(frames: np.ndarray, targets: np.ndarray) -> tuple[Floats, Floats]:
    """Give a speaker's terms for `_best_rows`. `targets` are each frame's 1/variance and mean/variance."""
    dim = frames.shape[1]
    extended = np.column_stack([frames, np.ones(len(frames), np.float32)])
    quadratic = np.zeros((dim * (dim + 1), dim + 1))
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        some, precisions = extended[first:][:_FRAMES_AT_ONCE], targets[first:][:_FRAMES_AT_ONCE, :dim]
        quadratic += (precisions[:, :, None] * some[:, None]).reshape(len(some), -1).T @ some
    linear = targets[:, dim:].T.astype(np.float64) @ extended
    return quadratic.reshape(dim, dim + 1, dim + 1) / len(frames), linear / len(frames)


def _diagonal_fmllr(frames: np.ndarray, targets: np.ndarray) -> Floats:
    """Each dimension's scale and offset have a closed form."""
    precisions, pulls = np.split(targets.astype(np.float64), 2, axis=1)
    centre = np.average(frames, axis=0, weights=precisions)
    spread = (precisions * (frames - centre) ** 2).mean(axis=0) + _RIDGE
    match = (pulls * (frames - centre)).mean(axis=0)
    scales = (match + np.sqrt(match**2 + 4 * spread)) / (2 * spread)
    return np.column_stack([np.diag(scales), pulls.sum(axis=0) / precisions.sum(axis=0) - scales * centre])


def _best_rows(quadratic: Floats, linear: Floats) -> Floats:
    """Maximise `log|det W| + sum_i (w_i . linear_i - w_i . quadratic_i w_i / 2)` for a batch of matrices W.

    W starts as the identity, and each row `w_i` in turn takes its best value. `det W` leaves out any offset.
    """
    batch, dim, width = linear.shape
    inverses = np.linalg.inv(_invertible(quadratic.swapaxes(0, 1)))
    pulled = (inverses @ linear.swapaxes(0, 1)[..., None])[..., 0]
    matrices = np.tile(np.eye(dim, width), (batch, 1, 1))
    for _ in range(_ROUNDS):
        cofactors = np.linalg.inv(matrices[:, :, :dim].mT)
        for row in range(dim):
            own = cofactors[:, row].copy()
            pushed = (inverses[row, :, :, :dim] @ own[..., None])[..., 0]
            a, b = np.vecdot(pushed[:, :dim], own), np.vecdot(pulled[row, :, :dim], own)
            # Of the two roots of a x^2 + b x = 1, the smaller one is the maximum.
            step = 2 / (b + np.copysign(np.sqrt(b * b + 4 * a), b))
            matrices[:, row] = step[:, None] * pushed + pulled[row]
            # Sherman and Morrison's formula follows the change of one row.
            change = cofactors @ matrices[:, row, :dim, None]
            change[:, row] -= 1
            cofactors -= change * (own * step[:, None])[:, None]
    return matrices


def _invertible(covariances: Floats) -> Floats:
    scale = np.diagonal(covariances, axis1=-2, axis2=-1).mean(axis=-1)[..., None, None]
    return covariances + _RIDGE * (scale + _RIDGE) * np.eye(covariances.shape[-1])
