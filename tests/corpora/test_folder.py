import re
import shutil

import pytest

from senone.core.errors import SenoneError
from senone.corpora.bundled_sample import SAMPLE_FOLDER
from senone.corpora.load import load_corpus
from senone.corpora.settings import CorpusName, CorpusSettings, TimeUnit
from senone.formats.audio import read_audio
from senone.formats.label_file import LabelFormat
from tests.support.corpora import label_text, wav_bytes, write, write_tone_corpus

SECOND = wav_bytes([0] * 16000)


def load(root, **keys):
    return load_corpus(CorpusSettings(CorpusName.FOLDER, root, **keys))


def keys_of(utterances):
    return [utterance.key for utterance in utterances]


def phones_by_key(corpus):
    return {utterance.key: " ".join(utterance.phones) for utterance in corpus.utterances}


def assert_true_to(corpus, truth):
    got = [[s[:3] for s in u.segments] for u in sorted(corpus.utterances, key=lambda u: u.key)]
    assert got == [[(phone, start * 625, end * 625) for start, end, phone in rows] for rows in truth]


@pytest.fixture
def truth(tmp_path):
    return write_tone_corpus(tmp_path, 20)


def test_every_tenth_utterance_is_held_out(tmp_path, truth):
    corpus = load(tmp_path)
    assert (keys_of(corpus.dev), keys_of(corpus.test)) == (["u004", "u014"], ["u009", "u019"])
    assert corpus.phones == ("aa", "iy", "m", "r", "s", "sil", "t")
    assert corpus.is_timed and not corpus.has_timit_phones
    assert [remark.partition(",")[0] for remark in corpus.remarks] == ["The speakers are unknown"]
    assert_true_to(corpus, truth)


def test_tiny_corpora(tmp_path):
    write_tone_corpus(tmp_path, 2)
    with pytest.raises(SenoneError, match="too few utterances"):
        load(tmp_path)
    write_tone_corpus(tmp_path, 3, timed=False)
    corpus = load(tmp_path)
    assert [keys_of(part) for part in corpus.splits.values()] == [["u000"], ["u001"], ["u002"]]
    assert not corpus.is_timed


def esps_text(rows):
    return "signal x\nnfields 1\n#\n" + "".join(f"{end / 16000} 125 {phone}\n" for _, end, phone in rows)


@pytest.mark.parametrize(
    ("suffix", "text", "keys"),
    [
        (".PHN", lambda rows: label_text(rows, 16000), {}),
        (".lab", esps_text, {}),
        (".lab", lambda rows: label_text(rows, 16000), {"label_format": LabelFormat.TIMIT}),
        (".lab", lambda rows: label_text(rows, 1), {"time_unit": TimeUnit.SECONDS}),
    ],
)
def test_label_formats(tmp_path, truth, suffix, text, keys):
    shutil.rmtree(tmp_path / "lab")
    for index, rows in enumerate(truth):
        write(tmp_path / "some" / "where" / f"U{index:03}{suffix}", text(rows))
    assert_true_to(load(tmp_path, **keys), truth)


def test_an_mlf_in_place_of_label_files(tmp_path, truth):
    entries = [f'"*/u{index:03}.rec"\n{label_text(rows)}.\n' for index, rows in enumerate([*truth, truth[0]])]
    mlf = write(tmp_path / "all.mlf", "#!MLF!#\n" + "".join(reversed(entries)))
    corpus = load(tmp_path, mlf=(mlf,))
    assert_true_to(corpus, truth)
    assert "no audio: 1 utterances" in corpus.remarks[0]
    write(mlf, "#!MLF!#\n" + "".join(entries + entries[:1]))
    with pytest.raises(SenoneError, match=r"u000.wav: cannot tell .*all.mlf:2, .*all.mlf:212"):
        load(tmp_path, mlf=(mlf,))


