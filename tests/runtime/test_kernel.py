import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import teal_xdsl as teal
from teal_xdsl.runtime.tensor import storage_of

MATVEC = "y(i) = A(i,j) * x(j)"
A = np.array([[1.0, 0, 2], [0, 0, 0], [3, 4, 0]])
x = np.array([1.0, 10, 100])
WIDE = np.arange(54.0).reshape(6, 9)


@pytest.mark.parametrize(
    ("matrix", "is_in_place"),
    [
        (A, True),
        (np.asfortranarray(A), True),
        (WIDE[::-2, 2:5], True),
        (WIDE.T[1:4, ::2], True),
        (np.broadcast_to(x, (3, 3)), True),
        (WIDE[:3, ::3], False),
        (A[:, ::-1], False),
        (np.broadcast_to(2.0, (3, 3)), False),
        (A.astype(">f8"), False),
        (np.frombuffer(b"\0" + A.tobytes(), offset=1).reshape(3, 3), False),
    ],
)
def test_arrays_of_any_layout_are_copied_only_if_they_must_be(matrix, is_in_place):
    assert_array_equal(teal.evaluate(MATVEC, A=matrix, x=x.tolist()), matrix @ x)
    assert np.shares_memory(storage_of(matrix).values, matrix) == is_in_place


def test_a_permuted_cube_is_read_in_place():
    cube = np.arange(24.0).reshape(2, 3, 4).transpose(2, 0, 1)
    assert storage_of(cube).overlaps(cube)
    assert_array_equal(teal.evaluate("B(i,j) = X(i,j,k) * x(k)", X=cube, x=x), cube @ x)


@pytest.mark.parametrize(
    ("scalar", "dtype"),
    [(2, np.float32), (0.5, np.float32), (np.float64(0.5), np.float32), (2j, np.float32), (True, np.int8)],
)
def test_python_scalars_are_weak_and_numpys_are_not(scalar, dtype):
    vector = x.astype(dtype)
    assert_array_equal(teal.evaluate("y(i) = c * x(i)", c=scalar, x=vector), scalar * vector, strict=True)


@pytest.mark.parametrize(
    ("source", "value", "dtype"),
    [
        ("y(i) = c * x(i)", 128, np.int8),
        ("y(i) = c * x(i)", -1, np.uint64),
        ("y(i) = c * x(i)", 2**63, np.int64),
        ("y(i) = c * x(i)", 2**64, float),
        ("y(i) = (c + 1) * x(i)", 127, np.int8),
        ("c: u8; y(i) = c * x(i)", 256, float),
    ],
)
def test_an_integer_that_does_not_fit_is_refused(source, value, dtype):
    with pytest.raises(teal.TealError, match=r"operand c: .* does not fit"):
        teal.evaluate(source, c=value, x=x.astype(dtype))


def test_an_integer_of_any_size_may_be_compared():
    assert teal.evaluate("y(i) = x(i) > c", c=-1, x=np.uint64([0, 2**63])).all()


def test_declared_operands_are_converted():
    got = teal.evaluate("A: f32 csc; x: f32; " + MATVEC, A=A.astype(int), x=x)
    assert_array_equal(got, (A @ x).astype(np.float32), strict=True)


def test_a_declared_fill_says_what_scipys_unstored_entries_mean():
    source = "A: fill inf; y(i) = min(j, A(i,j))"
    assert teal.evaluate(source, A=sp.csr_array(A)).tolist() == [1, np.inf, 3]
    assert teal.evaluate(source, A=teal.tensor(sp.csr_array(A), fill=np.inf)).tolist() == [1, np.inf, 3]
    with pytest.raises(teal.TealError, match="the Tensor has fill 0"):
        teal.evaluate(source, A=teal.tensor(sp.csr_array(A)))


def test_operands_may_be_named_like_parameters():
    source = "s = self + source + stage + out + \N{MICRO SIGN}"
    operands = {"self": 1, "source": 2, "stage": 3, "out": 4, "\N{GREEK SMALL LETTER MU}": 5}
    assert teal.evaluate(source, **operands) == teal.compile(source)(**operands) == 15
    assert "func" in teal.compile(source).emit("mlir", **operands)


@pytest.mark.parametrize(
    ("operands", "message"),
    [
        ({"A": A}, "1:17: error: no value was given for the operand x"),
        ({"A": A, "X": x}, "is X meant to be x"),
        ({"A": A, "x": x, "z": x}, "no operand z; it takes A, x"),
        ({"A": A, "x": x, "y": x}, "pass out="),
        ({"A": A, "x": A}, "1:17: error: operand x: .* order 1, but it has order 2"),
        ({"A": A, "x": x[:2]}, "extent 3 in A, but 2 in x"),
        ({"A": A, "x": ["a", "b", "c"]}, "operand x: .* found text"),
        ({"A": [[1], [2, 3]], "x": x}, "operand A: cannot make an array"),
        ({"A": None, "x": x}, "operand A: .* found None"),
        ({"A": np.ma.masked_equal(A, 0), "x": x}, "masked"),
        ({"A": A, "x": x, "out": np.zeros(4)}, "4.*3|3.*4"),
        ({"A": A, "x": x, "out": np.zeros(3, int)}, "int64 cannot hold a result of float64"),
        ({"A": A, "x": x, "out": np.zeros((3, 1))}, "expected order 1"),
        ({"A": A, "x": x, "out": [0, 0, 0]}, "expected a NumPy array"),
        ({"A": A, "x": x, "out": np.broadcast_to(0.0, 3)}, "read-only"),
        ({"A": A, "x": x, "out": (None, None)}, "for each result"),
    ],
)
def test_a_wrong_call_names_its_cause(operands, message):
    with pytest.raises(teal.TealError, match=message):
        teal.evaluate(MATVEC, **operands)


