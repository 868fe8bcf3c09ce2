"""Corners that HTK's stored outputs do not reach. Those outputs are tested through HCopy."""

from dataclasses import fields

import numpy as np
import pytest
from scipy.linalg import solve_toeplitz

from senone.core.errors import SenoneError
from senone.features.front_end import extract_features
from senone.features.htk_front_end import HtkFrontEnd
from senone.features.settings import htk_key
from senone.formats.audio import Audio, AudioSource, read_audio
from senone.formats.htk_config_keys import SUPPORTED
from tests.support.htk_frames import FRONTEND, WALK, assert_like_htk, stored_values

NOISY = read_audio(AudioSource(FRONTEND / "audio/noisy.wav"))
KINDS = [
    "MFCC_0_E",
    "MFCC_0_D_A_T_N_Z",
    "FBANK_E_D",
    "MELSPEC_Z",
    "PLP_E_D",
    "LPC",
    "LPREFC_E",
    "LPCEPSTRA_D",
]


def test_every_field_is_a_config_key():
    assert {htk_key(field.name) for field in fields(HtkFrontEnd) if field.name != "type"} <= SUPPORTED.keys()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rate", [8000, 44100])
def test_shape_is_known_beforehand_and_silence_is_finite(kind, rate):
    front_end = HtkFrontEnd(kind)
    features = front_end(Audio(np.zeros(3000, np.float32), rate))
    assert features.shape == (front_end.num_frames(3000, rate), front_end.dim)
    assert features.dtype == np.float32
    assert np.isfinite(features).all()


def test_one_window_is_the_least():
    front_end = HtkFrontEnd(window_size=250_000)
    assert [front_end.num_frames(count, 16000) for count in (0, 399, 400, 559, 560)] == [0, 0, 1, 1, 2]
    with pytest.raises(SenoneError, match="399 samples are too few"):
        front_end(Audio(NOISY.samples[:399], 16000))


@pytest.mark.parametrize(
    ("period", "channels", "low", "high"), [(226.76, 37, 130, 7000), (1250, 200, -1, -1)]
)
def test_filter_bank_equals_a_loop_over_bins(period, channels, low, high):
    front_end = HtkFrontEnd("MELSPEC", num_chans=channels, lo_freq=low, hi_freq=high, preem_coef=0)
    window, rate = int(256000 / period), 1e7 / int(period)
    size = 2 ** int(np.ceil(np.log2(window)))
    low, high = max(low, 0), high if high > 0 else rate / 2
    # A click and its echo have no weak bin, so weights show to 1e-6. test_spectra_precision.py has speech.
    samples = np.zeros(window)
    samples[[window // 2, window // 3]] = 1000, 500
    spectrum = np.abs(np.fft.fft(samples * np.hamming(window), size))
    want = np.zeros(channels + 2)
    for k in range(int(low * size / rate + 1.5), min(size // 2, int(high * size / rate + 0.5))):
        place = (
            (channels + 1)
            * np.log((700 + k * rate / size) / (700 + low))
            / np.log((700 + high) / (700 + low))
        )
        want[int(place) : int(place) + 2] += spectrum[k] * np.array([1 - place % 1, place % 1])
    assert_like_htk(front_end.analyse(samples, period)[0], want[1:-1], 1e-6)


def test_prediction_solves_the_normal_equations():
    frame = NOISY.samples[:409] * np.hamming(409)
    lags = np.correlate(frame, frame, "full")[408:429]
    got = HtkFrontEnd("LPC", lpc_order=20, preem_coef=0)(NOISY)[0]
    assert_like_htk(got, -solve_toeplitz(lags[:-1], lags[1:]), 1e-6)


@pytest.mark.parametrize("raw_energy", [True, False])
def test_a_constant_has_log_zero_energy_once_its_mean_is_gone(raw_energy):
    front_end = HtkFrontEnd("FBANK_E", z_mean_source=True, raw_energy=raw_energy, e_normalise=False)
    assert (front_end(Audio(np.full(800, 123, np.float32), 16000))[:, -1] == -1e10).all()


def test_dither_is_uniform_and_repeatable():
    front_end, silence = HtkFrontEnd("MFCC_E", add_dither=3, e_normalise=False), Audio(np.zeros(16000), 16000)
    assert np.exp(front_end(silence)[:, -1]).mean() == pytest.approx(409 * 3**2 / 3, rel=0.03)
    np.testing.assert_array_equal(front_end(silence), front_end(silence))


def test_extracts_many_files_in_order_and_names_every_fault():
    front_end, paths = (
        HtkFrontEnd("MFCC_E_D_Z", window_size=250_000, num_chans=24),
        sorted(WALK.glob("wav/*")),
    )
    for path, got in zip(paths, extract_features(front_end, map(AudioSource, paths)), strict=True):
        assert_like_htk(got, stored_values(WALK / f"feat/{path.stem}.mfc"), 1e-3)
    faulty = [paths[0], WALK / "gone.wav", *paths, FRONTEND / "audio/tiny.wav"]
    features = extract_features(HtkFrontEnd(window_size=600_000), map(AudioSource, faulty))
    next(features)
    with pytest.raises(SenoneError, match=r"2 faults:\n.*gone.wav: .*\n.*tiny.wav: 799 samples are too few"):
        next(features)
