"""Which symbols an object file defines, and which it needs."""

import struct
from typing import NamedTuple

from teal_xdsl.errors import TealError

_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian
_SECTION = struct.Struct("<4xI16xQQI20x")  # type, offset, size, linked section
_SYMBOL = struct.Struct("<IBxHQ8x")  # name, binding and type, section, offset there
_SYMBOL_TABLE = 2


class Symbols(NamedTuple):
    defined: list[str]
    undefined: list[str]


def _global_entries(code: bytes) -> list[tuple[str, int | None]]:
    """Each symbol's name, and where in the file it lies if it is defined."""
    if not code.startswith(_MAGIC):
        raise TealError("cannot load this object: it is not a 64-bit ELF file")
    entries: list[tuple[str, int | None]] = []
    try:
        start, count = struct.unpack_from("<40xQ12xH", code)
        sections: list[tuple[int, ...]] = [
            _SECTION.unpack_from(code, start + index * _SECTION.size) for index in range(count)
        ]
        _, offset, size, linked = next(section for section in sections if section[0] == _SYMBOL_TABLE)
        starts = {index: section[1] for index, section in enumerate(sections)}
        strings = starts[linked]
        for name, binding, section, value in _SYMBOL.iter_unpack(code[offset : offset + size]):
            if binding >> 4:
                text = code[strings + name : code.index(0, strings + name)].decode()
                entries.append((text, starts.get(section, 0) + value if section else None))
    except (struct.error, StopIteration, LookupError, ValueError, OverflowError):
        raise TealError("cannot load this object: it is damaged") from None
    return entries


def global_symbols(code: bytes) -> Symbols:
    entries = _global_entries(code)
    return Symbols(
        [name for name, at in entries if at is not None], [name for name, at in entries if at is None]
    )


def place_of(code: bytes, symbol: str) -> int:
    """Where in the file a symbol's data begins."""
    return next(at for name, at in _global_entries(code) if name == symbol and at is not None)
