"""HTK parameter files: a 12-byte header, then frames. An archive is one such file holding many utterances."""

import os
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath, naming_faults, replacing
from senone.core.inputs import FileKind, holds_data, note_input
from senone.formats.parameter_kind import ParameterKind

ByteOrder = Literal["big", "little"]
ORDER_MARKS: dict[ByteOrder, str] = {"big": ">", "little": "<"}
"""The prefix that `struct` and NumPy give each order."""

AUDIO_SIGNATURES = (b"RIFF", b"NIST_1A", b"fLaC", b"OggS")
MAX_UTTERANCE_VALUES = 2**28
"""Frames times their width: 1 GiB, or ten hours of 72 values."""

_HEADER_FIELDS, _HEADER_BYTES = "IIHH", 12
_MAX_INT32, _MAX_FRAME_BYTES = 2**31 - 1, 2**16 - 1
_SCALE_FRAMES = 4  # a compressed file's two float32 rows count as four int16 frames
_CRC_MODULUS, _CRC_BLOCK_WORDS, _CRC_READ_BYTES = 36897, 512, 1 << 20
_CRC_WEIGHTS = np.array([pow(65536, power, _CRC_MODULUS) for power in reversed(range(_CRC_BLOCK_WORDS))])


class ParameterHeader(NamedTuple):
    num_frames: int
    """The true count, without the rows that hold a compressed file's scales."""
    period_100ns: int
    kind: ParameterKind
    """As stored, so with _C and _K."""
    dim: int
    byte_order: ByteOrder = "big"

    @property
    def dtype(self) -> np.dtype:
        integers = self.kind.has("C") or self.kind.base in ("WAVEFORM", "DISCRETE", "IREFC")
        return np.dtype(ORDER_MARKS[self.byte_order] + ("i2" if integers else "f4"))

    @property
    def frame_bytes(self) -> int:
        return self.dim * self.dtype.itemsize

    @property
    def scale_frames(self) -> int:
        return _SCALE_FRAMES * self.kind.has("C")

    @property
    def file_bytes(self) -> int:
        data_bytes = (self.scale_frames + self.num_frames) * self.frame_bytes
        return _HEADER_BYTES + data_bytes + 2 * self.kind.has("K")


def read_header(path: StrPath) -> ParameterHeader:
    """The header, in the byte order that fits the file's size. A truncated file is refused."""
    note_input(path)
    with naming_faults(path), Path(path).open("rb", buffering=0) as file:
        start, size = file.read(_HEADER_BYTES), os.fstat(file.fileno()).st_size
    if len(start) < _HEADER_BYTES:
        raise InputError(path, f"{size} bytes are too few for an HTK parameter file")
    if start.startswith(AUDIO_SIGNATURES):
        raise InputError(path, "audio, not an HTK parameter file; make features first, or set SOURCEFORMAT")
    readings = [header for order in ORDER_MARKS if (header := _unpack_header(start, order))]
    if not readings:
        raise InputError(path, "not an HTK parameter file: its header is impossible in either byte order")
    header = min(readings, key=lambda header: (header.file_bytes != size, header.period_100ns))
    if header.file_bytes != size:
        fault = "truncated" if size < header.file_bytes else "longer than its header says"
        raise InputError(
            path,
            f"{fault}: {header.num_frames} frames of {header.dim} {header.kind} values "
            f"take {header.file_bytes} bytes, but the file has {size}",
        )
    if header.kind.base == "IREFC":
        raise InputError(path, "the kind IREFC is not supported; save LPREFC without compression")
    return header


def file_kind(kind: ParameterKind) -> FileKind:
    return {"WAVEFORM": FileKind.AUDIO, "DISCRETE": FileKind.CODES}.get(kind.base, FileKind.FEATURES)


