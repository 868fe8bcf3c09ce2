"""Shell scripts for HTK, run through our launchers. The figures are real HTK 3.4.1's on the same scripts."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.text_tools import htk, write


def accuracy_of(script, folder, **variables):
    htk(f"link {folder}/bin")
    (folder / "work").mkdir()
    done = subprocess.run(
        ["bash", Path(__file__).with_name("htk_scripts") / script],
        cwd=folder / "work",
        env=os.environ | variables | {"PATH": f"{folder}/bin:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    accuracy, count = re.search(r"Acc=(\S+) .* N=(\d+)", (folder / "work/results").read_text()).groups()
    return float(accuracy), int(count)


def test_the_books_tutorial_on_an4(corpora, tmp_path):
    an4, audio = corpora / "an4", tmp_path / "audio"
    pairs = write(
        tmp_path / "scp", "".join(f"{each} {audio}/{each.stem}.wav\n" for each in an4.rglob("*.flac"))
    )
    config = write(tmp_path / "conf", "SOURCEFORMAT = FLAC\nTARGETFORMAT = HTK\n")
    htk(f"HCopy -C {config} -S {pairs}")
    found = accuracy_of("an4_words.sh", tmp_path, AN4=str(an4), AUDIO=str(audio))
    assert found == (pytest.approx(56.14, abs=1), 773)


def test_triphones_across_words_on_festvox_ru(corpora, tmp_path):
    found = accuracy_of("festvox_phones.sh", tmp_path, FESTVOX=str(corpora / "festvox-ru"))
    assert found == (pytest.approx(78.93, abs=0.5), 5552)
