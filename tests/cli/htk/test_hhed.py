"""HHEd's tying and clustering against real HTK's outputs, and its messages."""

import shutil
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from senone.cli.htk.main import main
from senone.core.errors import SenoneError
from senone.formats.hmm_reader import read_hmm_set
from senone.formats.hmm_writer import HmmWriter
from senone.formats.item_lists import NameIndex
from senone.formats.trees import Forest, read_trees, text_of_trees
from senone.hmm.tying import furthest_neighbour_clusters
from tests.support.reference import HTK

TYING = HTK / "tying"
COMMANDS = [line.split() for line in (TYING / "commands.txt").read_text().splitlines()[1:]]
TIED = "-H trees/macros -H trees/tri.mmf"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(TYING, tmp_path / "tying"))


def edit(script, flags="-H tri.mmf", names="tri.list"):
    Path("edit.hed").write_text(script)
    main(["HHEd", *flags.split(), "-M", "out", "edit.hed", names])


def definitions(folder, files):
    """The words of each macro's definition, by its file and name."""
    hmms = read_hmm_set([folder / file for file in files])
    writer = HmmWriter(hmms)
    return {
        (Path(path).name, name): writer.encode([name], options=False).split()
        for path, names in hmms.files.items()
        for name in names
    }


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[-2])
def test_the_models_lists_and_trees_are_htks(words):
    folder = Path(words[words.index("-M") + 1])
    shutil.rmtree(folder)
    main(words)
    files = [Path(word).name for flag, word in pairwise(words) if flag == "-H"]
    got, want = definitions(folder, files), definitions(TYING / folder, files)
    assert got.keys() == want.keys()
    for name, expected in want.items():
        for ours, theirs in zip(got[name], expected, strict=True):
            assert ours == theirs or float(ours) == pytest.approx(float(theirs), abs=2e-5), name
    for path in (TYING / folder).iterdir():
        if path.name not in files:
            assert (folder / path.name).read_text() == path.read_text()


def test_models_with_a_file_each_keep_their_macros_apart():
    header, *models = Path("mono.mmf").read_text().split("~h")
    for model in models:
        Path(model.split('"')[1]).write_text(f"{header}~h{model}")
    Path("conf").write_text("KEEPDISTINCT = T")
    Path("new.list").write_text("a-b\nb+a\nsil\n")
    edit("TI T {(a,b).transP}\nCL new.list", "-C conf", "mono.list")
    assert {path.name for path in Path("out").iterdir()} == {"newMacros", "a-b", "b+a", "sil"}
    models = read_hmm_set(["out/newMacros"], "new.list", "out").models
    assert models["a-b"].transitions is models["b+a"].transitions is not models["sil"].transitions


def test_a_macro_is_written_before_the_first_file_that_uses_it():
    header, first, *_ = Path("mono.mmf").read_text().split("~h")
    Path("first").write_text(f"{header}~h{first}".replace('"a"', '"z"'))
    Path("both.list").write_text("z\nk-b+a\n")
    edit("TI S {*.state[2]}", "-H first -H tri.mmf", "both.list")
    models = read_hmm_set(["out/first", "out/tri.mmf"]).models
    assert models["z"].states[0] is models["k-b+a"].states[0]


def test_a_list_may_replace_itself_but_only_when_every_command_succeeds():
    before = Path("trees/tiedlist").read_text()
    script = "LT trees/trees\nAU more.list\nCO trees/tiedlist\n"
    with pytest.raises(
        SenoneError, match=r"edit.hed:4: AT: a model of 5 states can have no transition from 7"
    ):
        edit(script + "AT 7 2 0.5 {*.transP}", TIED, "trees/tiedlist")
    assert Path("trees/tiedlist").read_text() == before and not Path("out").exists()
    edit(script, TIED, "trees/tiedlist")
    assert Path("trees/tiedlist").read_text() == Path("more/tiedlist").read_text()


def test_a_list_of_no_items_is_passed_over_with_a_warning(caplog):
    edit("\nTI T_sp {(*-sp+*,sp+*).transP}")
    assert "edit.hed:2: TI does nothing" in caplog.text
    assert len(read_hmm_set(["out/tri.mmf"]).models) == 46


def test_the_index_agrees_with_trying_every_name():
    random = np.random.default_rng(0)
    names = ["".join(random.choice(list("ab-+[.é"), random.integers(1, 6))) for _ in range(300)]
    index = NameIndex(names)
    for _ in range(200):
        pattern = "".join(random.choice(list("ab-+[.é**?"), random.integers(1, 5)))
        assert index.fitting([pattern]).tolist() == [
            fnmatchcase(name, pattern.replace("[", "[[]")) for name in names
        ]


