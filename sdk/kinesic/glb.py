"""The binary glTF container: a JSON document and one buffer."""

import json
import struct
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kinesic.errors import InputError
from kinesic.formats import check_unpacked

VERTICES = 34962
INDICES = 34963

_HEADER = struct.Struct("<4sII")
_CHUNK = struct.Struct("<I4s")
_COMPONENT_TYPES = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {(): "SCALAR", (2,): "VEC2", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}


@dataclass
class Glb:
    """`binary` is the document's buffer 0."""

    document: dict[str, Any] = field(default_factory=lambda: {"asset": {"version": "2.0", "generator": "Kinesic"}})
    binary: bytearray = field(default_factory=bytearray)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        """Read a .glb or .vrm file's bytes."""
        if len(data) < _HEADER.size or data[:4] != b"glTF":
            raise InputError("not a binary glTF (.glb or .vrm) file")
        _, version, length = _HEADER.unpack_from(data)
        if version != 2:
            raise InputError(f"glTF version {version} is not supported; export as glTF 2.0")
        if length > len(data):
            raise InputError(f"the glTF file is cut short: it has {len(data)} of its {length} bytes")
        chunks: dict[bytes, bytes] = {}
        offset = _HEADER.size
        while offset + _CHUNK.size <= length:
            size, kind = _CHUNK.unpack_from(data, offset)
            offset += _CHUNK.size + size
            chunks.setdefault(kind, data[offset - size : offset])
        try:
            document = json.loads(chunks.get(b"JSON", b""))
        except ValueError as error:
            raise InputError(f"the glTF file's JSON is damaged: {error}") from error
        if not isinstance(document, dict):
            raise InputError("the glTF file's JSON is not an object")
        return cls(document, bytearray(chunks.get(b"BIN\0", b"")))

    def pack(self) -> bytes:
        """The bytes of a .glb file."""
        text = json.dumps(self.document, separators=(",", ":"), allow_nan=False).encode()
        chunks = [(b"JSON", text + b" " * (-len(text) % 4))]
        if self.binary:
            chunks.append((b"BIN\0", bytes(self.binary) + bytes(-len(self.binary) % 4)))
        body = b"".join(_CHUNK.pack(len(data), kind) + data for kind, data in chunks)
        return _HEADER.pack(b"glTF", 2, _HEADER.size + len(body)) + body

    def add(self, collection: str, item: dict[str, Any]) -> int:
        """Append to one of the document's lists, such as "nodes", and give the new index."""
        items = self.document.setdefault(collection, [])
        items.append(item)
        return len(items) - 1

    def add_view(self, data: bytes, **fields: int) -> int:
        """Store bytes and give the index of their buffer view, which also gets these fields."""
        check_unpacked(len(self.binary) + len(data))
        self.binary += bytes(-len(self.binary) % 4) + data
        self.document["buffers"] = [{"byteLength": len(self.binary)}]
        place = {"buffer": 0, "byteOffset": len(self.binary) - len(data), "byteLength": len(data)}
        return self.add("bufferViews", place | fields)

    def add_accessor(self, values: NDArray[Any], target: int | None = None) -> int:
        """Store (N,), (N, 2..4) or (N, 4, 4) values and give their accessor's index. Matrices go column by column.

        `target` is VERTICES or INDICES for a mesh's data. Floats of any width are stored as float32.
        """
        if values.dtype.kind == "f":
            values = values.astype(np.float32)
        accessor = {
            "bufferView": self.add_view(values.tobytes(), **({"target": target} if target else {})),
            "componentType": _COMPONENT_TYPES[values.dtype.name],
            "type": _TYPES[values.shape[1:]],
            "count": len(values),
        }
        if target or values.ndim == 1:  # glTF wants the bounds of positions and of times.
            columns = values.reshape(len(values), -1)
            accessor |= {"min": columns.min(0).tolist(), "max": columns.max(0).tolist()}
        return self.add("accessors", accessor)

    def read_accessor(self, index: int) -> NDArray[Any]:
        """The stored values of a dense, uncompressed accessor in buffer 0, shaped as `add_accessor` takes them."""
        accessor = self.document["accessors"][index]
        view = self.document["bufferViews"][accessor["bufferView"]]
        dtype = np.dtype(next(name for name, code in _COMPONENT_TYPES.items() if code == accessor["componentType"]))
        shape = next(shape for shape, name in _TYPES.items() if name == accessor["type"])
        width = int(np.prod(shape))
        offset = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        strides = (view.get("byteStride", width * dtype.itemsize), dtype.itemsize)
        if strides[0] < width * dtype.itemsize:
            raise InputError("an accessor's values overlap")
        return np.ndarray((accessor["count"], width), dtype, self.binary, offset, strides).copy().reshape(-1, *shape)
