"""The formats `dia`, `ell` and those with a bitmap: their arrays, and their use as operands and results."""

import pickle

import numpy as np
import pytest
import scipy.sparse

import teal_xdsl as teal
from teal_xdsl.runtime.tensor import storage_of

A = np.array([[1.0, 0, 0, 2], [0, 0, 0, 0], [0, 3, 4, 5]])
ARRAYS = {
    "dia": [[-1, 0, 1, 3], [0, 1, 2, 3], [0, 3, 0, 0, 1, 0, 4, 0, 0, 0, 0, 5, 0, 0, 0, 2]],
    "ell": [[3], [0, 4, 1, 3, 4, 2, 4, 4, 3], [1, 0, 3, 2, 0, 4, 0, 0, 5]],
    "db": [[1, 0, 0, 1, 0, 0, 0, 0, 0, 1, 1, 1], A.ravel().tolist()],
    "bs": [[1, 0, 1], [0, 2, 2, 5], [0, 3, 1, 2, 3], [1, 2, 3, 4, 5]],
    "se": [[0, 2], [0, 2], [3], [0, 1, 3, 2, 4, 3], [1, 3, 2, 4, 0, 5]],
}


@pytest.mark.parametrize("format", ARRAYS)
def test_python_and_a_kernel_make_the_same_arrays(format):
    for tensor in (teal.tensor(A, format), teal.from_coo(A.nonzero(), A[A.nonzero()], A.shape, format)):
        assert [array.tolist() for array in storage_of(tensor).arrays] == ARRAYS[format]
        assert tensor.format == format
        assert (pickle.loads(pickle.dumps(tensor)).to_numpy() == A).all()


def test_only_diagonals_store_what_they_were_not_given():
    assert [teal.tensor(A, format).nnz for format in ("dia", "ell", "db", "bs")] == [9, 5, 5, 5]


@pytest.mark.parametrize("format", ["dia", "ell", "db"])
def test_threads_assemble_a_product(format):
    B = scipy.sparse.diags_array([1.0, 2, 3], offsets=[-2, 0, 5], shape=(1200, 1200), format="csr")
    B = B @ B @ B @ B
    kernel = teal.compile("C(i,k) = A(i,j) * B(j,k)", formats={"C": format}, schedule="parallelize(i)")
    assert (kernel(A=teal.tensor(B, format), B=B).to_scipy() != B @ B).nnz == 0


@pytest.mark.parametrize("format", ["od", "e", "ded"])
def test_a_level_that_is_not_compact_comes_last(format):
    with pytest.raises(teal.TealError, match="must come last, under another level"):
        teal.tensor(np.ones((2,) * len(format)), format)


def test_scipys_diagonals_are_read_in_place_and_their_corners_never():
    data = np.array([[np.nan, np.nan, 1, 2], [3, 4, np.nan, np.nan], [5, 6, 7, np.nan]])
    D, x = scipy.sparse.dia_array((data, [2, -1, 0]), shape=(3, 4)), np.arange(1.0, 5)
    kernel = teal.compile("y(i) = D(i,j) * x(j)")
    assert "d1 : diagonals" in kernel.emit("mlir", D=D, x=x)
    assert (kernel(D=D, x=x) == D @ x).all()
    assert np.shares_memory(storage_of(D, storage_of(teal.tensor(A, "dia")).type.format).values, D.data)
    assert teal.tensor(D).format == "csr"
    assert teal.tensor(D, "dia").to_scipy().format == "dia"


@pytest.mark.parametrize(("width", "offsets"), [(2, [0, -1]), (7, [1, 0]), (4, [9, -9]), (4, [])])
def test_scipys_diagonals_may_have_any_length_and_offset(width, offsets):
    D = scipy.sparse.dia_array((np.ones((len(offsets), width)), np.array(offsets, int)), shape=(3, 4))
    assert (teal.evaluate("y(i) = D(i,j) * x(j)", D=D, x=np.arange(4.0)) == D @ np.arange(4.0)).all()


@pytest.mark.parametrize(
    ("format", "step"),
    [
        ("dia", "vectorize(i"),
        ("ell", "vectorize(i"),
        ("db", "vectorize(j"),
        ("bsr(3,3)", "vectorize(j"),
        ("bsr(2,5)", "vectorize(j"),
    ],
)
@pytest.mark.parametrize(
    "program", ["b(i) - A(i,j) * x(j)", "max(j, (A(i,j) != 0) * (j + 1.0)) * b(i) * x(1)"]
)
def test_vectors_skip_what_a_format_does_not_store(format, step, program):
    random = np.random.default_rng(0)
    M = np.triu(np.tril(random.integers(0, 3, (77, 71)), 4), -9) * (np.arange(71) != 70) * 1.0
    x, b = random.random(71), random.random(77)
    expected = b - M @ x if "max" not in program else ((M != 0) * np.arange(1, 72)).max(1) * b * x[1]
    x[70] = np.nan
    kernel, operands = teal.compile(f"y(i) = {program}"), {"A": teal.tensor(M, format), "x": x, "b": b}
    assert "max" in program or step in kernel.explain(**operands)
    assert np.allclose(kernel(**operands), expected)
