"""The compiled loop, fed by the reader, against real CNTK's weights after its updates."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from senone.core.plain import from_plain
from senone.core.progress import SILENT
from senone.nets.settings import ModelSettings
from senone.reader.reader import Reader
from senone.training.checks import checked, index_sets
from senone.training.data import load_data
from senone.training.file_names import epoch_model
from senone.training.settings import TrainingSettings
from senone.training.stored_model import Model
from senone.training.trainer import Trainer, ignore_epoch
from tests.support import networks
from tests.support.htk_sets import write_set
from tests.support.reference import assert_close, cntk_vectors


def train_from(network, model, folder, pieces, reader, sgd):
    """Train `network` on utterances given as (frames, label ids)."""
    names = [f"c{index}" for index in range(5)]
    streams = write_set(folder, [x for x, _ in pieces], [[(i, 1) for i in y] for _, y in pieces], names)
    reader = {"x": streams["features"], "y": streams["labels"], **reader}
    settings = from_plain(TrainingSettings, {"reader": reader, "model": {}, "SGD": sgd})
    settings = replace(settings, model=model)
    data = load_data(settings, checked(settings, *index_sets(settings)), SILENT)
    history = Trainer(data, data.task, network, settings.sgd, settings.precision, folder).run(
        SILENT, ignore_epoch
    )
    return history, networks.parameters_of(Model.load(epoch_model(folder, len(history))).network)


@pytest.mark.parametrize(
    ("variant", "keys"),
    [
        ("plain", {}),
        ("clip_l2", {"clippingThresholdPerSample": 0.03, "L2RegWeight": 0.01}),
        (
            "norm_nag",
            {"clippingThresholdPerSample": 0.1, "gradientClippingWithTruncation": False, "useNAG": True},
        ),
    ],
)
def test_frame_mode(tmp_path, variant, keys, monkeypatch):
    want = cntk_vectors("dnn_sgd")
    # The recorded epochs differ in length, which no reader block can give, so the grids are given here.
    ends, second = np.cumsum(want["n"]), want["nominal"] != want["nominal"][0]

    def recorded(self, size, epoch, epoch_size):
        for end, count in zip(ends[second == epoch], want["n"][second == epoch], strict=True):
            yield np.pad(np.arange(end - count, end), (0, size - count), constant_values=-1)[None]

    monkeypatch.setattr(Reader, "grids", recorded)
    columns = {
        "minibatchSize": "nominal",
        "learningRatesPerMB": "lr_per_mb",
        "momentumPerMB": "momentum_per_mb",
    }
    sgd = {"maxEpochs": 2, **{key: want[name][[0, -1]].tolist() for key, name in columns.items()}, **keys}
    model = from_plain(ModelSettings, {"layerSizes": "8:7"})
    history, got = train_from(
        networks.reference_dnn(want), model, tmp_path, [(want["x"], want["y"])], {}, sgd
    )
    for record, steps in zip(history, (~second, second), strict=True):
        for measure in ("loss", "error"):
            mean = np.average(want[f"{variant}.{measure}"][steps], weights=want["n"][steps])
            assert_close(record[f"train_{measure}"], mean, 1e-5)
    final = networks.under({k: v for k, v in want.items() if v.ndim > 1}, f"{variant}.", -1)
    jax.tree.map(lambda ours, theirs: assert_close(ours, theirs, 1e-5), got, networks.dnn_parameters(final))


@pytest.mark.parametrize("name", ["lstm_peephole", "lstmp", "lstmp_stab"])
def test_truncated_mode(tmp_path, name):
    want, delivered = cntk_vectors(name), cntk_vectors("reader")
    ends = np.cumsum(delivered["lengths"])[:-1]
    pieces = zip(
        np.split(delivered["utterance.x"], ends),
        np.split(delivered["utterance.y"].argmax(1), ends),
        strict=True,
    )
    history, got = train_from(
        networks.reference_lstm(want),
        networks.lstm_settings(want),
        tmp_path,
        list(pieces),
        {"randomize": "none", "frameMode": False, "truncated": True, "nbruttsineachrecurrentiter": 3},
        {"maxEpochs": 1, "minibatchSize": 4, "learningRatesPerMB": 0.5, "momentumPerMB": 0.9},
    )
    assert_close(history[0]["train_loss"], np.average(want["bptt.loss"], weights=want["bptt.n"]), 1e-5)
    final = networks.lstm_parameters(networks.under(want, "bptt.w.", -1))
    jax.tree.map(lambda ours, theirs: assert_close(ours, theirs, 1e-5), got, final)
