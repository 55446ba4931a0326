"""The variables in a MATLAB file of versions 5 to 7, after MathWorks' "MAT-File Format".

`scipy.io.loadmat` trusts the types and sizes that a file states, so one wrong byte can crash the process.
Here every array is a checked view of the file's bytes.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mimn_engine.data.readers.limits import check_size
from mimn_engine.progress import in_chunks, report

_NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_TEXT_TYPES = {16: "u1", 17: "u2", 18: "u4"}
_MATRIX, _COMPRESSED, _UTF8 = 14, 15, 16
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _SINGLE, _LAST_NUMERIC, _OPAQUE = 1, 2, 3, 4, 5, 7, 15, 17
_COMPLEX_FLAG = 0x800
_DEEPEST = 32
_STEP = 1 << 16

Element = tuple[int, memoryview]


@dataclass(frozen=True)
class Opaque:
    """An object of a class that only MATLAB can unpack."""

    class_name: str


def read_variables(path: Path) -> dict[str, Any]:
    """Numbers become arrays, text a list of rows, a cell array an object array and a struct a dict."""
    content = memoryview(np.fromfile(path, np.uint8))  # type: ignore[arg-type]
    parser = _Parser({b"IM": "<", b"MI": ">"}[bytes(content[126:128])])
    variables = {}
    for kind, data in parser.elements(content[128:]):
        if kind == _COMPRESSED:
            kind, data = next(parser.elements(parser.inflated(data)))
        name, value = parser.matrix((kind, data), depth=0)
        if name:  # the nameless one is MATLAB's own store of objects
            variables[name] = value
    return variables


class _Parser:
    def __init__(self, byte_order: str) -> None:
        self.order = byte_order
        self.tag = struct.Struct(byte_order + "II")
        self.types = {
            code: np.dtype(byte_order + name) for code, name in (_NUMBER_TYPES | _TEXT_TYPES).items()
        }
        self.size = 0

    def elements(self, data: memoryview) -> Iterator[Element]:
        at = 0
        while at + 8 <= len(data):
            kind, length = self.tag.unpack_from(data, at)
            if kind >> 16:  # up to four bytes share their tag's eight
                yield kind & 0xFFFF, data[at + 4 : at + 4 + min(4, kind >> 16)]
                at += 8
                continue
            if at + 8 + length > len(data):
                raise ValueError("a variable ends early")
            yield kind, data[at + 8 : at + 8 + length]
            at += 8 + length + (0 if kind == _COMPRESSED else -length % 8)

    def inflated(self, data: memoryview) -> memoryview:
        inflater = zlib.decompressobj()
        length = 8 + self.tag.unpack(zlib.decompressobj().decompress(data[:1024], 8))[1]
        self._claim(length)
        result = bytearray()
        for chunk in in_chunks(len(data), _STEP, "Unpacking"):
            result += inflater.decompress(data[chunk], length + 8 - len(result))
            if len(result) >= length + 8:
                break
        if not inflater.eof:
            raise ValueError("a variable has the wrong length")
        return memoryview(result)

    def matrix(self, element: Element, depth: int) -> tuple[str, Any]:
        if element[0] != _MATRIX or depth > _DEEPEST:
            raise ValueError("a variable is missing")
        if not (parts := list(self.elements(element[1]))):
            return "", np.empty((0, 0))
        flags = int(self._numbers(parts[0])[0])
        if (kind := flags & 0xFF) == _OPAQUE:
            return _text(parts[1][1]), Opaque(_text(parts[3][1]))
        shape, name, parts = self._numbers(parts[1]).tolist(), _text(parts[2][1]), parts[3:]
        if min(shape) < 0:
            raise ValueError("a size is negative")
        if flags & _COMPLEX_FLAG or kind > _LAST_NUMERIC:
            return name, None
        if kind == _CELL:
            return name, self._cells(parts, depth).reshape(shape, order="F")
        if kind in (_STRUCT, _OBJECT):
            return name, self._struct(parts[kind == _OBJECT :], math.prod(shape), depth)
        if kind == _CHAR:
            return name, self._rows_of_text(parts[0], shape)
        if kind == _SPARSE:
            return name, self._dense(parts, shape)
        # MATLAB stores whole numbers in the smallest type that holds them.
        values = self._numbers(parts[0]).reshape(shape, order="F")
        return name, values.astype(np.float32, copy=False) if kind == _SINGLE else values

    def _claim(self, size: int) -> None:
        self.size += size
        check_size(self.size, "Unpacked and made dense, the variables would take")

    def _numbers(self, element: Element) -> np.ndarray:
        return np.frombuffer(element[1], self.types[element[0]])

    def _cells(self, parts: list[Element], depth: int) -> np.ndarray:
        cells = np.empty(len(parts), object)
        for at, part in enumerate(parts):
            report()
            cells[at] = self.matrix(part, depth + 1)[1]
        return cells

    def _struct(self, parts: list[Element], count: int, depth: int) -> dict[str, Any]:
        """Each field of a struct array becomes a cell array."""
        length, names = int(self._numbers(parts[0])[0]), parts[1][1]
        fields = [_text(names[at : at + length]) for at in range(0, len(names), max(1, length))]
        values = self._cells(parts[2:], depth).reshape(count, len(fields))
        return {name: values[0, at] if count == 1 else values[:, at] for at, name in enumerate(fields)}

    def _rows_of_text(self, element: Element, shape: list[int]) -> np.ndarray:
        if element[0] == _UTF8:
            points = np.frombuffer(str(element[1], "utf-8").encode("utf-32-le"), "<u4")
        else:
            points = self._numbers(element)
        return rows_of_text(points.reshape(shape[0], -1, order="F")) if points.size else np.array([""])

    def _dense(self, parts: list[Element], shape: list[int]) -> np.ndarray:
        rows, starts = map(self._numbers, parts[:2])
        rows = rows[: starts[-1]]  # what follows is spare room
        counts: np.ndarray = np.diff(starts.astype(np.int64), prepend=0)
        if counts.min() < 0 or rows.min(initial=0) < 0 or counts[0] or starts[-1] > len(rows):
            raise ValueError("a sparse matrix is out of order")
        self._claim(8 * math.prod(shape))
        dense = np.zeros(shape)
        is_logical = len(parts[2][1]) == starts[-1]  # one byte per entry, whatever the tag says
        values = np.frombuffer(parts[2][1], np.uint8) if is_logical else self._numbers(parts[2])
        dense[rows, np.repeat(np.arange(len(counts) - 1), counts[1:])] = values[: starts[-1]]
        return dense


def rows_of_text(points: np.ndarray) -> np.ndarray:
    """From a matrix of character codes. Halves of UTF-16 pairs become the replacement character."""
    points = points.astype(np.uint32, order="C")
    points[(points > 0x10FFFF) | (points >> 11 == 0x1B)] = 0xFFFD
    return np.char.strip(points.view(f"U{points.shape[1]}").ravel())


def _text(data: memoryview) -> str:
    return bytes(data).partition(b"\0")[0].decode("latin-1")
