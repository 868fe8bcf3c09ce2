"""Mono audio: WAV, NIST SPHERE, FLAC and Ogg, told apart by their first bytes, and headerless samples."""

import mmap
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.core.errors import InputError, SenoneError
from senone.core.files import StrPath, naming_faults
from senone.formats.parameter_file import ORDER_MARKS, ByteOrder

MAX_SPHERE_HEADER_BYTES = 1 << 20
MAX_RATE_HZ = 10_000_000
MAX_SAMPLES = 2**28
"""Of one file, which is held in memory whole: 4.6 hours at 16 kHz."""

_MAX_FLOAT_SAMPLE = 1e5  # far beyond clipping, and short of overflow in a power spectrum
_WAV_PCM = 1
_DECODED_BLOCK_SAMPLES = 1 << 20
_WAV_UNKNOWN_SIZE = 0x7FFF0000  # programs that write to a pipe put a size of about 2 or 4 GB
_WAV_CHUNK = re.compile(rb"([\w ]{4})(.{4})", re.DOTALL)
_STREAM_START = re.compile(rb'fLaC[\0\x80]\0\0"|OggS\0\x02\0{8}')
_TAGS, _MAX_STRAY_BYTES = (b"ID3", b"TAG", b"APE"), 1024
_OGG_PAGE = struct.Struct("<4sxB20xB")  # the mark, the flags, and the length of the table of segment sizes
_OGG_FIRST_PAGE, _OGG_LAST_PAGE = 0x02, 0x04
_OTHER_FORMAT = "not WAV, SPHERE, FLAC or Ogg audio; convert it with `ffmpeg -i IN OUT.wav`"


@dataclass(frozen=True)
class RawFormat:
    """What a headerless file of 16-bit samples cannot say for itself."""

    rate: int = 16000
    byte_order: ByteOrder = "little"


@dataclass(frozen=True)
class AudioSource:
    path: StrPath
    raw: RawFormat | None = None
    mix_down: bool = field(default=False, repr=False)
    """Take the mean of several channels, which are otherwise refused."""


class AudioInfo(NamedTuple):
    rate: int
    num_samples: int


class Audio(NamedTuple):
    samples: NDArray[np.float32]
    """On the scale of 16-bit integers, whatever the file's coding."""
    rate: int


class _PlainSamples(NamedTuple):
    """Where a file has bare 16-bit samples, which need no decoder."""

    info: AudioInfo
    offset: int
    byte_order: ByteOrder


def audio_info(source: AudioSource) -> AudioInfo:
    """Rate and length from the header. Stereo, shorten-compressed and truncated files are refused."""
    with _opened(source) as (file, plain):
        if plain:
            return plain.info
        with _decoder(file, source.mix_down) as sound:
            if sound.format == "FLAC" and sound.frames:
                sound.seek(sound.frames - 1)  # fails if the file is truncated
            return AudioInfo(sound.samplerate, sound.frames)


def starts_as_audio(path: StrPath) -> bool:
    """This is true of a WAV, SPHERE, FLAC, Ogg or tagged file, whatever its name."""
    with naming_faults(path), Path(path).open("rb") as file:
        return bool(re.match(rb"RIFF.{4}WAVE|NIST_1A|fLaC|OggS|ID3[\2-\4]", file.read(12), re.DOTALL))


def read_audio(source: AudioSource) -> Audio:
    with _opened(source) as (file, plain):
        if plain:
            return Audio(_read_plain(file, plain, plain.info.num_samples), plain.info.rate)
        with _decoder(file, source.mix_down) as sound:
            # In blocks, because a damaged header may promise more samples than memory holds.
            blocks, size = list[NDArray[np.float32]](), _DECODED_BLOCK_SAMPLES // sound.channels
            while not blocks or len(blocks[-1]) == size:
                blocks.append(sound.read(size, dtype="float32", always_2d=True).mean(axis=1))
            decoded = np.concatenate(blocks)
            _check_length(sound.frames, len(decoded), "samples")
            is_sound = np.abs(decoded) <= _MAX_FLOAT_SAMPLE
            if not is_sound.all():
                index = is_sound.argmin()
                raise SenoneError(f"sample {index} is {decoded[index]:g}, where full scale is 1")
            return Audio(decoded * np.float32(32768), sound.samplerate)


