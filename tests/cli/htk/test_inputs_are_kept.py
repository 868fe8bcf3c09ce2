"""No tool replaces an input with a file of another kind, and a refused command writes nothing."""

import shutil
from pathlib import Path

import pytest

from senone.cli.htk.main import main
from senone.core.errors import SenoneError
from senone.core.files import read_text, write_text
from senone.formats.parameter_file import read_header
from tests.support.reference import HTK

MODEL = """~o <VECSIZE> 2 <MFCC> ~h "a" <BEGINHMM> <NUMSTATES> 3 <STATE> 2 <MEAN> 2 0 0 <VARIANCE> 2 99 99
<TRANSP> 3 0 1 0 0 0.5 0.5 0 0 0 <ENDHMM>
"""
TEXTS = {
    "gram": "( a | b )\n",
    "words": "a\n",
    "dict": "a a\n",
    "x.lab": "0 2000000 a\n",
    "all.mlf": '#!MLF!#\n"*/x.lab"\n0 100000 a\n.\n',
    "edit.led": "R b a\n",
    "edit.ded": "AS sp\n",
    "split.hed": "MU 2 {*.state[2].mix}\n",
    "mmf": MODEL,
    "labels.scp": "x.lab\n",
    "conf": "TARGETKIND = MFCC\nTARGETRATE = 100000\nWINDOWSIZE = 250000\nNUMCEPS = 2\n",
    "deltas": "TARGETKIND = MFCC_D\n",
    "raw": "SOURCEFORMAT = NOHEAD\nSOURCERATE = 625\n",
}
# Each command, with the inputs that its output OUT may not replace.
COMMANDS = {
    "HParse -C conf gram OUT": "gram conf",
    "HBuild words OUT": "words",
    "HLEd -d dict -i OUT -S labels.scp edit.led": "dict edit.led labels.scp x.lab",
    "HLEd -i new.mlf -n OUT edit.led all.mlf": "all.mlf edit.led",
    "HLStats -b OUT -I all.mlf words x.lab": "words all.mlf",
    "HLStats -b new.bigram -l OUT dict x.lab": "dict x.lab",
    "HDMan -g edit.ded -w words OUT dict": "edit.ded words",
    "HDMan -w words -n OUT new.dict dict": "words dict",
    "HDMan -l OUT new.dict dict": "dict",
    "HCopy -C conf y.sig new.mfc x.sig OUT": "conf x.sig y.sig",
    "HCopy -C conf -C raw x.raw new.mfc x.raw OUT": "x.raw raw",
    "HQuant -n 1 2 -l a OUT x.mfc": "x.lab",
    "HHEd -H mmf -w OUT split.hed words": "split.hed words",
    "HCompV -f 0.1 -C conf -C raw -H mmf -o OUT b x.raw": "conf x.raw",
    "HERest -m 1 -H mmf -M new -s OUT words x.mfc": "mmf words x.mfc x.lab",
    "HVite -a -H mmf -i OUT dict words x.mfc": "mmf dict x.mfc x.lab",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in TEXTS.items():
        Path(name).write_text(text)
    Path("b").write_text(MODEL.replace('"a"', '"b"'))
    shutil.copyfile(HTK / "frontend" / "audio" / "a.raw", "x.raw")
    run("HCopy -C raw x.raw x.sig x.raw y.sig")
    run("HCopy -C conf x.sig x.mfc")


def run(command):
    main(command.split())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
def test_an_output_replaces_no_input_under_any_name(command):
    for name in COMMANDS[command].split():
        Path(f"soft-{name}").symlink_to(name)
        Path(f"hard-{name}").hardlink_to(name)
        before = contents()
        for out in (name, f"soft-{name}", f"hard-{name}"):
            with pytest.raises(SenoneError, match=f"{out}: (is one of the inputs|this target is an audio)"):
                run(command.replace("OUT", out))
            assert contents() == before
    run(command.replace("OUT", "out"))
    assert Path("out").stat().st_size


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        ("HLEd edit.led x.lab", "x.lab", "0 2000000 b"),
        ("HLEd -i all.mlf edit.led all.mlf", "all.mlf", "0 100000 b"),
        ("HLEd -I all.mlf -i all.mlf edit.led x.lab", "all.mlf", "0 100000 b"),
        ("HDMan -g edit.ded -w dict dict dict", "dict", "a sp"),
        ("HLStats -l words words x.lab", "words", "a"),
        ("HHEd -H mmf split.hed words", "mmf", "<NUMMIXES> 2"),
        ("HERest -m 1 -H mmf -M . words x.mfc", "mmf", "<GCONST>"),
        ("HVite -a -H mmf -y lab dict words x.mfc", "x.lab", " a -"),
    ],
)
def test_a_file_is_rewritten_with_its_own_kind(command, name, text):
    run(command)
    assert text in Path(name).read_text()


def test_hcopy_rewrites_features_and_waveforms_in_place():
    run("HCopy -C deltas x.mfc x.mfc")
    run("HCopy -e 62500 x.sig x.sig")
    assert (read_header("x.mfc").dim, read_header("x.sig").num_frames) == (4, 100)


def test_two_outputs_of_different_kinds_need_two_names():
    with pytest.raises(SenoneError, match="new: would be written twice"):
        run("HDMan -n new ./new dict")
    run("HDMan -n /dev/null -l /dev/null new dict")


def test_nothing_is_remembered_after_a_command():
    with pytest.raises(SenoneError):
        run("HParse gram gram")
    write_text("gram", read_text("gram") + "\n")
    run("HBuild words gram")
    assert "VERSION" in Path("gram").read_text()
