"""Functions of whole tensors agree with NumPy's."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import teal_xdsl.pytaco as pt

M, V = np.array([[0, 0.5, 0], [0.25, 0, -0.75]]), np.array([0.5, -2, 0.0])
CUBE = np.arange(24.0).reshape(4, 3, 2)
ANGLES = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
UNARY = {"neg": np.negative, "cube": lambda a: a**3, "cube_root": np.cbrt, "logical_not": np.logical_not}
UNARY |= {name: getattr(np, name) for name in ("abs", "square", "sqrt", "exp", "log", "log10", *ANGLES)}
UNARY |= {f"a{name}": getattr(np, f"arc{name}") for name in ANGLES}
BINARY = {"div": np.divide, "max": np.maximum, "min": np.minimum, "atan2": np.arctan2}
BINARY |= {name: getattr(operator, name) for name in ("add", "sub", "mul", "pow", "gt", "ge", "lt", "le")}
BINARY |= {"eq": np.equal, "ne": np.not_equal, "heaviside": np.heaviside}


def sparse(array):
    return pt.remove_explicit_zeros(array, pt.compressed)


@pytest.mark.parametrize("name", UNARY)
def test_a_function_of_one_tensor(name):
    result = getattr(pt, f"tensor_{name}")(sparse(M), pt.csr)
    assert (result.format, result.dtype) == (pt.csr, pt.float64)
    with np.errstate(all="ignore"):
        assert_allclose(result.to_array(), UNARY[name](M))


@pytest.mark.parametrize("name", BINARY)
def test_a_function_of_two_tensors_broadcasts(name):
    row = np.array([0.5, -2, 3])
    with np.errstate(all="ignore"):
        expected = BINARY[name](M, row)
    assert_allclose(getattr(pt, f"tensor_{name}")(sparse(M), row, pt.dense).to_array(), expected, strict=True)


def test_operators_follow_tacos_types():
    n = pt.from_array(np.array([-7, 8], np.int32))
    for result, expected in [
        (n / [2, 3], np.array([-3, 2])),
        (1 - n, np.float32([8, -7])),
        (n // 2, np.array([-3, 4])),
        (np.array([2.0, 1]) ** n, np.array([2.0**-7, 1])),
    ]:
        assert result.format == pt.format(pt.compressed)
        assert_array_equal(result.to_array(), expected, strict=True)
    assert (-n).format == abs(n).format == n.format


def test_equality_is_true_where_all_entries_agree():
    t = sparse(M)
    assert list(map(bool, (t == M, t != M, t == abs(M), t != abs(M)))) == [True, False, False, True]
    huge = pt.tensor([10**9, 10**9])
    huge.insert([3, 4], 1)
    assert list(map(bool, (huge == huge.copy(), huge == huge.T, huge))) == [True, False, False]


@pytest.mark.parametrize(
    ("name", "a", "b", "options"),
    [
        ("matmul", CUBE, M, {}),
        ("dot", M, CUBE, {}),
        ("dot", V, V, {}),
        ("dot", V, 2, {}),
        ("inner", M, V, {}),
        ("outer", V, V[:2], {}),
        ("tensordot", CUBE, M.T, {}),
        ("tensordot", CUBE, M, {"axes": ([2, 1], [0, 1])}),
    ],
)
def test_a_product_means_what_numpys_does(name, a, b, options):
    result = getattr(pt, name)(sparse(a), b, **options)
    assert_array_equal(result.to_array(), getattr(np, name)(a, b, **options), strict=True)


def test_sums_take_any_axes():
    assert pt.tensor_sum(CUBE)[0] == CUBE.sum()
    assert_array_equal(pt.tensor_sum(sparse(CUBE), [0, 2]).to_array(), CUBE.sum((0, 2)))


def test_text_binds_operands_in_order_of_appearance():
    y = pt.evaluate("sum_i = -(max_{i,j} * 2) * x(j) / s + max(i,j)", sparse(M), V, 4)
    assert (y.format, y.dtype) == (pt.format(pt.dense), pt.float64)
    assert_array_equal(y.to_array(), -M @ V / 2 + M.sum(1))
    before = y.to_array()
    assert pt.evaluate("y(i) += A(i,j)", y, M) is y
    assert_array_equal(y.to_array(), before + M.sum(1))


def test_einsum_is_dense_unless_told_otherwise():
    result = pt.einsum("...j,kj", sparse(M), np.float32(M))
    assert_array_equal(np.array(result), M @ M.T, strict=True)
    result = pt.einsum("ij->ji", 4 * M, out_format=pt.csr, dtype=pt.int8)
    assert (result.format, result.dtype) == (pt.csr, pt.int8) and result == 4 * M.T


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: pt.tensor_add(M, M[:1], pt.dense),
        lambda: pt.matmul(M, V),
        lambda: pt.matmul(M, M),
        lambda: pt.outer(M, V),
        lambda: pt.tensor_sum(M, 2),
        lambda: pt.tensordot(M, M, ([0], [0, 1])),
        lambda: pt.evaluate("y(i) = A(i,j) *", M),
        lambda: pt.evaluate("y(i) = A(i,j) * x(j)", M),
        lambda: pt.evaluate("y(k) = A(i,j)", M),
        lambda: pt.einsum("ij->k", M),
        lambda: pt.set_parallel_schedule("guided"),
    ],
)
def test_a_mistake_is_a_value_error(mistake):
    with pytest.raises(ValueError, match=r"\w"):
        mistake()