@pytest.mark.parametrize(("audio", "labels"), [("wav/{}", "lab/{}"), ("{}/wav", "{}/lab"), ("{}", "{}")])
def test_equal_names_in_different_folders(tmp_path, audio, labels):
    for speaker in ("ann", "bo", "zoë x"):
        write(tmp_path / audio.format(speaker) / "1.wav", SECOND)
        write(tmp_path / labels.format(speaker) / "1.lab", speaker[0])
    found = phones_by_key(load(tmp_path))
    assert {key.replace("-wav", ""): phones for key, phones in found.items()} == {
        "ann-1": "a",
        "bo-1": "b",
        "zoë_x-1": "z",
    }


def test_keys_are_safe_and_distinct(tmp_path):
    names = ["a b", "a=b", "a_b", "a_b-1", 'x"[0,1]', "v1.2", "-S", "Q", "q"]
    for index, name in enumerate(names):
        write(tmp_path / f"{name}.wav", SECOND)
        write(tmp_path / f"{name}.lab", f"p{index}")
    corpus = load(tmp_path)
    assert len({key.lower() for key in keys_of(corpus.utterances)}) == len(names)
    for utterance in corpus.utterances:
        assert re.fullmatch(r"\w[\w-]*", utterance.key)
        assert utterance.phones == (f"p{names.index(utterance.audio.path.stem)}",)


def test_two_sets_of_labels_need_a_choice(tmp_path, truth):
    shutil.copytree(tmp_path / "lab", tmp_path / "lab2")
    with pytest.raises(SenoneError, match=r"cannot tell which .*corpus.labelFolder"):
        load(tmp_path)
    assert_true_to(load(tmp_path, label_folder=tmp_path / "lab2"), truth)


def test_files_without_a_partner(tmp_path, truth):
    (tmp_path / "lab/u001.lab").unlink()
    (tmp_path / "wav/u002.wav").unlink()
    with pytest.raises(SenoneError, match=r"(?s)u001.lab is missing.*u002.lab: it has no audio"):
        load(tmp_path)
    corpus = load(tmp_path, partial=True)
    assert len(corpus.utterances) == 18
    assert "u001.wav" in corpus.remarks[0] and "u002.lab" in corpus.remarks[1]


def test_the_odd_sample_rate_is_the_fault(tmp_path, truth):
    write(tmp_path / "wav/u000.wav", wav_bytes([0] * 8000, 8000))
    with pytest.raises(SenoneError, match=r"^\S*u000.wav: the sample rate is 8000 Hz, expected 16000"):
        load(tmp_path)


def test_odd_times(tmp_path, truth):
    write(tmp_path / "lab/u000.lab", label_text(truth[0][:2] + truth[0][3:]))
    assert "gaps" in load(tmp_path).remarks[0]
    write(tmp_path / "lab/u000.lab", label_text(truth[0], 16000))
    write(tmp_path / "lab/u001.lab", label_text(truth[1]) + "aa\n")
    with pytest.raises(SenoneError, match=r"(?s)u000.lab:8: .*corpus.timeUnit.*u001.lab:9: .*time all"):
        load(tmp_path)


def test_timits_phones_are_recognised_but_the_corpus_is_not_timit(tmp_path):
    write_tone_corpus(tmp_path / "TIMIT", 12, layout="timit")
    corpus = load(tmp_path / "TIMIT", speaker_folders=True)
    assert (corpus.name, corpus.has_timit_phones, corpus.is_standard_timit) == (
        "own corpus (TIMIT)",
        True,
        False,
    )
    assert [len({u.speaker for u in part}) for part in corpus.splits.values()] == [1, 1, 1]


def test_lists(tmp_path, truth):
    train = write(tmp_path / "train.txt", f"\ufeffu007\r\n\r\nwav\\u001.wav \r\n{tmp_path}/wav/u002")
    dev = write(tmp_path / "dev.txt", "U003.WAV\n")
    corpus = load(tmp_path, train_list=train, dev_list=dev)
    assert [keys_of(part) for part in corpus.splits.values()] == [["u007", "u001", "u002"], ["u003"]]
    assert "no list: 16 utterances" in corpus.remarks[0]
    corpus = load(tmp_path, test_list=dev)
    assert (len(corpus.train), keys_of(corpus.dev), keys_of(corpus.test)) == (17, ["u005", "u015"], ["u003"])
    write(dev, "nobody\nu001\n")
    with pytest.raises(
        SenoneError, match=r"(?s)dev.txt:1: no utt.*dev.txt:2: the utterance u001 .*train.txt:3"
    ):
        load(tmp_path, train_list=train, dev_list=dev)


