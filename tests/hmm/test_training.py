import copy
from collections import defaultdict

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from senone.core.errors import SenoneError
from senone.core.segment import Segment
from senone.formats.dictionary import Pronunciation
from senone.formats.hmm_set import Model, Values, from_dprobs
from senone.hmm.embedded import embedded_pass, model_chains
from senone.hmm.emissions import score_frames
from senone.hmm.monophones import train_monophones
from senone.hmm.recognition import align
from senone.hmm.settings import MonophoneSettings, UpdateRules
from senone.hmm.splitting import split_mixtures
from senone.hmm.topology import hmm_units
from senone.hmm.transcription import state_segments
from tests.support.hmms import component_scores, random_frames, random_hmms, state_scores

TRANSCRIPTS = [["a", "sp", "b"], ["sp", "b", "a", "sp"], ["b", "b"], ["a", "a"]] * 2


def walks(hmms, names, scores, state=0):
    """(log probability, transitions taken, state of each frame) for every way through the models."""
    if not names:
        yield from [] if len(scores) else [(0.0, [], [])]
        return
    model = hmms.models[names[0]]
    for target in np.flatnonzero(model.transitions.array[state]):
        weight, step = np.log(model.transitions.array[state, target]), (names[0], state, target)
        if target > len(model.states):
            yield from ((weight + s, [step, *a], f) for s, a, f in walks(hmms, names[1:], scores))
        elif len(scores):
            column = hmms.states.index(model.states[target - 1])
            for score, steps, columns in walks(hmms, names, scores[1:], target):
                yield weight + scores[0, column] + score, [step, *steps], [column, *columns]


@pytest.mark.parametrize("discrete", [False, True])
def test_a_pass_agrees_with_enumerating_every_path(discrete):
    rng = np.random.default_rng(1)
    old = random_hmms(rng, discrete)
    utterances = [random_frames(rng, length, discrete) for length in (6, 7, 5, 3, 5, 6, 4, 7)]
    new = copy.deepcopy(old)
    result = embedded_pass(new, model_chains(new, TRANSCRIPTS), utterances, UpdateRules())

    counts, occupancies = defaultdict(lambda: np.zeros((4, 4))), []
    for names, frames, got in zip(TRANSCRIPTS, utterances, result.log_likelihoods, strict=True):
        every = list(walks(old, names, state_scores(old, frames)))
        total = logsumexp([score for score, _, _ in every]) if every else -np.inf
        assert got == pytest.approx(total, abs=1e-4)
        occupancies.append(np.zeros((len(frames), 4)))
        for score, steps, columns in every:
            occupancies[-1][range(len(frames)), columns] += np.exp(score - total)
            for name, source, target in steps:
                counts[name][source, target] += np.exp(score - total)
    assert np.isinf(result.log_likelihoods).tolist() == [index == 3 for index in range(8)]

    for name, model in new.models.items():
        rows = counts[name][: len(model.states) + 1, : len(model.states) + 2]
        np.testing.assert_allclose(model.transitions.array[:-1], rows / rows.sum(1, keepdims=True), atol=1e-5)
    frames = np.concatenate(utterances)
    for before, after, occupancy in zip(old.states, new.states, np.concatenate(occupancies).T, strict=True):
        for stream, pdf in enumerate(after.streams):
            if discrete:
                want = np.bincount(frames[:, stream].astype(int) - 1, occupancy) / occupancy.sum()
                np.testing.assert_allclose(from_dprobs(pdf.dprobs), want, atol=1e-3)
                continue
            shares = softmax(component_scores(before.streams[stream], stream, frames), axis=1).T * occupancy
            np.testing.assert_allclose(pdf.weights, shares.sum(axis=1) / shares.sum(), atol=1e-5)
            values = frames[:, 2:] if stream else frames[:, :2]
            for gaussian, share in zip(pdf.gaussians, shares, strict=True):
                mean = np.average(values, 0, share)
                np.testing.assert_allclose(gaussian.mean.array, mean, atol=1e-4)
                np.testing.assert_allclose(
                    gaussian.variance.array, np.average((values - mean) ** 2, 0, share), atol=1e-4
                )


@pytest.mark.parametrize("tied", [False, True])
def test_em_never_lowers_the_likelihood(tied):
    rng = np.random.default_rng(2)
    hmms = random_hmms(rng)
    if tied:
        hmms.models["sp"].states[0].streams[0].gaussians[0] = hmms.states[0].streams[0].gaussians[1]
        hmms.states[1].streams[1].gaussians[0].variance = hmms.states[2].streams[1].gaussians[0].variance
    utterances, graphs = [random_frames(rng, 40) for _ in TRANSCRIPTS], model_chains(hmms, TRANSCRIPTS)
    rules = UpdateRules(variance_floor=0.05)
    values = [embedded_pass(hmms, graphs, utterances, rules).log_likelihood_per_frame for _ in range(12)]
    assert np.diff(values).min() > 0


