"""Every function and cast, on every dtype that it takes, at the edges of that dtype."""

from itertools import chain

import numpy as np
import pytest

import teal_xdsl as teal
from tests.property.reference import COMPARISONS, DTYPES, EXACT, INEXACT, REAL_ONLY, function

INFIX = ("+", "-", "*", "/", "**", "and", "or", *COMPARISONS)
BINARY = ("atan2", "fmod", "minimum", "maximum")
inf, nan = np.inf, np.nan


def edges(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        small = [number for number in (-7, -2, -1, 0, 1, 2, 3, 7) if number >= limits.min]
        return np.array([limits.min, *small, limits.max - 1, limits.max], dtype)
    if dtype.kind == "c":
        return np.array([1 + 2j, -1.5 + 0.5j, 0.25 - 3j, -2 - 1j, 0.5, 0.5j, 2.5 + 1.5j], dtype)
    return np.array(
        [0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -3, 1e-20, 200, -4e4, 3e9, -1e19, 2e19, inf, -inf, nan], dtype
    )


def assert_all_agree(expressions, **operands):
    """Computes the expressions of each dtype as the rows of one result, which compiles quickly."""
    groups, lines = {}, []
    for text, expected in expressions.items():
        groups.setdefault(expected.dtype.name, []).append(text)
    for name, texts in groups.items():
        choices = "".join(f"where(row == {n}, {text}, " for n, text in enumerate(texts[:-1]))
        lines.append(
            f"r{name}: [{len(texts)}, N]; r{name}(row, i) = {choices}{texts[-1]}{')' * (len(texts) - 1)}"
        )
    results = teal.evaluate("\n".join([*lines, f"return r{', r'.join(groups)}"]), **operands)
    rows = dict(zip(chain(*groups.values()), chain(*results), strict=True))
    wrong = []
    for text, expected in expressions.items():
        found = rows[text]
        assert found.dtype == expected.dtype, text
        is_right = found == expected
        if found.dtype.kind in "fc":
            tolerance = 100 * np.finfo(found.dtype).eps
            is_right |= np.isclose(found, expected, tolerance, np.finfo(found.dtype).tiny, equal_nan=True)
        for n in np.flatnonzero(~is_right)[:3]:
            at = ", ".join(str(operand[n]) for operand in operands.values())
            wrong.append(f"{text} at {at}: expected {expected[n]}, but found {found[n]}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=DTYPES)
@np.errstate(all="ignore")
def test_functions_and_casts_agree_with_numpy(dtype):
    a, b = (grid.ravel() for grid in np.meshgrid(edges(dtype), edges(dtype)))
    refused = REAL_ONLY if dtype.kind == "c" else ()
    unary = [name for name in (*EXACT, *INEXACT, *DTYPES) if name not in refused]
    expressions = {f"{name}(a(i))": function(name, a) for name in unary}
    expressions |= {f"{name}(a(i), b(i))": function(name, a, b) for name in BINARY if name not in refused}
    expressions |= {f"a(i) {name} b(i)": function(name, a, b) for name in INFIX}
    expressions |= {"-a(i)": function("negative", a), "not a(i)": a == 0}
    expressions["where(a(i), b(i), a(i))"] = np.where(a, b, a)
    assert_all_agree(expressions, a=a, b=b)


def test_a_cast_to_an_integer_truncates_and_saturates():
    x = np.array([nan, inf, -inf, 1.9, -1.9, 300, 2.0**63])
    small, unsigned, wide = teal.evaluate(
        "a(i) = i8(x(i)); b(i) = u8(x(i)); c(i) = i64(x(i)); return a, b, c", x=x
    )
    assert small.tolist() == [0, 127, -128, 1, -1, 127, 127]
    assert unsigned.tolist() == [0, 255, 0, 1, 0, 255, 255]
    assert wide.tolist() == [0, 2**63 - 1, -(2**63), 1, -1, 300, 2**63 - 1]


def test_integer_operations_that_trap_in_hardware_have_values():
    a, b = np.array([[5, -(2**63), -7, 0, -1, 2], [0, -1, 2, -1, -3, -1]])
    remainder, power = teal.evaluate("r(i) = fmod(a(i), b(i)); p(i) = a(i) ** b(i); return r, p", a=a, b=b)
    assert remainder.tolist() == [0, 0, -1, 0, -1, 0]
    assert power.tolist() == [1, 0, 49, 0, -1, 0]


@np.errstate(all="ignore")
def test_complex_functions_keep_their_branch_cuts_and_range():
    on_cuts = [complex(x, y) for x in (-4, 4) for y in (0.0, -0.0)] + [complex(0.0, 3), complex(-0.0, -3), 0]
    a = np.array([*on_cuts, 1e200 + 1e200j, 1e-200 - 1e-200j, complex(nan, 1)])
    names = (
        "abs",
        "sign",
        "sqrt",
        "log",
        "log10",
        "asin",
        "acos",
        "atan",
        "asinh",
        "acosh",
        "atanh",
        "isnan",
    )
    expressions = {f"{name}(a(i))": getattr(np, name)(a) for name in names}
    assert_all_agree(expressions | {"(1 + 2j) / a(i)": (1 + 2j) / a, "a(i) ** 0": a**0}, a=a)
