"""Networks against real CNTK's outputs, gradients and training runs."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

from senone.core.schedule import Schedule
from senone.learners.learner import build_learner
from senone.learners.rates import step_rates
from senone.learners.settings import GradUpdateType, SgdSettings
from senone.nets.forward_pass import ForwardPass
from senone.nets.network import Network
from senone.nets.settings import ModelSettings
from senone.runtime.devices import compiler_options
from tests.support.ctc_oracle import ctc_oracle
from tests.support.networks import (
    blstm_parameters,
    dnn_parameters,
    lstm_parameters,
    parameters_of,
    reference_blstm,
    reference_dnn,
    reference_lstm,
    to_grid,
    to_rows,
    under,
    utterance_masks,
)
from tests.support.reference import assert_close, cntk_vectors

LSTMS = ["lstm_peephole", "lstmp", "lstmp_stab"]


def cross_entropy_step(network):
    """The parameters, and a function to the summed loss, what the pass made, and the gradients."""
    graphdef, params, frozen = nnx.split(network, nnx.Param, ...)

    def loss(params, x, y, valid, starts, carried=None):
        forward_pass = ForwardPass(valid, starts, carried)
        logits = nnx.merge(graphdef, params, frozen)({"x": x}, forward_pass)["y"]
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, y)
        return jnp.where(valid, losses, 0).sum(), (logits, forward_pass.taps, forward_pass.carry)

    return params, jax.jit(jax.value_and_grad(loss, has_aux=True), compiler_options=compiler_options())


def assert_all_close(state, want, tolerance):
    got = parameters_of(state)
    assert got.keys() == want.keys()
    for name in want:
        assert_close(got[name], want[name], tolerance)


def trainer(sgd, params, nominal_size):
    """A function that applies one update of `sgd`, and keeps the learner's state."""
    learner = build_learner(sgd)
    state, update, updates_made = learner.init(params), jax.jit(learner.update), itertools.count()

    def apply(params, gradients, rate, frames):
        nonlocal state
        rates = step_rates(sgd, 0, rate, nominal_size, next(updates_made), frames=[frames], progress=[0.0])
        updates, state = update(gradients, state, params, rates=jax.tree.map(lambda column: column[0], rates))
        return optax.apply_updates(params, updates)

    return apply


def test_matrices_are_seeded_from_the_input_up():
    vectors = cntk_vectors("init")
    rows, columns = vectors["seed1"].shape
    settings = ModelSettings(layer_sizes=Schedule((columns, rows)))
    got = parameters_of(Network(settings, {"x": rows}, {"y": columns}))
    for seed, layer in enumerate(["encoder.layers.0", "encoder.layers.1", "heads.y"], 1):
        assert_close(got[f"{layer}.weights.0.value"].ravel(), vectors[f"seed{seed}"].ravel(), 1e-7)
        assert not got[f"{layer}.bias"].any()


def test_lstm_gates_are_seeded_in_the_order_of_cntks_declarations():
    vectors = cntk_vectors("init")
    rows, cells = vectors["seed1"].shape
    network = Network(ModelSettings(type="lstm", layer_sizes=Schedule((cells,))), {"x": rows}, {"y": 2})
    gates = dict(zip("igfo", np.hsplit(network.encoder.layers[0].forward.input(), 4), strict=True))
    for seed, gate in enumerate("oif", 1):
        assert_close(gates[gate], vectors[f"seed{seed}"], 1e-7)


def test_dnn_takes_cntks_first_step():
    vectors = cntk_vectors("dnn_sgd")
    frames, nominal = int(vectors["n"][0]), int(vectors["nominal"][0])
    params, step = cross_entropy_step(reference_dnn(vectors))
    valid = np.ones((1, frames), bool)
    (loss, _), gradients = step(
        params, vectors["x"][None, :frames], vectors["y"][None, :frames], valid, valid
    )
    assert_close(loss / frames, vectors["plain.loss"][0], 1e-5)
    size = (1 - vectors["momentum_per_mb"][0] ** (frames / nominal)) * vectors["lr_per_mb"][0] / nominal
    stepped = jax.tree.map(lambda weight, gradient: weight - size * gradient, params, gradients)
    assert_all_close(stepped, dnn_parameters(under(vectors, "plain.", step=0)), 1e-5)


@pytest.mark.parametrize("name", LSTMS)
def test_lstm_outputs_and_gradients(name):
    vectors = cntk_vectors(name)
    valid, starts = utterance_masks(vectors["lengths"])
    params, step = cross_entropy_step(reference_lstm(vectors))
    x, y = to_grid(vectors["x"], valid), to_grid(vectors["y"], valid)
    (loss, (logits, taps, _)), gradients = step(params, x, y, valid, starts)
    assert_close(to_rows(taps["layer1"], valid), vectors["h"], 1e-5)
    assert_close(to_rows(logits, valid), vectors["logits"], 1e-5)
    assert_close(loss, vectors["loss"], 1e-5)
    assert_all_close(gradients, lstm_parameters(under(vectors, "grad.")), 1e-5)


