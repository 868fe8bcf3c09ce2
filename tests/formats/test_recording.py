"""A recording is read whole, or refused."""

import io

import numpy as np
import pytest
import soundfile

from senone.core.errors import InputError
from senone.formats.audio import AudioSource
from senone.formats.recording import read_recording
from tests.support.corpora import RATE, tone_utterance, write

SAMPLES, _ = tone_utterance(np.random.default_rng(0))
TAG = b"ID3\3\0\0\0\0\x10\0" + bytes(2047) + b"!"


def encoded(format, coding=None):
    file = io.BytesIO()
    soundfile.write(file, SAMPLES, RATE, coding, format=format)
    return file.getvalue()


def read(folder, data):
    return read_recording(AudioSource(write(folder / "audio", data)), 60)


@pytest.mark.parametrize("format", ["WAV", "NIST", "FLAC", "OGG"])
def test_joined_files_are_refused(format, tmp_path):
    assert len(read(tmp_path, encoded(format)).samples) == len(SAMPLES)
    with pytest.raises(InputError, match=r"files joined|several streams"):
        read(tmp_path, 2 * encoded(format))


def test_a_header_that_the_recorder_never_finished_is_refused(tmp_path):
    data = encoded("WAV")
    with pytest.raises(InputError, match="covers only 2,044 of"):
        read(tmp_path, data[:40] + (2000).to_bytes(4, "little") + data[44:])


def test_a_tagged_mp3_is_refused(tmp_path):
    with pytest.raises(InputError, match="not WAV, SPHERE, FLAC or Ogg"):
        read(tmp_path, TAG + encoded("MP3"))


def test_tags_and_padding_are_no_audio(tmp_path):
    chunk = b"LIST" + (2001).to_bytes(4, "little") + b"x" * 2001 + b"\0"
    wav = encoded("WAV")
    for data in (TAG + encoded("FLAC"), wav + TAG, wav + 2 * chunk, encoded("NIST") + bytes(4096)):
        np.testing.assert_array_equal(read(tmp_path, data).samples, SAMPLES)
