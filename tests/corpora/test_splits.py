import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from senone.core.errors import Faults, SenoneError
from senone.core.plain import from_plain
from senone.corpora.corpus import UNKNOWN_SPEAKERS
from senone.corpora.load import load_corpus
from senone.corpora.settings import CorpusName, CorpusSettings
from tests.support.corpora import sphere_bytes, wav_bytes, write, write_tone_corpus
from tests.support.reports import report, with_errors, write_run

NAMES = ("ann", "bo", "cy", "di")


def load(root, **keys):
    return load_corpus(CorpusSettings(CorpusName.FOLDER, root, **keys))


def noise(seed):
    return np.random.default_rng(seed).integers(-3000, 3000, 1600).astype(np.int16)


def lay_out(root, folders, stems=("1", "2")):
    """Different audio of one length in each folder. Labels lie in `lab` where audio lies in `wav`."""
    names = [f"{folder}/{stem.format(*folder.split('/'))}" for folder in folders for stem in stems]
    for seed, name in enumerate(names):
        write(root / f"{name}.wav", wav_bytes(noise(seed)))
        write(root / f"{name.replace('wav', 'lab')}.lab", "a\n")
    return root


def keys(corpus):
    return [[u.key for u in part] for part in corpus.splits.values()]


def speakers(corpus):
    return [" ".join(sorted({u.speaker for u in part})) for part in corpus.splits.values()]


def folders(corpus, root):
    return [
        " ".join(sorted({Path(u.audio.path).parent.relative_to(root).as_posix() for u in part}))
        for part in corpus.splits.values()
    ]


def test_a_flat_folder_is_split_by_tenths_and_its_speakers_are_unknown(tmp_path):
    write_tone_corpus(tmp_path, 20)
    corpus = load(tmp_path)
    assert keys(corpus)[1:] == [["u004", "u014"], ["u009", "u019"]]
    assert UNKNOWN_SPEAKERS in corpus.remarks


def test_tiny_corpora(tmp_path):
    write_tone_corpus(tmp_path, 2)
    with pytest.raises(SenoneError, match="too few utterances"):
        load(tmp_path)
    write_tone_corpus(tmp_path, 3, timed=False)
    corpus = load(tmp_path)
    assert keys(corpus) == [["u000"], ["u001"], ["u002"]] and not corpus.is_timed


@pytest.mark.parametrize(
    "patterns",
    [
        "{}",
        "wav/{}",
        "{}/wav",
        "test/mine/{}/takes",
        "{}/chapter1 {}/chapter2 {}/chapter3 {}/chapter4 {}/chapter5",
        "{}/1 {}/2 {}/3 {}/4 {}/5",
        "{0}/{0}s-book {0}/{0}s-talk",
        "{}/read {}/free",
        "{0}/{0}s-book {0}/{0}s-talk {0}/everyones-book",
        "read/{} free/{} sung/{}",
        "session1/{} session2/{}",
        "{0} {0}/more",
    ],
)
def test_speaker_folders_stay_apart(tmp_path, patterns):
    corpus = load(lay_out(tmp_path, [each.format(name) for each in patterns.split() for name in NAMES]))
    assert speakers(corpus) == ["ann bo", "cy", "di"]
    assert UNKNOWN_SPEAKERS not in corpus.remarks


@pytest.mark.parametrize(
    ("layout", "stem", "expected"),
    [
        ("one/ann one/bo one/cy two/di", "x", ["ann bo", "cy", "di"]),
        ("dr1/ann dr2/bo dr3/cy dr3/di", "x", ["ann bo", "cy", "di"]),
        ("19/198 19/227 19/300 26/495", "{}-{}", ["19", "19", "26"]),
        ("clean/19/1 clean/19/2 clean/26/3 other/27/4", "{1}-{2}", ["19", "26", "27"]),
        ("one/ann two/ANN one/bo two/cy", "x", ["ANN", "bo", "cy"]),
    ],
)
def test_the_level_of_the_speakers_is_found(tmp_path, layout, stem, expected):
    assert speakers(load(lay_out(tmp_path, layout.split(), (f"{stem}-a", f"{stem}-b")))) == expected


def test_two_speakers_leave_the_test_speaker_unheard(tmp_path):
    corpus = load(lay_out(tmp_path, ["ann", "bo"], "123"))
    assert keys(corpus) == [["ann-1", "ann-2"], ["ann-3"], ["bo-1", "bo-2", "bo-3"]]
    assert any("only one training speaker" in remark for remark in corpus.remarks)


@pytest.mark.parametrize(("layout", "stems"), [("day1 day2 day3", "12"), ("a b c", "1")])
def test_folders_that_are_not_speakers_are_kept_whole(tmp_path, layout, stems):
    corpus = load(lay_out(tmp_path, layout.split(), stems))
    assert folders(corpus, tmp_path) == layout.split() and UNKNOWN_SPEAKERS in corpus.remarks


@pytest.mark.parametrize(
    ("layout", "are_known"),
    [
        ("train dev test", False),
        ("x/y/TRAIN/wav x/y/Valid/wav x/y/Test/wav", False),
        ("wav/training wav/validation wav/eval", False),
        ("train eval test", False),
        ("train val", False),
        ("test/train test/dev test/test", False),
        ("train/zoe dev/bo test/ann", True),
        ("TRAIN/DR1/zoe DEV/DR1/bo TEST/DR1/ann", True),
        ("train-clean-100/19/1 dev-clean/84/1 test-other/61/1", True),
    ],
)
def test_folders_named_as_sets_are_the_sets(tmp_path, layout, are_known):
    corpus = load(lay_out(tmp_path, layout.split()))
    assert folders(corpus, tmp_path) == layout.split()
    assert (UNKNOWN_SPEAKERS not in corpus.remarks) == are_known


