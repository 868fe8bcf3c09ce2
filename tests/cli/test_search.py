"""Searches with Optuna."""

import pytest
import yaml

from senone.cli.sweep.grid import read_grid
from senone.cli.sweep.search import Search
from tests.support.commands import results, senone
from tests.support.corpora import write_tone_corpus


def searched(folder, line, score=lambda point: float(point["x"])):
    search, points = Search(read_grid(["hydra/sweeper=optuna", *line.split()])), []
    for batch in search.batches(folder, 1):
        search.tell([score(point) for point in batch])
        points += batch
    return points


def test_it_closes_in_on_a_minimum(tmp_path):
    points = searched(
        tmp_path, "x=interval(0,10) hydra.sweeper.n_trials=40", lambda at: abs(float(at["x"]) - 2)
    )
    distances = sorted(abs(float(point["x"]) - 2) for point in points[20:])
    assert distances[10] < 3 / 2  # the median of blind draws is 3


def test_each_kind_of_value_keeps_to_its_bounds(tmp_path):
    line = "x=tag(log,interval(1e-6,1)) n=int(interval(1,3)) r=range(0,6,2) c=choice(0:0.9,h#) fixed=a"
    points = searched(tmp_path, f"{line} hydra/sweeper/sampler=random hydra.sweeper.n_trials=40")
    seen = {key: {point[key] for point in points} for key in ("n", "r", "c", "fixed")}
    assert seen == {"n": {"1", "2", "3"}, "r": {"0", "2", "4"}, "c": {"0:0.9", "h#"}, "fixed": {"a"}}
    rates = sorted(float(point["x"]) for point in points)
    assert 1e-6 <= rates[0] < rates[20] < 0.03 < rates[-1] <= 1


def test_a_resumed_search_goes_on_as_an_unbroken_one(tmp_path):
    line = "x=interval(0,1) hydra.sweeper.sampler.n_startup_trials=2 hydra.sweeper.n_trials="
    searched(tmp_path / "resumed", f"{line}3")
    whole = searched(tmp_path / "whole", f"{line}6")
    assert searched(tmp_path / "resumed", f"{line}6") == whole
    assert searched(tmp_path / "whole", f"{line}6", lambda point: None) == whole


def test_a_search_ends_with_its_best_job_and_resumes(tmp_path, capfd):
    write_tone_corpus(tmp_path / "tones", 10)
    line = ["run", "-m", "corpus=folder", f"corpus.root={tmp_path / 'tones'}", "alignment=split"]
    line += ["model.layerSizes=8", "SGD.maxEpochs=1", "SGD.learningRatesPerMB=tag(log,interval(0.01,3))"]
    line += ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=2", f"hydra.sweep.dir={tmp_path / 'search'}"]
    senone(*line)
    folders = sorted((tmp_path / "search").glob("[0-9]-*"))
    best = min(folders, key=lambda folder: results(folder)["dev"]["per"])
    rate = yaml.safe_load((best / "config.yaml").read_text())["SGD"]["learningRatesPerMB"]
    assert len(folders) == 2
    assert yaml.safe_load((tmp_path / "search/optimization_results.yaml").read_text()) == {
        "name": "optuna",
        "best_params": {"SGD.learningRatesPerMB": pytest.approx(float(rate))},
        "best_value": results(best)["dev"]["per"],
    }
    capfd.readouterr()
    senone(*line)
    shown = capfd.readouterr().out
    assert (f"in {best}" in shown, "Epoch" in shown) == (True, False)
    assert sorted((tmp_path / "search").glob("[0-9]-*")) == folders
