"""Turns what a handler returned into JSON."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Collection, Mapping

from .channel import dumps

LARGEST_EXACT_INTEGER = 2**53 - 1
WRITTEN_AS_TEXT = (
    ("datetime", "date", "isoformat"),
    ("datetime", "time", "isoformat"),
    ("decimal", "Decimal", "__str__"),
    ("uuid", "UUID", "__str__"),
)


class NotJsonError(ValueError):
    pass


def _as_text(value: object) -> str | None:
    for module, name, method in WRITTEN_AS_TEXT:
        # A value of the type can exist only if its module is loaded, which spares us the import.
        if isinstance(value, getattr(sys.modules.get(module), name, ())):
            return str(getattr(value, method)())
    return None


class Encoder:
    """Encodes one value, with a warning for each change that loses something. Paths begin with `name`."""

    def __init__(self, name: str, limits: Mapping[str, int]) -> None:
        self.warnings: list[str] = []
        self._name = name
        self._limits = limits
        self._keys: list[str | int] = []
        self._parents: list[int] = []

    def encode(self, value: object) -> bytes:
        encoded = dumps(self._plain(value))
        if len(encoded) > self._limits["result_bytes"]:
            raise NotJsonError(f"{self._name} is larger than {self._limits['result_bytes'] // 2**20} MB of JSON.")
        return encoded

    def _path(self) -> str:
        return self._name + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self._keys)

    def _changed(self, how: str, value: object) -> object:
        if len(self.warnings) < self._limits["warnings"]:
            self.warnings.append(f"{self._path()} {how}.")
        return value

    def _plain(self, value: object) -> object:
        if value is None or isinstance(value, (str, bool)):
            return value
        if isinstance(value, int):
            if abs(value) <= LARGEST_EXACT_INTEGER:
                return value
            return self._changed("is too large for a JSON number and became text", json.dumps(value))
        if isinstance(value, float):
            return value if math.isfinite(value) else self._changed(f"was {json.dumps(value)} and became null", None)
        if isinstance(value, (Mapping, list, tuple, set, frozenset)):
            return self._container(value)
        text = _as_text(value)
        if text is None:
            raise NotJsonError(f"{self._path()} is of type {type(value).__name__}, which JSON cannot hold.")
        return text

    def _container(self, value: Mapping[object, object] | Collection[object]) -> object:
        if id(value) in self._parents:
            raise NotJsonError(f"{self._path()} contains itself, which JSON cannot hold.")
        if len(self._parents) >= self._limits["result_depth"]:
            raise NotJsonError(f"{self._name} is nested more than {self._limits['result_depth']} levels deep.")
        self._parents.append(id(value))
        plain = self._object(value) if isinstance(value, Mapping) else self._array(value)
        self._parents.pop()
        return plain

    def _object(self, value: Mapping[object, object]) -> dict[str, object]:
        plain: dict[str, object] = {}
        for key, item in value.items():
            name = self._key(key)
            if name in plain:
                raise NotJsonError(f"{self._path()} has two keys that are both {name!r} in JSON.")
            plain[name] = self._plain_at(name, item)
        return plain

    def _key(self, key: object) -> str:
        if isinstance(key, str):
            return key
        name = json.dumps(key) if key is None or isinstance(key, (int, float)) else _as_text(key)
        if name is None:
            raise NotJsonError(f"{self._path()} has a key of type {type(key).__name__}, which JSON cannot hold.")
        return name

    def _array(self, value: Collection[object]) -> list[object]:
        plain = [self._plain_at(index, item) for index, item in enumerate(value)]
        if isinstance(value, (set, frozenset)):
            # A set's order differs from one process to the next.
            plain.sort(key=lambda item: (0, item) if isinstance(item, (int, float)) else (1, str(item)))
        return plain

    def _plain_at(self, key: str | int, value: object) -> object:
        self._keys.append(key)
        plain = self._plain(value)
        self._keys.pop()
        return plain
