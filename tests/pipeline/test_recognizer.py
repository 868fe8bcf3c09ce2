"""`senone.load`: recognising and aligning tones, whose true times are known."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from senone import SenoneError
from senone.core.progress import SILENT
from senone.features.resampling import resampled
from senone.formats.audio import Audio, AudioSource
from senone.pipeline.stages.features import FeatureArchive
from senone.pipeline.systems.system import System
from senone.training import inference
from tests.support.corpora import RATE, tone_utterance, wav_bytes, write
from tests.support.stored_runs import CTC, DNN, GMM, opened, segments_in, segments_of

SAMPLES, ROWS = tone_utterance(np.random.default_rng(5))
PHONES = [phone.replace("h#", "sil") for _, _, phone in ROWS]
STARTS = np.array([start / RATE for start, _, _ in ROWS])


def labels(intervals):
    return [each.label for each in intervals]


def at_rate(samples, rate):
    """By the Fourier series, which has nothing in common with the product's filter."""
    count = len(samples) * rate // RATE
    return np.fft.irfft(np.fft.rfft(samples / 32768), count) * count / len(samples)


def test_importing_the_package_loads_no_jax():
    subprocess.run([sys.executable, "-c", "import senone, sys; assert 'jax' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("format", "coding", "rate", "channels"),
    [
        ("WAV", "PCM_16", 44100, 2),
        ("WAV", "FLOAT", 22050, 1),
        ("FLAC", "PCM_24", 48000, 2),
        ("NIST", "PCM_16", 32000, 2),
        ("OGG", "VORBIS", 48000, 1),
    ],
)
def test_any_format_rate_and_number_of_channels(format, coding, rate, channels, tmp_path):
    samples = at_rate(SAMPLES, rate)
    # A tone in opposite phases on the two channels is gone only from their mean.
    other = 0.3 * np.sin(np.arange(len(samples)) / 5)
    samples = np.column_stack([samples + other, samples - other]) if channels == 2 else samples
    soundfile.write(tmp_path / "audio", samples, rate, coding, format=format)
    for found in (opened(DNN).recognize(tmp_path / "audio"), opened(DNN).recognize(samples, rate)):
        assert labels(found.phones) == PHONES
        np.testing.assert_allclose([each.start for each in found.phones], STARTS, atol=0.035)
        assert found.seconds == pytest.approx(len(SAMPLES) / RATE, abs=1e-4)


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 96000])
def test_resampling_keeps_tones_in_place_and_lets_no_alias_in(rate):
    times = np.arange(rate // 4) / rate
    samples = np.sin(2 * np.pi * 3300 * times) + (rate > 20000) * np.sin(2 * np.pi * 8020 * times)
    found = resampled(Audio(samples.astype(np.float32), rate), RATE).samples
    expected = np.sin(2 * np.pi * 3300 * np.arange(len(found)) / RATE)
    np.testing.assert_allclose(found[300:-300], expected[300:-300], atol=1e-3)


def test_telephone_audio_is_remarked_on_once(caplog):
    for _ in range(2):
        opened(DNN).features(SAMPLES[::2], 8000)
    assert caplog.text.count("8000 Hz lacks high frequencies") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((SAMPLES,), "give its sample rate"),
        ((DNN / "u009.wav", RATE), "has its own sample rate"),
        ((SAMPLES.astype(float), RATE), "full scale is 1"),
        ((np.full(999, np.nan), RATE), "a sample is nan"),
        ((SAMPLES[None], RATE), r"\[samples, channels\]"),
        ((SAMPLES[:0], RATE), "no samples"),
        ((SAMPLES[:9], RATE), "the array: "),
        ((SAMPLES, 0), "whole number of Hz"),
        ((SAMPLES, 1), "the limit is 60"),
    ],
)
def test_bad_recordings_are_explained(arguments, cause):
    with pytest.raises(SenoneError, match=cause):
        opened(DNN).recognize(*arguments)


@pytest.mark.parametrize("run", [DNN, CTC, GMM], ids=lambda run: run.name)
def test_a_file_gives_the_runs_hypothesis_in_any_list(run, tmp_path):
    longer, bad = (
        write(tmp_path / "long.wav", wav_bytes(np.tile(SAMPLES, 3))),
        write(tmp_path / "bad.wav", "?"),
    )
    first, _, error, last = opened(run).recognize_all([run / "u009.wav", longer, bad, run / "u009.wav"])
    assert first == last
    assert segments_of(first.phones) == segments_in(run / "test.hypotheses.mlf")["u009"]
    assert "bad.wav: not WAV" in str(error)


def test_words_are_the_runs_own():
    found = opened(GMM).recognize(GMM / "u009.wav", words=True)
    assert segments_of(found.words) == segments_in(GMM / "test.words.hypotheses.mlf")["u009"]
    with pytest.raises(SenoneError, match="knows no words"):
        opened(DNN).recognize(SAMPLES, RATE, words=True)


