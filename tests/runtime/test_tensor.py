import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import teal_xdsl as teal
from teal_xdsl.runtime.tensor import storage_of

MATRIX_FORMATS = ["dense", "dd:1,0", "csr", "csc", "dcsr", "dcsc", "coo", "sd", "sd:1,0", "bsr(2,3)"]
CUBE_FORMATS = ["csf", "coo", "dss:2,0,1", "sds", "uqd", "uqs:1,2,0", "duq", "ddd:2,0,1"]


def scattered(shape, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < 0.3, rng.integers(1, 9, shape), 0).astype(float)


def packed(array, format, **options):
    return teal.from_coo(np.nonzero(array), array[array != 0], array.shape, format, **options)


def arrays_of(tensor):
    return [array.tolist() for array in storage_of(tensor).arrays]


@pytest.mark.parametrize(
    ("shape", "format"),
    [((5, 7), each) for each in MATRIX_FORMATS]
    + [((3, 4, 5), each) for each in CUBE_FORMATS]
    + [((9,), "s")],
)
def test_entries_in_any_order_are_packed_and_duplicates_added(shape, format):
    rng = np.random.default_rng(1)
    coords, values = np.array([rng.integers(extent, size=25) for extent in shape]), rng.integers(1, 9, 25)
    expected = np.zeros(shape, int)
    np.add.at(expected, tuple(coords), values)
    tensor = teal.from_coo(coords, values, shape, format)
    assert (tensor.shape, tensor.ndim, tensor.dtype, tensor.format) == (shape, len(shape), np.int64, format)
    assert_array_equal(tensor.to_numpy(), expected)
    assert_array_equal(np.asarray(tensor), expected)
    assert_array_equal(tensor.to_scipy().toarray(), expected)
    assert_array_equal(pickle.loads(pickle.dumps(tensor)).to_numpy(), expected)
    coords, values = tensor.to_coo()
    assert np.unique(coords, axis=1).shape == (len(shape), tensor.nnz)
    assert_array_equal(values, expected[tuple(coords)])


@pytest.mark.parametrize("format", MATRIX_FORMATS)
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (3, 4)])
def test_a_tensor_may_have_no_entries(shape, format):
    assert_array_equal(teal.from_coo([[], []], [], shape, format).to_numpy(), np.zeros(shape), strict=True)


def test_packed_csr_has_scipys_arrays():
    matrix = sp.csr_array(scattered((6, 9)))
    expected = [matrix.indptr.tolist(), matrix.indices.tolist(), matrix.data.tolist()]
    assert arrays_of(packed(matrix.toarray(), "csr")) == expected


@pytest.mark.parametrize("extent", [2**29, 2**31, 10**12, 2**62 - 1])
def test_huge_extents_do_not_overflow(extent):
    last = extent - 1
    tensor = teal.from_coo([[last, 0, last, last], [0, last, last, 0]], [1, 2, 3, 4], (extent, extent))
    coords, values = tensor.to_coo()
    assert (coords.tolist(), values.tolist()) == ([[0, last, last], [last, 0, last]], [2, 5, 3])
    assert tensor.format == "dcsr"
    assert storage_of(tensor).type.coordinate_bits == (32 if extent < 2**31 else 64)


@pytest.mark.parametrize("format", ["dense", "csr", "sd"])
def test_a_dense_level_that_cannot_fit_is_refused(format):
    with pytest.raises(MemoryError, match="needs"):
        teal.from_coo([[1], [2]], [1.0], (10**15, 10**15), format)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[5], [0]], [1.0], (3, 3)), "coordinate 5 is outside dimension 0"),
        (([[0], [-1]], [1.0], (3, 3)), "coordinate -1 is outside dimension 1"),
        (([[2**64 - 1]], [1.0], (3,)), "is outside"),
        (([[0.5], [0]], [1.0], (3, 3)), "integer coordinates"),
        (([[0, 1]], [1.0, 2.0], (3, 3)), "each of 2 dimensions"),
        (([[0, 1], [0]], [1.0, 2.0], (3, 3)), "shape"),
        ((7, [1.0], (3,)), "rows of coordinates"),
        (([[0]], ["a"], (3,)), "found text"),
        (([[0]], [1.0], (2**62,)), "below 2\\^62"),
        (([[0]], [1.0], (-1,)), "at least 0"),
        (([[0]], [1.0], (2.5,)), "sequence of integers"),
        (([[0]] * 33, [1.0], (1,) * 33), "limit is 32"),
        (([[0]], [1.0], (3,), "csr"), "order 2"),
    ],
)
def test_bad_entries_are_refused(arguments, message):
    with pytest.raises(teal.TealError, match=message):
        teal.from_coo(*arguments)


