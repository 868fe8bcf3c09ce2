"""The finished runs under `tests/stored_runs`, and what they recognised."""

from functools import cache
from pathlib import Path

import senone
from senone.core.plain import from_plain
from senone.corpora.load import load_corpus
from senone.corpora.settings import CorpusSettings
from senone.formats.label_file import entry_labels
from senone.formats.mlf import read_mlf
from senone.formats.scp import key_of
from senone.pipeline.runs.folder import stored_settings

STORED = Path(__file__).parents[1] / "stored_runs"
DNN, CTC, GMM = (STORED / "v1" / name for name in ("dnn", "ctc", "gmm"))

opened = cache(senone.load)


def segments_in(mlf):
    return {key_of(entry.name): entry_labels(mlf, entry).segments for entry in read_mlf(mlf)}


def segments_of(intervals):
    return tuple(interval.segment for interval in intervals)


def assert_recognises_as_the_run_did(folder):
    dev = load_corpus(from_plain(CorpusSettings, stored_settings(folder)["corpus"])).dev
    found = senone.load(folder).recognize_all(utterance.audio.path for utterance in dev)
    hypotheses = {utterance.key: segments_of(each.phones) for utterance, each in zip(dev, found, strict=True)}
    assert hypotheses == segments_in(folder / "dev.hypotheses.mlf")
