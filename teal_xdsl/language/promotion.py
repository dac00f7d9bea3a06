"""Which dtype an operation computes in: NumPy 2's promotion, where literals and Python scalars are weak."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.terms import Literal, Term, cast
from teal_xdsl.errors import Location
from teal_xdsl.language.diagnostics import Mistake, abridge

_WEAK_DTYPES: dict[type, DType] = {bool: DType.BOOL, int: DType.I64, float: DType.F64, complex: DType.C128}
_WEAK_SAMPLES: dict[str, Scalar] = {"b": False, "i": 0, "u": 0, "f": 0.0, "c": 0j}


@dataclass(frozen=True)
class Weak:
    """A value that takes its width from what it meets. A constant stays a Python number until then."""

    content: Scalar | Term
    location: Location

    @property
    def dtype(self) -> DType:
        """The dtype that it has where it meets nothing."""
        return self.content.dtype if isinstance(self.content, Term) else _WEAK_DTYPES[type(self.content)]


Value = Term | Weak


def weaken(term: Term, location: Location) -> Weak:
    return Weak(term.value if isinstance(term, Literal) else term, location)


def integer_constant(value: Value) -> int | None:
    """The value of a weak integer or bool that is known now."""
    return value.content if isinstance(value, Weak) and isinstance(value.content, int) else None


def fits(number: int, dtype: DType) -> bool:
    return dtype.cast(number) == number


def convert(value: Value, dtype: DType) -> Term:
    if isinstance(value, Term):
        return cast(value, dtype)
    if isinstance(content := value.content, Term):
        return cast(content, dtype)
    if isinstance(content, int) and dtype.is_integer and not fits(content, dtype):
        limits = np.iinfo(dtype.numpy)
        message = f"{abridge(str(content))} does not fit {dtype}, which holds {limits.min} to {limits.max}"
        raise Mistake(value.location, f"{message}; cast to a wider dtype first")
    return Literal(content, dtype, location=value.location)


def common_dtype(*values: Value) -> DType:
    return _promote(*((value.dtype, isinstance(value, Weak)) for value in values))


@cache
def _promote(*types: tuple[DType, bool]) -> DType:
    samples = (_WEAK_SAMPLES[dtype.kind] if is_weak else dtype.numpy for dtype, is_weak in types)
    return DType.from_numpy(np.result_type(*samples))


def counting(dtype: DType) -> DType:
    """Arithmetic among bools counts."""
    return DType.I64 if dtype is DType.BOOL else dtype


def inexact_dtype(*values: Value) -> DType:
    """The dtype of a function such as `sqrt`: the narrowest floating-point type that holds its operands."""
    dtypes = [value.dtype for value in values]
    if any(isinstance(value, Weak) for value in values):
        dtypes = [common_dtype(*values)]
    widened = (np.promote_types(dtype.numpy, np.float32) for dtype in dtypes)
    return DType.from_numpy(np.result_type(*widened))


def check_fill(tensor: str, fill: Scalar, dtype: DType, location: Location) -> None:
    """A fill may be rounded, but not turned into another number."""
    changes = dtype.cast(fill) != fill if dtype.is_exact else dtype.kind == "f" and fill.imag != 0
    if changes:
        message = f"{tensor} has dtype {dtype}, which cannot hold its fill {abridge(str(fill))}"
        raise Mistake(
            location, f"{message}; declare a dtype that can, such as {'c128' if fill.imag else 'f64'}"
        )
