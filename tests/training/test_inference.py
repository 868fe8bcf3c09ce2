"""One inference path serves sets and single utterances."""

import jax
import numpy as np
import pytest

from senone.core.plain import from_plain
from senone.reader.dataset import Dataset
from senone.reader.fitting import fitted_to
from senone.training import inference
from senone.training.checks import checked
from senone.training.file_names import epoch_model
from senone.training.settings import TrainingSettings
from senone.training.stored_model import Model
from senone.training.train import train

MODES = {
    "frames": ({}, {}),
    "truncated": ({"frameMode": False, "truncated": True}, {"type": "lstm"}),
    "whole": ({"frameMode": False}, {"type": "lstm", "bidirectional": True, "frameStride": 2}),
}


def job(mode, lengths, **more):
    reader, model = MODES[mode]
    streams = {"features": {"contextWindow": 3}, "labels": {"phoneBoundaries": mode == "whole"}}
    sgd = {"maxEpochs": 1, "learningRatesPerSample": 0.01}
    block = {"reader": streams | reader, "model": {"layerSizes": 4, **model}, "SGD": sgd}
    settings = from_plain(TrainingSettings, block | more)
    frames = [np.random.default_rng(length).standard_normal((length, 2)) for length in lengths]
    data = Dataset.from_arrays(frames, [np.arange(length) * 2 // length for length in lengths])
    return settings, *fitted_to(settings.reader, [data]), None


@pytest.mark.parametrize("mode", MODES)
def test_an_utterance_alone_gives_what_it_does_in_a_set_and_compiles_once(mode, caplog):
    task, network, data, _ = checked(*job(mode, [70, 9, 127, 33]))
    runner = inference.Inference(task, network)
    together = list(runner.values(data))
    alone = list(runner.values(data.select([0])))
    with jax.log_compiles():
        alone += [next(runner.values(data.select([index]))) for index in (1, 2, 3)]
    assert "Compiling" not in caplog.text
    for ours, theirs, length in zip(alone, together, data.lengths, strict=True):
        assert len(ours) == -(-length // task.model.frame_stride)
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("lengths", [[301], [301, 20, 203]])
def test_long_utterances_go_in_windows_that_join_up(monkeypatch, lengths):
    task, network, data, _ = checked(*job("whole", lengths))
    runner, frames_done = inference.Inference(task, network), []
    whole = list(runner.values(data))
    for name, frames in (("MAX_WHOLE_FRAMES", 100), ("_WINDOW_FRAMES", 65), ("_MARGIN_FRAMES", 60)):
        monkeypatch.setattr(inference, name, frames)
    for ours, theirs in zip(runner.values(data, advance=frames_done.append), whole, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert sum(frames_done) == sum(lengths)
    assert frames_done.count(64) >= 4


def test_init_starts_training_from_another_runs_network(tmp_path):
    first = train(*job("frames", [40, 50]), tmp_path / "first").model
    settings, data, _ = job("frames", [30], init=epoch_model(tmp_path / "first", 1), seed=1)
    train(settings, data, None, tmp_path / "second")
    start = Model.load(epoch_model(tmp_path / "second", 0))
    ours, theirs = (
        next(inference.Inference(m.task, m.network).values(data, "logits")) for m in (start, first)
    )
    np.testing.assert_array_equal(ours, theirs)
