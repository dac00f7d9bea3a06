import itertools

import numpy as np
import pytest

from teal_xdsl.core import terms
from teal_xdsl.core.dtypes import DTYPES, DType
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.errors import TealError
from tests.language.helpers import body, show

ARITHMETIC = {"a + b": np.add, "a - b": np.subtract, "a * b": np.multiply, "a ** b": np.power}
BINARY = ARITHMETIC | {
    "a / b": np.divide,
    "a < b": np.less,
    "a == b": np.equal,
    "a or b": np.logical_or,
    "minimum(a, b)": np.minimum,
    "atan2(a, b)": np.atan2,
    "fmod(a, b)": np.fmod,
    "where(a > 9, a, b)": lambda a, b: np.where(a > 9, a, b),
}
UNARY = [name for name, each in OPERATORS.items() if each.arity == 1 and each.is_reserved]


def run(expression, **operands):
    """The value of an expression on scalars, found by putting them in as literals. Python's own are weak."""
    dtypes = {name: DType.from_numpy(np.asarray(value).dtype) for name, value in operands.items()}
    weak = {name for name, value in operands.items() if not isinstance(value, np.generic)}

    def fold(term):
        if isinstance(term, terms.Access):
            return terms.Literal(np.asarray(operands[term.variable.name]).item(), term.dtype)
        if isinstance(term, terms.Apply):
            assert len({each.dtype for each in term.operands[term.operator == "where" :]}) == 1
            return terms.apply(term.operator, *term.operands, dtype=term.dtype)
        return term

    result = body(f"s = {expression}", dtypes, weak=weak).rewrite(fold)
    return result.dtype.numpy.type(result.value)


def assert_as_in_numpy(expression, function, *arguments, **operands):
    try:
        with np.errstate(all="ignore"):
            expected = np.asarray(function(*arguments))
    except TypeError:
        with pytest.raises(TealError, match="expects real operands"):
            run(expression, **operands)
        return
    got = run(expression, **operands)
    assert got.dtype == (np.float32 if expected.dtype == np.float16 else expected.dtype), arguments
    np.testing.assert_allclose(got, expected, rtol=1e-3 if expected.dtype == np.float16 else 1e-6)


@pytest.mark.parametrize("expression", BINARY)
def test_two_operands_promote_as_in_numpy(expression):
    for left, right in itertools.product(DType, repeat=2):
        a, b = left.numpy.type(2), right.numpy.type(3)
        counts = expression in ARITHMETIC and left is right is DType.BOOL
        assert_as_in_numpy(expression, BINARY[expression], np.int64(a) if counts else a, b, a=a, b=b)


@pytest.mark.parametrize("expression", BINARY)
def test_literals_and_python_scalars_are_weak(expression):
    for dtype, b in itertools.product(DType, (3, 2.5, 2j)):
        a = dtype.numpy.type(2)
        assert_as_in_numpy(expression, BINARY[expression], a, b, a=a, b=b)
        assert_as_in_numpy(expression.replace("b", str(b)), BINARY[expression], a, b, a=a)


@pytest.mark.parametrize("name", UNARY)
def test_a_function_has_numpys_dtype(name):
    for dtype in DTYPES:
        a = dtype.numpy.type(1)
        if dtype is DType.BOOL and name in ("sign", "round", "conj", "floor", "ceil"):
            assert run(f"{name}(a)", a=a) is np.True_
        else:
            assert_as_in_numpy(f"{name}(a)", getattr(np, name), a, a=a)


def test_integers_compare_by_their_values():
    signed = [np.int64(-(2**63)), np.int8(-1), np.int64(0), np.int64(2**63 - 1), -1, 300]
    unsigned = [np.uint64(0), np.uint8(255), np.uint64(2**63 - 1), np.uint64(2**63), np.uint64(2**64 - 1)]
    for a, b, sign in itertools.product(signed, unsigned, ("<", ">=", "==")):
        assert run(f"a {sign} b", a=a, b=b) == eval(f"{a} {sign} {b}")
        assert run(f"b {sign} {a}", b=b) == eval(f"{b} {sign} {a}")


@pytest.mark.parametrize(
    ("source", "dtypes", "term", "dtype"),
    [
        ("s = a - b", {"a": "i16", "b": "u8"}, "add(a, neg(i16(b)))", "i16"),
        ("s = a + a + b + a", {"a": "u8", "b": "f32"}, "add(f32(add(a, a)), b, f32(a))", "f32"),
        ("s = -a", {"a": "bool"}, "neg(i64(a))", "i64"),
        ("s = maximum(a, a)", {"a": "bool"}, "or(a, a)", "bool"),
        ("s = conj(floor(a))", {"a": "i8"}, "a", "i8"),
        ("s = sqrt(4) * a", {"a": "f32"}, "mul(2.0, a)", "f32"),
        ("s = a + (2**64 - 1)", {"a": "u64"}, f"add(a, {2**64 - 1})", "u64"),
        ("s = i8(3.9) + i8(1e9)", {}, "-126", "i8"),
        ("s = sum(i, x(i)) / 2", {"x": "u8"}, "div(f64(add[i](x(i))), 2.0)", "f64"),
        ("s = x(i) / 2", {"x": "u8"}, "div(add[i](f64(x(i))), 2.0)", "f64"),
        ("s += x(i)", {"x": "u8", "s": "i32"}, "add(s, add[i](i32(x(i))))", "i32"),
        ("s = x(i)", {"x": "bool"}, "add[i](i64(x(i)))", "i64"),
        ("s = prod(i, x(i))", {"x": "bool"}, "mul[i](i64(x(i)))", "i64"),
        ("s: i16; s = a", {}, "i16(a)", "i16"),
    ],
)
def test_every_cast_is_explicit(source, dtypes, term, dtype):
    found = body(source, dtypes)
    assert (show(found), found.dtype) == (term, dtype)


def test_an_expression_of_weak_values_stays_weak_unless_declared():
    assert show(body("s = (1 - c) * a", {"a": "f32"}, weak={"c"})) == "mul(f32(add(1.0, neg(c))), a)"
    assert body("c: f64; s = (1 - c) * a", {"a": "f32"}, weak={"c"}).dtype is DType.F64
