"""Speech beside pauses has the features that it has alone."""

from pathlib import Path

import numpy as np
import pytest

import senone
from senone.features.atr_front_end import AtrFrontEnd
from senone.features.htk_front_end import HtkFrontEnd
from senone.features.passages import speech_features
from senone.features.pauses import find_layout
from senone.formats.audio import Audio, AudioSource, read_audio

RATE, SHIFT = 16000, 160
FILES = sorted(Path(senone.__file__).parent.rglob("*.opus"))
FBANK = HtkFrontEnd("FBANK_D_A_Z", window_size=250_000, z_mean_source=True)
SENTENCES = [read_audio(AudioSource(file)).samples for file in FILES[1:3]]
SENTENCES = [each[: len(each) // SHIFT * SHIFT] for each in SENTENCES]
HISS = np.random.default_rng(0).normal(0, 10, 5 * RATE)
CLICKS = np.where(np.arange(len(HISS)) % 7000, HISS, 3000)
RUMBLE = np.convolve(HISS, 0.98 ** np.arange(300), "same")


def joined(*parts, rate=RATE):
    return Audio(np.concatenate(parts, dtype=np.float32), rate)


def test_ordinary_utterances_keep_htks_values():
    for file in FILES[::8]:
        audio = read_audio(AudioSource(file))
        np.testing.assert_array_equal(speech_features(FBANK, audio), FBANK(audio))


@pytest.mark.parametrize("gain", [1, 0.1, 10])
@pytest.mark.parametrize(
    "pause",
    [HISS, 0 * HISS, CLICKS, RUMBLE, np.full(RATE // 4, 7), HISS[:0]],
    ids=["hiss", "zeros", "clicks", "rumble", "offset", "none"],
)
def test_speech_has_nearly_the_features_that_it_has_alone(pause, gain):
    first, second = SENTENCES
    found = speech_features(FBANK, joined(pause, first, pause, gain * second, pause))
    for sentence, start in ((first, len(pause)), (second, 2 * len(pause) + len(first))):
        alone = FBANK(Audio(sentence, RATE))
        is_loud = alone[:, :20].mean(axis=1) > 0
        shifts = np.abs(found[start // SHIFT :][: len(alone)] - alone)[is_loud]
        assert shifts.max() < 0.7  # 6 dB, since less of the sentence's own silence is in the mean


@pytest.mark.parametrize(
    ("front_end", "rate"),
    [
        (AtrFrontEnd(320), RATE),
        (HtkFrontEnd("MFCC_0_D_A", target_rate=75_000), 22050),
        (HtkFrontEnd("PLP_D"), 8000),
    ],
)
def test_every_frame_keeps_its_time(front_end, rate):
    audio = joined(0 * HISS, SENTENCES[0], HISS[:33333], SENTENCES[1], HISS[:777], rate=rate)
    found, whole = speech_features(front_end, audio), front_end(audio)
    assert found.shape == whole.shape and np.isfinite(found).all()
    # These front ends remove no mean, so most frames of speech stay as they are.
    for half in np.array_split(np.abs(found - whole)[len(whole) // 4 :, :12].max(axis=1), 2):
        assert np.mean(half < 0.5) > 0.4


def test_speech_that_goes_on_is_divided():
    cuts = find_layout(joined(*[SENTENCES[0][8000:-8000]] * 20)).cuts
    assert cuts and np.diff([0, *cuts]).max() < 6000


@pytest.mark.parametrize("length", [400, 561, 3000])
def test_the_shortest_silent_recordings_have_features(length):
    found = speech_features(FBANK, joined(np.zeros(length)))
    assert len(found) == FBANK.num_frames(length, RATE) and np.isfinite(found).all()
