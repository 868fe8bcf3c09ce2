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
TITLES = ("Add an encoder", "Add a corpus")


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
        text, group_file = re.search(r"write `(.+)` in\s+`(\S+)`", section).groups()
        (copy / group_file).write_text(text)
        opening = f"\n{table} = {{\n"
        (copy / path).write_text((copy / path).read_text().replace(opening, opening + line))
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
    gmm = ("alignment.gmm.mixtures=[1]", "alignment.gmm.passes=1", "alignment.gmm.flatStartPasses=1")
    keys = (
        "corpus.name=table",
        "corpus.root=.",
        "model.width=8",
        "model.depth=1",
        "SGD.maxEpochs=2",
        "out=run",
    )
    senone(checkout, "Add an encoder", *gmm, *keys)
    config = (checkout / "run/config.yaml").read_text()
    assert "type: gru" in config and "depth: 1" in config and "peepholes" not in config
    first, second = map(json.loads, (checkout / "run/metrics.jsonl").read_text().splitlines())
    assert second["train_loss"] < first["train_loss"]
