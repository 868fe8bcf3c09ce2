"""From monophones to triphones with our tools alone, against the end results of real HTK."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from senone.core.errors import SenoneError
from senone.formats.hmm_reader import read_hmm_set
from senone.formats.hmm_set import from_dprobs
from tests.support.reference import HTK
from tests.support.text_tools import htk

pytest_plugins = ["tests.support.scratch"]

TRIPHONES = HTK / "walk_triphones"
COMMANDS = (TRIPHONES / "commands.txt").read_text().splitlines()[1:]


@pytest.fixture(autouse=True)
def inputs(scratch_folder):
    shutil.copytree(HTK / "walk", ".", ignore=shutil.ignore_patterns("wav", "gauss"), dirs_exist_ok=True)
    shutil.copytree(TRIPHONES, ".", dirs_exist_ok=True)


def test_tied_triphones_across_words_recognise_what_htks_do():
    for command in COMMANDS:
        if "codes.mmf" not in command and "shared.mmf" not in command:
            htk(command)
    got, want = (read_hmm_set([f"{folder}/tied.mmf"], f"{folder}/tiedlist") for folder in (".", "out"))
    assert got.models.keys() == want.models.keys() and len(got.states) == len(want.states)
    for name, model in want.models.items():
        for ours, theirs in zip(got.models[name].states, model.states, strict=True):
            (a,), (b,) = ours.streams[0].gaussians, theirs.streams[0].gaussians
            assert (abs(a.mean.array - b.mean.array) / b.variance.array**0.5).max() < 0.05, name
    got, want = (Path(folder, "tied.mlf").read_text().splitlines() for folder in (".", "out"))
    assert [line.split()[:3] for line in got] == [line.split()[:3] for line in want]


def test_discrete_triphones_are_smoothed_as_htks_are():
    for command in COMMANDS:
        if command.startswith("HLEd") or "codes.mmf" in command:
            htk(command)
    got, want = (read_hmm_set([f"{folder}/codes.mmf"], "triphones").states for folder in (".", "out"))
    gaps = sorted(
        np.abs(from_dprobs(ours.dprobs) - from_dprobs(theirs.dprobs)).max()
        for state, other in zip(got, want, strict=True)
        for ours, theirs in zip(state.streams, other.streams, strict=True)
    )
    # HTK drops small occupancies, which can move the weight of a state that has few frames.
    assert gaps[-4] < 1e-3 and gaps[-1] < 0.02


def test_a_shared_variance_is_htks_even_where_a_model_is_too_rare_to_update():
    for command in COMMANDS:
        if "shared.mmf" in command:
            htk(command)
    got, want = (read_hmm_set([f"{folder}/shared.mmf"]).macros["v", "shared"] for folder in (".", "out"))
    np.testing.assert_allclose(got.array, want.array, rtol=1e-3)


def test_smoothing_needs_discrete_models_and_several_parts():
    with pytest.raises(SenoneError, match="HSmooth is for discrete models"):
        htk("HSmooth -H flat/it2/models.mmf models.list HER1.acc HER2.acc")
    with pytest.raises(SenoneError, match="two or more parts"):
        htk("HSmooth -d discrete/herest models.list HER1.acc")
