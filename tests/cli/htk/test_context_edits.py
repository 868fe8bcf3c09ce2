"""HDMan's and HLEd's commands for contexts, against real HTK."""

from pathlib import Path

import pytest

from tests.support.reference import HTK
from tests.support.text_tools import htk, write

pytest_plugins = ["tests.support.scratch"]
pytestmark = pytest.mark.usefixtures("scratch_folder")

CONTEXTS = HTK / "contexts"


def cases(name):
    rows = [f"{line}\t".split("\t")[:3] for line in (CONTEXTS / name).read_text().splitlines()]
    return pytest.mark.parametrize(("script", "wanted", "flags"), rows, ids=[row[0] + row[2] for row in rows])


def lines_of(path):
    return ";".join(" ".join(line.split()) for line in Path(path).read_text().splitlines())


@cases("dictionaries.tsv")
def test_hdman(script, wanted, flags):
    write("script", script.replace(";", "\n"))
    htk(f"HDMan {flags} -g script out {CONTEXTS}/words.dict")
    assert lines_of("out") == wanted


@cases("labels.tsv")
def test_hled(script, wanted, flags):
    write("script", script.replace(";", "\n"))
    htk(f"HLEd {flags} -b -l . script {CONTEXTS}/phones.lab")
    assert lines_of("phones.lab") == wanted


def test_no_edit_lets_the_marks_of_a_words_ends_into_the_result():
    write("source", "a x\n"), write("script", "AS sp\nUP\n")
    htk("HDMan -b sp -g script out source")
    assert lines_of("out") == "a X SP"


def test_appending_keeps_a_phone_that_was_merged_with_the_words_end():
    write("source", "a x y\n"), write("script", "MP q y #\nAS sp\n")
    htk("HDMan -g script out source")
    assert lines_of("out") == "a x q sp"
