from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from senone.learners.learner import build_learner
from senone.learners.rates import listed_rate, nominal_size, step_rates
from senone.learners.settings import GradUpdateType
from tests.support.reference import assert_close, cntk_vectors
from tests.support.sgd import sgd_block

FRAMES = [40, 37, 64, 5, 40, 40, 90, 12]
GRADS = np.random.default_rng(0).normal(size=(len(FRAMES), 4, 3)) * [0.0, 0.05, 5] + [0.0, 0.05, 0]
START = np.random.default_rng(1).normal(size=(4, 3))


def descend(sgd, params, frames, gradient):
    """Yield the weights after each update. Each is an epoch, so that schedules can change at every one."""
    learner = build_learner(sgd)

    @partial(jax.jit, donate_argnums=2)
    def step(params, grads, state, rates):
        updates, state = learner.update(grads, state, params, rates=jax.tree.map(jnp.squeeze, rates))
        return optax.apply_updates(params, updates), state

    params = jax.tree.map(jnp.float32, params)
    state = learner.init(params)
    for i, n in enumerate(frames):
        size = nominal_size(sgd, i)
        rates = step_rates(sgd, i, listed_rate(sgd, i, size), size, i, [n], [0.0])
        params, state = step(params, gradient(i, params), state, rates)
        yield params


def trajectory(grads=GRADS, start=START, frames=FRAMES, rate="0.01", **keys):
    sgd = sgd_block(learning_rates_per_sample=rate, **keys)
    return np.array(list(descend(sgd, start, frames, lambda i, _: np.float32(grads[i]))))


def schedule(values):
    return ":".join(map(str, values))


@jax.jit
@jax.value_and_grad
def summed_loss(params, x, y, in_minibatch):
    for layer in "01":
        x = jax.nn.sigmoid(x @ params["W" + layer] + params["b" + layer])
    return optax.softmax_cross_entropy_with_integer_labels(x @ params["W2"] + params["b2"], y) @ in_minibatch


@pytest.mark.parametrize(
    ("variant", "keys"),
    [
        ("plain", {}),
        ("clip_l2", {"clipping_threshold_per_sample": 0.03, "l2_reg_weight": 0.01}),
        (
            "norm_nag",
            {
                "clipping_threshold_per_sample": 0.1,
                "gradient_clipping_with_truncation": False,
                "use_nag": True,
            },
        ),
    ],
)
def test_sgd_gives_cntks_weights(variant, keys):
    cntk = cntk_vectors("dnn_sgd")
    sgd = sgd_block(
        minibatch_size=schedule(cntk["nominal"]),
        learning_rates_per_mb=schedule(cntk["lr_per_mb"]),
        momentum_per_mb=schedule(cntk["momentum_per_mb"]),
        **keys,
    )
    x = (cntk["x"] - cntk["mean"]) * cntk["inv_std"]
    minibatch_of_row = np.repeat(np.arange(len(cntk["n"])), cntk["n"])

    def gradient(i, params):
        loss, grads = summed_loss(params, x, cntk["y"], np.float32(minibatch_of_row == i))
        assert_close(loss / cntk["n"][i], cntk[f"{variant}.loss"][i], 1e-5)
        return grads

    start = {kind + layer: cntk[f"init.{kind}{layer}"] for kind in "Wb" for layer in "012"}
    steps = list(descend(sgd, start, cntk["n"], gradient))
    for name in start:
        assert_close([params[name] for params in steps], cntk[f"{variant}.{name}"], 1e-5)


def test_adam_gives_cntks_weights():
    cntk = cntk_vectors("adam")
    keys = {"grad_update_type": GradUpdateType.ADAM, "clipping_threshold_per_sample": 16}
    assert_close(
        trajectory(cntk["grad"], cntk["init"], cntk["n"], schedule(cntk["lr"]), **keys), cntk["w"], 2e-5
    )


RMSPROP = {"grad_update_type": GradUpdateType.RMSPROP, "rms_gamma": 0.9}
RULES = {
    "adagrad": {"grad_update_type": GradUpdateType.ADAGRAD, "norm_with_ave_multiplier": False},
    "adagrad_mean": {"grad_update_type": GradUpdateType.ADAGRAD},
    "rmsprop": {**RMSPROP, "norm_with_ave_multiplier": False},
    "rmsprop_mean": RMSPROP,
    "fsadagrad": {"grad_update_type": GradUpdateType.FSADAGRAD, "variance_time_constant": 500.0},
    "l1": {"l1_reg_weight": 0.1},
    "l2": {"l2_reg_weight": 0.1},
    "nesterov": {"use_nag": True},
    "clip_elements": {"clipping_threshold_per_sample": 0.03},
    "clip_norm": {"clipping_threshold_per_sample": 0.1, "gradient_clipping_with_truncation": False},
}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_gives_cntks_weights(rule):
    cntk = cntk_vectors("learners")
    keys = {"momentum_as_time_constant": "300", **RULES[rule]}
    assert_close(trajectory(cntk["grad"], cntk["init"], cntk["n"], "0.01", **keys), cntk[rule], 2e-6)


def test_a_new_rate_reaches_the_step_through_the_velocity():
    # v = 0.5 * 1 * 4 = 2, then 0.25 * 2 + 0.75 * 0.1 * 4 = 0.8 for a minibatch of twice the size.
    got = trajectory([4, 4], 10.0, [8, 16], "1:0.1", minibatch_size="8", momentum_per_mb="0.5")
    assert got == pytest.approx([8, 7.2])


