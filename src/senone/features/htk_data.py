"""Load any data file as HTK's tools do: audio or stored frames, converted to the config's TARGETKIND."""

import logging
import sys
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import InputError, SenoneError
from senone.core.segment import TICKS_PER_SECOND
from senone.features.htk_front_end import HtkFrontEnd
from senone.features.qualifiers import Differences, convert_qualifiers, parse_target_kind
from senone.features.quantisation import quantise
from senone.features.settings import BadSetting, placing_faults, settings_from_config
from senone.features.threads import map_in_threads
from senone.formats.audio import AudioSource, RawFormat, read_audio
from senone.formats.codebook import Codebook, read_codebook
from senone.formats.htk_config import HtkConfig
from senone.formats.htk_script import DataFile
from senone.formats.parameter_file import ByteOrder, read_frames, read_header, verify_checksum
from senone.formats.parameter_kind import DISCRETE, WAVEFORM, ParameterKind

log = logging.getLogger(__name__)

_AS_THE_SOURCE = ParameterKind.parse("ANON")
_NO_ANALYSIS = ("ANON", "WAVEFORM")


class FileFormat(Enum):
    HTK = "HTK"
    NOHEAD = "NOHEAD"
    # On reading, the first bytes of the file decide among these.
    WAV = "WAV"
    NIST = "NIST"
    TIMIT = "TIMIT"
    FLAC = "FLAC"
    OGG = "OGG"

    @classmethod
    def parse(cls, text: str) -> "FileFormat":
        if text.upper() not in cls.__members__:
            raise SenoneError(f"this format is not supported; choose from {', '.join(cls.__members__)}")
        return cls[text.upper()]


class Observations(NamedTuple):
    frames: NDArray[np.float32]
    """`[frames, dim]`. A WAVEFORM has one sample a frame, and DISCRETE one code for each stream."""
    period_100ns: float
    """A whole number, except for some waveforms."""
    kind: ParameterKind
    codes: NDArray[np.int16] | None = None
    """`[frames, streams]`, counted from 1, for DISCRETE and for kinds with _V."""