def test_without_a_dev_folder_training_speakers_are_held_out(tmp_path):
    corpus = load(lay_out(tmp_path, ["train/bo", "train/cy", "train/di", "test/ann", "spare/ed"]))
    assert speakers(corpus) == ["bo cy", "di", "ann"]
    assert any("in no train, dev or test folder: 2 utterances" in remark for remark in corpus.remarks)


@pytest.mark.parametrize(
    "layout", ["train/ann train/bo dev/cy test/Ann", "ann/train bo/train cy/dev ann/test"]
)
def test_a_speaker_in_two_set_folders_is_a_fault(tmp_path, layout):
    with pytest.raises(SenoneError, match=r"speaker ann is in both train .* and test"):
        load(lay_out(tmp_path, layout.split()))


def test_a_test_list_alone_keeps_speakers_apart(tmp_path):
    lay_out(tmp_path, NAMES)
    assert speakers(load(tmp_path, test_list=write(tmp_path / "list", "ann/1\nann/2"))) == [
        "bo cy",
        "di",
        "ann",
    ]
    with pytest.raises(SenoneError, match=r"speaker ann is in both train \(ann-2\) and test \(ann-1\)"):
        load(tmp_path, test_list=write(tmp_path / "list", "ann/1"))


def test_a_list_replaces_only_its_own_set_folder(tmp_path):
    corpus = load(lay_out(tmp_path, ["train", "dev", "test"]), test_list=write(tmp_path / "list", "test/2"))
    assert keys(corpus) == [["train-1", "train-2"], ["dev-1", "dev-2"], ["test-2"]]


def test_speaker_folders_false_or_true_overrides_the_layout(tmp_path):
    lay_out(tmp_path, ["dev/di", "test/ann", "train/bo", "train/cy"], "123")
    corpus = load(tmp_path, speaker_folders=False)
    assert keys(corpus)[1:] == [["test-ann-2"], ["train-cy-1"]] and UNKNOWN_SPEAKERS in corpus.remarks
    assert speakers(load(tmp_path, speaker_folders=True)) == ["ann bo", "cy", "di"]


def test_stored_settings_of_other_corpora_may_say_false():
    assert from_plain(CorpusSettings, {"name": "sample", "speakerFolders": False}) == CorpusSettings()


@pytest.mark.parametrize("are_known", [False, True])
def test_a_report_tells_of_unknown_speakers_from_a_runs_settings(tmp_path, capsys, are_known):
    settings = {"name": "folder", "speakerFolders": are_known}
    run = write_run(tmp_path / "run", with_errors(1, 2), results={"corpus": "folder"}, corpus=settings)
    assert ("The speakers are unknown" in report(capsys, run)) != are_known


def test_lists(tmp_path):
    write_tone_corpus(tmp_path, 20)
    train = write(tmp_path / "train.txt", f"\ufeffu007\r\n\r\nwav\\u001.wav \r\n{tmp_path}/wav/u002")
    dev = write(tmp_path / "dev.txt", "U003.WAV\n")
    corpus = load(tmp_path, train_list=train, dev_list=dev)
    assert keys(corpus) == [["u007", "u001", "u002"], ["u003"]]
    assert any("no list: 16 utterances" in remark for remark in corpus.remarks)
    corpus = load(tmp_path, test_list=dev)
    assert (len(corpus.train), *keys(corpus)[1:]) == (17, ["u005", "u015"], ["u003"])
    write(dev, "nobody\nu001\n")
    with pytest.raises(
        SenoneError, match=r"(?s)dev.txt:1: no utt.*dev.txt:2: the utterance u001 .*train.txt:3"
    ):
        load(tmp_path, train_list=train, dev_list=dev)


def encoded(samples, kind, subtype):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples / 32768, 16000, subtype, format=kind)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "encode",
    [
        wav_bytes,
        lambda samples: sphere_bytes(samples, big_endian=True),
        lambda samples: encoded(samples, "FLAC", "PCM_24"),
        lambda samples: encoded(samples, "WAV", "FLOAT"),
    ],
)
def test_the_same_samples_in_two_sets_are_a_fault(tmp_path, encode):
    lay_out(tmp_path, ["train", "dev", "test"])
    write(tmp_path / "train/2.wav", encode(noise(0)))
    write(tmp_path / "test/1.wav", encode(noise(0) + (np.arange(1600) == 1599)))
    assert len(load(tmp_path).utterances) == 6
    write(tmp_path / "test/1.wav", encode(noise(0)))
    with pytest.raises(SenoneError, match=r"test/1.wav: .* same samples as \S*train/1.wav in train"):
        load(tmp_path)


@pytest.mark.parametrize(("layout", "suffix"), [("timit", "wav"), ("atr503", "ad")])
def test_every_kind_of_corpus_is_checked_for_copies(tmp_path, layout, suffix):
    write_tone_corpus(tmp_path, 12, layout=layout)
    settings = CorpusSettings(CorpusName(layout), tmp_path, partial=True)
    corpus = load_corpus(settings)
    assert (UNKNOWN_SPEAKERS in corpus.remarks) == (layout == "atr503")
    shutil.copy(corpus.train[0].audio.path, corpus.dev[0].audio.path)
    load_corpus(settings, faults=(faults := Faults()))
    assert any(f"{suffix}: this dev audio has the same samples" in str(fault) for fault in faults.errors)
