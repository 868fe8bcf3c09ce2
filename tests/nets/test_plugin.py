"""A user's own module, with the example of docs/models.md as the user."""

import re
import sys
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
from flax import nnx

from senone.core.errors import SenoneError
from senone.core.user_code import name_of
from senone.nets.forward_pass import ForwardPass
from senone.nets.network import Network
from senone.nets.plugin import Plugin
from senone.nets.settings import ModelSettings
from tests.support.networks import parameters_of, to_grid, to_rows, utterance_masks
from tests.support.reference import assert_close

MANUAL = Path(__file__).parents[2] / "docs" / "models.md"
OTHERS = """
class Shortening(nnx.Module):
    def __init__(self, input_dim, rngs): ...
    def __call__(self, x, forward_pass): return x[::2]

class OneArgument(Shortening):
    def __call__(self, x): return x

class Carrying(Shortening):
    def __call__(self, x, forward_pass):
        forward_pass.carry["last"] = x[-1]
        return x

def function(*arguments, **options):
    raise AssertionError("only modules may be called")
"""


@pytest.fixture(autouse=True)
def my_models(tmp_path, monkeypatch):
    example = re.search(r"```python\n(# my_models.py.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    (tmp_path / "my_models.py").write_text(example + OTHERS)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("my_models", None)


def build(path, seed=0, **options):
    return Network(ModelSettings(type=path, options=options), {"x": 3, "extra": 2}, {"y": 4}, seed)


def test_the_documented_module_runs_and_ignores_padding():
    network = build("my_models.ConvEncoder", width="7", layers=2)
    assert parameters_of(network)["heads.y.weights.0.value"].shape == (7, 4)
    assert (network.is_recurrent, network.is_causal) == (True, False)

    @jax.jit
    def run(x, valid, starts):
        return network({"x": x[..., :3], "extra": x[..., 3:]}, ForwardPass(valid, starts))["y"]

    rows, results = np.random.default_rng(0).normal(size=(6, 5)).astype(np.float32), []
    for frames in (6, 9):
        valid, starts = utterance_masks([6], frames)
        results.append(to_rows(run(to_grid(rows, valid, padding=5), valid, starts), valid))
    assert np.ptp(results[0]) > 0
    assert_close(*results, 1e-6)


def test_a_module_that_leaves_a_carry_counts_as_recurrent():
    assert build("my_models.Carrying").is_recurrent


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("no_such_package.Encoder", {}, "No module named 'no_such_package'.*PYTHONPATH"),
        ("my_models.Absent", {}, "my_models has no class or function Absent"),
        ("my_models.function", {}, "not a subclass of flax.nnx.Module"),
        ("my_models.ConvEncoder", {"depth": 2}, "unexpected keyword argument 'depth'"),
        ("my_models.OneArgument", {}, r"cannot be called as module\(x, forward_pass\)"),
        ("my_models.Shortening", {}, r"made \[8, 2, 5\].*model.frameStride"),
    ],
)
def test_a_module_that_does_not_fit_is_explained(path, options, message):
    with pytest.raises(SenoneError, match=message):
        build(path, **options)


def test_a_partial_of_a_local_class_is_built_with_its_arguments():
    class Local(nnx.Module):
        def __init__(self, input_dim, rngs, width, more):
            self.layer = nnx.Linear(input_dim, width + more, rngs=rngs)

        def __call__(self, x, forward_pass):
            return self.layer(x)

    settings = ModelSettings(type=name_of(partial(Local, width=3)), options={"more": "4"})
    assert Plugin(settings, [5], seed=0).output_dim == 7
