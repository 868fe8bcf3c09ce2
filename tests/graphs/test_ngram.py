import json

import numpy as np
import pytest

from senone.graphs.ngram import estimate_ngram
from senone.graphs.units import Units


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_every_distribution_sums_to_one_and_allows_unseen_phones(order):
    rng = np.random.default_rng(0)
    model = estimate_ngram([rng.integers(4, size=9).tolist() for _ in range(20)], 5, order)
    table = np.array(list(model.probabilities.values()))
    np.testing.assert_allclose(table.sum(axis=1), 1)
    assert table.min() > 0
    assert max(map(len, model.probabilities)) == order - 1


def test_a_bigram_worked_by_hand():
    # Bigrams occur 3, 2, 2, 1 and 1 times, so D = 1/3. The symbols follow 2, 1 and 2 others, so D = 1/4.
    model = estimate_ngram([[0, 1], [0, 1], [0, 0]], 2, 2)
    unigram = np.array([0.4, 0.2, 0.4])
    np.testing.assert_allclose(model.probabilities[()], unigram)
    np.testing.assert_allclose(model.distribution((1, 0)), (np.array([1, 2, 1]) - 1 / 3) / 4 + unigram / 4)


def test_transitions_are_counted_from_alignments():
    units, sentences = Units.from_names(["a_s2", "a_s3", "b"]).counted(
        [[(0, 3), (1, 2), (0, 1)], [(1, 2), (2, 0)]]
    )
    assert sentences == [["a", "a"], ["a"]] and (units.phones, units.unseen) == (("a",), ("b",))
    models = Units.restore(json.loads(json.dumps(units.stored()))).models
    matrix = np.zeros((4, 4))
    matrix[models["a"].sources, models["a"].targets] = np.exp(models["a"].weights)
    np.testing.assert_allclose(matrix[:3], [[0, 3 / 4, 1 / 4, 0], [0, 1 / 2, 1 / 3, 1 / 6], [0, 0, 0.5, 0.5]])
