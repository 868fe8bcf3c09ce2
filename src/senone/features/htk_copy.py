"""HCopy loads sources, cuts and joins them, and saves the result as the config asks."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from senone.core.errors import Faults, InputError, SenoneError
from senone.core.inputs import FileKind, check_planned_outputs, note_input, plan_output
from senone.core.segment import TICKS_PER_SECOND
from senone.features.htk_data import FileFormat, HtkLoader, Observations
from senone.features.threads import map_in_threads
from senone.formats.audio_writer import as_int16, write_headerless, write_sphere, write_wav
from senone.formats.htk_config import HtkConfig
from senone.formats.htk_script import DataFile
from senone.formats.parameter_file import ByteOrder, file_kind, holds_audio, read_header, write_parameters
from senone.formats.parameter_kind import DISCRETE, WAVEFORM

_WRITTEN_FORMATS = (FileFormat.HTK, FileFormat.WAV, FileFormat.NIST, FileFormat.NOHEAD)


class CopyJob(NamedTuple):
    sources: tuple[DataFile, ...]
    target: str


class HtkCopier:
    """`start_100ns` and `end_100ns` cut each source once it is converted; an end <= 0 counts from its end."""

    def __init__(
        self,
        config: HtkConfig,
        source_format: FileFormat | None = None,
        target_format: FileFormat | None = None,
        start_100ns: float = 0,
        end_100ns: float = 0,
    ) -> None:
        self._start, self._end = start_100ns, end_100ns
        self._format = target_format or config.get("TARGETFORMAT", FileFormat.parse, FileFormat.HTK)
        self._storage = "C" * config.get("SAVECOMPRESSED", bool, False) + "K" * config.get(
            "SAVEWITHCRC", bool, True
        )
        self._byte_order: ByteOrder = sys.byteorder if config.get("NATURALWRITEORDER", bool, False) else "big"
        self._save_codes = config.get("SAVEASVQ", bool, False)
        # _N and _V act on loading only, so a saved file has neither.
        self._loader = HtkLoader(config, source_format, ignoring="" if self._save_codes else "NV")
        if self._format not in _WRITTEN_FORMATS:
            choices = ", ".join(known.name for known in _WRITTEN_FORMATS)
            raise SenoneError(f"{self._format.name} files cannot be written; choose from {choices}")
        if start_100ns < 0:
            raise SenoneError(f"the start time {start_100ns:g} is negative")
        if self._save_codes:
            self._check_streams()

    def _check_streams(self) -> None:
        config, kind = self._loader.config, self._loader.target_kind
        if not kind.has("V") and kind != DISCRETE:
            raise config.entries["SAVEASVQ"].fault("needs a TARGETKIND with _V")
        num_streams = len(self._loader.codebook.streams)
        if config.get("NSTREAMS", int, num_streams) != num_streams:
            raise config.entries["NSTREAMS"].fault(f"the codebook has {num_streams}")

    def copy_all(self, jobs: Sequence[CopyJob]) -> None:
        """Run the jobs on all cores. A faulty one leaves its target alone; all faults are raised together."""
        writers: dict[str, CopyJob] = {}
        for job in jobs:
            other = writers.setdefault(os.path.realpath(job.target), job)
            if other is not job:
                first, second = other.sources[0].path, job.sources[0].path
                raise InputError(job.target, f"this is the target of both {first} and {second}")
        self._check_targets(jobs)
        chained = any(
            writers.get(os.path.realpath(source.path), job) is not job
            for job in jobs
            for source in job.sources
        )
        # When one job reads what another writes, their order matters.
        list(map(self.copy, jobs) if chained else map_in_threads(self.copy, jobs))

    def _check_targets(self, jobs: Sequence[CopyJob]) -> None:
        """Refuse, before anything is written, every target that holds audio or an input of another kind."""
        if codebook := self._loader.config.entries.get("VQTABLE"):
            note_input(codebook.text)
        with Faults() as faults:
            for job in jobs:
                stored = [self._stored_kind(source.path) for source in job.sources]
                for source, kind in zip(job.sources, stored, strict=True):
                    note_input(source.path, kind)
                written = self._written_kind(stored[0])
                plan_output(job.target, written)
                is_audio = written is FileKind.AUDIO
                if is_audio and self._format in (FileFormat.WAV, FileFormat.NIST):
                    continue
                if holds_audio(job.target, htk_waveforms=written is not None and not is_audio):
                    cause = "this target is an audio file; each source must be followed by its target"
                    faults.add(InputError(job.target, cause))
        check_planned_outputs()

    def _stored_kind(self, path: str) -> FileKind | None:
        if self._loader.source_format is not FileFormat.HTK:
            return FileKind.AUDIO
        with suppress(InputError):  # its job says what is wrong, unless an earlier job makes the file
            return file_kind(read_header(path).kind)
        return None

    def _written_kind(self, stored: FileKind | None) -> FileKind | None:
        if self._save_codes:
            return FileKind.CODES
        return stored if self._loader.target_kind.base == "ANON" else file_kind(self._loader.target_kind)

    def copy(self, job: CopyJob) -> None:
        first, *others = parts = [self._load_part(source) for source in job.sources]
        for source, part in zip(job.sources[1:], others, strict=True):
            if _describe(part) != _describe(first):
                raise InputError(
                    source.path,
                    f"{_describe(part)} cannot be joined to {job.sources[0].path}, {_describe(first)}",
                )
        frames = np.concatenate([part.frames for part in parts]) if others else first.frames
        save = self._save_waveform if first.kind == WAVEFORM else self._save_parameters
        save(job.target, first._replace(frames=frames))

    def _load_part(self, source: DataFile) -> Observations:
        frames, period, kind, codes = self._loader.load(source)
        if self._save_codes and codes is not None:
            frames, kind = codes.astype(np.float32), DISCRETE
        first, end = 0, len(frames)
        if self._start or self._end:
            if not period:
                raise InputError(source.path, "the header gives no period, so times mean nothing in it")
            first, end = int(self._start / period), int(self._end / period) + (self._end <= 0) * len(frames)
            if not first < end <= len(frames):
                raise InputError(
                    source.path,
                    f"-s {self._start:.0f} -e {self._end:.0f} is empty or beyond the end, "
                    f"which is at {len(frames) * period:.0f} (in units of 100 ns)",
                )
        if not end:
            raise InputError(source.path, "there is nothing in the file to copy")
        return Observations(frames[first:end], period, kind)

    def _save_waveform(self, path: str, waveform: Observations) -> None:
        samples, period = waveform.frames[:, 0], waveform.period_100ns
        if self._format is FileFormat.HTK:
            write_parameters(path, as_int16(waveform.frames), int(period), WAVEFORM, self._byte_order)
        elif self._format is FileFormat.NOHEAD:
            write_headerless(path, samples, self._loader.raw_byte_order)
        else:
            write = write_wav if self._format is FileFormat.WAV else write_sphere
            write(path, samples, round(TICKS_PER_SECOND / period))

    def _save_parameters(self, path: str, data: Observations) -> None:
        kind = data.kind.adding(self._storage)
        if self._format is not FileFormat.HTK:
            raise InputError(
                path, f"{data.kind} can be saved only in HTK's format, not as {self._format.name}"
            )
        if kind.base == "LPREFC" and kind.has("C"):
            raise InputError(path, "compressed LPREFC (IREFC) is not supported; set SAVECOMPRESSED = F")
        kind = kind.without("C") if data.kind == DISCRETE else kind
        write_parameters(path, data.frames, int(data.period_100ns), kind, self._byte_order)


def _describe(data: Observations) -> str:
    return f"{data.kind} with {data.frames.shape[1]} values every {data.period_100ns:g} x 100 ns"