@pytest.mark.parametrize(
    "text",
    [
        "<s> A GO </s> (u000)\nGO (wav/u001)\nA(2) (u002)\n",
        "u000 A GO\nu001.wav\tGO\nu002 A\n",
        '#!MLF!#\n"*/u000.lab"\nA\nGO\n.\n"*/u001.lab"\nGO\n.\n"*/u002.lab"\nA\n.\n',
    ],
)
def test_word_transcripts(tmp_path, text):
    write_tone_corpus(tmp_path, 3)
    words = write(tmp_path / "words", text)
    dictionary = write(tmp_path / "dict", "A ah\nA(2) ey\nGO g ow\n")
    corpus = load(tmp_path, transcripts=(words,), dictionary=(dictionary,))
    assert phones_by_key(corpus) == {"u000": "sil ah g ow sil", "u001": "sil g ow sil", "u002": "sil ah sil"}
    assert corpus.train[0].words == ("A", "GO") and not corpus.is_timed
    assert [each.models for each in corpus.dictionary["A"]] == [("ah",), ("ey",)]
    assert "ey" in corpus.phones
    fillers = write(tmp_path / "fillers", "<s> SIL\n</s> SIL\n")
    assert load(tmp_path, transcripts=(words,), dictionary=(dictionary, fillers)).test[0].phones[0] == "SIL"
    write(dictionary, "A ah\n")
    with pytest.raises(SenoneError, match=r"words:\d: corpus.dictionary lacks 'GO'"):
        load(tmp_path, transcripts=(words,), dictionary=(dictionary,))


def test_the_bundled_sample():
    corpus = load_corpus(CorpusSettings())
    assert [len(part) for part in corpus.splits.values()] == [128, 16, 16]
    assert "sample" in corpus.name and "TIMIT=" in corpus.remarks[0]
    assert len(read_audio(corpus.train[0].audio).samples) == corpus.train[0].num_samples == 257_278
    assert sum(path.stat().st_size for path in SAMPLE_FOLDER.iterdir()) < 5_000_000


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"name": CorpusName.TIMIT}, "corpus=timit needs corpus.root"),
        ({"root": SAMPLE_FOLDER}, "corpus.root does not apply to corpus.name=sample"),
        ({"name": CorpusName.FOLDER, "include_sa": True}, "corpus.includeSA does not apply"),
        ({"name": CorpusName.FOLDER, "transcripts": ("a",)}, "go together"),
        ({"name": CorpusName.FOLDER, "mlf": ("a",), "time_unit": TimeUnit.HTK}, "from one place"),
    ],
)
def test_settings_that_would_be_ignored_are_refused(keys, message):
    with pytest.raises(SenoneError, match=message):
        CorpusSettings(**keys)


def test_a_phone_in_two_unicode_forms_is_not_taken_for_two(tmp_path):
    write_tone_corpus(tmp_path, 3)
    write(tmp_path / "lab/u000.lab", "\u00e3\n")
    write(tmp_path / "lab/u001.lab", "a\u0303\n")
    with pytest.raises(SenoneError, match=r"two Unicode spellings, 'a\\u0303' in u001 and '\\xe3' in u000"):
        load(tmp_path)


def test_a_root_with_too_many_files_is_refused(tmp_path, monkeypatch):
    write_tone_corpus(tmp_path, 3)
    monkeypatch.setattr("senone.corpora.walk.MAX_ENTRIES", 5)
    with pytest.raises(SenoneError, match="holds over 5 files; give the corpus's own folder"):
        load(tmp_path)