def truncated_minibatches():
    """The reader's `truncated` case as grids. A new utterance goes to the first row that has room."""
    reader = under(cntk_vectors("reader"), "truncated.")
    pieces, shape = reader["pieces"], (reader["length"], reader["slots"])
    offsets, row_of = np.cumsum(pieces[:, 3]) - pieces[:, 3], {}
    for minibatch in np.unique(pieces[:, 0]):
        source, starts = np.full(shape, -1), np.zeros(shape, bool)
        for index in np.flatnonzero(pieces[:, 0] == minibatch):
            _, utterance, first, frames = pieces[index]
            used = (source >= 0).sum(0)
            row = row_of.setdefault(utterance, (used < reader["length"]).argmax())
            source[used[row] : used[row] + frames, row] = offsets[index] + np.arange(frames)
            starts[used[row], row] = first == 0
        yield reader["x"][source], reader["y"][source].argmax(-1), source >= 0, starts


@pytest.mark.parametrize("name", LSTMS)
def test_truncated_training_carries_and_resets_state(name):
    vectors = cntk_vectors(name)
    params, step = cross_entropy_step(reference_lstm(vectors))
    minibatches = list(truncated_minibatches())
    assert len(minibatches) == len(vectors["bptt.n"])
    nominal = minibatches[0][2].size
    update = trainer(SgdSettings(max_epochs=1, learning_rates_per_mb=Schedule((0.5,))), params, nominal)
    carry = jax.tree.map(jnp.zeros_like, jax.eval_shape(step, params, *minibatches[0])[0][1][2])
    for index, (minibatch, frames) in enumerate(zip(minibatches, vectors["bptt.n"], strict=True)):
        (loss, (_, _, carry)), gradients = step(params, *minibatch, carry)
        assert_close(loss / frames, vectors["bptt.loss"][index], 1e-5)
        params = update(params, gradients, 0.5 / nominal, frames)
        assert_all_close(params, lstm_parameters(under(vectors, "bptt.w.", index)), 1e-5)


def blstm_step(vectors):
    """The parameters, and a function to the CTC loss, the layers' values and the gradients.

    CNTK's figures hold its final-blank defect, so the loss and its gradient come from the oracle.
    """
    valid, starts = utterance_masks(vectors["lengths"])
    graphdef, params, frozen = nnx.split(reference_blstm(vectors), nnx.Param, ...)

    def run(params):
        forward_pass = ForwardPass(valid, starts)
        logits = nnx.merge(graphdef, params, frozen)({"x": to_grid(vectors["x"], valid)}, forward_pass)["y"]
        return logits, forward_pass.taps

    @jax.jit
    def run_and_pull_back(params, d_logits):
        logits, pull_back, taps = jax.vjp(run, params, has_aux=True)
        return taps | {"logits": logits}, pull_back(d_logits)[0]

    def ctc(logits, marked):
        boundaries = np.flatnonzero(marked.max(1) == 2)
        labels, blank = marked.argmax(1)[boundaries], marked.shape[1] - 1
        return ctc_oracle(logits, labels, boundaries, blank, delay=3, final_blank_defect=True)

    def step(params):
        grids, _ = run_and_pull_back(params, to_grid(0 * vectors["logits"], valid))
        values = {name: to_rows(grid, valid) for name, grid in grids.items()}
        cuts = np.cumsum(vectors["lengths"])[:-1]
        results = map(ctc, np.split(values["logits"], cuts), np.split(vectors["labels"], cuts))
        losses, d_logits = zip(*results, strict=True)
        _, gradients = run_and_pull_back(params, to_grid(np.concatenate(d_logits, dtype=np.float32), valid))
        return sum(losses), values, gradients

    return params, step


def test_blstm_outputs_gradients_and_training(backend):
    vectors = cntk_vectors("atr_blstm")
    params, step = blstm_step(vectors)
    loss, values, gradients = step(params)
    for ours, theirs in {"layer1": "block0", "layer2": "block1", "logits": "logits"}.items():
        assert_close(values[ours], vectors[theirs], 2e-5)
    assert_close(loss, vectors["loss"], 2e-5)
    assert_all_close(gradients, blstm_parameters(under(vectors, "grad.")), 1e-4)

    sgd = SgdSettings(
        max_epochs=1,
        learning_rates_per_sample=Schedule((1.0,)),
        grad_update_type=GradUpdateType.ADAM,
        clipping_threshold_per_sample=16,
    )
    update = trainer(sgd, params, int(vectors["train.n"][0]))
    for index, (rate, frames) in enumerate(zip(vectors["train.lr"], vectors["train.n"], strict=True)):
        loss, _, gradients = step(params)
        assert_close(loss / frames, vectors["train.loss"][index], 5e-4)
        params = update(params, gradients, rate, frames)
        assert_all_close(params, blstm_parameters(under(vectors, "train.w.", index)), 5e-4)
