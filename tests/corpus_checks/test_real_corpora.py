"""The corpus loaders on real speech, and against CNTK's own TIMIT lists."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from senone.corpora.load import load_corpus
from senone.corpora.settings import CorpusName, CorpusSettings
from tests.support.corpora import TINY_PHN, wav_bytes, write

pytestmark = pytest.mark.skipif("SENONE_CORPORA" not in os.environ, reason="needs SENONE_CORPORA")
CORPORA = Path(os.environ.get("SENONE_CORPORA", ""))


def sizes(corpus):
    return [len(part) for part in corpus.splits.values()]


def cntk_frames(name):
    lines = (CORPORA / f"cntk-timit/TIMIT.{name}.scp.fbank.fullpath.rnn").read_text().split()
    return {line.partition(".")[0]: int(line.rpartition(",")[2][:-1]) + 1 for line in lines}


def test_keys_order_and_phones_are_cntks(tmp_path):
    lists = [list(cntk_frames(name)) for name in ("train", "dev", "core")]
    for index, key in enumerate(key for keys in lists for key in keys):
        write(tmp_path / f"{key.upper().replace('-', '/')}.WAV", wav_bytes(range(index, index + 800)))
        write(tmp_path / f"{key.upper().replace('-', '/')}.PHN", TINY_PHN)
    corpus = load_corpus(CorpusSettings(CorpusName.TIMIT, tmp_path))
    assert [[u.key for u in part] for part in corpus.splits.values()] == lists
    states = (CORPORA / "cntk-timit/TIMIT.statelist").read_text().split()
    assert [f"{phone}_s2" for phone in corpus.phones] == states[::3]


def test_the_timit_sample_joins_cntks_lists():
    corpus = load_corpus(CorpusSettings(CorpusName.TIMIT, CORPORA / "timit-sample", partial=True))
    assert sizes(corpus) == [104, 16, 8]
    frames = cntk_frames("train")
    assert all(frames[u.key] == (u.num_samples - 400) // 160 + 1 for u in corpus.utterances)


def test_festvox_ru_and_the_sample_cut_from_it():
    corpus = load_corpus(CorpusSettings(CorpusName.FOLDER, CORPORA / "festvox-ru"))
    assert sizes(corpus) == [496, 62, 62]
    assert (len(corpus.phones), sum(len(u.segments) for u in corpus.test)) == (51, 5552)
    originals = {u.key: (u.num_samples, u.segments) for u in corpus.utterances}
    sample = {u.key: (u.num_samples, u.segments) for u in load_corpus(CorpusSettings()).utterances}
    assert sample == dict(sorted(originals.items())[:160])


def test_an4_from_words():
    etc = CORPORA / "an4/etc"
    settings = CorpusSettings(
        CorpusName.FOLDER,
        CORPORA / "an4",
        transcripts=(etc / "an4_train.transcription", etc / "an4_test.transcription"),
        dictionary=(etc / "an4.dic", etc / "an4.filler"),
        test_list=etc / "an4_test.fileids",
    )
    corpus = load_corpus(settings)
    assert (len(corpus.train) + len(corpus.dev), len(corpus.test)) == (948, 130)
    for each in (corpus, load_corpus(replace(settings, test_list=None))):
        train, dev, test = ({u.key.split("-")[1] for u in part} for part in each.splits.values())
        assert len(train) + len(dev) + len(test) == len(train | dev | test) == 84
    assert list(corpus.phones) == sorted((etc / "an4.phone").read_text().split())
    assert (corpus.test[3].words, corpus.test[3].phones) == (("GO",), ("SIL", "G", "OW", "SIL"))
