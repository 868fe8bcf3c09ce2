import re
import shutil

import numpy as np
import pytest

from senone.core.errors import SenoneError
from senone.corpora.load import load_corpus
from senone.corpora.settings import CorpusName, CorpusSettings
from senone.formats.audio import read_audio
from tests.support.corpora import (
    TIMIT_LAYOUTS,
    TINY_PHN,
    sphere_bytes,
    timit_speakers,
    wav_bytes,
    write,
    write_timit,
)

CORE = (
    "felc0 mdab0 mwbt0 fpas0 mtas1 mwew0 fpkt0 mjmp0 mlnt0 fjlm0 mlll0 mtls0 "
    "fnlp0 mbpm0 mklt0 fmgd0 mcmj0 mjdh0 fdhc0 mgrt0 mnjm0 fmld0 mjln0 mpam0"
)
FEW = timit_speakers()[:4]
FIRST = "timit/train/dr1/fcjf0/si1027"


def load(root, **keys):
    return load_corpus(CorpusSettings(CorpusName.TIMIT, root, **keys))


def contents(corpus):
    return [[(u.key, u.num_samples, u.segments) for u in part] for part in corpus.splits.values()]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return write_timit(tmp_path_factory.mktemp("whole"), "lower")


@pytest.fixture(scope="module")
def standard(whole):
    return load(whole)


@pytest.fixture
def few(tmp_path):
    return write_timit(tmp_path / "few", "lower", FEW)


def test_standard_split(standard):
    assert (standard.name, standard.is_standard_timit, standard.has_timit_phones) == ("TIMIT", True, True)
    assert [len(part) for part in standard.splits.values()] == [3696, 400, 192]
    assert [len({u.speaker for u in part}) for part in standard.splits.values()] == [462, 50, 24]
    assert list(dict.fromkeys(u.speaker for u in standard.test)) == CORE.split()
    first = standard.train[0]
    assert (first.key, first.speaker, first.region) == ("train-dr1-fcjf0-si1027", "fcjf0", "dr1")
    assert standard.dev[0].key == "test-dr1-faks0-si1027"
    assert first.segments[1][:3] == ("axh", 320 * 625, 480 * 625)
    assert len(standard.phones) == 61 and standard.phones[5:8] == ("ax", "axh", "axr")


@pytest.mark.parametrize("layout", [layout for layout in TIMIT_LAYOUTS if layout != "lower"])
def test_every_layout_gives_the_standard_split(tmp_path, layout, standard):
    corpus = load(write_timit(tmp_path / "train" / "données #1 test" / "sa1", layout))
    assert corpus.is_standard_timit and contents(corpus) == contents(standard)
    for index, utterance in enumerate(corpus.train[:32:8]):
        np.testing.assert_array_equal(read_audio(utterance.audio).samples, np.arange(800) + index)


def test_links_are_followed_once(tmp_path, few):
    (tmp_path / "links").mkdir()
    for name, target in {"a": few, "b": few, "loop": tmp_path / "links"}.items():
        (tmp_path / "links" / name).symlink_to(target)
    assert contents(load(tmp_path / "links", partial=True)) == contents(load(few, partial=True))


def test_nothing_is_written_into_the_corpus(few):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in few.rglob("*")}

    before = stamps()
    load(few, partial=True)
    assert stamps() == before


def test_sa_sentences_mark_the_corpus(whole):
    corpus = load(whole, include_sa=True)
    assert [len(part) for part in corpus.splits.values()] == [4620, 500, 240]
    assert (corpus.name, corpus.is_standard_timit) == ("non-standard TIMIT (with SA)", False)


def test_one_missing_utterance_is_not_timit(tmp_path):
    root = write_timit(tmp_path, "lower")
    for path in (root / "timit/test/dr1/felc0").glob("sx37.*"):
        path.unlink()
    with pytest.raises(SenoneError, match=r"test has 191 utterances, not 192.*felc0.*corpus.partial=true"):
        load(root)
    corpus = load(root, partial=True)
    assert [len(part) for part in corpus.splits.values()] == [3696, 400, 191]
    assert (corpus.name, corpus.is_standard_timit) == ("non-standard TIMIT (partial)", False)


def test_training_speakers_alone_are_split_by_speaker(tmp_path):
    speakers = timit_speakers()[:16]
    corpus = load(write_timit(tmp_path, "nltk", speakers), partial=True)
    names = sorted(speaker for _, _, speaker in speakers)
    assert {u.speaker for u in corpus.dev} == {names[4], names[14]}
    assert {u.speaker for u in corpus.test} == {names[9]}
    assert len(corpus.train) == 13 * 8