def check_nothing_follows(source: AudioSource) -> None:
    """A header covers only a part of its file if a recorder stopped early, or if files were joined."""
    with _opened(source) as (file, _), mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:4] == b"RIFF":
            end = 12
            while (chunk := _WAV_CHUNK.match(data, end)) and chunk[1] != b"RIFF":
                length = int.from_bytes(chunk[2], "little")
                if chunk[1] != b"data" and chunk.end() + length > len(data):
                    break
                end = chunk.end() + length
                end += length % 2 and not data[end : end + 1].isalpha()  # some programs leave out the padding
        elif data[:7] == b"NIST_1A":
            info, header = audio_info(source), data[: int(data[:32].split()[1])]
            sizes = [re.search(rb"%s +-\w+ +(\d+)" % key, header) for key in (b"channel_count", b"n_bytes")]
            channels, width = (
                int(found[1]) if found else usual for found, usual in zip(sizes, (1, 2), strict=True)
            )
            end = len(header) + info.num_samples * channels * width
        else:
            starts = [] if source.raw else [found.start() for found in _STREAM_START.finditer(data)]
            end = starts[1] if len(starts) > 1 else len(data)
        if len(data[end:].rstrip(b"\0")) > _MAX_STRAY_BYTES and data[end : end + 3] not in _TAGS:
            raise SenoneError(
                f"the header covers only {end:,} of the file's {len(data):,} bytes; "
                "was the recorder stopped early, or were files joined?"
            )


def first_samples(source: AudioSource, count: int) -> NDArray[np.float32]:
    """These are the first of `read_audio`'s samples, and the rest of the file is not read."""
    with _opened(source) as (file, plain):
        if plain:
            return _read_plain(file, plain, min(count, plain.info.num_samples))
        with _decoder(file, source.mix_down) as sound:
            decoded: NDArray[np.float32] = sound.read(count, dtype="float32", always_2d=True).mean(axis=1)
            return decoded * np.float32(32768)


def _read_plain(file: BinaryIO, plain: _PlainSamples, count: int) -> NDArray[np.float32]:
    file.seek(plain.offset)
    return np.frombuffer(file.read(2 * count), ORDER_MARKS[plain.byte_order] + "i2").astype(np.float32)


@contextmanager
def _opened(source: AudioSource) -> Iterator[tuple[BinaryIO, _PlainSamples | None]]:
    with naming_faults(source.path), Path(source.path).open("rb") as file:
        try:
            if plain := _inspect(file, source.raw):
                _check_size(plain.info.num_samples)
            yield file, plain
        except SenoneError as error:
            raise InputError(source.path, str(error)) from None


