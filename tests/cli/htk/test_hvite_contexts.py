"""HVite's context expansion and its lattices for each file, against real HTK's labels."""

import shlex

import pytest

from senone.cli.htk.main import main
from tests.support.commands import fails
from tests.support.reference import HTK
from tests.support.text_tools import assert_same_text

FOLDER = HTK / "expansion"
COMMANDS = [shlex.split(line) for line in (FOLDER / "commands.txt").read_text().splitlines()]


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[words.index("-i") + 1])
def test_labels_are_those_of_htk(words, tmp_path, monkeypatch):
    monkeypatch.chdir(FOLDER)
    want = words[words.index("-i") + 1]
    main([str(tmp_path / "out.mlf") if word == want else word for word in words])
    assert_same_text((tmp_path / "out.mlf").read_text(), (FOLDER / want).read_text(), 0.001)


@pytest.mark.parametrize(
    ("config", "message"),
    [("forced.conf", "dict:6: BB needs the model 'b'"), ("cross.conf", "lacks 1 of the contexts: sil-a+a")],
)
def test_a_missing_model_is_named(config, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(FOLDER)
    names = (FOLDER / "no-monophones.list").read_text().splitlines()
    (tmp_path / "list").write_text("\n".join(name for name in names if not name.startswith("sil-a+a")))
    (tmp_path / "dict").write_text((FOLDER / "dict").read_text() + "AB a a\n")
    flags = ["-C", config, "-H", "models.mmf", "-w", "loop.slf", "-i", tmp_path / "out.mlf"]
    assert message in fails(capsys, "htk", "HVite", *flags, tmp_path / "dict", tmp_path / "list", "one.usr")
