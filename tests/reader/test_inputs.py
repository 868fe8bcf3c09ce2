"""Untidy lists and MLFs read like clean ones, and broken ones are named."""

import os
import re

import numpy as np
import pytest

from senone.core.errors import SenoneError
from senone.formats.parameter_file import write_parameters
from senone.formats.parameter_kind import ParameterKind
from senone.reader.reader import Reader
from senone.reader.settings import ReaderSettings
from tests.support.htk_sets import reader_settings, write_htk

SCP = "a.fb=.../my feat/a.fb[0,3]\nb.fb=.../my feat/b.fb[0,2]\n"
MLF = '#!MLF!#\n"a.lab"\n0 200000 p\n200000 400000 q\n.\n"b.lab"\n0 300000 r\n.\n'
CLEAN = ([0, 1, 2, 3, 10, 11, 12], [0, 0, 1, 1, 2, 2, 2])


@pytest.fixture
def read(tmp_path):
    for name, values in (("a", range(4)), ("b", range(10, 13))):
        write_htk(tmp_path / "my feat" / f"{name}.fb", [(value, 1) for value in values])

    def read(scp=SCP, mlf=MLF, names="p\nq\nr\n", features=None, labels=None, want="labels", **keys):
        for file, text in (("f.scp", scp), ("l.mlf", mlf), ("l.list", names)):
            (tmp_path / file).write_bytes(
                text if isinstance(text, bytes) else text.replace("$", str(tmp_path)).encode()
            )
        streams = {
            "features": {"scpFile": tmp_path / "f.scp", **(features or {})},
            "labels": {
                "mlfFile": tmp_path / "l.mlf",
                "labelMappingFile": tmp_path / "l.list",
                **(labels or {}),
            },
        }
        keys = {"randomize": "none", "frameMode": False, "readerType": "HTKDeserializers", **keys}
        (minibatch,) = Reader(reader_settings(streams, **keys)).minibatches(100)
        second = minibatch.boundaries["labels"] if want == "boundaries" else minibatch.streams[want]
        return tuple(
            x.swapaxes(0, 1)[minibatch.valid.T].tolist()
            for x in (minibatch.streams["features"][..., 0], second)
        )

    return read


def as_windows_saves(text):
    return "\ufeff" + text.replace("\n", " \t\r\n\r\n").rstrip()


