"""The saved-model file: a fixed prefix, a JSON header, raw arrays and a checksum.

Nothing in it is compressed or executable, so reading takes time and memory in proportion to its size.
"""

import json
import math
import os
import re
import struct
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from foretell.errors import InputError
from foretell.storage.atomic import replacing

FORMAT_VERSION = 1
MAX_BYTES = 2 * 1024**3
MAX_HEADER_BYTES = 256 * 1024**2

_MAGIC = b"FORETELL"
_PREFIX = struct.Struct("<8sIQQ")  # magic, version, bytes of header, bytes of arrays
_CHECKSUM = struct.Struct("<I")
_DTYPE = re.compile(r"\|[biu]1|<[iuf][248]|<[Mm]8\[(D|h|m|s|ms|us|ns)\]")


def write_archive(path: str | os.PathLike[str], kind: str, state: dict[str, Any]) -> None:
    """Save nested dicts, lists, JSON scalars and NumPy arrays. The file appears whole or not at all."""
    arrays = bytearray()
    header = json.dumps({"kind": kind, "state": _encode(state, arrays)}, separators=(",", ":")).encode()
    if _is_oversized(len(header), len(arrays)):
        raise InputError(f"cannot save {path}: {_limits()}; save it without keep_rows")
    front = _PREFIX.pack(_MAGIC, FORMAT_VERSION, len(header), len(arrays)) + header
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines([front, arrays, _CHECKSUM.pack(zlib.crc32(arrays, zlib.crc32(front)))])


def read_archive(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """Return the kind and the state that `write_archive` saved."""
    try:
        with Path(path).expanduser().open("rb") as file:
            header, arrays = _read_parts(file, str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    decoder = _Decoder(arrays)
    try:
        content = json.loads(header)
        kind, state = content["kind"], decoder.decode(content["state"])
    except ValueError, TypeError, KeyError, OverflowError, RecursionError:
        kind = state = None
    if not isinstance(kind, str) or not isinstance(state, dict) or not decoder.is_used_up:
        raise InputError(f"{path} is damaged: its contents cannot be read; save the model again")
    return kind, state


def _is_oversized(header_bytes: int, array_bytes: int) -> bool:
    return header_bytes > MAX_HEADER_BYTES or header_bytes + array_bytes > MAX_BYTES


def _limits() -> str:
    return f"a model file may hold at most {MAX_BYTES >> 30} GiB, of which {MAX_HEADER_BYTES >> 20} MiB text"


def _read_parts(file: BinaryIO, name: str) -> tuple[bytes, bytes]:
    prefix = file.read(_PREFIX.size)
    if not prefix or not _MAGIC.startswith(prefix[: len(_MAGIC)]):
        raise InputError(f"{name} is not a saved foretell model; give a file made by save() or fit --save")
    truncated = InputError(f"{name} is truncated; copy it again, or save the model again")
    if len(prefix) < _PREFIX.size:
        raise truncated
    _, version, header_bytes, array_bytes = _PREFIX.unpack(prefix)
    if version > FORMAT_VERSION:
        raise InputError(f"{name} has the newer format {version}, and this foretell reads {FORMAT_VERSION}; upgrade it")
    expected = _PREFIX.size + header_bytes + array_bytes + _CHECKSUM.size
    actual = os.fstat(file.fileno()).st_size
    if _is_oversized(header_bytes, max(array_bytes, actual - expected)):
        raise InputError(f"{name} is too large: {_limits()}")
    if actual < expected:
        raise truncated
    header, arrays = file.read(header_bytes), file.read(array_bytes)
    if file.read(_CHECKSUM.size + 1) != _CHECKSUM.pack(zlib.crc32(arrays, zlib.crc32(prefix + header))):
        raise InputError(f"{name} is damaged: its checksum does not match; copy it again, or save the model again")
    return header, arrays


def _encode(value: Any, arrays: bytearray) -> Any:
    """Return strict JSON for `value`. Every object in it is tagged, so no key of the user's can pass for a tag."""
    match value:
        case np.ndarray():
            return _encode_array(value, arrays)
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | str() | int() | float():
            return value
        case np.generic():
            return _encode(value.item(), arrays)
        case list() | tuple():
            return [_encode(item, arrays) for item in value]
        case dict() if all(isinstance(key, str) for key in value):
            return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    raise TypeError(f"cannot store a {type(value).__name__}")


def _encode_array(array: np.ndarray, arrays: bytearray) -> dict[str, Any]:
    if array.dtype.kind in "OUT":
        return {"labels": [_encode(item, arrays) for item in array.ravel().tolist()], "shape": array.shape}
    dtype = array.dtype.newbyteorder("<")
    if not _DTYPE.fullmatch(dtype.str):
        raise TypeError(f"cannot store an array of {array.dtype}")
    # BLAS rounds differently on a transposed matrix, and predictions must be identical after loading.
    order: Any = "F" if np.isfortran(array) else "C"
    arrays += array.astype(dtype, copy=False).tobytes(order)
    return {"array": dtype.str, "shape": array.shape, "order": order}


class _Decoder:
    """Hands out the array bytes once each, in order, so that a small file cannot describe a large state."""

    def __init__(self, arrays: bytes) -> None:
        self._arrays = arrays
        self._used = 0

    @property
    def is_used_up(self) -> bool:
        """Bytes are left over if an array's shape has shrunk."""
        return self._used == len(self._arrays)

    def decode(self, value: Any) -> Any:
        match value:
            case list():
                return [self.decode(item) for item in value]
            case {"dict": dict(items)}:
                return {key: self.decode(item) for key, item in items.items()}
            case {"float": "inf" | "-inf" | "nan" as text}:
                return float(text)
            case {"labels": list(items), "shape": list(shape)}:
                return np.fromiter(map(self.decode, items), object, len(items)).reshape(shape)
            case {"array": str(dtype), "shape": list(shape), "order": "C" | "F" as order} if _DTYPE.fullmatch(dtype):
                return self._array(dtype, shape, order)
            case dict():
                raise ValueError("unknown tag")
        return value

    def _array(self, dtype: str, shape: list[Any], order: Any) -> np.ndarray:
        if len(shape) > 32 or not all(type(side) is int and 0 <= side <= MAX_BYTES for side in shape):
            raise ValueError("impossible shape")
        flat = np.frombuffer(self._arrays, dtype, math.prod(shape), self._used)
        self._used += flat.nbytes
        return flat.copy().reshape(shape, order=order)