def test_only_what_is_asked_for_and_seen_often_enough_is_updated():
    rng = np.random.default_rng(3)
    hmms = random_hmms(rng)
    old, utterances = copy.deepcopy(hmms), [random_frames(rng, 9) for _ in TRANSCRIPTS]
    result = embedded_pass(
        hmms, model_chains(hmms, TRANSCRIPTS), utterances, UpdateRules("m"), min_occurrences=7
    )
    assert result.frozen == {hmms.models["sp"]}
    pairs = [
        [each.streams[0].gaussians[0] for each in pair] for pair in zip(old.states, hmms.states, strict=True)
    ]
    assert [(a.mean.array == b.mean.array).all() for a, b in pairs] == [False, False, False, True]
    assert all((a.variance.array == b.variance.array).all() for a, b in pairs)
    with pytest.raises(SenoneError, match="no utterance can be aligned"):
        embedded_pass(hmms, model_chains(hmms, [["a"]] * 8), [each[:1] for each in utterances], UpdateRules())


@pytest.mark.parametrize("discrete", [False, True])
def test_scores_follow_the_stream_weights(discrete):
    rng = np.random.default_rng(4)
    hmms, utterances = random_hmms(rng, discrete), [random_frames(rng, n, discrete) for n in (3, 0, 2500)]
    hmms.states[1].stream_weights = Values(np.array([0.5, 2.0]))
    for got, frames in zip(score_frames(hmms, utterances), utterances, strict=True):
        np.testing.assert_allclose(got, state_scores(hmms, frames), atol=1e-4)


def test_splitting_refills_a_dead_slot_first():
    hmms = random_hmms(np.random.default_rng(5))
    mixture = hmms.states[0].streams[0]
    mixture.weights, old = np.array([0.0, 1.0]), mixture.gaussians[1]
    split_mixtures(hmms, 1, [mixture], increment=True)
    assert mixture.weights.tolist() == [0.5, 0.5]
    np.testing.assert_allclose(
        mixture.gaussians[0].mean.array, old.mean.array - 0.2 * old.variance.array**0.5
    )


@pytest.mark.parametrize("start", ["times", "flat", "words"])
def test_monophones_recover_the_boundaries_of_synthetic_speech(start, caplog):
    rng = np.random.default_rng(6)
    words = {"AB": "ab", "CA": "ca", "CB": "cb"}
    dictionary = {word: (Pronunciation(word, tuple(phones), word),) for word, phones in words.items()}
    sentences = [["AB", *rng.choice(["CB", "CB", "AB"], 2), "CA"] for _ in range(20)]
    timed, utterances = [], []
    for sentence in sentences:
        phones, lengths = "".join(map(words.get, sentence)), rng.integers(4, 8, size=8)
        ends = np.cumsum(lengths) * 100_000
        timed.append(tuple(map(Segment, phones, ends - lengths * 100_000, ends)))
        means = np.repeat(8 * np.eye(3)[["abc".index(phone) for phone in phones]], lengths, axis=0)
        utterances.append(np.float32(means + rng.normal(size=means.shape)))
    utterances[-1] = utterances[-1][:3]
    given = [tuple(map(Segment, sentence)) for sentence in sentences] if start == "words" else timed
    dictionary = dictionary if start == "words" else None
    settings = MonophoneSettings(num_states=1, mixtures=(1, 2), passes=2, flat_start=start == "flat")
    keys = [f"u{index}" for index in range(20)]
    hmms = train_monophones(utterances, given, keys, settings, phones=["z"], dictionary=dictionary)

    assert list(hmm_units(hmms).names) == ["z_s2", "a_s2", "b_s2", "c_s2"]
    assert "left out: u19" in caplog.text and "too rare to train: z" in caplog.text
    *found, lost = align(hmms, [[segment.name for segment in each] for each in given], utterances, dictionary)
    assert lost is None
    for hypothesis, want in zip(found, timed, strict=False):
        assert [each[:3] for each in state_segments(hypothesis)] == [(f"{s.name}_s2", *s[1:3]) for s in want]


def test_logical_names_and_tied_transitions_pool_their_counts():
    rng = np.random.default_rng(7)
    plain, utterances = random_hmms(rng), [random_frames(rng, 9) for _ in TRANSCRIPTS]
    tied = copy.deepcopy(plain)
    a, b = tied.models["a"], tied.models["b"]
    tied.models |= {"x-a": a, "x-b": Model(list(b.states), b.transitions)}
    renamed = TRANSCRIPTS[:4] + [
        [name if name == "sp" else f"x-{name}" for name in each] for each in TRANSCRIPTS[4:]
    ]
    embedded_pass(plain, model_chains(plain, TRANSCRIPTS), utterances, UpdateRules())
    result = embedded_pass(tied, model_chains(tied, renamed), utterances, UpdateRules())
    assert [round(counts[0]) for counts in result.visits.values()] == [8, 4, 6, 4]
    for name, model in plain.models.items():
        np.testing.assert_allclose(tied.models[name].transitions.array, model.transitions.array, atol=1e-6)
    np.testing.assert_allclose(
        state_scores(tied, utterances[0]), state_scores(plain, utterances[0]), atol=1e-4
    )
