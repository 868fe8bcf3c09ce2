"""Labels and dictionaries are read as their writers meant them, or refused by line."""

import numpy as np
import pytest

from senone.core.errors import SenoneError
from senone.corpora.load import load_corpus
from senone.corpora.settings import CorpusName, CorpusSettings
from senone.corpora.transcripts import read_dictionaries
from senone.formats.htk_strings import quote_string
from senone.formats.label_file import read_labels
from senone.formats.label_store import LabelStore
from senone.formats.mlf import write_mlf
from senone.reader.label_index import read_runs
from senone.reader.settings import LabelStream
from tests.support.corpora import label_text, wav_bytes, write

AWKWARD_LINE = r"""r r\ r` r\` a "a 'a 'a' A a_s2 a[2] k-a+t |\|\ r\_0 r_0 6 . é"""
AWKWARD = AWKWARD_LINE.split()


def corpus_of(root, *texts, suffix=".lab", **keys):
    """Each text labels two seconds of audio, and the last is repeated to make three utterances."""
    for index, text in enumerate([*texts, *[texts[-1]] * (3 - len(texts))]):
        write(root / f"u{index}.wav", wav_bytes(np.arange(32000) % (50 + index)))
        write(root / f"u{index}{suffix}", text)
    return load_corpus(CorpusSettings(CorpusName.FOLDER, root, **keys))


def timed(*phones, start=0, end=32000):
    bounds = np.linspace(start, end, len(phones) + 1).astype(int).tolist()
    return label_text(list(zip(bounds, bounds[1:], phones, strict=False)))


@pytest.mark.parametrize("place", [".lab", ".phn", "mlf"])
@pytest.mark.parametrize(
    "text",
    ["sil k a t sil", "sil\nk a t\n\ns\ta t\nsil", "6 2 n a 9", "12 7 33 5 9", "3 4 5 6\n7 8 9 1", "5\n7\n5"],
)
def test_every_untimed_name_is_a_phone(tmp_path, place, text):
    entries = "".join(f'"*/u{index}.lab"\n{text}\n.\n' for index in range(3))
    keys = {"mlf": (write(tmp_path / "all.mlf", f"#!MLF!#\n{entries}"),)} if place == "mlf" else {}
    corpus = corpus_of(tmp_path, text, suffix=".txt" if keys else place, **keys)
    assert [each.phones for each in corpus.utterances] == [tuple(text.split())] * 3


@pytest.mark.parametrize(
    "text",
    ["k -1.5 CAT\na -2.5\n", "0 100000 k CAT\n100000 20000000 a\n", "0 k\n100000 a\n", "k a\n///\nt\n"],
)
def test_scores_words_and_alternatives_are_not_phones(tmp_path, text):
    assert corpus_of(tmp_path, text).phones == ("a", "k")


def test_htks_tools_keep_their_own_reading(tmp_path):
    file = write(tmp_path / "a.lab", "k cat\nr\\`\n")
    assert LabelStore().find(str(file)).names == ["k", "r`"]


@pytest.mark.parametrize(
    "text",
    [AWKWARD_LINE, timed(*AWKWARD), timed(*map(quote_string, AWKWARD))],
    ids=["untimed", "timed", "as HTK writes"],
)
def test_every_spelling_is_its_own_phone(tmp_path, text):
    assert read_labels(write(tmp_path / "a.lab", text)).names == AWKWARD


def test_every_spelling_comes_back_from_a_runs_own_mlf(tmp_path):
    write_mlf(tmp_path / "a.mlf", [("a.lab", AWKWARD)])
    stream = LabelStream(label_mapping_file=tmp_path / "list", phone_boundaries=True)
    [runs] = read_runs([tmp_path / "a.mlf"], stream, AWKWARD, ["a"])
    assert runs.ids.tolist() == list(range(len(AWKWARD)))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["a\nk", 'k\n"a"'], r'u1.lab:2: "a" here and a at \S*u0.lab:1'),
        ([timed('"a b"')], "u0.lab:1: .* has a space"),
        (["k CAT\na\nt\nsil"], "u0.lab:1: CAT may be the next label, or the word"),
        ([timed("sil k a t sil")], "u0.lab:1: several phones share"),
        ([timed("sil", "k a", "a k")], "u0.lab:2: several phones share"),
        (["0 21 sil\n21 200 k"], "u0.lab:2: .*right unit"),
        (["0 21 4 4\n21 200 5 5"], "u0.lab:2: .*right unit"),
        (["sil 0 21\nk 21 200"], "u0.lab:1: expected"),
        *(
            ([timed("a", "k", end=32000 * share)], f"u0.lab:2: in 3 of 3 files .* about {percent}%.*unit")
            for share, percent in [(1 / 3, 33), (1 / 2, 50), (16 / 22.05, 73), (44.1 / 48, 92)]
        ),
        ([timed("a", start=24000)], "u0.lab:1: in 3 of 3 files .* about 25%"),
    ],
)
def test_doubtful_labels_are_refused_by_line(tmp_path, texts, message):
    with pytest.raises(SenoneError, match=message):
        corpus_of(tmp_path, *texts)


