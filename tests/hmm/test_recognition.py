import numpy as np
import pytest

from senone.cli.htk.main import main
from senone.core.errors import SenoneError
from senone.formats.hmm_set import HmmSet
from senone.formats.hmm_writer import write_hmm_set
from senone.formats.parameter_file import write_parameters
from senone.formats.parameter_kind import USER
from senone.hmm.prototypes import prototype
from tests.support.text_tools import mlf, write

FRAME = -0.5 * np.log(2 * np.pi)
"""The score of a frame that lies on its state's mean."""
STAY, LEAVE = np.log(0.6), np.log(0.4)
ALIGN = "-a -I words.mlf"


@pytest.fixture(autouse=True)
def system(tmp_path, monkeypatch):
    """Models a, b and sp, which can be skipped, have one state each, with means 10, 20 and 0."""
    monkeypatch.chdir(tmp_path)
    models = {name: prototype(1, [1], [1]) for name in ("a", "b", "sp")}
    for name, mean in (("a", 10), ("b", 20)):
        models[name].states[0].streams[0].gaussians[0].mean.array[0] = mean
    models["sp"].transitions.array[0] = [0, 0.5, 0.5]
    write_hmm_set("models", HmmSet.of(USER, [1], models))
    write("list", "a\nb\nsp\nbee b\n")
    write("dict", "X [x] 0.5 a sp\nX [y] 0.25 bee sp\nEDGE []\nPAUSE [] sp\n")
    mlf("words.mlf", u_lab="X;X", short_lab="X;X")
    for name, values in (("u", [20, 20, 10, 0]), ("short", [10])):
        write_parameters(f"{name}.fea", np.float32(values)[:, None], 100, USER)


def hvite(flags, files="u.fea"):
    main(f"HVite -H models {flags} dict list {files}".split())
    with open("u.rec") as file:  # noqa: PTH123
        return [[float(word) if "." in word else word for word in line.split()] for line in file]


def near(*rows):
    return [
        [pytest.approx(cell, abs=1e-3) if isinstance(cell, float) else cell for cell in row] for row in rows
    ]


BEE, A, SKIP = 2 * FRAME + STAY + LEAVE, FRAME + LEAVE, np.log(0.5)
FIRST, SECOND = 2 * np.log(0.25) - 1, 2 * np.log(0.5) - 1


def test_words_choose_their_pronunciations():
    want = near(["0", "200", "y", BEE + SKIP + FIRST], ["200", "400", "x", 2 * A + SKIP + SECOND])
    assert hvite(f"{ALIGN} -p -1 -r 2 -b EDGE") == want


def test_a_skipped_model_has_a_line_of_no_length():
    assert hvite(f"{ALIGN} -p -1 -r 2 -m") == near(
        ["0", "200", "b", BEE, "X", FIRST],
        ["200", "200", "sp", SKIP],
        ["200", "300", "a", A, "X", SECOND],
        ["300", "400", "sp", A + SKIP],
    )


@pytest.mark.parametrize(
    ("flags", "first_line"),
    [
        ("-f -o SW", ["0", "200", "b[2]"]),
        ("-f -m -o ST", ["s2", "b", "X"]),
        ("-f -m -o STM", ["s2", "X"]),
        ("-m -o NTW", ["b", BEE / 2]),
    ],
)
def test_output_forms(flags, first_line):
    assert hvite(f"{ALIGN} {flags}")[:1] == near(first_line)


def test_a_loop_over_a_word_that_can_take_no_frame():
    nodes = "".join(f"I={n} W={word}\n" for n, word in enumerate(["!NULL", "!NULL", "X", "PAUSE", "!NULL"]))
    arcs = [(0, 1), (1, 2), (2, 1), (1, 3), (3, 1), (1, 4)]
    write("loop.slf", f"N=5 L=6\n{nodes}" + "".join(f"J={j} S={s} E={e}\n" for j, (s, e) in enumerate(arcs)))
    assert hvite("-w loop.slf -o S") == [["0", "200", "y"], ["200", "400", "x"]]


def test_an_utterance_that_cannot_be_aligned_is_named(caplog):
    assert len(hvite(ALIGN, "short.fea u.fea")) == 2
    assert "short.fea gets no output" in caplog.text
    with pytest.raises(SenoneError, match="no file has a path"):
        hvite(ALIGN, "short.fea")
    mlf("models.mlf", u_lab="b;a", short_lab="a;a")
    main(["HERest", "-H", "models", "-M", "new", "-I", "models.mlf", "list", "u.fea", "short.fea"])
    assert "short.fea is left out" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("dict", "EDGE\nX a zz\n", "dict:2: X needs the model 'zz'"),
        ("dict", "Y a\n", "words.mlf:3: the label 'X' is not in dict"),
        ("list", "a\nzz\n", "list:2: the model 'zz' is in no macro file"),
        ("config", "TARGETKIND = USER_D\n", "u.fea: 2 USER_D values a frame, but the models are for 1 USER"),
    ],
)
def test_files_that_do_not_fit_together(name, text, message):
    write("config", "")
    write(name, text)
    with pytest.raises(SenoneError, match=message):
        hvite(f"{ALIGN} -C config")
