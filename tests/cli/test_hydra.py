"""What a user of Hydra types."""

import time
from pathlib import Path

import pytest
import yaml
from hydra import compose, initialize

from senone.cli.sweep.grid import read_grid
from senone.cli.sweep.plan import Planner
from senone.core.errors import SenoneError
from senone.pipeline.recipe import compose_recipe
from senone.pipeline.recipe.jobs import experiment_and_config
from tests.support.commands import fails, senone


def settings_of(line):
    return compose_recipe(line.split())


def plan(line):
    grid = read_grid(line.split())
    planner = Planner(grid, experiment_and_config, grid.points())
    return planner.home(), planner.jobs(grid.points(), planner.home())


@pytest.fixture(autouse=True)
def own_configs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "conf/mine.yaml": "defaults: [/timit/dnn, _self_]\nseed: 4\nhydra:\n  run:\n    dir: runs/${seed}",
        "conf/bare.yaml": "defaults: [/config, /reader: frames, /SGD: timit, _self_]",
        "conf/model/tiny.yaml": "type: dnn\nlayerSizes: 7",
        "conf/experiment/short.yaml": "# @package _global_\nSGD: {maxEpochs: 2}",
        "conf/out/config.yaml": "seed: 1",
        "other/config.yaml": "defaults: [/timit/lstm, _self_]\nhydra: {sweep: {dir: sweeps}}",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("line", "same"),
    [
        ("--config-name timit/lstm", "recipe=timit/lstm"),
        ("-cn=timit/lstm.yaml", "recipe=timit/lstm"),
        ("--config-dir conf --config-name mine", "recipe=conf/mine.yaml"),
        ("--config-path=conf -cn mine.yaml", "recipe=conf/mine.yaml"),
        ("-cp other", "recipe=other/config.yaml"),
        ("-cd conf model=tiny out=x", "model.layerSizes=7 out=x"),
        ("hydra.searchpath=[file://conf] +Experiment=short", "SGD.maxEpochs=2"),
        ("recipe=timit/lstm +model=lstmp", "recipe=timit/lstm model=lstmp"),
        ("features@Alignment.features=fbank", "alignment.features.TARGETKIND=FBANK_D_A_Z"),
        ("+features@alignment.features=fbank", "alignment.features.TARGETKIND=FBANK_D_A_Z"),
        ("~features@alignment.features", "alignment.features=null"),
        ("decoding=trigram ~decoding=bigram", ""),
        ("~sgd.momentumPerMB=0.9", "SGD.momentumPerMB=null"),
        ("seed=${sgd.maxepochs}", "seed=25"),
        ("SGD.minibatchSize=${.MAXEPOCHS}", "SGD.minibatchSize=25"),
        ("sgd={maxepochs:2} ++SGD.maxEpochs=int(3.5)", "SGD.maxEpochs=3"),
        ("recipe=timit/gmm gmm.mixtures.3=6", "recipe=timit/gmm gmm.mixtures=[1,2,4,6]"),
        ("hydra.run.dir=a/${seed} hydra.job.chdir=False", "out=a/0"),
        ("hydra.run.dir=${hydra.job.name}/${hydra:job.override_dirname} seed=2", "out=senone/seed=2 seed=2"),
        ("recipe=conf/mine.yaml", "recipe=conf/mine.yaml out=runs/4"),
    ],
)
def test_hydras_way_gives_the_same_settings(line, same):
    assert settings_of(line) == settings_of(same)


def test_a_group_is_added_to_a_recipe_that_lacks_it():
    with pytest.raises(SenoneError, match=r"add one with \+model=tiny"):
        settings_of("recipe=conf/bare.yaml model=tiny")
    assert settings_of("recipe=conf/bare.yaml +model=tiny").model.layer_sizes.values == (7,)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("~SGD.maxEpochs=3", "it is 25 in the recipe"),
        ("-cd conf +experiment=long", "choose from short"),
        ("-cd nowhere", "no such folder"),
        ("-cd conf -cn mien", "one of bare, mine, atr/ctc"),
        ("hydra.searchpath=[pkg://os]", "read from folders"),
        ("feature@alignment.features=fbank", "no config group feature"),
        ("recipe=timit/gmm model=dnn", "or choose another recipe"),
        ("seed=${sgd.nothing}", "nothing sets SGD.nothing"),
        ("-m seed=0,1 hydra.launcher.n_jobs=3", "it has no hydra.launcher.n_jobs; leave that out"),
        ("recipe=timit/gmm +model=dnn", "model is not a key"),
        ("hydra.job.chdir=true", "leave it out"),
        ("--cfg", "needs a value"),
        ("--cfg job -p optimiser", "no --package optimiser"),
        ("--resolve", "add --cfg job"),
        ("--info", "no flag --info"),
    ],
)
def test_mistakes_are_named(line, message, capsys):
    assert message in fails(capsys, "run", *line.split())


def test_cfg_job_prints_the_settings(capsys):
    def printed(line):
        senone("run", "seed=3", *line.split())
        return yaml.safe_load(capsys.readouterr().out)

    assert printed("--cfg job")["reader"]["randomizationSeed"] == "${seed}"
    assert printed("-c job --resolve --package=reader")["randomizationSeed"] == 3
    assert printed("--cfg=job -p sgd.maxepochs") == 25
    assert printed("--cfg job --resolve") == printed("--print-config")


def test_help_lists_recipes_and_groups(capsys):
    senone("run", "--help")
    shown = " ".join(capsys.readouterr().out.split())
    assert "timit/multi-input," in shown
    assert "decoding: bigram, greedy, trigram" in shown


def test_folders_may_be_named_by_the_date():
    years = {time.strftime("%Y")}
    named = [
        settings_of("hydra.run.dir=${now:%Y}").out.name,
        plan("seed=0,1 hydra.sweep.dir=${now:%Y}")[0].name,
    ]
    assert set(named) <= years | {time.strftime("%Y")}


def test_a_sweep_takes_the_users_groups_and_folder():
    home, jobs = plan("-cp other -cd conf model=glob(t*) +experiment=short seed=0,1")
    assert home == Path("sweeps").absolute()
    assert [(job.settings.model.layer_sizes.values, job.settings.sgd.max_epochs) for job in jobs] == [
        ((7,), 2)
    ] * 2


def test_a_sweeps_folders_have_the_names_of_format_1():
    home, jobs = plan("+model=dnn ~cvReader SGD.dropoutRate=choice(0.10,2e-1) seed=range(1)")
    assert [str(home), *(job.folder.name for job in jobs)] == [
        "exp/sweep-dnn-edb70b7a",
        "1-dropoutRate-0.1-737f53cf",
        "2-dropoutRate-0.2-1ab7b2c0",
    ]


def test_a_hydra_program_keeps_its_own_hydra():
    with initialize(config_path=None, version_base="1.3"):
        assert settings_of("seed=2").seed == 2
        assert compose(overrides=["+a=1"]) == {"a": 1}


def test_a_users_module_replaces_a_conformer():
    assert settings_of("recipe=timit/best model.type=mine.Net").model.frame_stride == 3


@pytest.mark.parametrize("key", ["SGD.optimizer", "pretraining.SGD.optimizer", "outputs.labels.criterion"])
def test_a_file_alone_names_no_code(key):
    block = "never_imported.thing"
    for name in reversed(key.split(".")):
        block = {name: block}
    Path("code.yaml").write_text(yaml.dump({"defaults": ["/timit/dnn", "_self_"], **block}))
    with pytest.raises(SenoneError, match=f"add {key}=never_imported.thing to the command"):
        settings_of("recipe=code.yaml")