def test_trees_with_awkward_names_are_written_as_they_are_read():
    Path("t").write_text(r"""QS "it's" {"{-*"} "r\\"[2] { 0 "it's" "-1" "a b" } "'a"[3] "é" QS[2] "-1" """)
    first, second = Forest(), Forest()
    read_trees("t", first, {"-1", "a b", "é"})
    Path("t").write_text(text_of_trees(first))
    read_trees("t", second, {"-1", "a b", "é"})
    assert second.questions == {"it's": ("{-*",)}
    assert {key: leaves for key, (_, leaves) in second.trees.items()} == {
        ("r\\", 2): ["-1", "a b"],
        ("'a", 3): ["é"],
        ("QS", 2): ["-1"],
    }


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("MU 2 {a.state[2-].mix}", r":1: column 17: expected an index, found '\].mix}'"),
        ("TI x {a.state[4-2]}", ":1: column 17: the range 4-2 runs backwards"),
        ("TI x {a.stat[2]}", ":1: column 9: expected transP or state, found 'stat"),
        ("TI x {(a,b.transP}", r":1: column 11: expected ',' or '\)'"),
        ("TI x {a.transP\nTI y {a.transP}", ":2: column 1: expected ',' or '}', found 'TI'"),
        ("TI x {a.transP,a.state[2]}", "column 6: one list cannot hold both transition matrices and states"),
        ("TI {a.transP}", ":1: column 4: expected a macro's name"),
        ("MU 2 {a.state[2]}", "these items are states, but the command takes whole mixtures"),
        ("AT 2 4 1.5 {a.transP}", "column 8: expected a probability from 0 to 1, found '1.5'"),
        ("TB 3,5 x {a.state[2]}", "column 4: expected a threshold of at least 0, found '3,5'"),
        ("CO\nST trees", ":1: column 3: expected a file's name, found the end of the line"),
        ("JO 3 2\n\n RC 3 x", r"(?s):1: column 1: .*tied mixtures.*:3: column 2: the command RC is not"),
        ("TI x {a.transP}\nTI x {a+a.transP}", ':2: TI: ~t "x" is already defined'),
        ("RT 1 2 {a.transP}", "state 1 has no other transition"),
        ("TB 1 x {a.state[2]}", ":1: TB: no statistics are loaded"),
        ("LS stats\nMU 2 {a.state[2].mix}\nTB 1 x {a.state[2]}", ":3: TB: trees need one Gaussian a state"),
        ("CL cl.list", "cl.list:6: there is no model 'k' to clone as 'Aa-k'"),
        ("AU more.list", "more.list:2: Aa-a.e, BB-a.e cannot be made: .* a tree for state 2 of 'a'"),
    ],
)
def test_faults_of_a_script(script, message):
    with pytest.raises(SenoneError, match=message):
        edit(script)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "trees/trees",
            "'L_Vowel'      -2",
            "'L_Vowl'      -2",
            ":20: column 21: the question 'L_Vowl' is not",
        ),
        ("trees/trees", '"a_s2_7"', '"a_s2_9"', ':21: column 44: ~s "a_s2_9" is not among the models'),
        ("trees/trees", '"a_s2_7"', "-9", ":21: column 44: the tree lacks its node -9"),
        ("trees/trees", '"a_s2_7"', "0", ":21: column 44: two branches lead to the node 0"),
        ("trees/trees", "\n  -7 ", "\n  -6 ", ":27: column 3: the node -6 is defined twice"),
        ("trees/trees", "}\n\na[3]", "\n\na[3]", ":30: column 1: expected a node's number"),
        ("trees/trees", "a[3]", "a[2]", r":30: column 1: the tree a\[2\] is defined twice"),
        ("trees/trees", "a[3]", "a", ":30: column 1: expected QS, or a tree's phone and state"),
        ("stats", '"a+a"', '"z+a"', r":2: column 6: the model 'z\+a' is not in the list"),
        ("stats", "\n   2", " 7\n   2", r":1: column \d+: 'a' has 3 states, but more follows"),
        ("stats", "\n   2", '\n2 "a+a" 1 2.5\n2', r":2: column 11: 'a\+a' has 3 states, but the line has 1"),
        ("stats", "\n   2", '\n2 "a+a" 1 2 nan 3\n2', ":2: column 13: expected an occupancy of at least 0"),
    ],
)
def test_faults_of_trees_and_statistics(name, old, new, message):
    Path(name).write_text(Path(name).read_text().replace(old, new, 1))
    with pytest.raises(SenoneError, match=name + message):
        edit("LT trees/trees\nLS stats", TIED, "trees/tiedlist")


def test_clusters_are_numbered_by_their_first_states_however_distances_are_rounded():
    between = np.array([[0, 5, 1 + 1e-15], [5, 0, 5], [1, 5, 0]])
    assert furthest_neighbour_clusters(between, 2, np.inf, [], 0) == [[0, 2], [1]]