@pytest.mark.parametrize(
    "files",
    [
        {"scp": as_windows_saves(SCP), "mlf": as_windows_saves(MLF), "names": as_windows_saves("p\nq\nr\n")},
        {"scp": "$/my feat/a.fb\n$/my feat/b.fb\n"},
        {"scp": "a = $/my feat/a.fb\nb=...\\my feat\\b.fb [0, 2]\n"},
        {"scp": "a.fb=a.fb\nb.fb=b.fb\n", "features": {"prefixPathInSCP": "my feat\\"}},
        {"scp": SCP.replace("...", "D:\\Data"), "pathMap": "d:/data=."},
        {"mlf": MLF.replace('"a.lab"', '"*/a.rec"').replace(" p", " p -12.5 word")},
        {"mlf": MLF.replace("400000", "399999")},
        {"mlf": MLF.replace(" p", r" \303\251").replace(" q", """ "'q\""""), "names": "é\n'q\nr\n"},
        {"mlf": MLF.replace(" p", " é"), "names": "\\303\\251\nq\nr\n"},
        {"mlf": MLF.replace(" p", ' "r').replace(" q", " r\\"), "names": '"r\nr\\\nr\n'},
        {"mlf": MLF.replace('"a.', r'"*/\303\251.'), "scp": SCP.replace("a.fb=", "é.fb=")},
        {"scp": SCP.replace("...", "D:"), "pathMap": "d:=~"},
        {"useMersenneTwisterRand": True, "verbosity": 2, "randomize": False, "features": {"type": "Real"}},
        {"mlf": MLF.replace("00000", "")},
        {"mlf": MLF.replace("00000", "").replace("4 q", "4.00001 q").replace("3 r", "2.99999 r")},
        {"mlf": MLF.replace("00000", "e+05")},
        {"mlf": MLF + '#!MLF!#\n"unused.lab"\n5 1 nonsense\n.\n'},
        {
            "mlf": re.sub(r" ([pqr])\n", lambda m: f" x {'pqr'.index(m[1])}\n", MLF),
            "labels": {"labelMappingFile": None, "dim": 3},
        },
    ],
)
def test_untidy_files_read_like_clean_ones(read, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert read(**files) == CLEAN


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"scp": SCP.encode("utf-16")}, r"f\.scp: not UTF-8"),
        ({"scp": SCP.encode("utf-16-le")}, r"f\.scp: not UTF-8"),
        ({"scp": "\n"}, r"f\.scp: the list is empty"),
        ({"scp": SCP.replace("[0,2]", "[2,0]")}, r"f\.scp:2: the range \[2,0\]"),
        ({"scp": SCP.replace("[0,2]", "[0,3]")}, r"f\.scp:2: .*b\.fb: has 3 frames"),
        ({"scp": SCP.replace("feat/", "gone/")}, r"2 faults:\n.*f\.scp:1: .*no such file.*\n.*f\.scp:2: "),
        ({"scp": SCP.replace("...", "d:")}, r"f\.scp:1: d:/my feat/a\.fb .* reader\.pathMap=d:="),
        ({"scp": SCP + SCP}, r"f\.scp:3: the key 'a' is also on line 1"),
        ({"scp": SCP.replace("...", "//server/share")}, r"^[^\n]*reader\.pathMap=//server/share=[^\n]*$"),
        ({"mlf": MLF.encode("utf-16")}, r"l\.mlf: not UTF-8"),
        ({"mlf": MLF.removeprefix("#!MLF!#\n")}, r"l\.mlf:1: an MLF must start with #!MLF!#"),
        ({"mlf": MLF.removesuffix(".\n")}, r'l\.mlf:6: the entry "b\.lab" has no closing line'),
        ({"mlf": MLF.replace(" q", " zz")}, r"l\.mlf:4: the label 'zz' is not in .*l\.list"),
        ({"mlf": MLF.replace('"a.', '"z.')}, r"l\.mlf: has no labels for 1 of 2 utterances \(a\)"),
        ({"mlf": MLF.replace("400000", "500000")}, r"l\.mlf:2: .* cover 5 frames, but its features have 4"),
        ({"mlf": MLF.replace("200000 400000", "300000 400000")}, r"l\.mlf:4: a gap: .* frame 3, not 2"),
        ({"mlf": MLF.replace("200000 400000", "100000 400000")}, r"l\.mlf:4: an overlap"),
        (
            {"mlf": MLF.replace("200000 400000", "400000 200000")},
            r"l\.mlf:4: the label ends before it starts",
        ),
        ({"mlf": MLF.replace("0 300000", "0.0 0.03")}, r"l\.mlf:7: .* whole numbers"),
        ({"mlf": MLF.replace("200000 400000 q", "\n200000 q")}, r"l\.mlf:5: expected: start end label"),
        ({"mlf": MLF.replace(" q", " s2")}, r"l\.mlf:4: the label 's2' is not in .* needs converting"),
        ({"mlf": MLF.replace("q\n.\n", "q\n")}, r'l\.mlf:2: the entry "a\.lab" has no closing line'),
        ({"mlf": re.sub(r"\d+ ", "", MLF)}, r"l\.mlf:3: the labels have no times"),
        ({"mlf": MLF + '"a.rec"\n0 400000 p\n.\n'}, r"l\.mlf:9: the key 'a' also has an entry at .*l\.mlf:2"),
        ({"scp": SCP.replace("a.fb=", "x/a.fb=").replace("b.fb=", "y/a.fb=")}, "fits both 'x/a' and 'y/a'"),
        ({"features": {"dim": 4}}, "dim is 4, but the features .* have 2 values"),
        ({"features": {"dim": 6, "contextWindow": 3}}, "with a contextWindow, dim is the width in the files"),
        ({"features": {"contextWindow": 4}}, "contextWindow is an odd width"),
        ({"labels": {"labelDim": 4}}, "lists 3 labels, but reader.labels.labelDim is 4"),
        ({"frameMode": True, "truncated": True}, "truncated=true needs frameMode=false"),
        ({"randomize": "yes"}, "auto, none or a number of frames"),
        ({"useMersenneTwisterRand": False}, "useMersenneTwisterRand=false, .* is not supported"),
        ({"randomize": 9, "randomizationWindow": 8}, "leave randomizationWindow out"),
        ({"mlf": MLF.replace('\n"', '\n"lab/')}, 'its entries are named as in "lab/a.lab"'),
        ({"frameMod": True}, r"did you mean reader\.frameMode"),
    ],
)
def test_faults_are_named(read, files, message):
    with pytest.raises(SenoneError, match=message):
        read(**files)


def test_bad_feature_files_are_named(read, tmp_path):
    write_htk(tmp_path / "my feat" / "b.fb", [(0, 0), (0, np.nan), (0, 0)])
    with pytest.raises(SenoneError, match=r"b\.fb: frame 1 holds nan"):
        read()
    write_htk(tmp_path / "my feat" / "b.fb", np.zeros((3, 5)))
    with pytest.raises(SenoneError, match=r"b\.fb: has 5 values .* but .*a\.fb has 2"):
        read()


