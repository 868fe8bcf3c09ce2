"""`senone check` names every fault of a line in one pass, and passes what a run would take."""

import io

import numpy as np
import pytest
import soundfile

from tests.support.commands import as_arguments, fails, senone
from tests.support.corpora import wav_bytes, write, write_tone_corpus
from tests.support.htk_sets import learnable_set, read_htk, write_htk

TINY = ("model.layerSizes=4",)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def assert_faults(message, *expected):
    """Each of `expected` is the fragments of one line, and there are no other lines."""
    lines = message.partition(f"{len(expected)} faults:\n")[2].splitlines()
    found = [[line for line in lines if all(part in line for part in parts)] for parts in expected]
    assert list(map(len, found)) == [1] * len(expected), message


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = write_tone_corpus(tmp_path / "my corpus", 12)
    return tmp_path / "my corpus", ("corpus=folder", "corpus.root=my corpus"), rows


@pytest.fixture
def htk_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train, dev = learnable_set(tmp_path, 8), learnable_set(tmp_path, 4, seed=1, stem="dev")
    return [*as_arguments(reader=train, cvReader=dev), "reader.features.dim=null", *TINY]


@pytest.mark.parametrize(
    "recipe",
    [
        ("recipe=timit/dnn", *TINY),
        ("run", "recipe=timit/lstm", "alignment=split", *TINY),
        ("recipe=timit/ctc", *TINY),
        ("recipe=timit/gmm",),
    ],
)
def test_a_sound_corpus_is_counted_and_no_run_is_begun(corpus, recipe, capsys, tmp_path):
    _, arguments, rows = corpus
    senone("check", *recipe, *arguments)
    *_, test, verdict = capsys.readouterr().out.splitlines()
    frames = str((rows[9][-1][1] - 400) // 160 + 1)
    assert (test.split(), verdict) == (["test", "1", frames, frames, frames], "No faults.")
    assert [path.name for path in tmp_path.iterdir()] == ["my corpus"]


def test_every_fault_of_a_corpus_and_of_its_recipe(corpus, capsys):
    root, arguments, rows = corpus
    (root / "lab/u000.lab").unlink()
    write(root / "wav/u001.wav", wav_bytes(np.zeros(8000), channels=2))
    write(root / "wav/u002.wav", wav_bytes(np.zeros(8000), rate=8000))
    write(root / "lab/u003.lab", "0 100000 sil\n300000 200000 aa\n")
    write(root / "wav/u006.wav", wav_bytes(np.zeros(100)))
    write(root / "lab/u006.lab", "sil\n")
    not_a_number = io.BytesIO()
    soundfile.write(not_a_number, np.full(rows[7][-1][1], np.nan), 16000, "FLOAT", format="WAV")
    write(root / "wav/u007.wav", not_a_number.getvalue())
    assert_faults(
        fails(capsys, "check", *arguments, "reader.features.dim=100", *TINY),
        ("u000.wav", "label"),
        ("u001.wav", "channels"),
        ("u002.wav", "8000 Hz, expected 16000"),
        ("u003.lab:2", "before its start"),
        ("u006.wav", "too few"),
        ("u007.wav",),
        ("dim is 100", "72 values"),
    )


def test_more_faults_than_a_run_shows(corpus, capsys):
    root, arguments, _ = corpus
    write(root / "lab/u000.lab", "5 4 a\n" * 30)
    assert fails(capsys, "check", *arguments, "recipe=timit/gmm").count("u000.lab:") == 30


def test_a_users_own_labels_are_held_to_the_frames_that_a_run_would_make(corpus, capsys, tmp_path):
    _, arguments, rows = corpus
    frames = [(each[-1][1] - 400) // 160 + 1 for each in rows]
    entries = [f'"u{i:03}.lab"\n0 {n + (i == 2)}00000 aa_s2\n.\n' for i, n in enumerate(frames) if i != 4]
    write(tmp_path / "own.mlf", "#!MLF!#\n" + "".join(entries))
    assert_faults(
        fails(capsys, "check", *arguments, *TINY, "reader.labels.mlfFile=own.mlf"),
        ("own.mlf:8", f"u002 cover {frames[2] + 1} frames", f"have {frames[2]}"),
        ("own.mlf", "no labels", "u004"),
    )


def test_labels_too_rare_for_discrete_models(corpus, capsys):
    root, arguments, _ = corpus
    edit(root / "lab/u000.lab", "sil", "rare")
    assert "labels rare have under 3" in fails(
        capsys, "check", *arguments, "recipe=htk/demo", "labelScript=null"
    )


def test_sound_htk_files_are_counted(htk_files, capsys, tmp_path):
    senone("check", *htk_files)
    out, warnings = capsys.readouterr()
    assert [line.split()[:3] for line in out.splitlines()[-3:-1]] == [
        [name, count, str(len(read_htk(tmp_path / f"{name}.ark")[0]))]
        for name, count in (("train", "8"), ("dev", "4"))
    ]
    assert "1 of the labels never occur in training: _" in warnings


def test_every_fault_of_htk_files(htk_files, capsys, tmp_path):
    edit(tmp_path / "train.scp", "train0.fb=.../train.ark", "train0.fb=.../gone.ark")
    edit(tmp_path / "train.scp", "train1.fb=.../train.ark[", "train1.fb=.../train.ark[999")
    edit(tmp_path / "train.mlf", '"*/train2.lab"\n', '"*/train2.lab"\n0 0 zz\n')
    edit(tmp_path / "train.mlf", '"*/train3.lab"\n', '"*/train3.lab"\n0 0 _\n')
    edit(tmp_path / "train.mlf", "train4.lab", "other.lab")
    edit(tmp_path / "dev.mlf", '"*/dev1.lab"\n0 ', '"*/dev1.lab"\n100000 ')
    frames = read_htk(tmp_path / "dev.ark")[0].copy()
    frames[3, 1] = np.inf
    write_htk(tmp_path / "dev.ark", frames)
    assert_faults(
        fails(capsys, "check", "train", "recipe=timit/ctc", *htk_files),
        ("train.scp:1", "gone.ark"),
        ("train.scp:2", "[first,last]"),
        ("train.mlf:", "'zz' is not in"),
        ("train.mlf:", "train3", "blank"),
        ("train.mlf", "no labels", "train4"),
        ("dev.mlf:", "a gap"),
        ("dev.ark", "frame 3 holds inf"),
    )


def test_a_fault_that_two_sets_share_is_named_once(htk_files, capsys, tmp_path):
    write(tmp_path / "both.list", "a\nb\na\n")
    lists = (f"{block}.labels.labelMappingFile=both.list" for block in ("reader", "cvReader"))
    message = fails(capsys, "check", *(each for each in htk_files if "Mapping" not in each), *lists)
    assert message == f"senone: error: {tmp_path}/both.list:3: the label 'a' is also on line 1\n"


def test_the_phones_and_dead_audio_are_named(corpus, capsys):
    root, arguments, rows = corpus
    for index, level in ((1, 0), (9, 77)):
        write(root / f"wav/u{index:03}.wav", wav_bytes(np.full(rows[index][-1][1], level)))
    senone("check", "recipe=timit/gmm", *arguments)
    lines = "".join(capsys.readouterr()).splitlines()
    assert "7 phones: aa iy m r s sil t" in lines
    [dead] = [line for line in lines if "are dead" in line]
    assert [path[-8:] for path in dead.rpartition(": ")[2].split(", ")] == ["u001.wav", "u009.wav"]


@pytest.mark.parametrize("command", ["check", "run"])
def test_reasons_for_leaving_out_most_of_training_add_up(corpus, capsys, command):
    root, arguments, _ = corpus
    for index in (0, 1, 2):
        write(root / f"lab/u{index:03}.lab", "aa iy " * 200)
    for index in (3, 5, 6):
        write(root / f"wav/u{index:03}.wav", wav_bytes(np.arange(48000) % (50 + index)))
        write(root / f"lab/u{index:03}.lab", "aa iy")
    message = fails(capsys, command, "recipe=timit/ctc", *arguments, *TINY, "reader.maxUtteranceLength=250")
    assert "most of training would be left out, 6 of 10 utterances: 3 have more labels" in message
    assert "3 are over maxUtteranceLength" in message


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_partial_corpus_must_keep_most_of_its_audio(corpus, capsys, command):
    root, arguments, _ = corpus
    for index in range(7):
        (root / f"lab/u{index:03}.lab").unlink()
    message = fails(capsys, command, "recipe=timit/gmm", *arguments, "corpus.partial=true")
    assert "7 of 12 utterances: they have no labels" in message


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize("recipe", ["timit/gmm", "timit/dnn"])
def test_a_corpus_that_mostly_cannot_be_aligned(corpus, capsys, recipe, command):
    root, arguments, _ = corpus
    for index in range(7):
        write(root / f"lab/u{index:03}.lab", "aa iy " * 40)
    assert "6 of 10 utterances: they have fewer frames" in fails(
        capsys, command, f"recipe={recipe}", *arguments
    )
