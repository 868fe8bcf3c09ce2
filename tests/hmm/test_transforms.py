"""The estimators of Viterbi training, against SciPy's densities and against known distortions."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.special import logsumexp
from scipy.stats import norm

from senone.hmm.mixtures import Mixtures, StateFrames, mixed_up, reestimated
from senone.hmm.transforms import fmllr, lda, mllt, transformed

STATES, DIM = 12, 5
FLOOR = np.full(DIM, 1e-3)


def speech(num_frames, seed=0):
    """Two Gaussians for each state, with frames drawn from them and the frames' states."""
    rng = np.random.default_rng(0)
    shape = 2 * STATES, DIM
    means = rng.normal(0, 2, (STATES, DIM)).repeat(2, axis=0) + rng.normal(0, 1, shape)
    model = Mixtures(np.full(STATES, 2), np.full(shape[0], 0.5), means, rng.uniform(0.2, 1, shape))
    rng = np.random.default_rng(seed + 1)
    drawn = rng.integers(0, shape[0], num_frames)
    return model, rng.normal(model.means[drawn], model.variances[drawn] ** 0.5).astype(np.float32), drawn // 2


def likelihood(model, frames, states):
    densities = norm.logpdf(frames[:, None], model.means, model.variances**0.5).sum(axis=2)
    is_own = np.repeat(np.arange(len(model.sizes)), model.sizes) == states[:, None]
    return logsumexp(densities, b=model.weights * is_own, axis=1).mean()


def distortion(seed, spread=0.2):
    rng = np.random.default_rng(seed)
    return np.column_stack([np.eye(DIM) + rng.normal(0, spread, (DIM, DIM)), rng.normal(0, 1, DIM)])


def never_falls(values):
    return all(after >= before - 1e-5 for before, after in pairwise(values))


def test_em_climbs_to_the_likelihood_of_the_true_model():
    truth, frames, states = speech(6000)
    data, flat = StateFrames(frames, states, STATES), Mixtures.single(*np.ones((2, STATES, DIM)))
    model, _ = reestimated(flat, data, FLOOR)
    np.testing.assert_allclose(model.means[3], frames[states == 3].mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(model.variances[3], frames[states == 3].var(axis=0), atol=1e-4)
    model, found = mixed_up(model, data.counts, 2 * STATES), []
    for _ in range(40):
        before, (model, total) = model, reestimated(model, data, FLOOR)
        found.append(total / len(frames))
    assert found[-1] == pytest.approx(likelihood(before, frames, states), abs=1e-4)
    assert never_falls(found)
    assert found[-1] > likelihood(truth, frames, states) - 0.01


def test_a_state_with_few_frames_or_none_keeps_its_gaussians():
    model, frames, _ = speech(500)
    states = np.repeat([0, 1], [497, 3])
    found, _ = reestimated(model, StateFrames(frames, states, STATES), FLOOR)
    np.testing.assert_array_equal(found.means[2:], model.means[2:])
    np.testing.assert_allclose(found.weights.reshape(-1, 2).sum(axis=1), 1)


def test_gaussians_are_shared_by_the_fourth_root_of_occupancy():
    flat, counts = (
        Mixtures.single(np.zeros((4, DIM)), np.ones((4, DIM))),
        np.array([81_000, 16_000, 1000, 39]),
    )
    grown = mixed_up(flat, counts, 25)
    assert grown.sizes.tolist() == [12, 8, 4, 1]
    for span in grown.spans:
        assert grown.weights[span].sum() == pytest.approx(1)
        np.testing.assert_allclose(grown.weights[span] @ grown.means[span], 0, atol=1e-12)
    assert mixed_up(flat, np.array([100, 59, 20, 0]), 1000).sizes.tolist() == [5, 2, 1, 1]


def test_lda_finds_the_generalised_eigenvectors():
    _, frames, states = speech(3000)
    frames = transformed(frames, distortion(0, spread=1)).astype(np.float64)

    def covariances(values):
        centres = np.array([values[states == state].mean(axis=0) for state in range(STATES)])[states]
        return np.cov(centres.T, bias=True), np.cov((values - centres).T, bias=True)

    matrix = lda(zip(np.split(frames, 3), np.split(states, 3), strict=True), STATES + 1, 3)
    between, within = covariances(projected := transformed(frames, matrix))
    np.testing.assert_allclose(projected.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(within, np.eye(3), atol=1e-3)
    best = eigh(*covariances(frames), eigvals_only=True)[:-4:-1]
    np.testing.assert_allclose(between, np.diag(best), rtol=1e-3, atol=1e-3)


def test_mllt_climbs_and_undoes_a_mixing_of_the_dimensions():
    model, clean, states = speech(20_000)
    total = distortion(1)[:, :-1]
    model, found = replace(model, means=model.means @ total.T), []
    for step in range(24):
        data = StateFrames(frames := clean @ total.T, states, STATES)
        found.append(likelihood(model, frames, states) + np.linalg.slogdet(total)[1])
        if step % 2:
            model, _ = reestimated(model, data, FLOOR)
        else:
            matrix = mllt(model, data)
            total, model = matrix @ total, replace(model, means=model.means @ matrix.T)
    assert never_falls(found)
    np.testing.assert_allclose(total / np.diag(total)[:, None], np.eye(DIM), atol=0.06)


def test_fmllr_climbs_and_recovers_each_speakers_distortion():
    model, clean, states = speech(16_000)
    speakers = np.arange(len(clean)) % 2
    totals = [np.vstack([distortion(seed), np.eye(DIM + 1)[-1]]) for seed in (2, 3)]
    found = []
    for _ in range(6):
        frames = np.where(speakers[:, None], *(transformed(clean, each[:-1]) for each in totals[::-1]))
        found.append(likelihood(model, frames, states) + np.linalg.slogdet(totals)[1].mean())
        steps = fmllr(model, StateFrames(frames, states, STATES), speakers, 2, (10, 100))
        totals = [np.vstack([step @ total, total[-1]]) for step, total in zip(steps, totals, strict=True)]
    assert never_falls(found)
    np.testing.assert_allclose(totals, [np.eye(DIM + 1)] * 2, atol=0.03)


def test_speakers_with_little_speech_get_a_diagonal_transform_or_none():
    model, clean, states = speech(9000)
    model = Mixtures.single(model.means[::2], model.variances[::2])
    clean = np.random.default_rng(5).normal(model.means[states], model.variances[states] ** 0.5)
    scales, speakers = np.array([0.5, 0.8, 1, 1.5, 2]), np.repeat([0, 1, -1], [4000, 99, 4901])
    frames = np.where(speakers[:, None] < 0, 1000, (clean - 1) / scales)  # these must count for nothing
    diagonal, few, absent = fmllr(model, StateFrames(frames, states, STATES), speakers, 3, (100, 4001))
    np.testing.assert_allclose(diagonal, np.column_stack([np.diag(scales), np.ones(DIM)]), rtol=0.04)
    np.testing.assert_array_equal([few, absent], [np.eye(DIM, DIM + 1)] * 2)
