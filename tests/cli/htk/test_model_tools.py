"""Each step of HTK's walk-through that has models, run from HTK's own output of the step before."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from senone.cli.htk.main import main
from senone.formats.hmm_reader import read_hmm_set
from senone.formats.hmm_set import Discrete, from_dprobs
from tests.support.reference import HTK
from tests.support.text_tools import assert_same_text

WALK = HTK / "walk"
TOOLS = ("MakeProtoHMMSet", "HInit", "HRest", "HCompV", "HERest", "HHEd", "HVite")
COMMANDS = [line for line in (WALK / "commands.txt").read_text().splitlines() if line.startswith(TOOLS)]


def after(words, flag):
    return words[words.index(flag) + 1]


def assert_same_models(path, want_path, tolerance):
    got, want = read_hmm_set([path]), read_hmm_set([want_path])
    assert (got.kind, got.widths, set(got.macros)) == (want.kind, want.widths, set(want.macros))
    got.models = {name: got.models[name] for name in want.models}
    for name, model in want.models.items():
        np.testing.assert_allclose(got.models[name].transitions.array, model.transitions.array, atol=1e-3)
    for got_state, want_state in zip(got.states, want.states, strict=True):
        for ours, theirs in zip(got_state.streams, want_state.streams, strict=True):
            if isinstance(theirs, Discrete):
                np.testing.assert_allclose(from_dprobs(ours.dprobs), from_dprobs(theirs.dprobs), atol=1e-3)
                continue
            np.testing.assert_allclose(ours.weights, theirs.weights, atol=min(tolerance, 1e-3))
            for (_, a), (_, b) in zip(ours.live(), theirs.live(), strict=True):
                assert (abs(a.mean.array - b.mean.array) / b.variance.array**0.5).max() < tolerance
                np.testing.assert_allclose(a.variance.array, b.variance.array, rtol=tolerance)


def logged(pattern, text):
    return np.array(re.findall(rf"{pattern} *= *(\S+)", text), float)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda line: f"{line.split()[0]}-{COMMANDS.index(line)}")
def test_step(command, tmp_path, monkeypatch, capsys):
    line, _, log = command.partition(" > ")
    tool, *_ = words = shlex.split(line)
    written = {"MakeProtoHMMSet": [], "HVite": ["-i"], "HERest": ["-M", "-s"]}.get(tool, ["-M"])
    want = {flag: WALK / after(words, flag) for flag in written}
    for flag in written:
        words[words.index(flag) + 1] = str(tmp_path / flag)
    if tool == "MakeProtoHMMSet":
        want["-M"] = WALK / words[1].removesuffix(".pcf")
        text = re.sub("outDir: .*", f"outDir: {tmp_path / '-M'}", (WALK / words[1]).read_text())
        words[1] = str(tmp_path / "proto.pcf")
        Path(words[1]).write_text(text)
    monkeypatch.chdir(WALK)
    main(words)
    printed, want_printed = capsys.readouterr().out, (WALK / log).read_text() if log else ""

    if tool == "HVite":
        assert_same_text((tmp_path / "-i").read_text(), want["-i"].read_text(), 0.01)
        want_printed = re.sub(r"^(Read|Created) .*| \(Act=.*", "", want_printed, flags=re.MULTILINE)
        assert_same_text(printed, want_printed, 0.11)
        return
    names = {path.name for path in (tmp_path / "-M").iterdir()}
    assert names == (
        {after(words, "-l")} if "-l" in words else {path.name for path in want["-M"].iterdir()} - {"stats"}
    )
    for name in names - {"vFloors"}:
        assert_same_models(tmp_path / "-M" / name, want["-M"] / name, 5e-3 if log else 1e-4)
    if tool == "HCompV":
        got, wanted = (
            (folder / "vFloors").read_text().split()[4:] for folder in (tmp_path / "-M", want["-M"])
        )
        np.testing.assert_allclose(np.array(got, float), np.array(wanted, float), rtol=1e-4)
    elif tool == "HERest":
        np.testing.assert_allclose(
            *(logged("per frame", text) for text in (printed, want_printed)), rtol=0, atol=1e-4
        )
        got, wanted = (np.loadtxt(path, dtype=str) for path in (tmp_path / "-s", want["-s"]))
        assert got[:, :3].tolist() == wanted[:, :3].tolist()
        # HTK leaves small occupancies out, so its own add up to slightly fewer than all the frames.
        got, wanted = got[:, 3:].astype(float), wanted[:, 3:].astype(float)
        np.testing.assert_allclose(
            got, wanted / wanted.sum() * logged("frames seen", want_printed), rtol=1e-3
        )
    elif log:
        got, wanted = (logged(r"(?:LogP|at iter \d+)", text) for text in (printed, want_printed))
        rounds = min(len(got), len(wanted))
        assert rounds >= max(len(got), len(wanted), 2) - 1  # HTK's test for convergence is at float32's limit
        np.testing.assert_allclose(got[:rounds], wanted[:rounds], rtol=0, atol=5e-3)


@pytest.mark.parametrize(
    ("flags", "written"),
    [
        ("", "hmm/models.mmf"),
        ("-o new", "hmm/models.new"),
        ("-M out", "out/models.mmf"),
        ("-w all/one.mmf", "all/one.mmf"),
        ("-M out -w all/one.mmf", "out/one.mmf"),
    ],
)
def test_where_a_macro_file_is_written(flags, written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hmm").mkdir()
    shutil.copyfile(WALK / "flat/it2/models.mmf", "hmm/models.mmf")
    Path("models.mmf").write_text("another set")
    script, names = str(WALK / "flat/mix2.hed"), str(WALK / "models.list")
    main(["HHEd", "-H", "hmm/models.mmf", *flags.split(), script, names])
    assert_same_models(written, WALK / "flat/mix2/models.mmf", 1e-4)
    assert Path("models.mmf").read_text() == "another set"
    if flags:
        assert Path("hmm/models.mmf").read_bytes() == (WALK / "flat/it2/models.mmf").read_bytes()