def test_a_wrong_root_is_an_error(tmp_path):
    write(tmp_path / "other" / "a.wav", wav_bytes([0]))
    (tmp_path / "empty").mkdir()
    for name, cause in {
        "no": "no such",
        "empty": "no TIMIT",
        "other": "no TIMIT",
        "other/a.wav": "not a",
    }.items():
        with pytest.raises(SenoneError, match=f"{name}: {cause}"):
            load(tmp_path / name, partial=True)


def test_a_speaker_in_training_and_test_is_named(few):
    shutil.copytree(few / "timit/train/dr1/fcjf0", few / "timit/test/dr1/fcjf0")
    with pytest.raises(SenoneError, match="speaker fcjf0 is in more than one folder"):
        load(few, partial=True)


def test_lists_may_not_share_a_speaker(few):
    dev = write(few / "dev.txt", "train-dr1-fcjf0-si1027\n")
    with pytest.raises(SenoneError, match=r"speaker fcjf0 is in both train .* and dev"):
        load(few, partial=True, dev_list=dev)


@pytest.mark.parametrize(
    "text",
    [
        TINY_PHN.replace("ax-h", "axh"),
        "\ufeff" + TINY_PHN.replace("\n", " \r\n\r\n").replace(" ", "\t").rstrip(),
    ],
)
def test_other_spellings_of_a_label_file(few, text):
    clean = contents(load(few, partial=True))
    write(few / f"{FIRST}.phn", text)
    assert contents(load(few, partial=True)) == clean


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".phn", None, "si1027.wav: it has no labels: si1027.phn is missing"),
        (".wav", None, "si1027.phn: it has no audio: si1027.wav is missing"),
        (".wav", wav_bytes(range(400), 8000), "si1027.wav: the sample rate is 8000 Hz, expected 16000 Hz"),
        (".wav", wav_bytes(range(1600), channels=2), "si1027.wav: found 2 channels, expected 1"),
        (".wav", wav_bytes([]), "si1027.wav: the audio has no samples"),
        (".wav", sphere_bytes(range(800))[:-2], "si1027.wav: truncated"),
        (".wav", sphere_bytes([0], extra="sample_coding -s20 pcm,embedded-shorten\n"), "embedded-shorten"),
        (".phn", "0 400 h#\n\n400 800 zz\n", "si1027.phn:3: unknown phone 'zz'"),
        (".phn", "0 400 h#\n400 300 aa\n", "si1027.phn:2: the label 'aa' ends at"),
        (".phn", "0 400 h#\n400 8000 aa\n", "si1027.phn:2: the labels end at 0.5 s"),
        (".phn", "0 400 h#\n200 800 aa\n", "si1027.phn:2: this label starts 0.0125 s before"),
        (".phn", "", "si1027.phn: there are no labels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_name_file_and_cause(few, suffix, content, message):
    path = few / f"{FIRST}{suffix}"
    path.unlink() if content is None else write(path, content)
    with pytest.raises(SenoneError, match=re.escape(message)):
        load(few, partial=True)


def test_all_faults_come_in_one_pass(few):
    (few / f"{FIRST}.phn").unlink()
    write(few / "timit/train/dr1/fcjf0/sx37.wav", b"text")
    write(few / "timit/train/dr1/fdaw0/sx37.phn", "0 800 zz")
    with pytest.raises(SenoneError, match="3 faults"):
        load(few, partial=True)


@pytest.mark.parametrize(("size", "schwa"), [(48, "ax"), (39, "ah")])
def test_phones_are_folded_for_training_and_the_references_are_kept(whole, standard, size, schwa):
    corpus = load(whole, phone_set=size)
    assert (len(corpus.phones), corpus.is_standard_timit) == (size, True)
    first = corpus.train[0]
    assert [segment[:3] for segment in first.segments] == [
        ("sil", 0, 320 * 625),
        (schwa, 320 * 625, 480 * 625),
        ("sil", 480 * 625, 790 * 625),  # with the time of the deleted q
    ]
    assert first.own_segments == standard.train[0].segments


def test_another_phone_set_is_refused(few):
    with pytest.raises(SenoneError, match="phoneSet is 61, 48 or 39, not 40"):
        load(few, phone_set=40)
