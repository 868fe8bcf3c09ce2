"""Flax's own layers in a user's module: their two modes, their random streams, and the frames they read."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from senone.nets.forward_pass import ForwardPass
from senone.nets.plugin import Plugin
from senone.nets.settings import ModelSettings
from tests.support.networks import utterance_masks
from tests.support.reference import assert_close

pytestmark = pytest.mark.filterwarnings("ignore:Using 'Module.sow")

X = np.random.default_rng(0).normal(2, 3, size=(8, 2, 3)).astype(np.float32)
VALID, STARTS = utterance_masks([8, 3], 8)


def build(name, **options):
    return Plugin(ModelSettings(type=f"tests.support.flax_modules.{name}", options=options), [3], 0)


@nnx.jit
def run(plugin, x, key=None, valid=VALID, starts=STARTS):
    return plugin([x], ForwardPass(jnp.asarray(valid), starts, key=key))


def test_training_averages_the_real_frames_and_evaluation_uses_the_averages():
    plugin = build("Normalizing")
    run(plugin, X, jax.random.key(0))
    found, module = run(plugin, X), plugin.module
    mean, var = 0.1 * X[VALID].mean(0), 0.9 + 0.1 * X[VALID].var(0)
    assert_close(module.norm.mean[...], mean, 1e-5)
    assert_close(module.norm.var[...], var, 1e-5)
    assert module.passes[...] == 1
    hidden = np.tanh((X - mean) / np.sqrt(var + 1e-5) @ np.asarray(module.linear.kernel[...]))
    assert_close(found, (hidden - module.second.mean[...]) / np.sqrt(module.second.var[...] + 1e-5), 1e-5)


def test_dropout_follows_the_key_of_the_pass():
    plugin = build("Odd")
    first, again, other = (np.asarray(run(plugin, X, jax.random.key(seed))) for seed in (0, 0, 1))
    np.testing.assert_equal(first, again)
    assert np.abs(first - other).max() > 0.1


def test_lengths_and_masks_hide_the_padding_from_both_directions_and_from_attention():
    plugin = build("Whole")
    alone = run(plugin, X[:3, 1:], None, VALID[:3, 1:], STARTS[:3, 1:])
    assert_close(run(plugin, X)[:3, 1:], alone, 1e-5)


def test_a_cell_goes_on_after_a_cut_and_starts_afresh_with_each_utterance():
    cell, valid = nnx.LSTMCell(3, 4, rngs=nnx.Rngs(0)), np.ones((4, 2), bool)
    starts = np.isin(np.arange(8), [0, 6])[:, None].repeat(2, 1)
    first = ForwardPass(valid, starts[:4])
    found = [first.recur("cell", cell, X[:4])]
    found.append(ForwardPass(valid, starts[4:], first.carry).recur("cell", cell, X[4:]))
    rnn = nnx.RNN(cell, time_major=True)
    assert_close(np.concatenate(found), np.concatenate([rnn(X[:6]), rnn(X[6:])]), 1e-6)


@pytest.mark.parametrize(
    ("name", "options", "recurrent", "causal"),
    [
        ("Normalizing", {}, False, True),
        ("Recurrent", {}, True, True),
        ("Convolving", {"padding": "CAUSAL"}, True, True),
        ("Convolving", {}, True, False),
    ],
)
def test_the_frames_that_a_module_reads_are_found_out(name, options, recurrent, causal):
    plugin = build(name, **options)
    assert (plugin.is_recurrent, plugin.is_causal) == (recurrent, causal)
