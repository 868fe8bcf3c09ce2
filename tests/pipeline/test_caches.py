"""Cached stages follow their inputs and outlive damage, and a machine's refusals are named."""

import os
import resource
import subprocess
import sys
from contextlib import contextmanager

import jax
import numpy as np
import pytest

from senone.core.progress import SILENT
from senone.corpora.load import load_corpus
from senone.corpora.settings import CorpusName, CorpusSettings
from senone.features.htk_front_end import HtkFrontEnd
from senone.formats.audio import read_audio
from senone.pipeline.stages.features import FeatureArchive
from tests.support.commands import assert_same_run, fails, senone
from tests.support.corpora import wav_bytes, write_tone_corpus

FBANK = HtkFrontEnd(target_kind="FBANK", target_rate=100_000)


@pytest.fixture
def root(tmp_path):
    write_tone_corpus(tmp_path / "corpus", 10)
    return tmp_path / "corpus"


@pytest.fixture
def run(root, tmp_path):
    corpus = ["corpus=folder", f"corpus.root={root}", "alignment=split"]
    return lambda out: ["run", *corpus, "model.layerSizes=16", "SGD.maxEpochs=1", f"out={tmp_path / out}"]


def dev_features(root, front_end=FBANK):
    return FeatureArchive(load_corpus(CorpusSettings(CorpusName.FOLDER, root)), "dev", front_end, SILENT)


def dev_set(root):
    return dev_features(root).utterances


def assert_cache_gives_fresh_features(root, front_end):
    (utterance,) = dev_set(root)
    (cached,) = dev_features(root, front_end).all_frames()
    np.testing.assert_array_equal(cached, front_end(read_audio(utterance.audio)))


def test_features_follow_their_settings(root):
    assert_cache_gives_fresh_features(root, FBANK)
    assert_cache_gives_fresh_features(
        root, HtkFrontEnd(target_kind="FBANK", target_rate=100_000, preem_coef=0.5)
    )


def test_features_follow_audio_that_kept_its_size_and_date(root):
    assert_cache_gives_fresh_features(root, FBANK)
    path = dev_set(root)[0].audio.path
    before, samples = path.stat(), read_audio(dev_set(root)[0].audio).samples
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # some disks count whole seconds
        path.write_bytes(wav_bytes(samples // 2))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_cache_gives_fresh_features(root, FBANK)


def test_features_with_one_wrong_byte_are_made_again(root):
    with dev_features(root).make().scp_file.with_name("features.htk").open("r+b") as file:
        file.seek(100)
        file.write(b"\x01")
    assert_cache_gives_fresh_features(root, FBANK)


def test_a_damaged_compilation_is_made_again(tmp_path):
    script = """
import jax
from senone.core.cache import cache_home
from senone.runtime.compilation_cache import keep_compilations

keep_compilations()
double = jax.jit(lambda x: 2 * x)
double(2)
(entry,) = (cache_home() / "compilations").iterdir()
entry.write_bytes(entry.read_bytes()[:20])
jax.clear_caches()
print(double(2), entry.stat().st_size > 20)
"""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "JAX_PLATFORMS": "cpu"}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == "4 True\n" and "Warning" not in done.stderr, done.stderr


@contextmanager
def room_for(num_bytes):
    """The system refuses to make a file larger than this, in mid-write, as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (num_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.filterwarnings("ignore:Error writing persistent compilation cache")
def test_a_full_disk_is_named_and_the_same_command_then_finishes(run, capsys, tmp_path):
    with room_for(30_000):
        assert "features.htk: file too large" in fails(capsys, *run("full"))
    senone(*run("roomy"))
    with room_for(30_000):
        assert "safetensors: file too large" in fails(capsys, *run("full"))
    senone(*run("full"))
    assert_same_run(tmp_path / "full", tmp_path / "roomy")
    assert not list(tmp_path.rglob("*.partial"))
    assert "features: 11 frames of 72 values make 792" in capsys.readouterr().out


def test_a_folder_that_cannot_be_written_is_named(run, capsys, tmp_path):
    (tmp_path / "file").touch()
    assert f"{tmp_path}/file/run: not a directory" in fails(capsys, *run("file/run"))


def test_a_missing_gpu_is_named(run, capsys):
    if jax.default_backend() == "gpu":
        pytest.skip("needs a machine without a GPU")
    assert "device=gpu was asked for" in fails(capsys, *run("run"), "device=gpu")