def test_a_declared_dtype_of_a_lower_kind_is_refused():
    with pytest.raises(teal.TealError, match="operand x: it is declared i32"):
        teal.evaluate("x: i32; s = x(i)", x=x)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "gcc"}, "unknown backend"),
        ({"formats": "csr"}, "formats by tensor"),
        ({"formats": {"A": "crs"}}, "did you mean csr"),
        ({"schedule": ["unroll(j, 2)"]}, "a string as the schedule"),
        ({"schedule": "vectorise(j)"}, "vectorize"),
    ],
)
def test_wrong_options_are_refused_before_any_call(options, message):
    with pytest.raises(teal.TealError, match=message):
        teal.compile(MATVEC, **options)


@pytest.mark.parametrize("out", [np.zeros(3), np.zeros(6)[::-2], np.zeros(3, np.float32), np.zeros(3, ">f8")])
def test_out_is_filled_and_returned(out):
    assert teal.evaluate(MATVEC, A=A, x=x, out=out) is out
    assert_array_equal(out, A @ x)


def test_out_may_overlap_an_operand():
    matrix = A.copy()
    teal.evaluate("C(i,j) = A(j,i)", A=matrix, out=matrix)
    assert_array_equal(matrix, A.T)


def test_out_gives_a_shape_and_makes_the_result_dense():
    assert_array_equal(teal.evaluate("C(i,j) = x(i)", x=x, out=np.zeros((3, 2))), np.stack([x, x], 1))
    assert_array_equal(teal.evaluate("C(i,j) = A(i,j)", A=sp.csr_array(A), out=np.ones((3, 3))), A)
    with pytest.raises(teal.TealError, match="only a dense result"):
        teal.evaluate("C: csr; C(i,j) = A(i,j)", A=A, out=np.ones((3, 3)))


def test_several_results_are_a_tuple():
    kernel, out = teal.compile(f"{MATVEC}; s = y(i); x(i) = 2 * x(i); return y, s, x"), np.zeros(3)
    y, s, doubled = kernel(A=A, x=x, out=(None, None, out))
    assert (y.tolist(), s, type(s), out.tolist()) == ([201, 0, 43], 244, np.float64, [2, 20, 200])
    assert doubled is out
    with pytest.raises(teal.TealError, match="overlaps"):
        kernel(A=A, x=x, out=(out, None, out))


def test_a_large_dense_result_is_aligned_and_has_its_declared_layout():
    large = np.tile(WIDE, (8, 8))
    result = teal.evaluate('C: "dd:1,0"; C(i,j) = A(i,j)', A=large)
    assert_array_equal(result, large)
    assert result.flags.f_contiguous and result.flags.writeable and result.ctypes.data % 64 == 0


def test_warnings_point_at_the_caller_each_time():
    source = "y(i) = tanh(A(i,j) * x(j))"
    with pytest.warns(teal.TealWarning) as caught:
        teal.compile(source)
        teal.compile(source)
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_a_kernel_pickles_with_its_options():
    kernel = pickle.loads(pickle.dumps(teal.compile(MATVEC, formats={"y": "s"}, schedule="none")))
    assert repr(kernel) == f"<Kernel (A, x) -> y: {MATVEC!r}, formats={{'y': 's'}}, schedule='none'>"
    assert_array_equal(kernel(A=A, x=x).to_numpy(), A @ x)


@pytest.mark.parametrize(
    ("stage", "word"),
    [
        ("ast", "BinOp"),
        ("mlir", "teal."),
        ("mlir-scf", "scf."),
        ("llvm", "define"),
        ("asm", "_mlir_ciface_kernel:"),
        ("header", "_mlir_ciface_kernel("),
    ],
)
def test_emit_gives_each_stage(stage, word):
    assert word in teal.compile(MATVEC).emit(stage, A=sp.csr_array(A), x=x)


def test_emit_refuses_a_stage_without_text():
    with pytest.raises(teal.TealError, match="expected one of ast"):
        teal.compile(MATVEC).emit("object", A=A, x=x)


def test_explain_shows_the_schedule():
    assert "unroll(j, 3)" in teal.compile(MATVEC, schedule="unroll(j, 3)").explain(A=A, x=x)


@pytest.mark.upstream
def test_the_upstream_back_end_gives_the_same_answer():
    assert_array_equal(teal.compile(MATVEC, backend="mlir")(A=sp.csr_array(A), x=x), A @ x)


@pytest.mark.parametrize(
    "schedule", ["vectorize(j)", "vectorize(i)", "stage(A, i)", "reorder(j, i); parallelize(i)"]
)
def test_explain_refuses_a_schedule_as_the_call_does(schedule):
    kernel, matrix = teal.compile("C(i,j) = A(i,j) + B(i,j)", schedule=schedule), sp.csr_array(A)
    with pytest.raises(teal.TealError) as of_call:
        kernel(A=matrix, B=matrix)
    with pytest.raises(teal.TealError) as of_explain:
        kernel.explain(A=matrix, B=matrix)
    assert str(of_explain.value) == str(of_call.value)
