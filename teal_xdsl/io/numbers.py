"""Numbers as C, Fortran, MATLAB and people write them. Each function raises ValueError with the cause."""

import re
from decimal import Decimal

from teal_xdsl.core.extents import MAX_EXTENT
from teal_xdsl.io.text import quoted

_REAL = re.compile(
    rb"[-+]?(?:(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?|inf|infinity|nan)", re.IGNORECASE
)
# Fortran writes 1.5D+02, and drops the letter where the exponent has three digits: 1.5-100.
_BARE_EXPONENT = re.compile(rb"\.[0-9]*+(?=[-+][0-9])")
_EXPONENT_LETTERS = bytes.maketrans(b"dDqQ", b"eeee")
_MINUS_SIGN = "\N{MINUS SIGN}".encode()


def from_fortran(text: bytes) -> bytes:
    """The text with Fortran's exponents in C's spelling."""
    return _BARE_EXPONENT.sub(rb"\g<0>e", text.translate(_EXPONENT_LETTERS))


def parse_real(field: bytes) -> float:
    return float(_in_c_spelling(field))


def parse_integer(field: bytes) -> int:
    """Exact, and from any spelling of a whole number, such as NumPy's 3.000e+00."""
    if len(field) <= 20 and field.isdigit():
        return int(field)
    spelling = _in_c_spelling(field)
    if abs(float(spelling)) < 1e20 and not re.search(rb"[eE][-+]?0*[1-9][0-9]{8}", spelling):
        number = Decimal(spelling.decode())
        if number == int(number):
            return int(number)
    raise ValueError(f"expected an integer of at most 64 bits, found {quoted(field)}")


def parse_sizes(fields: list[bytes]) -> tuple[int, ...]:
    sizes = tuple(map(parse_integer, fields))
    if not all(0 <= size <= MAX_EXTENT for size in sizes):
        raise ValueError(f"expected sizes from 0 to below 2^62, found {quoted(b' '.join(fields))}")
    return sizes


def _in_c_spelling(field: bytes) -> bytes:
    if _REAL.fullmatch(field):
        return field
    if _REAL.fullmatch(spelling := from_fortran(field.replace(_MINUS_SIGN, b"-"))):
        return spelling
    hint = (
        "; write a decimal point, and no separators"
        if re.fullmatch(rb"[-+0-9.eE]*,[-+0-9.,eE]+", field)
        else ""
    )
    raise ValueError(f"expected a number, found {quoted(field)}{hint}")
