"""A recipe file holds plain values, within limits, however it was saved."""

import pytest

from senone.cli.jobs import read_experiment
from tests.support.commands import fails

BASE = "defaults: [/timit/dnn, _self_]\n"
CLEAN = BASE + "SGD:\n  maxEpochs: 10\n  learningRatesPerMB: 0.001\n"


def doubling(line):
    return BASE + "".join(line.format(this=n + 1, last=n) + "\n" for n in range(12))


REFUSED = {
    "a Python tag": (BASE + "seed: !!python/object/apply:os.mkdir [made]", "2: settings are plain values"),
    "a resolver": (BASE + "seed: ${oc.decode:'1'}", "only ${KEY}"),
    "a nested resolver": (BASE + "seed: ${oc.env:${oc.create:a}}", "only ${KEY}"),
    "Hydra's keys": (BASE + "hydra: {searchpath: ['pkg://made']}", "cannot have `hydra` keys"),
    "a sweeper": ("defaults: [/timit/dnn, override hydra/sweeper: optuna]", "put it on the command line"),
    "a module": (BASE + "model: {type: made.Encoder}", "add model.type=made.Encoder to the command"),
    "a module by reference": (BASE + "recipe: made.Encoder\nmodel:\n  Type: ${recipe}", "runs its code"),
    "deep lists": (BASE + "seed: " + "[" * 40 + "]" * 40, "nest more than 32 deep"),
    "very deep lists": (BASE + "seed: " + "[" * 100_000, "nest more than 32 deep"),
    "an alias of itself": (BASE + "seed: &a [*a]", "nest more than 32 deep"),
    "aliases": (doubling("k{this}: &a{this} [*a{last}, *a{last}, *a{last}]").replace("*a0", "0"), "10,000"),
    "references": (doubling("k{this}: ${{k{last}}}${{k{last}}}${{k{last}}}") + "k0: a", "10,000"),
    "long references": (BASE + f"a: {'a' * 100_000}\nb: {'${a}' * 100}", "10,000"),
    "a reference to itself": (BASE + "seed: ${seed}", "leads back to itself"),
    "a long file": (BASE + "#" * 250_000, "250,000 characters"),
    "a key twice": (BASE + "seed: 1\nseed: 2", "3: found duplicate key seed"),
    "tabs and spaces": (BASE + "SGD:\n  maxEpochs: 1\n\tepochSize: 0", "4: is indented with both"),
    "a list": ("- seed", "is not a block of settings"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_is_refused_and_nothing_is_run(case, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    text, message = REFUSED[case]
    (tmp_path / "mine.yaml").write_text(text)
    (tmp_path / "made.py").write_text("open('made', 'w')")
    assert message in fails(capsys, "run", "recipe=mine.yaml")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["made.py", "mine.yaml"]


def test_defaults_cannot_multiply(tmp_path, capsys):
    for n in range(30):
        (tmp_path / f"{n}.yaml").write_text(f"defaults: [/{n + 1}@a, /{n + 1}@b, _self_]")
    assert "too many `defaults`" in fails(capsys, "run", f"recipe={tmp_path / '0.yaml'}")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", " \r\n"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace("  ", "\xa0\xa0").replace(": ", ":\xa0"),
        "---\n" + CLEAN.replace("10", "010").replace("0.001", "1e-3"),
    ],
)
def test_a_file_is_read_as_it_was_meant(text, tmp_path):
    (tmp_path / "mine.yaml").write_bytes(text.encode())
    sgd = read_experiment([f"recipe={tmp_path / 'mine.yaml'}"]).sgd
    assert (sgd.max_epochs, sgd.learning_rates_per_mb.values) == (10, (0.001,))