def test_l1_follows_the_step_and_stops_at_exactly_zero():
    # The step is -0.1, and the shrinkage 0.1 * 0.25 * 8 = 0.2.
    got = trajectory(
        [[1, 1, 1]], np.array([1, -1, 0.23]), [8], "0.1", momentum_per_mb="0", l1_reg_weight=0.25
    )
    np.testing.assert_allclose(got, [[0.7, -0.9, 0]], rtol=1e-6)


@pytest.mark.parametrize("normalise", [True, False])
def test_adagrad(normalise):
    k = 1 / np.sqrt(np.cumsum(GRADS[:, :, 1:] ** 2, axis=0) + 1e-16)
    k /= k.mean(axis=(1, 2), keepdims=True) if normalise else 1
    keys = {"grad_update_type": GradUpdateType.ADAGRAD, "norm_with_ave_multiplier": normalise}
    want = START[:, 1:] - np.cumsum(0.01 * k * GRADS[:, :, 1:], axis=0)
    assert_close(trajectory(GRADS[:, :, 1:], START[:, 1:], **keys), want, 1e-6)


@pytest.mark.parametrize("normalise", [True, False])
def test_rmsprop(normalise):
    w, a, s, previous, want = START, GRADS[0] ** 2, 0.02, 0, []
    for g in GRADS:
        a = 0.99 * a + 0.01 * g**2
        s = np.where(g * previous > 0, np.minimum(1.2 * s, 0.15), np.maximum(0.75 * s, 0.1))
        k = s / np.sqrt(a + 1e-6)
        w, previous = w - 0.01 * k * g / (k.mean() if normalise else 1), g
        want.append(w)
    keys = {"grad_update_type": GradUpdateType.RMSPROP, "norm_with_ave_multiplier": normalise}
    assert_close(trajectory(rms_wgt_max=0.15, **keys), want, 1e-6)


def test_fsadagrad():
    w, a, q, v, want = START, 0, 0, 0, []
    for i, (g, n) in enumerate(zip(GRADS, FRAMES, strict=True)):
        b, mu = np.exp(-n / 500), 0.9 ** (n / 40)
        a, q = b * a + (1 - b) * g**2, b * q + (1 - b) * n
        g = g * np.minimum(10, np.sqrt(q / (a + 1e-300)))
        if i > 0:  # the first update has no momentum, and leaves no velocity
            g = v = mu * v + (1 - mu) * g
        want.append(w := w - 0.01 * g)
    keys = {"minibatch_size": "40", "momentum_per_mb": "0:0.9", "variance_time_constant": 500}
    assert_close(trajectory(grad_update_type=GradUpdateType.FSADAGRAD, **keys), want, 1e-6)


def test_the_modern_keys_give_optaxs_adamw_with_global_clipping():
    sgd = sgd_block(
        learning_rates_per_sample="0.01",
        grad_update_type=GradUpdateType.ADAM,
        variance_momentum_per_update=0.98,
        adam_epsilon=1e-12,
        weight_decay=0.3,
        global_norm_per_sample=0.25,
    )
    grads = [{"W": np.float32(g[1:]), "b": np.float32(g[0])} for g in GRADS]
    want = {"W": jnp.float32(START[1:]), "b": jnp.float32(START[0])}
    adamw = optax.adamw(0.01, b2=0.98, eps=1e-12, weight_decay=0.3, mask={"W": True, "b": False})
    oracle = optax.chain(optax.clip_by_global_norm(0.25 * 40), adamw)
    state, oracle_update = oracle.init(want), jax.jit(oracle.update)
    for g, got in zip(grads, descend(sgd, want, [40] * len(grads), lambda i, _: grads[i]), strict=True):
        updates, state = oracle_update(g, state, want)
        want = optax.apply_updates(want, updates)
        jax.tree.map(partial(assert_close, tolerance=1e-6), got, want)


@pytest.mark.parametrize("rule", GradUpdateType)
def test_a_zero_gradient_moves_nothing(rule):
    keys = {"clipping_threshold_per_sample": 1, "gradient_clipping_with_truncation": False}
    got = trajectory(0 * GRADS, grad_update_type=rule, global_norm_per_sample=1, **keys)
    np.testing.assert_array_equal(got[-1], np.float32(START))


def test_keys_that_the_rule_does_not_use_are_named(caplog):
    keys = {"momentum_per_mb": "0.9", "use_nag": True, "grad_update_type": GradUpdateType.ADAGRAD}
    build_learner(sgd_block(learning_rates_per_mb="1", **keys))
    assert [message.split()[0] for message in caplog.messages] == ["SGD.useNAG", "SGD.momentumPerMB"]


@pytest.mark.parametrize("shape", [(32, 64), (64, 32)])
def test_muon_keeps_the_singular_vectors_of_nesterovs_direction_and_levels_its_values(shape):
    grads = np.random.default_rng(0).normal(size=(2, *shape))
    weights = trajectory(grads, np.zeros(shape), FRAMES[:2], grad_update_type=GradUpdateType.MUON)
    left, values, right = np.linalg.svd(0.81 * grads[0] + 1.9 * grads[1], full_matrices=False)
    values /= np.linalg.norm(values)
    for _ in range(5):
        values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
    assert 0.65 < values.min() < values.max() < 1.25
    assert_close((weights[0] - weights[1]) / (0.01 * 0.2 * 8), left * values @ right, 1e-4)


def test_muon_is_adam_for_narrow_tensors():
    muon, adam = (trajectory(grad_update_type=rule) for rule in (GradUpdateType.MUON, GradUpdateType.ADAM))
    np.testing.assert_array_equal(muon, adam)
