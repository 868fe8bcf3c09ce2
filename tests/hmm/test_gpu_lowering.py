import jax
import numpy as np
import pytest

from senone.graphs.null_nodes import without_null_nodes
from senone.hmm import emissions
from senone.hmm.topology import model_graphs
from senone.search import forward_backward, recursion, viterbi
from senone.search.layout import Layout
from tests.support.hmms import random_hmms


@pytest.mark.parametrize("discrete", [False, True])
def test_search_and_em_lower_for_cuda_without_tf32(discrete):
    hmms = random_hmms(np.random.default_rng(0), discrete)
    scorer, layout = (
        emissions.Emissions.of(hmms),
        Layout.of_shared(without_null_nodes(model_graphs(hmms)["a"])),
    )
    frames, scores = np.ones((16, 2, 3), np.float32), np.ones((16, 2, 4), np.float32)
    history, lanes = np.ones((16, layout.num_rows, 2), np.float32), np.zeros(2, np.int32)
    counts = [np.ones((layout.max_slots, layout.num_rows, 2), np.float32)]
    with jax.default_matmul_precision("default"):
        traced = [
            emissions._scores.trace(scorer.streams, scorer.stream_weights, frames),
            emissions._sums.trace(
                scorer.streams, frames, scores, None, [each.table for each in scorer.streams], False
            ),
            emissions._scores_of.trace(
                scorer.streams, scorer.stream_weights, frames, np.zeros((2, 3), np.int32)
            ),
            recursion.sweep_scores.trace(
                layout.stages, layout.classes, recursion.log_sum_of, history[0], scores, lanes
            ),
            forward_backward._share_back.trace(
                layout.stages[0], layout.classes, history[0], counts, history, 4
            ),
            viterbi._trace_back.trace(
                layout.incoming, layout.classes, lanes, history, scores, layout.max_slots, 1
            ),
        ]
        text = "".join(each.lower(lowering_platforms=("cuda",)).as_text() for each in traced)
    products = [line for line in text.splitlines() if "dot_general" in line]
    assert products and all("HIGHEST" in line for line in products)
