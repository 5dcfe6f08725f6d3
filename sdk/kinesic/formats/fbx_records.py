"""The tree of records in an FBX 7 file, binary or ASCII.

Read here because ufbx's Python binding (0.0.5) frees objects that are still in use and takes the process down.
"""

import base64
import re
import struct
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kinesic.errors import InputError
from kinesic.formats import check_unpacked

_MAGIC = b"Kaydara FBX Binary  \0"
_SCALARS = {"Y": "<h", "C": "<?", "B": "<?", "Z": "<b", "I": "<i", "F": "<f", "D": "<d", "L": "<q"}
_ARRAYS = {"f": "<f4", "d": "<f8", "l": "<i8", "i": "<i4", "b": "u1", "c": "u1"}
_TOKEN = re.compile(r';.*|\*\d+\s*\{\s*a:([^}]*)\}?|\b(\w++):|"([^"]*)"|([{}])|([-+]?[\d.][^\s,{}]*)')


@dataclass
class Record:
    name: str = ""
    values: list[Any] = field(default_factory=list)
    children: list["Record"] = field(default_factory=list)

    def __getitem__(self, name: str) -> "Record":
        """The first child of this name, or an empty record."""
        return next((child for child in self.children if child.name == name), Record())

    def get(self, name: str, default: Any = None) -> Any:
        """The first value of a child."""
        return next(iter(self[name].values), default)

    def settings(self) -> dict[str, list[Any]]:
        return {entry.values[0]: entry.values[4:] for entry in self["Properties70"].children}


def parse(data: bytes) -> Record:
    try:
        root = _BinaryReader(data).read() if data.startswith(_MAGIC) else _parse_ascii(data)
    except (struct.error, zlib.error) as error:
        raise InputError(f"it is damaged or cut short ({error})") from error
    if root["FBXHeaderExtension"].get("FBXVersion", 0) < 7000:
        raise InputError("it is not FBX of 2011 or later")
    return root


class _BinaryReader:
    def __init__(self, data: bytes) -> None:
        self._data, self._at, self._unpacked = data, len(_MAGIC) + 2, 0
        self._header = "<QQQB" if self._take("<I")[0] >= 7500 else "<IIIB"

    def read(self) -> Record:
        return Record(children=list(iter(self._record, None)))

    def _take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(layout, self._data, self._at)
        self._at += struct.calcsize(layout)
        return values

    def _bytes(self, count: int) -> bytes:
        return bytes(self._take(f"{count}s")[0])

    def _record(self) -> Record | None:
        end, count, _, name_size = self._take(self._header)
        if not end:
            return None
        record = Record(self._bytes(name_size).decode(), [self._value() for _ in range(count)])
        while self._at < end:
            if child := self._record():
                record.children.append(child)
        return record

    def _value(self) -> Any:
        kind = self._bytes(1).decode()
        if kind in _SCALARS:
            return self._take(_SCALARS[kind])[0]
        if kind in "SR":
            data = self._bytes(*self._take("<I"))
            # An object's name is followed by its class.
            return data.partition(b"\0")[0].decode(errors="replace") if kind == "S" else data
        count, compressed, size = self._take("<III")
        dtype, data = np.dtype(_ARRAYS[kind]), self._bytes(size)
        self._unpacked += count * dtype.itemsize
        check_unpacked(self._unpacked)
        if compressed:
            data = zlib.decompressobj().decompress(data, count * dtype.itemsize + 1)
        return np.frombuffer(data, dtype, count)


def _parse_ascii(data: bytes) -> Record:
    stack = [Record()]
    record = Record()
    for token in _TOKEN.finditer(data.decode("utf-8-sig", errors="replace")):
        array, name, text, brace, number = token.groups()
        if name:
            stack[-1].children.append(record := Record(name))
        elif array is not None:
            record.values.append(np.array(array.replace(",", " ").split(), float))
        elif text is not None and record.name == "Content":
            record.values = [b"".join([*record.values, base64.b64decode(text)])]
        elif text is not None:
            record.values.append(text.split("::", 1)[-1])
        elif number:
            record.values.append(int(number) if number.lstrip("-").isdigit() else float(number))
        elif brace == "{":
            stack.append(record)
        elif brace:
            stack.pop()
    if len(stack) != 1:
        raise InputError("it is damaged or cut short: its braces do not pair up")
    return stack[0]
