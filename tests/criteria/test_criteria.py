"""Criteria as blocks of settings, and the user's own, trained on arrays in memory."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.special import log_softmax

from senone.core import user_code
from senone.core.errors import SenoneError
from senone.core.plain import from_plain, to_plain
from senone.criteria.criterion import CRITERIA, Criterion
from senone.reader.dataset import Dataset
from senone.reader.fitting import fitted_to
from senone.training.checks import check_task
from senone.training.evaluation import Evaluator
from senone.training.file_names import epoch_model
from senone.training.inference import Inference
from senone.training.settings import TrainingSettings
from senone.training.stored_model import Model
from senone.training.train import train

OWN = "tests.criteria.own_criteria"
IDS = [np.repeat(ids, 3) for ids in ([0, 1, 2], [2, 0], [1, 2, 1, 0], [0, 2, 1], [1])]
FRAMES = [np.eye(3)[ids] + 0.3 * np.random.default_rng(0).standard_normal((len(ids), 3)) for ids in IDS]


def job(ctc=False, **output):
    reader = {"features": {"contextWindow": 3}, "labels": {"phoneBoundaries": ctc}, "frameMode": not ctc}
    block = {
        "reader": reader | {"nbruttsineachrecurrentiter": 2 if ctc else 1},
        "outputs": {"labels": output},
        "model": {"layerSizes": 6},
        "SGD": {"maxEpochs": 2, "minibatchSize": 8, "learningRatesPerSample": 0.05},
    }
    settings = from_plain(TrainingSettings, block)
    return settings, *fitted_to(settings.reader, [Dataset.from_arrays(FRAMES, IDS)] * 2)


def figures(trained):
    return [
        [line[f"{s}_{m}"] for s in ("train", "dev") for m in ("loss", "error")] for line in trained.history
    ]


def test_a_block_shows_only_the_keys_that_apply():
    stored = {"criterion": None, "weight": 2, "delayConstraint": -1, "blankTokenId": -1}
    assert to_plain(from_plain(Criterion, stored)) == {"criterion": None, "weight": 2}
    assert to_plain(from_plain(Criterion, {"criterion": "squareerror"}))["criterion"] == "SquareError"
    delayed = check_task(*job(ctc=True, delayConstraint=3)).outputs["labels"]
    assert (delayed.criterion, delayed.delay_constraint, delayed.blank) == ("CTC", 3, 3)


def test_reading_a_block_loads_neither_jax_nor_the_users_code():
    code = (
        "import sys; from senone.training.settings import Criterion;"
        "[Criterion(name) for name in (None, 'CTC', 'SquareError', 'no_such.loss')];"
        "sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ({"delayConstraint": 3}, "outputs.labels.delayConstraint does not apply"),
        ({"criterion": "CTC"}, "does not suit reader.labels"),
        ({"criterion": "hinge"}, "'hinge' is not one of CrossEntropyWithSoftmax"),
        ({"criterion": f"{OWN}.scaled", "options": {"gamma": 2}}, "unexpected keyword argument 'gamma'"),
        (
            {"criterion": f"{OWN}.Smoothed", "options": {"gamma": 2}},
            "outputs.labels.options.gamma is not a key",
        ),
        ({"criterion": f"{OWN}.averaged"}, "must give a loss for each frame"),
    ],
)
def test_a_mistake_is_named(tmp_path, output, message):
    with pytest.raises(SenoneError, match=message):
        train(*job(**output), tmp_path)


@pytest.mark.parametrize(
    ("ctc", "ours", "theirs"),
    [
        (False, {"weight": 2}, {"criterion": f"{OWN}.scaled", "options": {"factor": "2"}}),
        (True, {}, {"criterion": "optax.ctc_loss"}),
    ],
)
def test_optaxs_losses_train_as_ours_do(tmp_path, ctc, ours, theirs):
    wanted, got = train(*job(ctc, **ours), tmp_path / "a"), train(*job(ctc, **theirs), tmp_path / "b")
    np.testing.assert_allclose(figures(got), figures(wanted), rtol=1e-5)
    units, sentences = got.model.task.outputs["labels"].decoding_units(got.dataset.labels["labels"])
    assert (units.blank, sentences[1]) == (3 if ctc else None, ["2", "0"])


@pytest.mark.parametrize("is_built_in", [True, False])
def test_a_new_criterion_takes_a_class_and_a_line_in_the_table(tmp_path, monkeypatch, is_built_in):
    if is_built_in:
        monkeypatch.setitem(CRITERIA, "Smoothed", f"{OWN}:Smoothed")
        output = {"criterion": "smoothed", "smoothing": "0.3"}
    else:
        output = {"criterion": f"{OWN}.Smoothed", "options": {"smoothing": "0.3"}}
    settings, data, dev = job(**output)
    model, history, *_ = train(settings, data, dev, tmp_path)
    logits = np.concatenate(list(Inference(model.task, model.network).values(dev, "logits")))
    targets = 0.7 * np.eye(3)[np.concatenate(IDS)] + 0.1
    wanted = -(targets * log_softmax(logits, axis=1)).sum(axis=1).mean()
    assert history[model.epoch - 1]["dev_loss"] == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("name", ["scaled", "Smoothed"])
def test_a_stored_model_runs_without_its_loss_and_imports_none_unasked(tmp_path, monkeypatch, name):
    settings, data, _ = job(criterion=f"{OWN}.{name}")
    trained = train(settings, data, None, tmp_path).model
    wanted = list(Inference(trained.task, trained.network).values(data))
    monkeypatch.delitem(sys.modules, OWN)
    monkeypatch.setattr(user_code, "_trusted", set())
    model = Model.load(epoch_model(tmp_path, 2))
    np.testing.assert_equal(list(Inference(model.task, model.network).values(data)), wanted)
    assert model.task.user_paths == settings.user_paths == [f"{OWN}.{name}"]
    with pytest.raises(SenoneError, match="importing that runs its code"):
        Evaluator(model.task, data).tally(model.network)
    assert OWN not in sys.modules


def test_a_criterions_own_head_is_trained_and_stored(tmp_path):
    model = train(*job(criterion=f"{OWN}.WithOwnHead"), tmp_path).model
    assert model.network.heads["labels"].scale[...] != 1
    assert model.task.network_paths == [f"{OWN}.WithOwnHead"]
