"""Named arrays with a JSON header, in a safetensors file. Nothing in one is ever run."""

import json
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import ArrayLike

from senone.core.errors import InputError
from senone.core.files import StrPath, naming_faults, replacing
from senone.core.inputs import note_input

FORMAT_VERSION = 2

_CHECKSUM = "crc32"

Contents = tuple[dict[str, Any], dict[str, np.ndarray]]


def write_tensors(
    path: StrPath, kind: str, header: Mapping[str, Any], arrays: Mapping[str, ArrayLike]
) -> None:
    # safetensors writes an array's memory as it lies, so a transposed one must be copied first.
    contiguous = {name: np.asarray(values, order="C") for name, values in arrays.items()}
    described = {"kind": kind, "format_version": FORMAT_VERSION, **header}
    described[_CHECKSUM] = _checksum(described, contiguous)
    with replacing(path, durable=True) as file:
        file.write(safetensors.numpy.save(contiguous, {"senone": json.dumps(described)}))


def read_tensors(path: StrPath, kind: str, from_format_1: Callable[..., Contents] | None = None) -> Contents:
    """Read a file, and verify its checksum. A file of format 1 has none, and is migrated if need be."""
    note_input(path)
    try:
        with naming_faults(path), Path(path).open("rb"), safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("senone", "{}"))
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
    except (safetensors.SafetensorError, ValueError) as error:
        raise InputError(path, f"is damaged, or is not a senone {kind} ({error})") from None
    if _CHECKSUM in header and header.pop(_CHECKSUM) != _checksum(header, arrays):
        raise InputError(path, "is damaged: its checksum does not match its contents")
    version = header.pop("format_version", None)
    if version == 1 and from_format_1:
        header, arrays = from_format_1(header, arrays)
    if header.pop("kind", None) != kind:
        raise InputError(path, f"is not a senone {kind}")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            path, f"has format version {version}, and this senone reads {FORMAT_VERSION}; upgrade it"
        )
    return header, arrays


def _checksum(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> int:
    """The CRC-32 covers the header, and each array's name, type, shape and bytes."""
    checksum = zlib.crc32(json.dumps(header).encode())
    for name, values in sorted(arrays.items()):
        checksum = zlib.crc32(json.dumps([name, values.dtype.name, values.shape]).encode(), checksum)
        checksum = zlib.crc32(values.reshape(-1).view(np.uint8).data, checksum)
    return checksum
