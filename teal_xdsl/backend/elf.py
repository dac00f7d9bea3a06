"""Which symbols an object file defines, and which it needs."""

import struct
from typing import NamedTuple

from teal_xdsl.errors import TealError

_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian
_SECTION = struct.Struct("<4xI16xQQI20x")  # type, offset, size, linked section
_SYMBOL = struct.Struct("<IBxH16x")  # name, binding and type, section
_SYMBOL_TABLE = 2


class Symbols(NamedTuple):
    defined: list[str]
    undefined: list[str]


def global_symbols(code: bytes) -> Symbols:
    if not code.startswith(_MAGIC):
        raise TealError("cannot load this object: it is not a 64-bit ELF file")
    symbols = Symbols([], [])
    try:
        start, count = struct.unpack_from("<40xQ12xH", code)
        sections = [_SECTION.unpack_from(code, start + index * _SECTION.size) for index in range(count)]
        _, offset, size, linked = next(section for section in sections if section[0] == _SYMBOL_TABLE)
        strings: int = sections[int(linked)][1]
        for name, binding, section in _SYMBOL.iter_unpack(code[offset : offset + size]):
            if binding >> 4:
                text = code[strings + name : code.index(0, strings + name)].decode()
                (symbols.defined if section else symbols.undefined).append(text)
    except (struct.error, StopIteration, IndexError, ValueError, OverflowError):
        raise TealError("cannot load this object: it is damaged") from None
    return symbols