@pytest.mark.parametrize(("dtype", "fill"), [(int, np.inf), (np.uint8, -1), (float, 1j), (np.float32, 1e300)])
def test_a_fill_must_fit_the_dtype(dtype, fill):
    with pytest.raises(teal.TealError, match="does not fit"):
        teal.tensor(np.ones(2, dtype), "s", fill=fill)


@pytest.mark.parametrize("format", MATRIX_FORMATS)
def test_compiled_conversion_gives_the_same_arrays_as_packing(format):
    array = scattered((5, 7))
    expected = arrays_of(packed(array, format))
    assert arrays_of(teal.tensor(array, format)) == expected
    assert arrays_of(packed(array, "csc").asformat(format)) == expected


def test_conversion_keeps_stored_zeros_but_not_padding():
    assert teal.from_coo([[0, 1], [0, 2]], [0.0, 1.0], (3, 3)).asformat("csc").nnz == 2
    assert packed(np.eye(3), "bsr(2,2)").asformat("csr").nnz == 3


@pytest.mark.parametrize("fill", [np.inf, -2.5, np.nan, 1 + 2j, True])
def test_entries_equal_to_the_fill_are_not_stored(fill):
    array = np.array([[fill, False], [fill, fill]])
    for tensor in (
        teal.tensor(array, "csr", fill=fill),
        teal.tensor(array, "csr", fill=fill).asformat("coo"),
    ):
        assert tensor.nnz == 1
        assert_array_equal(tensor.fill, fill)
        assert_array_equal(tensor.to_numpy(), array)
    with pytest.raises(teal.TealError, match="fill"):
        tensor.to_scipy()


@pytest.mark.parametrize("format", ["csr", "bsr(2,2)"])
def test_a_new_fill_says_what_unstored_entries_mean(format):
    tensor = teal.tensor(packed(np.eye(3), format), fill=7)
    assert_array_equal(tensor.to_numpy(), np.where(np.eye(3), 1, 7))


def test_a_lower_dtype_casts_as_the_language_does():
    assert teal.tensor([1.9, np.nan, 1e30], dtype=np.int8).to_numpy().tolist() == [1, 0, 127]


def test_a_tensor_owns_its_data():
    array = scattered((4, 4))
    matrix = sp.csr_array(array)
    sources = [array.copy(), matrix]
    tensors = [teal.tensor(source) for source in sources] + [teal.tensor(matrix, dtype=np.float32)]
    sources[0][:], matrix.data[:], matrix.indices[:] = -1, -1, 0
    for tensor in tensors:
        tensor.to_numpy()[:] = tensor.to_coo()[1][:] = tensor.to_scipy().data[:] = -2
        assert_array_equal(tensor.to_numpy(), array)
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(tensors[0])[0, 0] = 1
    with pytest.raises(AttributeError):
        tensors[0].shape = (16,)


def test_repr_tells_the_type():
    assert (
        repr(packed(np.eye(2), "csr")) == "Tensor(shape=(2, 2), dtype=float64, format='csr', nnz=2, fill=0.0)"
    )


def test_a_stored_state_of_version_1_is_read():
    tensor = teal.Tensor.__new__(teal.Tensor)
    state = {"version": 1, "shape": (3,), "dtype": "f32", "format": "s", "fill": 1.0, "index_bits": (32, 64)}
    tensor.__setstate__(state | {"arrays": [np.int32([0, 1]), np.int64([2]), np.float32([5])]})
    assert_array_equal(tensor.to_numpy(), np.float32([1, 1, 5]), strict=True)
    assert b"runtime" not in pickle.dumps(tensor)
    with pytest.raises(teal.TealError, match="version 2"):
        tensor.__setstate__({"version": 2})


def test_making_a_tensor_imports_no_compiler_and_no_scipy():
    script = (
        "import sys, teal_xdsl as teal; teal.from_coo([[0]], [1], (2,)); teal.Kernel; print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"xdsl", "lark", "scipy", "llvmlite"} & set(modules.split())


@pytest.mark.parametrize("format", ["dense", "csr"])
def test_the_integers_of_a_list_keep_every_digit(format):
    assert teal.tensor([[2**63 + 1, 0]], format, dtype=np.uint64).to_numpy().tolist() == [[2**63 + 1, 0]]
    assert teal.tensor([[2**53 + 1, 2.5]], format, dtype=np.int64).to_numpy().tolist() == [[2**53 + 1, 2]]
    with pytest.raises(teal.TealError, match="-1 does not fit"):
        teal.tensor([[2**63 + 1, -1]], format, dtype=np.uint64)
