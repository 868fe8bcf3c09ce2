"""A run with a user's Optax optimiser trains and resumes."""

import jax.numpy as jnp
import optax

from tests.support.commands import assert_same_run, fails, metrics, senone


def awkward(rate):
    """Its state has a random key, 16-bit floats, a count and the parameters themselves."""
    holding = optax.GradientTransformation(lambda params: params, lambda g, state, params: (g, state))
    adam = optax.adam(optax.linear_schedule(rate, rate / 2, 50), mu_dtype=jnp.bfloat16)
    return optax.chain(holding, optax.add_noise(1e-6, 0.5, 0), adam)


def test_it_replaces_a_recipes_adjusted_rate_and_resumes(command, tmp_path, caplog):
    keys = [f"SGD.optimizer={__name__}.awkward", "SGD.optimizerOptions.rate=0.05"]
    keys += ["SGD.minLearningRatePerSample=100", "SGD.AutoAdjust.reduceLearnRateIfImproveLessThan=1"]
    senone(*command("adjusted", tmp_path / "unbroken", *keys))
    for epochs in (2, 4):
        senone(*command("adjusted", tmp_path / "broken", *keys, f"SGD.maxEpochs={epochs}"))
    assert_same_run(tmp_path / "broken", tmp_path / "unbroken")
    lines = metrics(tmp_path / "broken")
    assert [line["rate_per_sample"] for line in lines] == [None] * 4
    assert lines[-1]["dev_error"] < 0.2
    assert "SGD.AutoAdjust" in caplog.text


def test_a_diverged_run_is_not_advised_to_set_a_key_that_the_optimiser_replaces(command, tmp_path, capsys):
    keys = ["model.activation=relu", "SGD.optimizer=optax.sgd", "SGD.optimizerOptions.learning_rate=1e30"]
    message = fails(capsys, *command("frames", tmp_path, *keys))
    assert "optax.clip" in message
    assert "clippingThresholdPerSample" not in message