def holds_audio(path: StrPath, *, htk_waveforms: bool = True) -> bool:
    """Tell by its first bytes whether writing to the path would replace a recording."""
    if not holds_data(path):
        return False
    with naming_faults(path), Path(path).open("rb", buffering=0) as file:
        start, size = file.read(_HEADER_BYTES), os.fstat(file.fileno()).st_size
    if htk_waveforms and size >= _HEADER_BYTES:
        for order in ORDER_MARKS:
            header = _unpack_header(start, order)
            if header and header.kind.base == "WAVEFORM" and header.file_bytes == size:
                return True
    return start.startswith(AUDIO_SIGNATURES)


def _unpack_header(start: bytes, byte_order: ByteOrder) -> ParameterHeader | None:
    rows, period, frame_bytes, code = struct.unpack(ORDER_MARKS[byte_order] + _HEADER_FIELDS, start)
    try:
        header = ParameterHeader(rows, period, ParameterKind.from_code(code), 1, byte_order)
    except SenoneError:
        return None
    dim, rest = divmod(frame_bytes, header.dtype.itemsize)
    if rest or not dim or rows < header.scale_frames or max(rows, period) > _MAX_INT32:
        return None
    return header._replace(num_frames=rows - header.scale_frames, dim=dim)


def check_utterance_size(num_frames: int, dim: int, path: StrPath = "") -> None:
    """`path` only places the error."""
    if num_frames * dim > MAX_UTTERANCE_VALUES:
        cause = (
            f"{num_frames:,} frames of {dim} values are too many for one utterance; the limit is "
            f"{MAX_UTTERANCE_VALUES:,} values, so take it in parts"
        )
        raise InputError(path, cause) if path else SenoneError(cause)


def read_frames(
    path: StrPath, first: int = 0, count: int | None = None, header: ParameterHeader | None = None
) -> NDArray[np.float32]:
    """`[count, dim]` values from frame `first` on (by default to the end), decompressed and all finite.

    Only that range is read. Passing the file's `header` saves reading it again.
    """
    header = header or read_header(path)
    count = header.num_frames - first if count is None else count
    if first < 0 or count < 0 or first + count > header.num_frames:
        raise InputError(
            path, f"frames {first} to {first + count - 1} are wanted, but the file has {header.num_frames}"
        )
    check_utterance_size(count, header.dim, path)
    with naming_faults(path), Path(path).open("rb") as file:
        scales = _read_rows(file, header, 0, header.scale_frames)
        frames = _read_rows(file, header, header.scale_frames + first, count).astype(np.float32)
    if header.kind.has("C"):
        scale, offset = scales.reshape(-1).view(ORDER_MARKS[header.byte_order] + "f4").reshape(2, -1)
        with np.errstate(all="ignore"):  # a damaged scale is reported below
            frames += offset
            frames /= scale
    if not np.isfinite(frames).all():
        frame, column = np.argwhere(~np.isfinite(frames))[0]
        raise InputError(path, f"frame {first + frame} holds {frames[frame, column]} in column {column}")
    return frames


def _read_rows(file: BinaryIO, header: ParameterHeader, first: int, count: int) -> NDArray:
    file.seek(_HEADER_BYTES + first * header.frame_bytes)
    data = file.read(count * header.frame_bytes)
    if len(data) < count * header.frame_bytes:
        raise InputError(file.name, "the file became shorter while it was in use")
    return np.frombuffer(data, header.dtype).reshape(count, header.dim)


def verify_checksum(path: StrPath, header: ParameterHeader) -> None:
    """Refuse a big-endian _K file whose data does not give its stored checksum."""
    if header.kind.has("K") and header.byte_order == "big":
        crc, left = 0, header.file_bytes - _HEADER_BYTES - 2
        with naming_faults(path), Path(path).open("rb") as file:
            file.seek(_HEADER_BYTES)
            while data := file.read(min(left, _CRC_READ_BYTES)):
                crc, left = _checksum(np.frombuffer(data, ">u2"), crc), left - len(data)
            stored = int.from_bytes(file.read(2))
        if crc != stored:
            raise InputError(path, "the checksum does not match the data, so the file is damaged")


