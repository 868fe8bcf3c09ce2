"""This is HCopy's analysis of audio (HTK Book, chapter 5).

Spectra are float32, which is faster, except in frames where its rounding could show in a weak channel.
Linear prediction and all later steps are float64.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import DTypeLike, NDArray

from senone.core.errors import SenoneError
from senone.core.segment import TICKS_PER_SECOND
from senone.features.front_end import FrontEnd
from senone.features.linear_prediction import (
    autocorrelation,
    levinson_durbin,
    perceptual_autocorrelation,
    prediction_cepstra,
)
from senone.features.qualifiers import Differences, convert_qualifiers, parse_target_kind
from senone.features.settings import BadSetting, check_ranges
from senone.features.spectra import FilterBank, cosine_basis, frame_blocks, triangles
from senone.features.threads import serial_product
from senone.formats.audio import Audio
from senone.formats.parameter_file import check_utterance_size
from senone.formats.parameter_kind import ParameterKind

MAX_WINDOW_SAMPLES = 1 << 15
MAX_COEFFICIENTS = 1000
LOG_ZERO = -1e10

# The worst rounding errors of a float32 DFT bin, measured on speech, as shares of the frame's norm.
_SHAPING_NOISE, _DFT_NOISE = 0.6 * 2**-24, 8 * 2**-24
_MAX_ROUNDING_ERROR = 2e-4

_FILTER_BANK_BASES = ("MELSPEC", "FBANK", "MFCC", "PLP")
_PREDICTION_BASES = ("LPC", "LPREFC", "LPCEPSTRA")
_CEPSTRAL_BASES = ("MFCC", "PLP", "LPCEPSTRA")


@dataclass(frozen=True)
class HtkFrontEnd(Differences, FrontEnd):
    """The fields are HCopy's keys, with its defaults where it has any. Times are in units of 100 ns.

    >>> front_end = HtkFrontEnd("MFCC_0_D_A", window_size=250_000)
    >>> front_end(Audio(np.zeros(16000, np.float32), 16000)).shape
    (98, 39)
    """

    target_kind: str = "MFCC_0_D_A"
    target_rate: float = 100_000
    window_size: float = 256_000
    source_rate: float | None = None
    """A sample period that overrides the audio's own."""
    add_dither: float = 0.0
    z_mean_source: bool = False
    preem_coef: float = 0.97
    use_hamming: bool = True
    num_chans: int = 20
    lo_freq: float = -1
    hi_freq: float = -1
    use_power: bool = False
    num_ceps: int = 12
    cep_lifter: int = 22
    lpc_order: int = 12
    compress_fact: float = 0.33
    raw_energy: bool = True
    e_normalise: bool = True
    e_scale: float = 0.1
    sil_floor: float = 50.0

    def __post_init__(self) -> None:
        super().__post_init__()
        time, count, amount = (1, 10 * TICKS_PER_SECOND), (1, MAX_COEFFICIENTS), (0, 1000)
        check_ranges(
            self, target_rate=time, window_size=time, source_rate=(0, TICKS_PER_SECOND),
            num_chans=count, num_ceps=count, lpc_order=count, preem_coef=(0, 1), compress_fact=(0, 1),
            cep_lifter=amount, e_scale=amount, sil_floor=amount, add_dither=(-32768, 32768),
        )  # fmt: skip
        base = self.kind.base
        if base in _FILTER_BANK_BASES and self.lo_freq >= 0 and self.hi_freq <= self.lo_freq:
            raise BadSetting("lo_freq", self.lo_freq, "needs a HIFREQ above it")
        if base in _FILTER_BANK_BASES and self.hi_freq == 0:
            raise BadSetting("hi_freq", self.hi_freq, "must be positive, or -1 for half the sample rate")
        limit_key, limit = ("NUMCHANS", self.num_chans) if base == "MFCC" else ("LPCORDER", self.lpc_order)
        if base in _CEPSTRAL_BASES and self.num_ceps > limit:
            raise BadSetting("num_ceps", self.num_ceps, f"must not exceed {limit_key}, which is {limit}")

    @cached_property
    def kind(self) -> ParameterKind:
        try:
            kind = parse_target_kind(self.target_kind)
            if kind.has("V"):
                raise SenoneError("a front end does not quantise; leave out _V")
            if kind.base not in _FILTER_BANK_BASES + _PREDICTION_BASES:
                raise SenoneError(f"audio gives only {', '.join(_FILTER_BANK_BASES + _PREDICTION_BASES)}")
            if kind.has("0") and kind.base not in _CEPSTRAL_BASES:
                raise SenoneError("only MFCC and PLP have a _0")
        except SenoneError as error:
            raise BadSetting("target_kind", self.target_kind, str(error)) from None
        return kind

    @property
    def dim(self) -> int:
        kind = self.kind
        if kind.base in _CEPSTRAL_BASES:
            coefficients = self.num_ceps
        else:
            coefficients = self.num_chans if kind.base in _FILTER_BANK_BASES else self.lpc_order
        return (coefficients + kind.num_energies) * (1 + kind.num_differences) - kind.has("N")

    @property
    def period_100ns(self) -> int:
        return int(self.target_rate)

    @property
    def window_100ns(self) -> int:
        return int(self.window_size)

    def in_step_with(self, leader: FrontEnd) -> FrontEnd:
        """A front end with the default frame shift follows the leader's."""
        if self.target_rate != HtkFrontEnd.target_rate:
            return self
        if isinstance(leader, HtkFrontEnd):
            return replace(self, target_rate=leader.target_rate)
        # Only the ATR503 front end's own MFCCs have its frames.
        return leader if (leader.type, self.kind.base) == ("atr", "MFCC") else self

    def num_frames(self, num_samples: int, rate: int) -> int:
        window, shift = self._window_and_shift(self.source_rate or TICKS_PER_SECOND / rate)
        return max(0, (num_samples - window) // shift + 1)

    def __call__(self, audio: Audio) -> NDArray[np.float32]:
        """The band ends at half the sample rate if `hi_freq` is higher, so one recipe suits every rate."""
        period = self.source_rate or TICKS_PER_SECOND / audio.rate
        fitted = replace(self, hi_freq=_half_rate(period)) if _is_too_high(self.hi_freq, period) else self
        return fitted.analyse(audio.samples, period)

    def analyse(self, samples: NDArray, sample_period_100ns: float) -> NDArray[np.float32]:
        """Give `[frames, dim]` features of samples on the scale of 16-bit integers."""
        window, shift = self._window_and_shift(sample_period_100ns)
        if len(samples) < window:
            raise SenoneError(f"{len(samples)} samples are too few for one window of {window}")
        check_utterance_size(
            (len(samples) - window) // shift + 1, max(self.dim, self.num_chans, self.lpc_order)
        )
        if self.add_dither:  # seeded, so that features can be made again
            samples = samples + self.add_dither * np.random.default_rng(0).uniform(-1, 1, len(samples))
        blocks = [
            self._predict(frames)
            if self.kind.base in _PREDICTION_BASES
            else self._filter(frames, sample_period_100ns)
            for frames in frame_blocks(samples, window, shift)
        ]
        measures, energy = (np.concatenate(parts, dtype=np.float64) for parts in zip(*blocks, strict=True))
        statics = self._coefficients(measures, sample_period_100ns)
        if self.kind.has("E"):
            statics = np.column_stack([statics, self._log_energy(energy)])
        return convert_qualifiers(statics, self.kind.without("DATZN"), self.kind, self)

    def _window_and_shift(self, sample_period: float) -> tuple[int, int]:
        window, shift = int(self.window_size / sample_period), int(self.target_rate / sample_period)
        if not 2 <= window <= MAX_WINDOW_SAMPLES or shift < 1:
            raise SenoneError(
                f"WINDOWSIZE and TARGETRATE come to {window} and {shift} samples, but must be 2 to "
                f"{MAX_WINDOW_SAMPLES} and at least 1; their unit is 100 ns, so 25 ms is 250000"
            )
        return window, shift

    def _predict(self, frames: NDArray) -> tuple[NDArray, NDArray]:
        """Give each frame's autocorrelations, and its energy."""
        shaped, energy = self._shape(frames.astype(np.float64), frames.shape[1])
        return autocorrelation(shaped, self.lpc_order), energy

    def _filter(self, frames: NDArray, sample_period: float) -> tuple[NDArray, NDArray]:
        """Give each frame's filter bank sums, and its energy."""
        size, raw = 1 << (frames.shape[1] - 1).bit_length(), frames.astype(np.float32)
        raw_norms = np.sqrt(np.vecdot(raw, raw))
        shaped, energy = self._shape(raw, size)
        bank = _mel_filter_bank(self, sample_period, size, np.float32)
        sums = bank(shaped)
        noise = _SHAPING_NOISE * raw_norms + _DFT_NOISE * np.sqrt(np.vecdot(shaped, shaped))
        if (doubtful := noise * bank.sensitivity(sums) > _MAX_ROUNDING_ERROR).any():
            shaped, energy[doubtful] = self._shape(frames[doubtful].astype(np.float64), size)
            sums[doubtful] = _mel_filter_bank(self, sample_period, size, np.float64)(shaped)
        return sums, energy

    def _shape(self, raw: NDArray, width: int) -> tuple[NDArray, NDArray]:
        """Give the frames emphasised, tapered and padded to `width`, and their energies.

        `raw` may be changed.
        """
        window = raw.shape[1]
        if self.z_mean_source:
            raw -= np.vecdot(raw, np.ones(window, raw.dtype))[:, None] / window  # faster than `mean`
        taper = _hamming(window, raw.dtype) if self.use_hamming else 1
        padded = np.zeros((len(raw), width), raw.dtype)
        shaped = np.multiply(_pre_emphasise(raw, self.preem_coef), taper, out=padded[:, :window])
        measured = raw if self.raw_energy else shaped
        return padded, np.vecdot(measured, measured) if self.kind.has("E") else np.zeros(len(raw))

    def _coefficients(self, measures: NDArray, sample_period: float) -> NDArray:
        """Give the static coefficients, and c0 after them if it is wanted."""
        match self.kind.base:
            case "MELSPEC":
                return measures
            case "FBANK":
                return np.log(np.maximum(measures, 1))
            case "MFCC":
                basis = cosine_basis(self.num_chans, np.arange(self.num_ceps + 1))
                cepstra = serial_product(np.log(np.maximum(measures, 1)), basis)
                return self._liftered(cepstra[:, 1:], c0=cepstra[:, 0])
            case "LPC":
                return levinson_durbin(measures).coefficients
            case "LPREFC":
                return levinson_durbin(measures).reflections
            case "PLP":
                centres_hz = 700 * np.expm1(_mel_corners(self, sample_period)[1:-1] / 1127)
                measures = perceptual_autocorrelation(
                    measures, centres_hz, self.compress_fact, self.lpc_order
                )
        prediction = levinson_durbin(measures)
        cepstra = prediction_cepstra(prediction.coefficients, self.num_ceps)
        return self._liftered(cepstra, c0=_log(prediction.residual_energy))

    def _liftered(self, cepstra: NDArray, c0: NDArray) -> NDArray:
        if lifter := self.cep_lifter:
            cepstra = cepstra * (1 + lifter / 2 * np.sin(np.pi * np.arange(1, self.num_ceps + 1) / lifter))
        return np.column_stack([cepstra, c0]) if self.kind.has("0") else cepstra

    def _log_energy(self, energy: NDArray) -> NDArray:
        log_energy = _log(energy)
        if not self.e_normalise:
            return log_energy
        return 1 - self.e_scale * np.minimum(log_energy.max() - log_energy, self.sil_floor * np.log(10) / 10)


def _log(values: NDArray) -> NDArray:
    return np.log(values, out=np.full_like(values, LOG_ZERO), where=values > 0)


def _pre_emphasise(frames: NDArray, coefficient: float) -> NDArray:
    """Compute `s[n] - k s[n-1]` inside each frame, where the first sample stands in for the one before it."""
    emphasised = np.empty_like(frames)
    # One flat pass is faster than one for each frame. It spoils only the first column.
    np.multiply(frames.ravel()[:-1], -coefficient, out=emphasised.ravel()[1:])
    emphasised[:, 0] = -coefficient * frames[:, 0]
    emphasised += frames
    return emphasised


@lru_cache(maxsize=16)
def _hamming(window: int, dtype: np.dtype) -> NDArray:
    return np.hamming(window).astype(dtype)


def _mel(hertz: NDArray) -> NDArray:
    return 1127 * np.log1p(hertz / 700)


def _filter_bank_rate(sample_period: float) -> float:
    """HTK truncates the period here, so at 22.05 or 44.1 kHz this is not the true rate."""
    return TICKS_PER_SECOND / max(1, int(sample_period))


def _half_rate(sample_period: float) -> float:
    return TICKS_PER_SECOND / sample_period / 2


def _is_too_high(hertz: float, sample_period: float) -> bool:
    return hertz > _half_rate(sample_period) * (1 + 1e-9)


def _band_hz(front_end: HtkFrontEnd, sample_period: float) -> NDArray:
    if _is_too_high(front_end.hi_freq, sample_period):
        cause = f"above half the sample rate, {_half_rate(sample_period):g} Hz"
        raise BadSetting("hi_freq", f"{front_end.hi_freq:g}", cause)
    high = front_end.hi_freq if front_end.hi_freq >= 0 else _filter_bank_rate(sample_period) / 2
    return np.array([max(front_end.lo_freq, 0), high])


def _mel_corners(front_end: HtkFrontEnd, sample_period: float) -> NDArray:
    low, high = _mel(_band_hz(front_end, sample_period))
    return np.linspace(low, high, front_end.num_chans + 2)


@lru_cache(maxsize=16)
def _mel_filter_bank(
    front_end: HtkFrontEnd, sample_period: float, dft_size: int, dtype: DTypeLike
) -> FilterBank:
    bin_hz = _filter_bank_rate(sample_period) / dft_size
    bins = np.arange(dft_size // 2 + 1)
    weights = triangles(_mel_corners(front_end, sample_period), _mel(bins * bin_hz))
    # HTK leaves out DC, Nyquist, and any bin that is less than half a bin inside the band.
    low, high = _band_hz(front_end, sample_period) / bin_hz
    weights[(bins < int(low + 1.5)) | (bins >= min(dft_size // 2, int(high + 0.5)))] = 0
    return FilterBank(weights, dtype, power=front_end.use_power)
