"""`einsum` agrees with NumPy's."""

import numpy as np
import pytest
import scipy.sparse as sp

import teal_xdsl as teal
from teal_xdsl.driver.compiler import Compilation


def sample(*shape, dtype=np.float64):
    random = np.random.default_rng([len(shape), *shape])
    return (random.integers(1, 100, shape) * (random.random(shape) < 0.6)).astype(dtype)


def assert_same(found, expected):
    np.testing.assert_array_equal(np.asarray(found), expected, strict=True)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("bA,Ac", [(3, 4), (4, 2)]),
        ("bA", [(3, 4)]),
        ("ii", [(4, 4)]),
        (" iij , jk -> ki ", [(3, 3, 4), (4, 2)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...j,j->...i", [(3, 2, 4), (4,)]),
        ("ij,ij->i", [(3, 1), (3, 4)]),
        ("ii,i->i", [(1, 1), (3,)]),
        ("ij,j", [(3, 1), (0,)]),
        (",i->", [(), (3,)]),
    ],
)
def test_dense_and_sparse_operands_give_numpys_result(subscripts, shapes):
    arrays = [sample(*shape) + (not shape) for shape in shapes]
    expected = np.einsum(subscripts, *arrays)
    assert_same(teal.einsum(subscripts, *arrays), expected)
    assert_same(teal.einsum(subscripts, *(teal.tensor(a, "csf") for a in arrays)), expected)


@pytest.mark.parametrize(
    "dtypes", [(bool, bool), (np.int8, np.int8), (bool, np.uint8), (np.int32, np.float32), ("c8", "f8")]
)
def test_the_dtype_is_numpys(dtypes):
    A, x = sample(3, 5, dtype=dtypes[0]), sample(5, dtype=dtypes[1])
    assert_same(teal.einsum("ij,j", sp.csr_array(A), x), np.einsum("ij,j", A, x))


def test_a_python_scalar_counts_as_an_array():
    x = sample(5, dtype=np.float32)
    assert_same(teal.einsum(",i", 0.1, x), np.einsum(",i", 0.1, x))


def test_out_and_dtype_widen_the_arithmetic():
    A, out = sample(3, 5, dtype=np.int8), np.zeros(3, np.int64)
    assert teal.einsum("ij,ij->i", A, A, out=out) is out
    assert_same(out, np.einsum("ij,ij->i", A, A, out=np.zeros(3, np.int64)))
    assert_same(teal.einsum("ij,ij->i", A, A, dtype=np.int64), out)


def test_the_result_follows_the_operands_unless_a_format_is_given():
    A = sp.csr_array(sample(4, 4))
    assert teal.einsum("ij,jk", A, A).format == "csr"
    product = teal.einsum("ij,jk", A, A, format="csc")
    assert product.format == "csc"
    assert_same(product, (A @ A).toarray())


def test_axes_may_be_numbered():
    A, B = sample(2, 3, 4), sample(4, 2)
    for arguments in [(A, [..., 30, 1], B, [1, 2]), (A, [0, 1, 2], B, [2, 0], [1])]:
        assert_same(teal.einsum(*arguments), np.einsum(*arguments))


def test_similar_shapes_share_their_code(monkeypatch):
    teal.einsum("ij,j", sample(7, 7), sample(7))
    monkeypatch.setattr(Compilation, "object_code", None)
    assert_same(teal.einsum("ij,j", sample(6, 8), sample(8)), sample(6, 8) @ sample(8))


M = np.ones((3, 4))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("ij,jk", M, M), {}, "'ij,jk': subscript j has extent 4 in operand 0, but 3 in operand 1"),
        (("...,...", M, M.T), {}, "an axis under '...' has extent 3"),
        (("ii", M), {}, "subscript i has the extents 3 and 4 in operand 0"),
        (("ij,j", M), {}, "for 2 operand"),
        (("ijk", M), {}, "operand 0 has 2 axes, but 'ijk' names 3"),
        (("i1", M), {}, "found '1'"),
        (("ij->k", M), {}, "k is in no operand"),
        (("ij->ii", M), {}, "i repeats"),
        (("i...->i", M), {}, "the output has no '...'"),
        ((M, [0, 52]), {}, "integers from 0 to 51"),
        (("i", ["a"]), {}, "operand 0: expected numbers"),
        (("ij->i", M), {"format": "csr"}, "order 2, but the order is 1"),
        (("ij->i", M), {"out": np.zeros(4)}, r"shape \(3,\), but out has shape \(4,\)"),
        (("ij->i", M), {"out": np.zeros(3, int)}, "cannot hold a result of float64"),
        (("ij->i", M), {"dtype": int}, "cannot hold operands of float64"),
    ],
)
def test_a_mistake_is_told_in_terms_of_the_subscripts(arguments, options, message):
    with pytest.raises(teal.TealError, match=message):
        teal.einsum(*arguments, **options)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("casting", ["no", "equiv", "safe", "same_kind", "unsafe"])
@pytest.mark.parametrize(
    ("given", "dtype", "out"),
    [
        (">f8", None, None),
        ("f4", None, None),
        ("f8", "f4", None),
        ("f8", "i4", None),
        ("f8", None, "f4"),
        ("f8", None, "i8"),
        ("f8", "f8", "c16"),
        ("c16", None, "f8"),
    ],
)
def test_casting_allows_and_refuses_what_numpy_does(casting, given, dtype, out):
    def outcome(einsum):
        operands = np.array([[1.5, 2], [0, 3]], given), np.array([2.5, 1])
        try:
            result = einsum("ij,j", *operands, dtype=dtype, out=out and np.ones(2, out), casting=casting)
        except (TypeError, teal.TealError) as error:
            return "cast" in str(error)
        return result.dtype, result.tolist()

    assert outcome(teal.einsum) == outcome(np.einsum)


@pytest.mark.parametrize("order", "CFAK")
@pytest.mark.parametrize("given", "CF")
def test_order_lays_the_result_out_as_numpy_does(order, given):
    array = np.arange(6.0).reshape((2, 3), order=given)
    ours, theirs = (einsum("ij,ij->ij", array, array, order=order) for einsum in (teal.einsum, np.einsum))
    assert (ours.strides, ours.tolist()) == (theirs.strides, theirs.tolist())


@pytest.mark.parametrize("option", ["order", "casting"])
def test_an_unknown_order_or_rule_is_refused(option):
    with pytest.raises(teal.TealError, match=f"{option} must be"):
        teal.einsum("i", np.ones(2), **{option: "any"})
