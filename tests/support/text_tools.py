"""Running HTK's text tools in a scratch folder, and an oracle for what a lattice accepts."""

import re
import shlex
import shutil
from glob import glob
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from senone.cli.htk.main import main
from tests.support.reference import HTK

NAMES = st.text("a1.-/ \t\"'\\#;[]=é\u3000", min_size=1, max_size=4)
"""Labels and words that need every kind of quoting."""
QUICK = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def assert_same_text(got, want, tolerance):
    """Numbers with a decimal point may differ by the tolerance, and nothing else may."""
    number = r"-?\d+\.\d+(?:e[-+]\d+)?"
    assert re.sub(number, "X", got).split() == re.sub(number, "X", want).split()
    found, wanted = (np.array(re.findall(number, text), float) for text in (got, want))
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance)


def htk(command):
    """Run a command line as a shell would, less any `> file`."""
    words = shlex.split(command.partition(" > ")[0])
    main([name for word in words for name in (sorted(glob(word)) if "/*." in word else [word])])  # noqa: PTH207


def stored_commands(folder, tool):
    lines = (HTK / folder / "commands.txt").read_text().splitlines()
    return [line for line in lines if line.startswith(f"{tool} ")]


def copy_inputs(folder, *outputs):
    """Copy a reference folder into the current one, without the files that match `outputs`."""
    ignored = shutil.ignore_patterns("wav", "feat", "vq", "discrete", "gauss", "flat", *outputs)
    shutil.copytree(HTK / folder, ".", ignore=ignored, dirs_exist_ok=True)


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def mlf(name, **entries):
    """An MLF of `*/key.ext` entries, each given as `key_ext="line;line"`."""
    blocks = [f'"*/{key.replace("_", ".")}"\n{body}\n.\n' for key, body in entries.items()]
    return write(name, "#!MLF!#\n" + "".join(blocks).replace(";", "\n"))


def accepted_sentences(path, max_words):
    """Every word sequence up to a length, from the text of an SLF file."""
    text = Path(path).read_text()
    words = dict(re.findall(r"I=(\d+) +W=(\S+)", text))
    arcs = re.findall(r"S=(\d+) +E=(\d+)", text)
    (start,), (end,) = ({*words} - {arc[side] for arc in arcs} for side in (1, 0))
    seen, waiting = set(), [(start, ())]
    while waiting:
        node, sentence = waiting.pop()
        sentence += () if words[node] == "!NULL" else (words[node],)
        if len(sentence) <= max_words and (node, sentence) not in seen:
            seen.add((node, sentence))
            waiting += [(target, sentence) for source, target in arcs if source == node]
    return {sentence for node, sentence in seen if node == end}