class HtkLoader:
    """A loader loads data files under one config.

    `source_format` is the flag -F, which outranks SOURCEFORMAT. `ignoring` has the letters of any
    qualifiers of TARGETKIND that do not apply.
    """

    def __init__(
        self, config: HtkConfig, source_format: FileFormat | None = None, ignoring: str = ""
    ) -> None:
        self.config = config
        self.source_format = source_format or config.get("SOURCEFORMAT", FileFormat.parse, FileFormat.HTK)
        self.target_kind = config.get("TARGETKIND", parse_target_kind, _AS_THE_SOURCE).without(ignoring)
        self.raw_byte_order: ByteOrder = config.get("BYTEORDER", _parse_byte_order, sys.byteorder)
        self._sample_period = config.get("SOURCERATE", float, 0.0)
        self._differences = settings_from_config(Differences, config)
        self._overridden_periods: dict[float, DataFile] = {}
        config.get("SOURCEKIND", ParameterKind.parse, None)  # only checked: every file states its own kind
        with placing_faults(config):
            if self._sample_period and not 1 <= self._sample_period <= TICKS_PER_SECOND:
                raise BadSetting("source_rate", self._sample_period, "must be from 1 to 10,000,000")
            if self.source_format is FileFormat.NOHEAD and not self._sample_period:
                raise BadSetting("source_format", "NOHEAD", "needs SOURCERATE, such as 625 for 16 kHz")
        # Report a bad config once, and not for each file.
        if self.source_format is not FileFormat.HTK and self.target_kind.base not in _NO_ANALYSIS:
            _ = self._front_end
        if self.target_kind.has("V") and "VQTABLE" in config.entries:
            _ = self.codebook

    def load(self, file: DataFile | str) -> Observations:
        """Give the frames of `path` or `name=path[first,last]`. A range is cut out before any conversion."""
        file = DataFile.parse(file) if isinstance(file, str) else file
        return self.convert(self.read(file), file)

    def load_all(self, files: Iterable[DataFile | str]) -> Iterator[Observations]:
        """Run `load`, in order and on all cores. The faults of all the files are raised together."""
        return map_in_threads(self.load, files)

    def read(self, file: DataFile) -> Observations:
        """Give what the file holds, with its kind as stored."""
        if self.source_format is FileFormat.HTK:
            header = read_header(file.path)
            if file.num_frames is None:
                verify_checksum(file.path, header)
            frames = read_frames(file.path, file.first, file.num_frames, header)
            stored = Observations(frames, header.period_100ns, header.kind)
        else:
            stored = self._read_audio(file)
        return self._with_sample_period(stored, file) if stored.kind.base == "WAVEFORM" else stored

    def _with_sample_period(self, stored: Observations, file: DataFile) -> Observations:
        if stored.frames.shape[1] != 1:
            raise InputError(file.path, f"found {stored.frames.shape[1]} channels, expected 1")
        if not self._sample_period:
            if not 1 <= stored.period_100ns <= TICKS_PER_SECOND:
                raise InputError(file.path, f"the sample period is {stored.period_100ns}; set SOURCERATE")
            return stored
        differs = (
            self.source_format is not FileFormat.NOHEAD
            and abs(stored.period_100ns - self._sample_period) >= 1
        )
        if differs and self._overridden_periods.setdefault(stored.period_100ns, file) is file:
            log.warning(
                "SOURCERATE = %g overrides the sample period %g of %s and any others like it",
                self._sample_period, stored.period_100ns, file.path,
            )  # fmt: skip
        return stored._replace(period_100ns=self._sample_period)

    def _read_audio(self, file: DataFile) -> Observations:
        raw = None
        if self.source_format is FileFormat.NOHEAD:
            raw = RawFormat(round(TICKS_PER_SECOND / self._sample_period), self.raw_byte_order)
        samples, rate = read_audio(AudioSource(file.path, raw))
        end = len(samples) if file.num_frames is None else file.first + file.num_frames
        if end > len(samples):
            raise InputError(
                file.path, f"samples {file.first} to {end - 1} are wanted, but the file has {len(samples)}"
            )
        return Observations(samples[file.first : end, None], TICKS_PER_SECOND / rate, WAVEFORM)

    def convert(self, stored: Observations, file: DataFile) -> Observations:
        try:
            return self._convert(stored._replace(kind=stored.kind.without("CK")))
        except InputError:
            raise
        except SenoneError as error:
            raise InputError(file.path, str(error)) from None

    def _convert(self, stored: Observations) -> Observations:
        frames, period, source, _ = stored
        target = self.target_kind
        if target.base == "ANON":  # the source's kind, with any qualifiers given
            target = parse_target_kind(str(source.adding(target.qualifiers))) if target.qualifiers else source
        if source == DISCRETE and (target == DISCRETE or target.has("V")):
            if (frames < 1).any():
                raise SenoneError(f"frame {np.argwhere(frames < 1)[0, 0]} holds a code below 1")
            return stored._replace(codes=frames.astype(np.int16))
        if target == DISCRETE:
            kind = self.codebook.kind if self.codebook.kind.code else source
            codes = quantise(convert_qualifiers(frames, source, kind, self._differences), kind, self.codebook)
            return Observations(codes.astype(np.float32), period, DISCRETE, codes)
        if source == WAVEFORM and target != WAVEFORM:
            frames, period = self._front_end.analyse(frames[:, 0], period), self._front_end.period_100ns
        else:
            frames = convert_qualifiers(frames, source, target, self._differences)
        return Observations(
            frames, period, target, quantise(frames, target, self.codebook) if target.has("V") else None
        )

    @cached_property
    def codebook(self) -> Codebook:
        if "VQTABLE" not in self.config.entries:
            if asked := self.config.entries.get("TARGETKIND"):
                raise asked.fault("needs VQTABLE, the path of a codebook")
            raise SenoneError("its kind has _V, which needs VQTABLE, the path of a codebook")
        return read_codebook(self.config.entries["VQTABLE"].text)

    @cached_property
    def _front_end(self) -> HtkFrontEnd:
        front_end = settings_from_config(
            HtkFrontEnd, self.config, target_kind=str(self.target_kind.without("V"))
        )
        if "TARGETRATE" not in self.config.entries:
            raise self.config.entries["TARGETKIND"].fault("needs TARGETRATE, such as 100000 for 10 ms frames")
        return front_end


def _parse_byte_order(text: str) -> ByteOrder:
    return "little" if text.upper() == "VAX" else "big"
