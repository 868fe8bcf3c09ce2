import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from senone.core.errors import InputError, SenoneError
from senone.formats.hmm_edits import read_edit_script
from senone.formats.hmm_reader import read_hmm_set, read_single_model
from senone.formats.hmm_set import HmmSet
from senone.formats.hmm_writer import HmmWriter, write_hmm_set
from senone.formats.item_lists import NameIndex, find_items
from senone.formats.prototype_config import read_prototype_config
from tests.support.hmms import random_frames, random_hmms, state_scores
from tests.support.reference import HTK
from tests.support.text_tools import NAMES, QUICK, write

TIED = """~o <VecSize> 2 <USER>
~u mean <Mean> 2 1 2
~v "var" <Variance> 2 3 4
~m "m" ~u mean ~v var
~w w <SWeights> 1 0.5
~t t <TransP> 3 0 1 0 0 .5 .5 0 0 0
~s s <NumMixes> 3 ~w w
<Mixture> 1 0.25 ~m m
<Mixture> 3 0.75 <Mean> 2 5 6 ~v var <GConst> 0
~h a <BeginHMM><NumStates> 3 <State> 2 ~s s ~t t <EndHMM>
~h b <beginhmm><numstates> 3 <state> 2 ~m m
~t t <endhmm>
"""


def text_of(hmms):
    return HmmWriter(hmms).encode(hmms.macros).decode()


@pytest.mark.parametrize("name", ["discrete/herest/V", "gauss/hinit_2mix/V", "flat/mix5/models.mmf"])
def test_htks_files_are_written_again_as_they_were(name):
    path = HTK / "walk" / name
    got, want = (
        re.sub("(<GCONST> .{6}).*", r"\1", text) for text in (text_of(read_hmm_set([path])), path.read_text())
    )
    assert got.split() == want.split()


def test_macros_stay_shared_through_a_round_trip(tmp_path):
    write_hmm_set(tmp_path / "again", read_hmm_set([write(tmp_path / "tied", TIED)]))
    a, b = read_hmm_set([tmp_path / "again"]).models.values()
    first, hole, third = a.states[0].streams[0].gaussians
    assert a.transitions is b.transitions and first is b.states[0].streams[0].gaussians[0]
    assert hole is None and third.variance is first.variance and third.mean.array.tolist() == [5, 6]
    assert a.states[0].stream_weights.array.tolist() == [0.5]


@settings(QUICK, max_examples=20)
@given(
    st.lists(NAMES | st.just("<a>~h"), min_size=3, max_size=3, unique=True), st.booleans(), st.integers(0, 99)
)
def test_round_trip(tmp_path, names, discrete, seed):
    rng = np.random.default_rng(seed)
    hmms, frames = random_hmms(rng, discrete), random_frames(rng, 3, discrete)
    write_hmm_set(
        tmp_path / "set",
        HmmSet.of(hmms.kind, hmms.widths, dict(zip(names, hmms.models.values(), strict=True))),
    )
    again = read_hmm_set([tmp_path / "set"])
    assert list(again.models) == names
    np.testing.assert_allclose(state_scores(again, frames), state_scores(hmms, frames), atol=1e-4)


def test_untidy_text_and_a_model_without_a_name(tmp_path):
    untidy = write(
        tmp_path / "untidy", "\ufeff\n" + TIED.replace(" ", " \t").replace("\n", "\r\n\r\n").strip()
    )
    assert text_of(read_hmm_set([untidy])) == text_of(read_hmm_set([write(tmp_path / "tidy", TIED)]))
    bare = "<BeginHMM> <NumStates> 3 <VecSize> 1 <MFCC> <State> 2 <Mean> 1 0 <Variance> 1 1"
    path = write(tmp_path / "proto", f"{bare} <TransP> 3 0 1 0 0 .5 .5 0 0 0 <EndHMM>")
    assert list(read_single_model([], path).models) == ["proto"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2 1 2", "2 1", ":2: <MEAN> 2 needs 2 numbers, but has 1"),
        ("2 1 2", "2 1\n2,5", ":3: expected a finite number after <MEAN>, found '2,5'"),
        ("2 1 2", "2 1 nan", ":2: expected a finite number"),
        ("2 3 4", "2 3 0", ":3: variance 2 is 0"),
        ("<Variance>", "<InvCovar>", ":3: <INVCOVAR>: full covariances are not supported"),
        ("~u mean ~v var", "~u mean ~v other", ':4: ~v "other" is not defined'),
        (".5 .5", ".5 .6", ":6: row 2 of the transitions adds up to 1.1"),
        ("<VecSize> 2", "<VecSize> 3", ":8: the mean has 2 values, but stream 1 is 3 wide"),
        ("0.75", "0.5", ":8: the mixture's weights add up to 0.75"),
        ("<Mixture> 3", "<Mixture> 4", ":9: expected a whole number from 1 to 3 after <MIXTURE>"),
        ("<NumStates> 3", "<NumStates> 1e9", ":10: expected a whole number from 3 to 1000"),
        ("~h b", "~h a", ':11: ~h "a" is defined twice'),
        ("<endhmm>", "", ":12: expected <ENDHMM>, found the end of the file"),
        ("~o <VecSize> 2 <USER>", "", "the kind and size of the data must come first"),
        ("~o", "hello", ":1: expected a <Keyword>"),
    ],
)
def test_a_malformed_model_gives_file_line_and_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"bad.*{re.escape(message)}"):
        read_hmm_set([write(tmp_path / "bad", TIED.replace(old, new))])


def test_no_damage_gives_anything_but_a_message(tmp_path):
    discrete = text_of(random_hmms(np.random.default_rng(0), discrete=True))
    for words in (TIED.split(), discrete.split()[:50]):
        for index in range(len(words)):
            for replacement in ("", "-1", "<", "~s", "<Stream>"):
                path = write(tmp_path / "bad", " ".join([*words[:index], replacement, *words[index + 1 :]]))
                try:
                    assert text_of(read_hmm_set([path]))
                except SenoneError as error:
                    assert str(path) in str(error)


def test_edit_scripts(tmp_path):
    hmms = random_hmms(np.random.default_rng(0))
    script = write(
        tmp_path / "s.hed", "# note\nMU +2 { (a,s?).state[2].mix, *.state[3,5-6].stream[2].mix }\n"
    )
    ((_, (is_increment, components, sets), line),) = read_edit_script(script)
    assert (components, is_increment, line) == (2, True, 2)
    found = {item.part for item in find_items(sets, hmms.models, NameIndex(hmms.models))}
    assert found == {hmms.states[s].streams[k] for s, k in [(0, 0), (3, 0), (1, 1)]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hsKind: P", "hsKind: T", ":10: hsKind: T: only P"),
        ("mixes", "mixis", ":9: unknown key 'mixis'"),
        ("sWidths: 26", "sWidths: 25", "sWidths add up to 25"),
        ("nStates: 3", "", "'nStates: value' is needed"),
    ],
)
def test_a_malformed_prototype_config(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_prototype_config(
            write(tmp_path / "p.pcf", (HTK / "walk/gauss/proto.pcf").read_text().replace(old, new))
        )