@pytest.mark.parametrize("storage", ["USER_K", "USER_C", "USER_C_K"])
def test_checksums_and_compression_change_nothing(read, tmp_path, storage):
    frames = np.array([(value, 1) for value in range(10, 13)], np.float32)
    write_parameters(tmp_path / "my feat" / "b.fb", frames, 100_000, ParameterKind.parse(storage))
    np.testing.assert_allclose(read(), CLEAN, atol=2 / 65534)


def test_a_truncated_feature_file_is_named(read, tmp_path):
    os.truncate(tmp_path / "my feat" / "b.fb", 30)
    with pytest.raises(SenoneError, match=r"f\.scp:2: .*b\.fb: truncated: 3 frames .* but the file has 30"):
        read()


def test_skipping_and_mending_are_opt_in_and_named(read, caplog):
    assert read(mlf=MLF.replace('"a.', '"z.'), skipUnlabelled=True) == ([10, 11, 12], [2, 2, 2])
    assert "left out 1 of 2 utterances, which have no labels: a" in caplog.text
    assert (
        read(mlf=MLF.replace("400000", "300000").replace("0 300000 r", "0 400000 r"), lengthTolerance=1)
        == CLEAN
    )
    assert "fitted the labels of 2 utterances" in caplog.text
    assert read(maxUtteranceLength=3) == ([10, 11, 12], [2, 2, 2])
    assert "over maxUtteranceLength, 3 frames: a" in caplog.text


def test_several_mlfs_are_merged(read, tmp_path):
    head, _, tail = MLF.partition('"b.lab"')
    (tmp_path / "b.mlf").write_text(f'#!MLF!#\n"b.lab"{tail}')
    (tmp_path / "mlfs").write_text(f".../b.mlf\n{tmp_path / 'l.mlf'}\n")
    assert read(mlf=head, labels={"mlfFile": None, "mlfFileList": tmp_path / "mlfs"}) == CLEAN


def test_streams_are_joined_by_key_not_by_line(read, tmp_path):
    other = tmp_path / "other.scp"
    other.write_text(f"{tmp_path}/my feat/b.fb\n{tmp_path}/my feat/a.fb\n")
    first, second = read(other={"scpFile": other}, want="other")
    assert first == [row[0] for row in second] == CLEAN[0]
    other.write_text(SCP.replace("b.fb=", "c.fb="))
    with pytest.raises(SenoneError, match=r"1 are only there \(b\), and 1 only here \(c\)"):
        read(other={"scpFile": other})
    other.write_text(SCP.replace("[0,2]", "[0,1]"))
    with pytest.raises(SenoneError, match=r"other\.scp:2: b has 2 frames, but .*f\.scp has 3"):
        read(other={"scpFile": other})


@pytest.mark.parametrize("body", ["p\np\nq\n", "p p\nq\n", "0 100000 p\n100000 100000 p\n100000 400000 q\n"])
def test_a_transcript_keeps_every_label_whether_untimed_or_shorter_than_a_frame(read, body):
    given = {"mlf": MLF.replace("0 200000 p\n200000 400000 q\n", body), "labels": {"phoneBoundaries": True}}
    ids, marks = read(**given)[1], read(**given, want="boundaries")[1]
    assert np.array(ids)[marks].tolist() == [0, 0, 1, 2]


def test_a_label_is_not_taken_for_another_without_its_backslash(read):
    with pytest.raises(SenoneError, match=r"l\.mlf:7: the label .* is not in"):
        read(mlf=MLF.replace(" r", " r\\`"), names="p\nq\nr`\n")


def test_a_length_fault_explains_a_frame_shift_other_than_10_ms(read, tmp_path):
    for name, frames in (("a", 2), ("b", 3)):
        write_htk(tmp_path / "my feat" / f"{name}.fb", np.zeros((frames, 2)), period=200_000)
    with pytest.raises(SenoneError, match=r"cover 4 frames, but its features have 2 .* 20 ms apart"):
        read(scp=SCP.replace("[0,3]", ""))


def test_python_callers_write_values_as_in_a_config():
    typed = ReaderSettings(frame_mode=False, minibatch_mode="full", nbruttsineachrecurrentiter=4)
    assert typed == reader_settings({}, frameMode=False, minibatchMode="full", nbruttsineachrecurrentiter=4)
    assert reader_settings({}, randomize=True, randomizationWindow=5000).window_frames == 5000
    with pytest.raises(SenoneError, match=r"reader\.readMethod: 'rolling' is not one of"):
        ReaderSettings(read_method="rolling")
