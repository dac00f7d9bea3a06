"""The language's reserved names and its limits."""

import math

from teal_xdsl.core import dtypes
from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.core.operators import OPERATORS, REDUCTIONS

MAX_SOURCE_BYTES = 2**20
MAX_NESTING = 200
MAX_BLOCK_NESTING = 32
MAX_ACCESSES = 1000
MAX_ORDER = 32
MAX_INTEGER_BITS = 1000
"""Integer constants are exact. This keeps their arithmetic quick, and each within the range of f64."""

TOO_DEEP = f"the expression's nesting is more than {MAX_NESTING} deep; split it into several statements"
TOO_MANY_ACCESSES = f"a statement may have at most {MAX_ACCESSES:,} accesses; split it into several"
TOO_LARGE = f"this integer has more than {MAX_INTEGER_BITS:,} bits; write it as a floating-point number"

DTYPES = {dtype.value: dtype for dtype in dtypes.DTYPES}
CONSTANTS: dict[str, Scalar] = {"inf": math.inf, "nan": math.nan, "true": True, "false": False}
RESERVED = {
    **{name: "a function" for name, operator in OPERATORS.items() if operator.is_reserved},
    **dict.fromkeys(("sum", "prod", "min", "max", "any", "all"), "a reduction"),
    **dict.fromkeys(DTYPES, "a dtype"),
    **dict.fromkeys(CONSTANTS, "a constant"),
}


def functions() -> dict[str, int]:
    """How many arguments each takes. A dtype's name is its cast."""
    called = {name: each.arity for name, each in OPERATORS.items() if not (each.is_internal or each.symbol)}
    return called | dict.fromkeys([*DTYPES, "stored"], 1)


def reductions() -> list[str]:
    return [*(name for name, each in REDUCTIONS.items() if not each.is_internal), "mean", "argmin", "argmax"]
