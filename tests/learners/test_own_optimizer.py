"""A user's Optax optimiser gives the weights that plain Optax gives."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from senone.core.errors import SenoneError
from senone.core.plain import from_plain
from senone.core.user_code import name_of
from senone.learners.learner import build_learner
from senone.learners.rates import step_rates
from senone.learners.settings import SgdSettings

CHAIN = optax.chain(optax.clip(0.3), optax.add_noise(0.01, 0.5, 0), optax.sgd(0.1, 0.9))
RECIPE = {"maxEpochs": 1, "learningRatesPerMB": 5, "clippingThresholdPerSample": 1e-4, "L2RegWeight": 1}


def loss_of_each_frame(weights, x):
    return (jnp.tanh(x @ weights["w"]) - 0.5) ** 2


def trained(path, options, plain):
    sgd = from_plain(SgdSettings, RECIPE | {"optimizer": path, "optimizerOptions": options})
    learner, sizes = build_learner(sgd), [7, 30, 2]
    rates = step_rates(sgd, 0, None, 256, 0, sizes, [0, 0.3, 0.6])
    ours = theirs = {"w": jnp.array([0.1, -0.2, 0.3])}
    our_state, their_state = learner.init(ours), plain.init(theirs)
    for step, size in enumerate(sizes):
        x = np.random.default_rng(step).normal(size=(size, 3))
        sums = jax.grad(lambda weights, x: loss_of_each_frame(weights, x).sum())(ours, x)
        means = jax.grad(lambda weights, x: loss_of_each_frame(weights, x).mean())(theirs, x)
        now = rates._make(column[step] for column in rates)
        updates, our_state = learner.update(sums, our_state, ours, rates=now)
        ours = optax.apply_updates(ours, updates)
        updates, their_state = plain.update(means, their_state, theirs)
        theirs = optax.apply_updates(theirs, updates)
    return ours["w"], theirs["w"]


@pytest.mark.parametrize(
    ("path", "options", "plain"),
    [
        (
            "optax.sgd",
            {"learning_rate": "0.5", "momentum": "0.9", "nesterov": "true"},
            optax.sgd(0.5, 0.9, True),
        ),
        ("optax.adamw", {"learning_rate": "1e-1", "weight_decay": 0.2}, optax.adamw(0.1, weight_decay=0.2)),
        (None, {}, CHAIN),
    ],
)
def test_it_sees_the_mean_and_none_of_the_recipes_rule(path, options, plain, caplog):
    np.testing.assert_allclose(*trained(path or name_of(plain), options, plain), rtol=1e-5)
    (warning,) = caplog.messages
    assert warning.endswith("SGD.learningRatesPerMB, SGD.clippingThresholdPerSample, SGD.L2RegWeight")


@pytest.mark.parametrize(
    ("path", "options", "said"),
    [
        ("optax.adam", {}, "missing a required argument: 'learning_rate'"),
        ("optax.adam", {"learning_rate": 1, "beta": 1}, "it takes learning_rate, b1"),
        ("optax.constant_schedule", {"value": 1}, "gives a function"),
        ("optax.lbfgs", {}, "needs more than the gradients"),
        (CHAIN, {"learning_rate": 1}, "takes no SGD.optimizerOptions"),
        (None, {"learning_rate": 1}, "needs SGD.optimizer"),
    ],
)
def test_what_cannot_serve_is_explained(path, options, said):
    with pytest.raises(SenoneError, match=said):
        trained(path and name_of(path), options, CHAIN)
