"""Universal Binary JSON, XGBoost's default format. Typed arrays are read as numpy arrays."""

import struct
from typing import Any

import numpy as np

_NUMBERS = {
    marker.encode(): np.dtype(f">{dtype}")
    for marker, dtype in zip("iUIlLdD", ("i1", "u1", "i2", "i4", "i8", "f4", "f8"), strict=True)
}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def decode_ubjson(content: bytes) -> Any:
    """Raises ValueError if the content is cut short or malformed."""
    reader = _Reader(content)
    return reader.value(reader.take(1))


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._position = 0

    def take(self, count: int) -> bytes:
        end = self._position + count
        if count < 0 or end > len(self._content):
            raise ValueError("it ends too soon")
        taken, self._position = self._content[self._position : end], end
        return taken

    def value(self, marker: bytes) -> Any:
        if marker in _NUMBERS:
            return self._numbers(marker, 1).item()
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker == b"S":
            return self._text()
        if marker == b"[":
            return self._array()
        if marker == b"{":
            return self._object()
        raise ValueError(f"byte {self._position} starts no value")

    def _skip(self, marker: bytes) -> bool:
        found = self._content.startswith(marker, self._position)
        self._position += found
        return found

    def _numbers(self, marker: bytes, count: int) -> np.ndarray:
        return np.frombuffer(self.take(count * _NUMBERS[marker].itemsize), _NUMBERS[marker])

    def _count(self) -> int:
        marker = self.take(1)
        return int.from_bytes(self.take(_NUMBERS[marker].itemsize), signed=marker != b"U")

    def _text(self) -> str:
        return self.take(self._count()).decode()

    def _array(self) -> Any:
        if self._skip(b"$"):
            marker = self.take(1)
            self._skip(b"#")
            return self._numbers(marker, self._count())
        if self._skip(b"#"):
            return [self.value(self.take(1)) for _ in range(self._count())]
        items = []
        while not self._skip(b"]"):
            items.append(self.value(self.take(1)))
        return items

    def _object(self) -> dict[str, Any]:
        fields = {}
        while not self._skip(b"}"):
            key = self._text()
            fields[key] = self.value(self.take(1))
        return fields


def encode_ubjson(value: Any) -> bytes:
    """Dicts, lists, text and numbers. Floats are float32, the only kind that XGBoost reads."""
    if isinstance(value, dict):
        return (
            b"{" + b"".join(_sized(key.encode()) + encode_ubjson(item) for key, item in value.items()) + b"}"
        )
    if isinstance(value, list):
        return b"[" + b"".join(map(encode_ubjson, value)) + b"]"
    if isinstance(value, str):
        return b"S" + _sized(value.encode())
    return struct.pack(">cf", b"d", value) if isinstance(value, float) else struct.pack(">cq", b"L", value)


def _sized(text: bytes) -> bytes:
    return struct.pack(">cq", b"L", len(text)) + text