def test_long_unlabelled_stretches_are_named(tmp_path):
    gap = timed("a", end=8000) + timed("k", start=24000)
    texts = [timed("a", end=8000), timed("a", start=12000), gap, *[timed("a", "k")] * 4]
    stretches = "u0 from 0.50 to 2.00 s, u2 from 0.50 to 1.50 s, u1 from 0.00 to 0.75 s."
    assert any(remark.endswith(stretches) for remark in corpus_of(tmp_path, *texts).remarks)


def pronunciations(tmp_path, text):
    dictionary = read_dictionaries([write(tmp_path / "dict", text)], ())
    return {word: [" ".join(each.models) for each in variants] for word, variants in dictionary.items()}


@pytest.mark.parametrize(
    "text",
    [
        "one\t0.99\t0.14\t1.0\t1.3\tw a n\none\t1\t0.0\t1\t1\th w a n\ntwo\tt u\n",
        "one\t1\t0\t1\t1\tw a n\none\t1\t0\t1\t1\th w a n\ntwo\t1\t0\t1\t1\tt u\n",
        "one 1.0 w a n\none 1e-2 h w a n\ntwo 1 t u\n",
        "one 1 w a n #1\none 1 h w a n\ntwo 1 t u\n",
        ";;; # CMUdict\none  w a n # number, 1\n;;; more\none(2) h w a n #rare\n# end\ntwo t u #\n",
        "one [1] w a n\none (2) [] 0.5 h w a n\ntwo [TWO] 1.0 t u\n",
        "\ufeffone\tw\ta\tn\r\none\th w a n \r\n\r\ntwo\tt u",
    ],
)
def test_dictionaries_as_people_have_them(tmp_path, text):
    assert pronunciations(tmp_path, text) == {"one": ["w a n", "h w a n"], "two": ["t u"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("oel 2 l\ner 1 6 a 6\n", {"oel": ["2 l"], "er": ["1 6 a 6"]}),
        ("oel 0.5 2 l\nx 1.0 1 9\n", {"oel": ["2 l"], "x": ["1 9"]}),
        ("a 3 4 5 6\nb 1 7\n", {"a": ["3 4 5 6"], "b": ["1 7"]}),
        ("'em \"a r\\ m\n#SHARP r\\` r`\n", {"'em": ['"a r\\ m'], "#SHARP": ["r\\` r`"]}),
        ("new\tn u\nnew york\tn u y\n<s>\t[]\n", {"new": ["n u"], "new york": ["n u y"], "<s>": [""]}),
    ],
)
def test_odd_words_and_phones(tmp_path, text, expected):
    assert pronunciations(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("two", "no phones"),
        ("two 0.9 0.1 1.0 1.0", "no phones"),
        ("two [2] # to do", "no phones"),
        ("two t u 0.5", "0.5 is no phone"),
        ("two 0,5 t u", "0,5 is no phone"),
        ("two 1.5 t u", "at most 1"),
        ("two 1 t u", "a probability or a phone"),
        ("two t u # w a n", "phones follow the #"),
        ("two [2 t u", "lacks its ]"),
        ('two t "a"', '"a" here and a at'),
    ],
)
def test_doubtful_dictionary_lines_are_refused(tmp_path, line, message):
    with pytest.raises(SenoneError, match=f"dict:2: .*{message}"):
        pronunciations(tmp_path, f"one w a n\n{line}\n")


def test_a_spoken_word_cannot_be_silent(tmp_path):
    words = write(tmp_path / "words", "u0 one\nu1 one two\nu2 one\n")
    dictionary = write(tmp_path / "dict", "one w a n\ntwo []\n")
    with pytest.raises(SenoneError, match=r"words:2: corpus.dictionary has no phones for 'two'"):
        corpus_of(tmp_path, "", suffix=".txt", transcripts=(words,), dictionary=(dictionary,))
