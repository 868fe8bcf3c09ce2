"""Recipes and overrides."""

import pytest
import yaml

from senone.cli.jobs import read_job
from senone.cli.main import main
from senone.core.plain import from_plain, to_plain
from senone.pipeline.settings import NetworkExperiment
from tests.support.commands import fails, senone


def settings_of(*arguments):
    return read_job(NetworkExperiment, arguments)


def test_the_default_recipe_is_cntks_simple_network():
    settings = settings_of()
    assert settings.sgd.learning_rates_per_mb.values == (0.8, *[3.2] * 14, 0.08)
    assert settings.sgd.minibatch_size.values == (256, 1024)
    assert settings.model.layer_sizes.values == (512, 512, 512)
    assert (settings.features.dim, settings.reader.streams["features"].dim) == (72, 792)


def test_spelling_and_quotes_do_not_matter():
    clean = settings_of(
        "reader.minibatchMode=full", "SGD.maxEpochs=3", "reader.features.dim=72", "SGD.useNAG=true"
    )
    typed = settings_of(
        "Reader.miniBatchMode=Full", 'sgd.maxepochs="3"', "reader.Features.DIM=72", "+SGD.usenag=T"
    )
    assert typed == clean


def test_a_path_needs_no_quotes():
    root = "/data/my corpus #1/日本語,a=b"
    assert str(settings_of("corpus=timit", f"corpus.root={root}").corpus.root) == root


def test_a_users_recipe_keeps_unquoted_schedules_and_may_spell_keys_its_own_way(tmp_path):
    text = "defaults: [/timit/dnn, _self_]\nSGD: {momentumPerMB: 0:0.9, miniBatchSize: 256:32, MAXEPOCHS: 7}"
    (tmp_path / "mine.yaml").write_text(f"\ufeff{text}", newline="\r\n")
    sgd = settings_of(f"recipe={tmp_path / 'mine.yaml'}", "SGD.maxEpochs=2").sgd
    assert (sgd.momentum_per_mb.values, sgd.minibatch_size.values, sgd.max_epochs) == ((0, 0.9), (256, 32), 2)


@pytest.mark.parametrize("recipe", ["timit/multi-input", "timit/pretrain", "atr/ctc-published"])
def test_the_printed_config_is_a_recipe_for_the_same_run(recipe, tmp_path, capsys):
    senone("run", f"recipe={recipe}", "--print-config")
    (tmp_path / "config.yaml").write_text(printed := capsys.readouterr().out)
    settings = settings_of(f"recipe={recipe}")
    assert settings_of(f"recipe={tmp_path / 'config.yaml'}") == settings
    assert from_plain(NetworkExperiment, yaml.safe_load(printed)) == from_plain(
        NetworkExperiment, to_plain(settings)
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run +reader.framemod=false", "did you mean reader.frameMode?"),
        ("run SGD.maxEpochs=many SGD.useNAG=perhaps", "2 faults"),
        ("run SGD.ParallelTrain.method=x", "SGD.ParallelTrain is not a key that senone supports"),
        ("run reader.features.scpFil=a", "did you mean reader.features.scpFile?"),
        ("run recipe=timit/dn", "one of atr/ctc,"),
        ("run corpus=wsj", "choose from atr503, folder, sample, timit"),
        ("run corpus=timit", "needs corpus.root"),
        ("run corpus=timit corpus.root=", "corpus.root: the path is empty"),
        ("run corpus=timit corpus.root=/no/such/folder", "/no/such/folder"),
        ("run out=${nothing}", "nothing"),
        ("run out=~no-such-user/run", "out: '~no-such-user/run' starts with the home"),
        ("run maxEpochs", "expected key=value"),
        ("run scoring.protocol=standard", "does not know"),
        ("run reader.feature.dim=72", "did you mean reader.features?"),
        ("train cvReader.lables.mlfFile=a", "did you mean cvReader.labels?"),
        ("run SGD.truncated=true", "set reader.truncated=true"),
        ("run SGD.maxEpochs=null", "SGD.maxEpochs is not set"),
        ("run model.type=mine.Encoder model.layerSizes=9", "model.layerSizes does not apply"),
        ("run recipe=timit/pretrain model.type=mine.Encoder", "pretraining grows"),
        ("train corpus=timit", "`corpus` is for `senone run`"),
        ("eval", "name the run's folder"),
        ("trian", "there is no command"),
    ],
)
def test_mistakes_are_named(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in fails(capsys, *arguments.split())
    assert not list(tmp_path.iterdir())


def test_null_gives_a_key_its_default():
    settings = settings_of("recipe=timit/ctc", "model.frameStride=null", "~SGD.dropoutRate")
    assert (settings.model.frame_stride, settings.sgd.dropout_rate.values) == (1, (0,))


@pytest.mark.parametrize("name", ["config.yaml", "MINE.YML"])
def test_a_users_config_yaml_hides_nothing(name, tmp_path):
    (tmp_path / "config.yaml").write_text("seed: 7")
    (tmp_path / "rates.yaml").write_text("SGD: {momentumPerMB: 0:0.5}")
    (tmp_path / name).write_text("defaults: [/timit/dnn, rates, _self_]\nseed: 3")
    settings = settings_of(f"recipe={tmp_path / name}", "decoding=trigram")
    assert (settings.seed, settings.reader.randomization_seed, settings.decoding.ngram_order) == (3, 3, 3)
    assert settings.sgd.momentum_per_mb.values == (0, 0.5)


def test_a_users_module_replaces_a_recipes_encoder(tmp_path, monkeypatch):
    monkeypatch.setenv("SENONE_TRUST", "mine.Encoder")
    model = settings_of("recipe=timit/ctc", "model.type=mine.Encoder").model
    assert (model.type, model.frame_stride) == ("mine.Encoder", 3)
    (tmp_path / "mine.yaml").write_text("defaults: [/timit/ctc, _self_]\nmodel: {type: mine.Encoder}")
    assert settings_of(f"recipe={tmp_path / 'mine.yaml'}").model == model


@pytest.mark.parametrize(("command", "resumes"), [("train", True), ("write", False), ("htk", False)])
def test_only_training_promises_to_resume(command, resumes, monkeypatch, capsys):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("senone.cli.main._dispatch", interrupted)
    assert main([command]) == 130
    assert ("goes on" in capsys.readouterr().err) == resumes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SGD: {maxEpochs: 2}", "start it with `defaults: [/timit/dnn, _self_]`"),
        ("defaults: [mine, _self_]", "lead back to itself"),
        ("features: {hopSamples: 256}", "has no `defaults` for decoding= to replace"),
    ],
)
def test_faults_of_a_users_recipe_are_named(text, message, tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text(text)
    assert message in fails(capsys, "run", f"recipe={tmp_path / 'mine.yaml'}", "decoding=greedy")
