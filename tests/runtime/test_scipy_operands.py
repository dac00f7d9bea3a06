import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import teal_xdsl as teal
from teal_xdsl.runtime.execution.index_check import passes_native_check
from teal_xdsl.runtime.tensor import storage_of

MATVEC = "y(i) = links(i,j) * x(j)"
A = np.array([[1.0, 0, 2, 0], [0, 0, 0, 0], [3, 4, 0, 5], [0, 0, 6, 0]])
x = np.array([1.0, 10, 100, 1000])


def random_csr(rows, columns, entries, seed=0):
    rng = np.random.default_rng(seed)
    coords = rng.integers(rows, size=entries), rng.integers(columns, size=entries)
    return sp.coo_array((rng.integers(1, 9, entries).astype(float), coords), shape=(rows, columns)).tocsr()


def with_index_dtype(matrix, dtype):
    matrix.indptr, matrix.indices = matrix.indptr.astype(dtype), matrix.indices.astype(dtype)
    return matrix


@pytest.mark.parametrize("flavour", ["array", "matrix"])
@pytest.mark.parametrize("name", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_every_class_is_an_operand(name, flavour):
    assert_array_equal(teal.evaluate(MATVEC, links=getattr(sp, f"{name}_{flavour}")(A), x=x), A @ x)


@pytest.mark.parametrize("kind", [sp.coo_array, sp.csr_array, sp.dok_array])
def test_a_sparse_vector_is_read(kind):
    assert_array_equal(teal.tensor(kind(A[2])).to_numpy(), A[2])


def test_coo_may_have_any_order():
    assert_array_equal(teal.tensor(sp.coo_array(A.reshape(2, 2, 4)), "csf").to_numpy(), A.reshape(2, 2, 4))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_array])
def test_canonical_matrices_are_used_in_place(kind, dtype):
    matrix = with_index_dtype(kind(A), dtype)
    assert all(map(np.shares_memory, storage_of(matrix).arrays, (matrix.indptr, matrix.indices, matrix.data)))
    assert_array_equal(teal.evaluate(MATVEC, links=matrix, x=x), A @ x)
    matrix.data *= 2
    assert_array_equal(teal.evaluate(MATVEC, links=matrix, x=x), 2 * A @ x)


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_array, sp.bsr_array])
def test_unsorted_entries_are_sorted_in_a_copy_whatever_the_flags_say(kind):
    values = np.arange(1.0, 17).reshape(4, 2, 2) if kind is sp.bsr_array else [1.0, 2, 3, 4]
    matrix = kind((values, [2, 0, 2, 1], [0, 3, 4]))
    expected = matrix.toarray()
    matrix.has_canonical_format = True
    tensor = teal.tensor(matrix)
    assert_array_equal(tensor.to_numpy(), expected)
    assert tensor.nnz == np.count_nonzero(expected)
    assert matrix.indices.tolist() == [2, 0, 2, 1]


def test_odd_but_sound_arrays_are_accepted():
    matrix = sp.csr_array(A)
    matrix.indptr = matrix.indptr.astype(np.uint16)
    matrix.indices = np.append(matrix.indices, 99).astype(">i4")
    matrix.data = np.repeat(matrix.data, 2)[::2]
    assert_array_equal(teal.evaluate(MATVEC, links=matrix, x=x), A @ x)


@pytest.mark.parametrize("matrix", [sp.csr_array(A), random_csr(20_000, 4, 200_000)], ids=["small", "large"])
@pytest.mark.parametrize(
    ("field", "position", "value"),
    [
        ("indices", 0, -1),
        ("indices", -1, 4),
        ("indptr", 0, 1),
        ("indptr", 1, 10**6),
        ("indptr", 2, -1),
        ("indptr", -1, 10**6),
    ],
)
def test_broken_index_arrays_name_the_operand(matrix, field, position, value):
    matrix = matrix.copy()
    getattr(matrix, field)[position] = value
    with pytest.raises(teal.TealError, match=f"1:8: error: operand links: .*{field}"):
        teal.evaluate(MATVEC, links=matrix, x=x)


@pytest.mark.parametrize("field", ["indptr", "indices", "data"])
def test_short_arrays_are_refused(field):
    matrix = sp.csr_array(A)
    setattr(matrix, field, getattr(matrix, field)[:-1])
    with pytest.raises(teal.TealError, match="operand links: indptr"):
        teal.evaluate(MATVEC, links=matrix, x=x)


def test_coordinates_outside_a_coo_matrix_are_refused():
    matrix = sp.coo_array(A)
    matrix.col[0] = 4
    with pytest.raises(teal.TealError, match="operand links: coordinate 4"):
        teal.evaluate(MATVEC, links=matrix, x=x)


def is_canonical_by_definition(positions, coordinates, extent):
    if (np.diff(positions) < 0).any() or coordinates.min() < 0 or coordinates.max() >= extent:
        return False
    rows = np.repeat(np.arange(len(positions) - 1), np.diff(positions))
    return bool((np.diff(rows * extent + coordinates) > 0).all())


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize(("rows", "entries"), [(2, 1), (1500, 900), (1100, 6000), (20_000, 150_000)])
def test_the_native_check_agrees_with_the_definition(rows, entries, dtype):
    matrix, rng = with_index_dtype(random_csr(rows, 40, entries), dtype), np.random.default_rng(rows)
    verdicts = set()
    for _ in range(150):
        positions, coordinates = matrix.indptr.copy(), matrix.indices.copy()
        edge = min(rows - 1, rng.choice([1, 511, 512, 513, rows - 1, rng.integers(1, rows)]))
        near_edge = np.clip(positions[edge] + rng.integers(-1, 2), 0, len(coordinates) - 1)
        array, place = (positions, edge) if rng.random() < 0.5 else (coordinates, near_edge)
        array[place] += rng.choice([0, -1, 1, 2, -40, 40, 2**30, -(2**30)])
        expected = is_canonical_by_definition(positions, coordinates, 40)
        assert passes_native_check(positions, coordinates, 40) == expected
        verdicts.add(expected)
    assert verdicts == {True, False}


@pytest.mark.parametrize("dtype", [">f8", ">i4", "f2"])
@pytest.mark.parametrize("format", ["dia", "csr", "csc", "bsr", "coo", "lil", "dok"])
def test_values_may_be_big_endian_or_of_half_precision(format, dtype):
    expected = np.array([[1.0, 2], [0, 3]])
    matrix = sp.csr_array(expected).asformat(format)
    if format in ("lil", "dok"):
        matrix.dtype = np.dtype(dtype)
    else:
        matrix.data = matrix.data.astype(dtype)
    assert np.array_equal(teal.tensor(matrix).to_numpy(), expected)
    assert matrix.dtype == dtype
