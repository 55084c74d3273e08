"""The model file's container: a JSON document and its arrays, versioned and checksummed.

`docs/model-file.md` describes the bytes.
"""

import hashlib
import json
import math
import os
import re
import struct
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._formats.atomic import replacing

VERSION = 1

_MAGIC = b"\x89SOOP\r\n\x1a"
_PREFIX = struct.Struct("<8sIQ")  # magic, version, length of the document
_CHECKSUM_SIZE = 32
_ARRAY_DTYPE = re.compile(r"\|b1|\|[iu]1|<[iuf][248]|<[mM]8\[\w+\]")

FilePath = str | os.PathLike[str]


class ModelFileError(ValueError):
    """A file is not a soop model, is damaged, or comes from a newer soop."""


def _pack_array(array: NDArray[Any]) -> bytes:
    # Like bytes of neighbouring items are alike, so storing them together compresses far better.
    planes = np.ascontiguousarray(array).reshape(-1, 1).view(np.uint8).T
    return zlib.compress(planes.tobytes(), 1)


def _unpack_array(entry: dict[str, Any], blob: memoryview) -> NDArray[Any]:
    shape, start, stop = entry["shape"], entry["start"], entry["start"] + entry["size"]
    if not _ARRAY_DTYPE.fullmatch(entry["dtype"]) or min(shape, default=0) < 0 or not 0 <= start <= stop <= len(blob):
        raise ValueError("an array is described wrongly")
    dtype, inflater = np.dtype(entry["dtype"]), zlib.decompressobj()
    n_bytes = math.prod(shape) * dtype.itemsize
    raw = inflater.decompress(blob[start:stop], n_bytes + 1)
    if len(raw) != n_bytes or not inflater.eof:
        raise ValueError("an array has the wrong size")
    return np.frombuffer(raw, np.uint8).reshape(dtype.itemsize, -1).T.copy().view(dtype).reshape(shape)


def _encode(value: Any, blob: bytearray) -> Any:
    """`value` as JSON. What JSON lacks becomes an object with a key that starts with "$"."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":  # whose items can be bare integers
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or type(value) in (str, int, float, bool):
        return value
    if type(value) is bytes:
        return {"$bytes": value.hex()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufmM":
        array = value.astype(value.dtype.newbyteorder("<") if value.itemsize <= 8 else "<f8", copy=False)
        start, packed = len(blob), _pack_array(array)
        blob += packed
        return {"$array": {"dtype": array.dtype.str, "shape": array.shape, "start": start, "size": len(packed)}}
    if isinstance(value, np.ndarray) and value.ndim == 1:
        tag = {"U": "$text", "S": "$byte_text"}.get(value.dtype.kind, "$objects")
        return {tag: _encode(value.tolist(), blob)}
    if isinstance(value, Mapping):
        if all(type(key) is str and not key.startswith("$") for key in value):
            return {key: _encode(item, blob) for key, item in value.items()}
        return {"$mapping": [[_encode(key, blob), _encode(item, blob)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"$tuple": _encode(list(value), blob)}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_encode(item, blob) for item in value]
    raise TypeError(
        f"A model file holds text and numbers, but not {value!r}, a {type(value).__name__}. Convert such labels or "
        "parameters to text before fitting, or use pickle."
    )


def _decode(entry: dict[str, Any], blob: memoryview) -> Any:
    tag, content = next(iter(entry.items()), ("", None))
    if not tag.startswith("$"):
        return entry
    decoders: dict[str, Any] = {
        "$float": float,
        "$array": lambda content: _unpack_array(content, blob),
        "$text": lambda content: np.array(content, str),
        "$bytes": bytes.fromhex,
        "$byte_text": lambda content: np.array(content, bytes),
        "$objects": lambda content: np.fromiter(content, object),
        "$mapping": dict,
        "$tuple": tuple,
    }
    return decoders[tag](content)


def write_atomically(path: Path, parts: Iterable[bytes | bytearray]) -> None:
    with replacing(path) as file:
        file.writelines(parts)


def write_document(path: FilePath, document: dict[str, Any]) -> None:
    """Replace the file at `path` in one step, or leave it as it was."""
    blob = bytearray()
    # JSON's escapes would join two lone surrogates that stand side by side into one character.
    text = json.dumps(_encode(document, blob), ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")
    head = _PREFIX.pack(_MAGIC, VERSION, len(text)) + text
    checksum = hashlib.sha256(head)
    checksum.update(blob)
    write_atomically(Path(path), (head, blob, checksum.digest()))


def read_document(path: FilePath) -> Any:
    """The document in a file whose checksum holds. The caller must still check what it says."""
    with Path(path).open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise ModelFileError(f"{path} is not a soop model file. Pass a file that a model's save method wrote.")
        file.seek(0)
        content = memoryview(file.read())
    if len(content) < _PREFIX.size + _CHECKSUM_SIZE:
        raise ValueError("it is cut short")
    _, version, length = _PREFIX.unpack_from(content)
    if version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, which is newer than this soop reads ({VERSION}). Upgrade soop."
        )
    body = content[:-_CHECKSUM_SIZE]
    if version < 1 or hashlib.sha256(body).digest() != content[-_CHECKSUM_SIZE:]:
        raise ValueError("its checksum does not match, so it was cut short or changed")
    end = _PREFIX.size + length
    text = str(body[_PREFIX.size : end], errors="surrogatepass")
    return json.loads(text, object_hook=lambda entry: _decode(entry, body[end:]))
