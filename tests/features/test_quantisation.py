import numpy as np
import pytest

from senone.core.errors import SenoneError
from senone.features.clustering import cluster_list
from senone.features.quantisation import CodebookSettings, Metric, make_codebook, quantise
from senone.formats.codebook import Codebook, StreamCodebook
from senone.formats.parameter_kind import USER

FRAMES = np.random.default_rng(1).normal([100, 0, -5], [1, 10, 0.1], (300, 3)).astype(np.float32)


def plain_look_up(frame, stream):
    weights = 1 if stream.inverse_variances is None else stream.inverse_variances.astype(float)
    costs = (weights * (frame.astype(float) - stream.means) ** 2 - np.log(weights)).sum(axis=1)
    if stream.children is None:
        return stream.codes[costs.argmin()]
    node = 0
    while not stream.codes[node]:
        node = min(stream.children[node], key=costs.__getitem__)
    return stream.codes[node]


@pytest.mark.parametrize("tree", [False, True])
@pytest.mark.parametrize("metric", Metric)
def test_look_up_equals_a_plain_search(metric, tree):
    codebook = make_codebook(FRAMES, USER, [3], CodebookSettings((8,), metric, tree))
    want = [plain_look_up(frame, codebook.streams[0]) for frame in FRAMES]
    assert quantise(FRAMES, USER, codebook)[:, 0].tolist() == want
    assert codebook.sizes == (8,)


def test_ties_go_to_the_earlier_or_left_node():
    listed = StreamCodebook(np.array([2, 1]), np.array([[1.0], [-1.0]]))
    children = np.array([[1, 2], [-1, -1], [-1, -1]])
    tree = StreamCodebook(np.array([0, 1, 2]), np.array([[0.0], [1.0], [-1.0]]), children=children)
    assert quantise(np.zeros((1, 2)), USER, Codebook(USER, (listed, tree))).tolist() == [[2, 1]]


def test_centres_are_the_means_of_their_members():
    centres, assignment = cluster_list(FRAMES, 30)
    assert np.bincount(assignment).min() >= 3
    np.testing.assert_allclose(centres, [FRAMES[assignment == c].mean(axis=0) for c in range(30)], rtol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (CodebookSettings((2,)), "do not fill 2 clusters"),
        (CodebookSettings((2,), tree=True), "cannot be split"),
        (CodebookSettings((1,), Metric.DIAGONAL), "never varies"),
    ],
)
def test_refuses_constant_data(settings, message):
    with pytest.raises(SenoneError, match=f"stream 1: .*{message}"):
        make_codebook(np.ones((20, 2), np.float32), USER, [2], settings)


def test_a_value_that_is_constant_in_one_cluster_has_a_finite_weight():
    frames = np.array([[-9], [-9], [-9], [-9], [4], [5], [6], [5]], np.float32)
    settings = CodebookSettings((2,), Metric.DIAGONAL)
    (stream,) = make_codebook(frames, USER, [1], settings).streams
    varied, constant = np.sort(stream.inverse_variances.ravel())
    assert varied == pytest.approx(2) and 1e6 < constant < np.inf
