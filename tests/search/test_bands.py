import numpy as np
import pytest
from scipy.stats import norm

from senone.graphs.expansion import Parts
from senone.graphs.graph import chain, from_transitions
from senone.graphs.null_nodes import without_null_nodes
from senone.hmm.emissions import Emissions
from senone.search import batches
from senone.search.forward_backward import expectations
from senone.search.viterbi import best_paths
from tests.support.paths import random_graph

NUM_STATES = 300
PLAIN = np.array([[0, 1, 0, 0], [0, 0.6, 0.4, 0], [0, 0, 0.7, 0.3], [0, 0, 0, 0]])
TEE_WITH_A_WAY_BACK = np.array([[0, 0.7, 0, 0.3], [0, 0.2, 0.8, 0], [0, 0.1, 0.5, 0.4], [0, 0, 0, 0]])


def mixtures(rng, counts):
    weights = np.concatenate([rng.dirichlet(np.ones(count)) for count in counts])
    means = np.repeat(rng.normal(size=(len(counts), 4)) * 2, counts, axis=0)
    return weights, means + rng.normal(size=means.shape) / 3, rng.uniform(0.5, 2, means.shape), counts


def plain_scores(frames, weights, means, variances, counts):
    each = np.log(weights) + norm.logpdf(frames[:, None], means, np.sqrt(variances)).sum(axis=2)
    return np.logaddexp.reduceat(each, np.cumsum(counts) - counts, axis=1)


def speech(odd_models):
    """Transcripts of up to 140 states, with frames that follow them."""
    rng = np.random.default_rng(0)
    gaussians = mixtures(rng, np.full(NUM_STATES, 2))
    shapes = [TEE_WITH_A_WAY_BACK if odd_models and model % 3 == 0 else PLAIN for model in range(150)]
    parts = Parts([from_transitions(2 * model + np.arange(2), shape) for model, shape in enumerate(shapes)])
    graphs = [parts.expand(chain(rng.integers(150, size=size))).graph for size in (70, 50, 3, 65)]
    spoken = [graph.classes[graph.classes >= 0] for graph in graphs]
    means = [gaussians[1][2 * np.repeat(each, rng.integers(1, 4, len(each)))] for each in spoken]
    return gaussians, graphs, [(each + rng.normal(size=each.shape)).astype(np.float32) for each in means]


def plain_beam_search(graph, scores, beam, combine):
    graph = without_null_nodes(graph).graph
    values = np.where(np.arange(len(graph.classes)) == 0, 0, -np.inf)
    for frame in [*scores, scores.sum(axis=0)]:
        values[values < values.max() - beam] = -np.inf
        arrived = np.full(len(values), -np.inf)
        combine.at(arrived, graph.targets, values[graph.sources] + graph.weights)
        values = np.where(graph.classes >= 0, arrived + frame[graph.classes], -np.inf)
    return arrived[-1]


@pytest.mark.parametrize("counts", [[2] * 6, [1, 40, 3, 7, 9, 4]])
def test_mixtures_from_arrays_score_all_states_or_each_lanes_own(counts):
    rng = np.random.default_rng(1)
    gaussians, frames = mixtures(rng, np.array(counts)), rng.normal(size=(5, 2, 4)).astype(np.float32)
    expected = plain_scores(frames.reshape(10, 4), *gaussians).reshape(5, 2, 6)
    is_used = np.arange(max(counts)) < np.array(counts)[:, None]
    padded = [np.zeros((*is_used.shape, *each.shape[1:])) for each in gaussians[:3]]
    for table, each in zip(padded, gaussians, strict=False):
        table[is_used] = each
    states = np.array([[1, 5, 1], [0, 4, 2]], np.int32)
    for emissions in Emissions.of_arrays(*gaussians), Emissions.of_arrays(*padded):
        np.testing.assert_allclose(emissions.scores(frames), expected, rtol=1e-5)
        own = np.take_along_axis(expected, states[None], axis=2)
        np.testing.assert_allclose(emissions.scores(frames, states), own, rtol=1e-5)


@pytest.mark.parametrize(("odd_models", "beam"), [(False, None), (False, 60), (True, 60)])
def test_bands_give_what_the_search_of_all_states_gives(odd_models, beam, monkeypatch):
    gaussians, graphs, utterances = speech(odd_models)
    emissions = Emissions.of_arrays(*gaussians)

    def search(beam):
        paths = best_paths(graphs, utterances, emissions.scores, beam=beam)
        return paths, expectations(graphs, utterances, emissions.sums, emissions.scores, beam=beam)

    monkeypatch.setattr(batches, "MAX_HISTORY_BYTES", 100_000)
    paths, expected = search(beam)
    monkeypatch.setattr(batches, "_FEW_CLASSES", NUM_STATES)
    all_paths, all_expected = search(None)
    for path, exact in zip(paths, all_paths, strict=True):
        np.testing.assert_array_equal(path.arcs, exact.arcs)
        np.testing.assert_array_equal(path.classes, exact.classes)
        np.testing.assert_allclose(path.frame_scores, exact.frame_scores, rtol=1e-5)
    np.testing.assert_allclose(expected.log_likelihoods, all_expected.log_likelihoods, rtol=1e-6)
    for got, want in zip(
        [*expected.arc_counts, *expected.sums], [*all_expected.arc_counts, *all_expected.sums], strict=True
    ):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("kind", ["transcripts", "random"])
def test_a_beam_prunes_as_a_plain_one_does_and_widens_for_what_it_loses(kind):
    rng = np.random.default_rng(2)
    if kind == "transcripts":
        gaussians, graphs, utterances = speech(odd_models=True)
        scores = [
            plain_scores(frames + rng.normal(size=frames.shape) / 2, *gaussians) for frames in utterances
        ]
    else:
        graphs = [random_graph(rng) for _ in range(32)]
        scores = [4 * rng.normal(size=(length, 3)) for length in rng.integers(9, size=32)]
    done = []
    paths = best_paths(graphs, scores, advance=done.append, beam=(2, 4, 6))
    tries = [
        [plain_beam_search(graph, each, beam, np.maximum) for beam in (2, 6, np.inf)]
        for graph, each in zip(graphs, scores, strict=True)
    ]
    wanted = [next(filter(np.isfinite, each), -np.inf) for each in tries]
    assert [path.score if path else -np.inf for path in paths] == pytest.approx(wanted, rel=1e-5, abs=1e-5)
    assert any(np.isinf(each[0]) and np.isfinite(each[-1]) for each in tries)
    assert any(found < each[-1] - 0.01 for found, each in zip(wanted, tries, strict=True))
    assert sum(done) == len(graphs)


def test_a_band_widens_where_the_beam_prunes_nothing():
    _, graphs, utterances = speech(odd_models=True)
    scores = [np.zeros((len(frames), NUM_STATES)) for frames in utterances]
    found = expectations(graphs, scores, lambda *_, **__: (), beam=1000)
    wanted = [plain_beam_search(*pair, np.inf, np.logaddexp) for pair in zip(graphs, scores, strict=True)]
    np.testing.assert_allclose(found.log_likelihoods, wanted, rtol=1e-5)
