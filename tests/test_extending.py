"""A copy of senone is extended exactly as docs/extending.md says."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from senone.corpora.load import load_corpus
from senone.corpora.settings import CorpusSettings

ROOT = Path(__file__).parents[1]
SECTIONS = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)+)", (ROOT / "docs/extending.md").read_text(), re.M))
TITLES = ("Add an encoder", "Add a criterion", "Add a corpus")
GMM = ("alignment.gmm.mixtures=[1]", "alignment.gmm.passes=1", "alignment.gmm.flatStartPasses=1")


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("*.opus", "*.lab"))
    for name in ("conf", "recipes"):
        shutil.copytree(ROOT / name, copy / name)
    for section in map(SECTIONS.get, TITLES):
        path, source = re.search(r"```python\n# (\S+)\n(.+?)```", section, re.S).groups()
        (copy / path).write_text(source)
        table, path, line = re.search(r"line to `(\w+)` in `(\S+)`:\n\n(.+\n)", section).groups()
        for text, group_file in re.findall(r"write `(.+)` in\s+`(\S+)`", section):
            (copy / group_file).write_text(text)
        head, tail = re.match(rf"(.*\n{table}\b.*?\n)(}}.*)", (copy / path).read_text(), re.S).groups()
        (copy / path).write_text(head + line + tail)
    rows = [
        f"{u.audio.path}\ts{n // 2}\t{' '.join(u.phones)}\n"
        for n, u in enumerate(load_corpus(CorpusSettings()).dev)
    ]
    (copy / "utterances.tsv").write_text("".join(rows[:8]))
    return copy


def senone(checkout, title, *more):
    command = shlex.split(re.search(r"^    senone (.+)", SECTIONS[title], re.M)[1].replace("DIR", "."))
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    done = subprocess.run(
        [sys.executable, "-m", "senone", *command, *more],
        cwd=checkout,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_the_corpus_passes_the_check(checkout):
    assert f"table ({checkout.name})" in senone(checkout, "Add a corpus")


def test_the_encoder_learns_from_the_corpus(checkout):
    keys = (
        "corpus.name=table",
        "corpus.root=.",
        "model.width=8",
        "model.depth=1",
        "SGD.maxEpochs=2",
        "out=run",
    )
    senone(checkout, "Add an encoder", *GMM, *keys)
    config = (checkout / "run/config.yaml").read_text()
    assert "type: gru" in config and "depth: 1" in config and "peepholes" not in config
    first, second = map(json.loads, (checkout / "run/metrics.jsonl").read_text().splitlines())
    assert second["train_loss"] < first["train_loss"]


def test_the_criterion_learns_from_the_corpus(checkout):
    keys = ("corpus.name=table", "corpus.root=.", "model.layerSizes=8", "SGD.maxEpochs=2", "out=smoothed")
    senone(checkout, "Add a criterion", *GMM, *keys)
    assert "smoothing: 0.2" in (checkout / "smoothed/config.yaml").read_text()
    first, second = map(json.loads, (checkout / "smoothed/metrics.jsonl").read_text().splitlines())
    assert second["train_loss"] < first["train_loss"]
