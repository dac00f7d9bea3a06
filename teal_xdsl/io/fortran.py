"""Numbers in the columns that a Fortran format such as (10I8) or (1P,4D20.12) declares."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from teal_xdsl.io.numbers import parse_integer, parse_real
from teal_xdsl.io.text import quoted

_SCALE = re.compile(rb"([-+]?\d{1,2})P,?")
_FORMAT = re.compile(
    rb"\((?P<repeat>[1-9]\d{0,5})?\(?(?:(?P<gap>\d{1,2})X,?)?(?P<letter>E[SN]?|[IDFG])(?P<width>[1-9]\d{0,2})"
    rb"(?:\.(?P<decimals>\d{1,2})(?:E\d)?)?(?:,(?P<late_gap>\d{1,2})X)?\)?\)"
)


@dataclass(frozen=True)
class FortranFormat:
    repeat: int
    width: int
    is_integer: bool
    decimals: int
    """The digits after a point that is left out. Only F implies one: under E, a bare 5 comes from C."""
    scale: int
    """The power of ten by which a number without an exponent was multiplied."""

    @staticmethod
    def parse(text: bytes) -> "FortranFormat":
        spelling = b"".join(text.upper().split())
        scale = _SCALE.search(spelling)
        match = _FORMAT.fullmatch(_SCALE.sub(b"", spelling))
        if not match:
            raise ValueError(f"expected a Fortran format such as (10I8) or (4E20.12), found {quoted(text)}")
        width = sum(int(match[part] or 0) for part in ("gap", "width", "late_gap"))
        repeat, decimals = int(match["repeat"] or 1), int(match["decimals"] or 0) * (match["letter"] == b"F")
        return FortranFormat(repeat, width, match["letter"] == b"I", decimals, int(scale[1]) if scale else 0)

    def numbers(self, line: bytes, count: int) -> Sequence[int | float]:
        fields = self._fields(line, count)
        if self.is_integer:
            return list(map(parse_integer, fields))
        if not self.scale and line.count(b".") == count and b"_" not in line:
            with suppress(ValueError):
                return list(map(float, fields))
        return list(map(self._real, fields))

    def _fields(self, line: bytes, count: int) -> list[bytes]:
        if len(fields := line.split()) == count and max(map(len, fields)) <= self.width:
            return fields
        # SciPy writes reals one column narrower than it declares.
        width = self.width - (not self.is_integer and len(line) == count * (self.width - 1))
        fields = [line[start : start + width].strip() for start in range(0, count * width, width)]
        # Punched cards carry a label past column 72.
        has_more = len(line) > count * width and line[count * width : max(72, self.repeat * width)].strip()
        if has_more or not all(fields):
            raise ValueError(f"expected {count} numbers, {self.width} columns wide, found {quoted(line)}")
        return fields

    def _real(self, field: bytes) -> float:
        field = re.sub(rb"(?<=[EDed]) ", b"+", field)  # old compilers write 1.5E 02
        value = parse_real(field)
        if re.fullmatch(rb"[-+]?[0-9.]+", field):
            shift = self.scale + (0 if b"." in field else self.decimals)
            return float(b"%be%d" % (field, -shift))
        return value
