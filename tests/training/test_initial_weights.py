"""A new network starts from another run's weights."""

import logging

import jax
import numpy as np
import pytest
from flax import nnx

from senone.core.errors import InputError
from senone.core.plain import from_plain
from senone.criteria.criterion import Criterion
from senone.nets.settings import ModelSettings
from senone.reader.settings import ReaderSettings
from senone.training.initial_weights import started_from
from senone.training.objective import build_network
from senone.training.stored_model import Model, named_arrays
from senone.training.task import Stream, Task

DNN = {"layerSizes": "6:5"}
FEATURES = Stream(12, (1, 1))


class Normed(nnx.Module):
    def __init__(self, input_dim, rngs, width=4):
        self.layer, self.norm = nnx.Linear(input_dim, width, rngs=rngs), nnx.BatchNorm(width, rngs=rngs)

    def __call__(self, x, forward_pass):
        return self.norm(self.layer(x))


OWN = {"type": f"{__name__}.Normed"}


def task_of(model=DNN, features=FEATURES, input_name="features", **labels):
    labels = labels or {"labels": "abc"}
    streams = {name: Stream(len(each), labels=tuple(each)) for name, each in labels.items()}
    outputs = dict.fromkeys(labels, Criterion("CrossEntropyWithSoftmax"))
    model = from_plain(ModelSettings, model)
    return Task(model, 0, {input_name: features, **streams}, (input_name,), outputs, ReaderSettings())


def filled(task, value):
    """Every array holds `value`, which so shows where it came from."""
    network = build_network(task)
    nnx.update(network, jax.tree.map(lambda x: jax.numpy.full_like(x, value), nnx.state(network)))
    return network


def taken_from_the_run(old, new, folder):
    Model(old, filled(old, 1), 1).save(folder / "model.safetensors")
    arrays = named_arrays(nnx.state(started_from(filled(new, 2), new, folder)))
    assert all(np.ptp(values) == 0 for values in arrays.values())
    return {name: bool(values.flat[0] == 1) for name, values in arrays.items()}


@pytest.mark.parametrize("model", [DNN, OWN])
@pytest.mark.parametrize(
    ("labels", "kept"),
    [
        ({"labels": "abc"}, ["labels"]),
        ({"labels": "acb"}, []),
        ({"labels": "abcd"}, []),
        ({"regions": "xy", "phones": "abc"}, ["phones"]),
    ],
)
def test_all_is_taken_but_the_priors_and_layers_for_other_labels(model, labels, kept, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    taken = taken_from_the_run(task_of(model), task_of(model | {"initValueScale": 3}, **labels), tmp_path)
    parts = ("encoder/", "normalizers/", *(f"heads/{name}/" for name in kept))
    assert taken == {name: name.startswith(parts) for name in taken}
    assert model is DNN or taken["encoder/module/norm/var"]
    for name in labels:
        assert f"{name} is {'kept' if name in kept else 'new'}" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (DNN, {"model": {"layerSizes": "6:7"}}, "model.layerSizes is 6:5 there and 6:7 here$"),
        (DNN, {"model": DNN | {"activation": "relu"}}, "model.activation is sigmoid there and relu here$"),
        (DNN, {"model": DNN | {"type": "lstm"}}, "model.type is dnn there and lstm here$"),
        (OWN, {"model": OWN | {"options": {"width": 9}}}, "model.options.width is not set there and 9"),
        (DNN, {"features": Stream(15, (1, 1))}, "reader.features.dim is 12 there and 15 here$"),
        (DNN, {"features": Stream(12, (2, 0))}, "reader.features.contextWindow is 1:1 there and 2:0 here$"),
        (DNN, {"input_name": "mfcc"}, "inputs is features there and mfcc here$"),
    ],
)
def test_another_network_is_refused_by_its_keys(old, new, said, tmp_path):
    with pytest.raises(InputError, match=said):
        taken_from_the_run(task_of(old), task_of(**new), tmp_path)
