"""TEAL's value objects as JSON, and back. Unlike a pickle, such text cannot name anything else to call.

Axis("A", 0)   becomes   ["teal_xdsl.core.extents:Axis", {"tensor": "A", "dimension": 0, ...}]
"""

import json
from abc import ABC, abstractmethod
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum, EnumType
from importlib import import_module
from pathlib import Path
from typing import Any

_PACKAGE = "teal_xdsl."
_BUILT_IN: dict[str, Callable[[list[Any]], object]] = {
    "bytes": lambda parts: a2b_base64(*parts),
    "complex": lambda parts: complex(*parts),
    "path": lambda parts: Path(*parts),
    "tuple": tuple,
    "list": list,
    "set": frozenset,
    "mapping": dict,
}


class Named(ABC):
    """An object that stands in a table, and is written as its name there."""

    @property
    @abstractmethod
    def lasting_name(self) -> tuple[type["Named"], str]:
        """The class whose `named` finds it, and its name."""

    @classmethod
    @abstractmethod
    def named(cls, name: str) -> "Named": ...

    def __reduce__(self) -> tuple[Any, ...]:
        kind, name = self.lasting_name
        return kind.named, (name,)


def to_json(value: object) -> bytes:
    """The same in every process. Raises TypeError for what is not plain data."""
    return json.dumps(_encode(value), separators=(",", ":")).encode()


def from_json(text: bytes) -> Any:
    return _decode(json.loads(text))


def _encode(value: Any) -> object:
    kind: type = value.__class__
    if isinstance(value, Enum):
        return _name(kind), {"value": _encode(value.value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if is_dataclass(kind):
        return _name(kind), {
            each.name: _encode(getattr(value, each.name)) for each in fields(kind) if each.init
        }
    if isinstance(value, Named):
        kind, name = value.lasting_name
        return _name(kind), name
    if kind is bytes:
        return "bytes", [b2a_base64(value).decode()]
    if kind is complex:
        return "complex", [value.real, value.imag]
    if kind in (tuple, list):
        return kind.__name__, [_encode(part) for part in value]
    if kind is frozenset:
        return "set", sorted(map(_encode, value), key=json.dumps)
    if issubclass(kind, Path):
        return "path", [str(value)]
    if issubclass(kind, Mapping):
        return "mapping", [_encode(item) for item in value.items()]
    raise TypeError(f"{value.__class__.__name__} is not plain data")


def _name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__name__}"


def _is_value_class(kind: object) -> bool:
    return isinstance(kind, EnumType) or (is_dataclass(kind) and isinstance(kind, type))


def _is_table_class(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, Named)


def _decode(data: Any) -> Any:
    if data.__class__ is not list:
        return data
    name, parts = data
    if name in _BUILT_IN:
        return _BUILT_IN[name]([_decode(part) for part in parts])
    module, _, name = name.partition(":")
    kind: Any = getattr(import_module(module), name, None) if module.startswith(_PACKAGE) else None
    if _is_table_class(kind):
        return kind.named(parts)
    if not _is_value_class(kind):
        raise ValueError(f"{module}.{name} is not plain data")
    return kind(**{field: _decode(part) for field, part in parts.items()})