def _inspect(file: BinaryIO, raw: RawFormat | None) -> _PlainSamples | None:
    """Check what the decoding library does not: it reads a truncated file without complaint."""
    start, size = file.read(12), os.fstat(file.fileno()).st_size
    if start.startswith(b"NIST_1A"):
        return _inspect_sphere(file, size)
    if start.startswith(b"RIFF") and start.endswith(b"WAVE"):
        return _inspect_wav(file, size)
    if raw:
        if size % 2:
            raise SenoneError(f"{size} bytes is an odd length for 16-bit samples; is the file truncated?")
        return _PlainSamples(AudioInfo(raw.rate, size // 2), 0, raw.byte_order)
    if start.startswith(b"OggS"):
        _inspect_ogg(file, size)
    elif not start.startswith((b"fLaC", b"ID3")):
        raise SenoneError(_OTHER_FORMAT if size else "the file is empty")
    return None


def _inspect_wav(file: BinaryIO, size: int) -> _PlainSamples | None:
    layout = b""
    while len(chunk := file.read(8)) == 8:
        name, length = struct.unpack("<4sI", chunk)
        offset = file.tell()
        if name == b"fmt ":
            layout = file.read(min(length, 16))
        elif name == b"data" and len(layout) == 16:
            coding, channels, rate, _, _, bits = struct.unpack("<HHIIHH", layout)
            _check_rate(rate)
            if length >= _WAV_UNKNOWN_SIZE:
                length = min(length, size - offset)
            _check_length(length, size - offset, "bytes of samples")
            is_plain = coding == _WAV_PCM and bits == 16 and channels == 1
            return _PlainSamples(AudioInfo(rate, length // 2), offset, "little") if is_plain else None
        elif not any(name):
            break
        file.seek(offset + length + length % 2)
    raise SenoneError("the WAV header is truncated or damaged: it has no fmt chunk followed by a data chunk")


def _inspect_sphere(file: BinaryIO, size: int) -> _PlainSamples | None:
    file.seek(0)
    try:
        offset = int(file.read(32).split()[1])
        if not 0 < offset <= min(size, MAX_SPHERE_HEADER_BYTES):
            raise SenoneError(
                f"the SPHERE header claims to take {offset} of the file's {size} bytes; "
                f"the limit is {MAX_SPHERE_HEADER_BYTES:,}"
            )
        file.seek(0)
        lines = file.read(offset).decode("latin-1").partition("end_head")[0].splitlines()
        fields = {parts[0]: parts[2].strip() for line in lines if len(parts := line.split(None, 2)) == 3}
        rate, count = round(float(fields["sample_rate"])), int(fields["sample_count"])
        channels, width = int(fields.get("channel_count", 1)), int(fields.get("sample_n_bytes", 2))
    except KeyError as error:
        raise SenoneError(f"the SPHERE header has no {error.args[0]}") from None
    except (ValueError, IndexError, OverflowError):
        raise SenoneError("the SPHERE header is damaged: a size, count or rate is not a number") from None
    coding, order = fields.get("sample_coding", "pcm"), fields.get("sample_byte_format", "")
    if coding not in ("pcm", "ulaw", "mu-law", "alaw") or "shortpack" in order:
        raise SenoneError(
            f"the SPHERE coding {order if coding == 'pcm' else coding} is not supported; "
            "convert the file with `sph2pipe -p -f sph IN OUT`"
        )
    _check_rate(rate)
    _check_length(count * width * channels, size - offset, "bytes of samples")
    if coding != "pcm" or width != 2 or channels != 1:
        return None
    if order not in ("01", "10"):
        raise SenoneError(f"the SPHERE header's sample_byte_format is {order!r}, not 01 or 10")
    return _PlainSamples(AudioInfo(rate, count), offset, "little" if order == "01" else "big")


def _inspect_ogg(file: BinaryIO, size: int) -> None:
    """The decoder reads only the first of several streams."""
    place = flags = 0
    while place + _OGG_PAGE.size <= size:
        file.seek(place)
        mark, next_flags, table_length = _OGG_PAGE.unpack(file.read(_OGG_PAGE.size))
        if mark != b"OggS":
            break
        if place and next_flags & _OGG_FIRST_PAGE:
            raise SenoneError("the Ogg file holds several streams; make them one with `ffmpeg -i IN OUT.wav`")
        place, flags = place + _OGG_PAGE.size + table_length + sum(file.read(table_length)), next_flags
    if place > size or not flags & _OGG_LAST_PAGE:
        raise SenoneError("truncated: the Ogg stream has no last page")


@contextmanager
def _decoder(file: BinaryIO, mix_down: bool) -> Iterator[Any]:
    import soundfile

    try:
        with soundfile.SoundFile(os.fsencode(file.name)) as sound:
            if sound.format == "MP3":  # it may start with a tag, as FLAC may, but its length is only a guess
                raise SenoneError(_OTHER_FORMAT)
            if sound.channels != 1 and not mix_down:
                raise SenoneError(
                    f"found {sound.channels} channels, expected 1; mix down with `sox IN -c 1 OUT`"
                )
            _check_rate(sound.samplerate)
            _check_size(sound.frames)
            yield sound
    except soundfile.LibsndfileError as error:
        raise SenoneError(f"the audio is truncated or cannot be decoded ({error.error_string})") from None


def _check_rate(rate: int) -> None:
    if not 0 < rate <= MAX_RATE_HZ:
        raise SenoneError(f"the header gives the impossible sample rate {rate}")


def _check_size(num_samples: int) -> None:
    if num_samples > MAX_SAMPLES:
        raise SenoneError(
            f"the header gives {num_samples:,} samples, and the limit is {MAX_SAMPLES:,}; "
            "cut the recording into utterances"
        )


def _check_length(promised: int, found: int, unit: str) -> None:
    if not 0 <= promised <= found:
        raise SenoneError(f"truncated: the header promises {promised} {unit}, but there are {found}")