def _checksum(words: NDArray, earlier: int = 0) -> int:
    """`crc = (crc * 65536 + word) mod 36897` over all the words, taken a block at a time."""
    padded = np.concatenate([np.zeros(-len(words) % _CRC_BLOCK_WORDS, np.int64), words])
    block_weight, crc = pow(65536, _CRC_BLOCK_WORDS, _CRC_MODULUS), 0
    for block in (padded.reshape(-1, _CRC_BLOCK_WORDS) @ _CRC_WEIGHTS).tolist():
        crc = (crc * block_weight + block) % _CRC_MODULUS
    return (earlier * pow(65536, len(words), _CRC_MODULUS) + crc) % _CRC_MODULUS


def write_parameters(
    path: StrPath, frames: NDArray, period_100ns: int, kind: ParameterKind, byte_order: ByteOrder = "big"
) -> None:
    """Write `[frames, dim]` values: compressed if `kind` has _C, with a checksum if it has _K."""
    header = ParameterHeader(len(frames), period_100ns, kind, frames.shape[1], byte_order)
    mark = ORDER_MARKS[byte_order]
    data = _compress(frames, mark) if kind.has("C") else frames.astype(header.dtype).tobytes()
    with replacing(path) as file:
        file.write(_pack_header(path, header))
        file.write(data)
        if kind.has("K"):
            file.write(_checksum(np.frombuffer(data, mark + "u2")).to_bytes(2, byte_order))


def _compress(frames: NDArray, mark: str) -> bytes:
    """Each column's scale A and offset B, then `A x - B` as int16, rounded half away from zero."""
    high, low = frames.max(axis=0).astype(np.float64), frames.min(axis=0).astype(np.float64)
    varies = high - low > 1e-30  # below this, A would overflow float32
    span = np.where(varies, high - low, 1)
    scales = np.where(varies, [65534 / span, 32767 * (high + low) / span], [np.ones_like(high), high])
    scale, offset = stored = scales.astype(mark + "f4")
    values = np.clip(frames * scale.astype(np.float64) - offset, -32767, 32767)
    return stored.tobytes() + (values + np.copysign(0.5, values)).astype(mark + "i2").tobytes()


def write_archive(
    path: StrPath, arrays: Iterable[NDArray], period_100ns: int, kind: ParameterKind
) -> list[int]:
    """Write `[frames, dim]` arrays end to end as they come, with no _C or _K, and return their lengths."""
    header, lengths = ParameterHeader(0, period_100ns, kind.without("CK"), 1), list[int]()
    with replacing(path) as file:
        file.seek(_HEADER_BYTES)
        for frames in arrays:
            if lengths and frames.shape[1] != header.dim:
                raise InputError(
                    path, f"utterance {len(lengths)} has {frames.shape[1]} values a frame, not {header.dim}"
                )
            header = header._replace(dim=frames.shape[1])
            lengths.append(len(frames))
            file.write(frames.astype(header.dtype, order="C").data)
        file.seek(0)
        file.write(_pack_header(path, header._replace(num_frames=sum(lengths))))
    return lengths


def _pack_header(path: StrPath, header: ParameterHeader) -> bytes:
    rows = header.num_frames + header.scale_frames
    if max(rows, header.period_100ns) > _MAX_INT32 or header.frame_bytes > _MAX_FRAME_BYTES:
        raise InputError(
            path,
            f"an HTK header cannot describe {rows} frames of {header.frame_bytes} bytes at a period of "
            f"{header.period_100ns}; the limits are {_MAX_FRAME_BYTES} bytes and {_MAX_INT32} for the others",
        )
    fields = ORDER_MARKS[header.byte_order] + _HEADER_FIELDS
    return struct.pack(fields, rows, header.period_100ns, header.frame_bytes, header.kind.code)