def test_windows_over_a_long_recording_join_up(monkeypatch):
    samples = np.tile(SAMPLES, 7)
    whole = opened(CTC).scores(samples, RATE)
    for name, frames in (("MAX_WHOLE_FRAMES", 0), ("_WINDOW_FRAMES", 144), ("_MARGIN_FRAMES", 120)):
        monkeypatch.setattr(inference, name, frames)
    np.testing.assert_allclose(opened(CTC).scores(samples, RATE), whole, atol=0.05)


@pytest.mark.parametrize("run", [DNN, GMM], ids=lambda run: run.name)
def test_aligning_finds_the_tones_and_the_silence_at_the_ends(run):
    found = opened(run).align(SAMPLES, PHONES[1:-1], RATE)
    assert labels(found.phones) == PHONES
    np.testing.assert_allclose([each.start for each in found.phones], STARTS, atol=0.035)


@pytest.mark.parametrize("run", [DNN, CTC, GMM], ids=lambda run: run.name)
@pytest.mark.parametrize("noise", [0, 100], ids=["zeros", "hiss"])
def test_pauses_and_a_change_of_level_leave_the_phones_and_their_times(run, noise):
    tones = np.tile(soundfile.read(run / "u009.wav", dtype="int16")[0], 3)
    phones = 3 * [each.name for each in segments_in(run / "test.hypotheses.mlf")["u009"]]
    phones = phones[1:-1]  # so that no silence is written where the pause is
    pause = np.random.default_rng(0).normal(0, noise, 2 * RATE)
    half = np.concatenate([pause, tones, pause]) / 32768
    samples = np.concatenate([half, half / 10])
    pairs = [(opened(run).align(tones, phones, RATE), opened(run).align(samples, 2 * phones, RATE))]
    if run != CTC:  # whose stored model is too weak to recognise these tones
        pairs.append((opened(run).recognize(tones, RATE), opened(run).recognize(samples, RATE)))
    for pair in pairs:
        alone, spoken = ([each for each in timed.phones if each.label != "sil"] for timed in pair)
        assert labels(spoken) == 2 * labels(alone)
        times = [np.add(each[1:], 2 + offset) for offset in (0, len(half) / RATE) for each in alone]
        # CTC emits a phone somewhere near it.
        np.testing.assert_allclose([each[1:] for each in spoken], times, atol=0.3 if run == CTC else 0.035)


@pytest.mark.parametrize("noise", [0, 10], ids=["zeros", "hiss"])
def test_a_silent_recording_has_no_phones(noise):
    samples = np.random.default_rng(0).normal(0, noise / 32768, 2 * RATE)
    assert set(labels(opened(DNN).recognize(samples, RATE).phones)) == {"sil"}


def test_ctc_aligns_its_own_hypothesis_to_its_own_times():
    recognised = opened(CTC).recognize(CTC / "u009.wav")
    assert opened(CTC).align(CTC / "u009.wav", labels(recognised.phones)) == recognised


@pytest.mark.parametrize("run", [DNN, CTC], ids=lambda run: run.name)
def test_a_wrong_transcript_is_still_followed(run):
    assert labels(opened(run).align(SAMPLES, "sil t t aa sil", RATE).phones) == ["sil", "t", "t", "aa", "sil"]


def test_running_text_is_aligned_by_its_best_pronunciations(tmp_path):
    first, second = " ".join(PHONES[1:4]), " ".join(PHONES[4:-1])
    dictionary = write(tmp_path / "dict", f"IT'S {first}\nSO {first}\nSO(2) {second}\n")
    found = opened(DNN).align(
        SAMPLES, "It\N{RIGHT SINGLE QUOTATION MARK}s - so!", RATE, dictionary=dictionary
    )
    assert (labels(found.words), labels(found.phones)) == (["IT'S", "SO"], PHONES)
    np.testing.assert_allclose(
        [each[1:] for each in found.words], [STARTS[[1, 4]], STARTS[[4, 7]]], atol=0.035
    )
    with pytest.raises(SenoneError, match="the dictionary lacks 'not'"):
        opened(DNN).align(SAMPLES, "not so", RATE, dictionary=dictionary)


@pytest.mark.parametrize(
    ("transcript", "cause"),
    [("", "is empty"), ("aa hello", "no phone 'hello'; words need a dictionary"), ("aa " * 999, "too long")],
    ids=["empty", "unknown", "long"],
)
def test_bad_transcripts_are_explained(transcript, cause):
    with pytest.raises(SenoneError, match=cause):
        opened(DNN).align(SAMPLES, transcript, RATE)


def test_a_run_and_the_recogniser_treat_pauses_alike(tmp_path):
    file = write(tmp_path / "u.wav", wav_bytes(np.concatenate([SAMPLES, 0 * SAMPLES, SAMPLES // 8])))
    utterance = SimpleNamespace(key="u", audio=AudioSource(file))
    corpus = SimpleNamespace(splits={"test": [utterance]}, has_format_1_features=False)
    [front_end] = System.load(DNN).front_ends.values()
    [cached] = FeatureArchive(corpus, "test", front_end, SILENT).all_frames()
    np.testing.assert_array_equal(cached, *opened(DNN).features(file).values())
