"""Dtypes, formats, and tensors as containers."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import teal_xdsl as teal
import teal_xdsl.pytaco as pt

M = np.array([[0, 2.5, 0], [4, 0, 6]])


def filled(array, fmt, dtype=pt.float64):
    result = pt.tensor(array.shape, fmt, dtype)
    for place in np.argwhere(array):
        result.insert(place, array[tuple(place)])
    return result


def test_dtypes_describe_themselves():
    assert [repr(each) for each in (pt.uint64, pt.float, pt.double)] == [
        "pytaco.uint64_t", "pytaco.float", "pytaco.double",
    ]  # fmt: skip
    assert {pt.float32: 1}[pt.float] and pt.int8 != pt.uint8
    assert pt.bool.is_bool() and pt.int8.is_int() and pt.uint8.is_uint() and not pt.uint8.is_int()
    assert pt.as_np_dtype(pt.int16) is pt.int16.value is np.int16


def test_promotion_is_tacos():
    assert pt.max_type(pt.int64, pt.float32) == pt.float32
    assert pt.max_type(pt.uint32, pt.int8) == pt.int32
    assert pt.max_type(pt.bool, pt.uint8) == pt.uint8


def test_a_format_answers_in_both_dialects():
    modes = [pt.dense, pt.Compressed]
    fmt = pt.format(pt.mode_format_pack(modes), pt.mode_ordering([1, 0]))
    assert fmt == pt.csc != pt.csr and hash(fmt) == hash(pt.CSC)
    assert (fmt.order, len(fmt), fmt.rank(), pt.compressed.name) == (2, 2, 2, "compressed")
    assert fmt.mode_formats == fmt.format_pack.formats == modes
    assert fmt.mode_ordering == fmt.ordering.ordering == [1, 0]
    assert pt.is_dense(pt.format(pt.dense)) and not pt.is_dense(fmt) and pt.format().order == 0


def test_a_tensor_is_compressed_float32_by_default():
    t = pt.tensor((2, 3), name="t")
    assert (t.shape, t.order, t.dtype, t.name) == ([2, 3], 2, pt.float32, "t")
    assert t.format == pt.format([pt.compressed] * 2) and not t.is_dense()
    plain = pt.tensor([2, 3], is_dense=True)
    assert plain.format is None and plain.is_dense() and not np.array(plain).any()


@pytest.mark.parametrize(
    "fmt", [pt.dense, pt.compressed, pt.csc, [pt.compressed, pt.dense], pt.format([pt.dense] * 2, [1, 0])]
)
def test_insertions_add_up_before_and_after_packing(fmt):
    t = filled(M, fmt)
    t.pack()
    t.insert([1, 2], 1)
    t.insert((1, 2), 1)
    expected = np.add(M, [[0, 0, 0], [0, 0, 2]])
    assert_array_equal(t.to_array(), expected)
    assert [[t[i, j] for j in range(3)] for i in range(2)] == expected.tolist()


def test_many_insertions_keep_integers_exact():
    t = pt.tensor([10**12, 7], dtype=pt.int64)
    for n in range(20_000):
        t.insert([n * 10**7, n % 7], 2**60 + n)
    assert t[19_999 * 10**7, 0] == 2**60 + 19_999 and t[5, 5] == 0


def test_iteration_is_in_storage_order_without_zeros():
    t = filled(M, pt.csc)
    t.insert([0, 0], 0)
    assert list(t) == [([1, 0], 4), ([0, 1], 2.5), ([1, 2], 6)]
    assert len(t.get_coordinates_and_values()[1]) == 4 and t.to_sp_csr().nnz == 3
    assert len(pt.remove_explicit_zeros(t, pt.csr).get_coordinates_and_values()[1]) == 3


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda t: t.insert([0], 1), ValueError),
        (lambda t: t.insert([2, 0], 1), IndexError),
        (lambda t: t.insert([0, -1], 1), ValueError),
        (lambda t: t.insert([0, 0], "1"), ValueError),
        (lambda t: t[0, 3], IndexError),
        (lambda t: t[None], IndexError),
        (lambda t: t.__setitem__((1, 2), 5), IndexError),
        (np.array, ValueError),
        (lambda t: t.get_scalar_value(), ValueError),
        (lambda t: t.transpose([0, 0]), ValueError),
        (lambda t: pt.tensor("2x3"), ValueError),
        (lambda t: pt.tensor([2], pt.csr), ValueError),
        (lambda t: pt.tensor([2]).to_sp_csr(), ValueError),
        (lambda t: pt.read("missing.mtx", pt.csr), RuntimeError),
    ],
)
def test_a_mistake_raises_the_originals_exception(mistake, error):
    with pytest.raises(error) as caught:
        mistake(pt.tensor([2, 3]))
    assert isinstance(caught.value, teal.TealError)


def test_float16_is_refused_by_name():
    for make in (lambda: pt.tensor([2], dtype=pt.float16), lambda: pt.from_array(np.ones(2, np.float16))):
        with pytest.raises(ValueError, match="float16 is not supported"):
            make()


def test_from_array_shares_contiguous_memory_on_request():
    for array, ordering in [(M.copy(), [0, 1]), (np.asfortranarray(M), [1, 0])]:
        shared, copied = pt.from_array(array, copy=False), pt.from_array(array)
        assert shared.format.mode_ordering == copied.format.mode_ordering == ordering
        view = np.array(shared, copy=False)
        assert np.shares_memory(view, array) and not view.flags.writeable
        array[0, 0] = 9
        assert (shared[0, 0], copied[0, 0]) == (9, 0)
    assert_array_equal(np.array(pt.from_array(M[:, ::2], copy=False)), M[:, ::2])


def test_scipy_matrices_go_in_and_out():
    matrix = sp.csr_matrix(M)
    shared, by_columns = pt.from_sp_csr(matrix, copy=False), pt.as_tensor(matrix.tocsc())
    matrix.data *= 2
    assert (shared.format, by_columns.format) == (pt.csr, pt.csc)
    assert isinstance(shared.to_sp_csc(), sp.csc_matrix)
    assert_array_equal(shared.to_sp_csc().toarray(), 2 * M)
    assert_array_equal(pt.to_sp_csr(by_columns).toarray(), M)


def test_copies_are_independent():
    t = filled(M, pt.csr)
    copies = t.copy(), pickle.loads(pickle.dumps(t)), t.T.T, t.to_dense(), pt.as_type(t, pt.float32)
    t.insert([0, 0], 1)
    for each in copies:
        assert_array_equal(each.to_array(), M)
    cube = np.arange(24).reshape(2, 3, 4)
    assert_array_equal(pt.from_array(cube).transpose([2, 0, 1]).to_array(), cube.transpose(2, 0, 1))


@pytest.mark.parametrize("suffix", ["tns", "mtx", "ttx", "rb"])
def test_files_keep_every_digit(suffix, scratch):
    pt.write(f"t.{suffix}", filled(M / 3, pt.csc))
    t = pt.read(f"t.{suffix}", pt.csc)
    assert (t.format, t.dtype) == (pt.csc, pt.float64)
    assert_array_equal(t.to_array(), M / 3)


def test_the_extended_header_is_written_on_request(scratch):
    t = pt.tensor.from_coo([(1, 2), (0, 1)], [2016, 0.1], pt.csc, pt.float32)
    t.to_file("t.tns")
    assert (scratch / "t.tns").read_text() == "; extended FROSTT format\n2 2\n2 3\n1 2 0.1\n2 3 2016\n"
    for back in (pt.read("t.tns", pt.csr, pt.float32), pt.tensor.from_file("t.tns", pt.dense, pt.float32)):
        assert_array_equal(back.to_array(), t.to_array(), strict=True)
