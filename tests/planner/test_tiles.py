"""Dense contractions and intrinsics, at extents that leave part of every tile over."""

import numpy as np
import pytest

import teal_xdsl as teal
from teal_xdsl.backend.targets import host_target
from teal_xdsl.driver.compiler import Compilation
from teal_xdsl.driver.request import Request

rng = np.random.default_rng(0)
WIDENED = "C(i,k) = i32(A(i,j)) * i32(B(j,k))"
TILES = "split(k, ko, ki, 8); split(j, jo, ji, 2); "


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max + 1, shape).astype(dtype)


@pytest.mark.parametrize(
    ("subscripts", "left", "right"),
    [
        ("ij,jk->ik", (101, 1100), (1100, 333)),
        ("ji,kj->ik", (77, 45), (151, 77)),
        ("ji,jk->ik", (30_001, 19), (30_001, 23)),
        ("bij,bjk->bik", (9, 35, 21), (9, 21, 37)),
        ("aebf,dfce->abcd", (5, 33, 7, 35), (19, 35, 6, 33)),
    ],
)
def test_a_tiled_contraction_agrees_with_numpy(subscripts, left, right):
    A, B = rng.random(left), rng.random(right)
    first, second, target = (",".join(letters) for letters in subscripts.replace("->", ",").split(","))
    kernel = teal.compile(f"C({target}) = A({first}) * B({second})")
    assert "split(" in kernel.explain(A=A, B=B)
    np.testing.assert_allclose(kernel(A=A, B=B), np.einsum(subscripts, A, B, optimize=True))


@pytest.mark.parametrize("shape", [(301, 203), (20_011, 21)])
def test_a_tensor_on_both_sides_of_a_contraction_is_packed_for_both(shape):
    A = rng.random(shape)
    np.testing.assert_allclose(teal.evaluate("G(i,k) = A(j,i) * A(j,k)", A=A), A.T @ A)


def test_short_loops_are_unrolled_only_while_the_code_stays_small():
    X, z = rng.random((3,) * 7), rng.random(3)
    kernel = teal.compile("Y(a,b,c) = z(a) + max(d, e, f, g, X(a,b,c,d,e,f,g) * z(a) + z(b) * z(c) * z(d))")
    assert kernel.explain(X=X, z=z).count("unroll(") <= 6
    inner = X * z[:, *[None] * 6] + np.einsum("b,c,d->bcd", z, z, z)[..., None, None, None]
    np.testing.assert_allclose(kernel(X=X, z=z), z[:, None, None] + inner.max((3, 4, 5, 6)))


def test_a_formula_around_a_product_is_applied_to_its_tiles():
    X, W, b = rng.random((70, 90)), rng.random((110, 90)), rng.random(110)
    kernel = teal.compile("Y(i,k) = tanh(sum(j, X(i,j) * W(k,j)) - 22 + b(k))")
    plan = kernel.explain(X=X, W=W, b=b)
    assert plan.count("# loops") == 1 and "stage(W" in plan
    np.testing.assert_allclose(kernel(X=X, W=W, b=b), np.tanh(X @ W.T - 22 + b), atol=1e-12)


def test_the_statements_of_a_norm_share_one_loop_over_rows():
    A = rng.random((500, 300))
    kernel = teal.compile(
        "m(i) = A(i,j) / 300; v(i) = (A(i,j) - m(i))**2 / 300; Y(i,j) = (A(i,j) - m(i)) / sqrt(v(i))"
    )
    assert kernel.explain(A=A).count("parallelize") == 1
    np.testing.assert_allclose(kernel(A=A), (A - A.mean(1, keepdims=True)) / A.std(1, keepdims=True))


def test_a_kernel_for_rows_of_three_is_not_used_for_rows_of_four():
    kernel = teal.compile("y(i) = A(i,j)")
    for width in (3, 4, 3):
        A = rng.random((2000, width))
        assert f"unroll(j, {width})" in kernel.explain(A=A)
        np.testing.assert_allclose(kernel(A=A), A.sum(1))


@pytest.mark.parametrize("width", [1024, 1021])
def test_a_result_that_is_streamed_is_whole_however_its_rows_are_aligned(width):
    A, x = rng.random((2200, width)), rng.random(width)
    np.testing.assert_array_equal(teal.evaluate("B(i,j) = A(i,j) + x(j)", A=A, x=x), A + x)


def test_a_staged_tile_is_no_larger_than_its_tensor():
    A = rng.random((30, 40))
    kernel = teal.compile("y(i) = A(i,j)", schedule=f"split(i, io, ii, {2**31}); stage(A, io)")
    np.testing.assert_allclose(kernel(A=A), A.sum(1))


def test_unrolled_rows_all_reach_a_vector_that_they_share():
    A, x = rng.random((23, 37)), rng.random(23)
    kernel = teal.compile("y(j) = A(i,j) * x(i)", schedule="reorder(i, j); unroll(i, 4); vectorize(j, 8)")
    np.testing.assert_allclose(kernel(A=A, x=x), x @ A)


@pytest.mark.parametrize(
    ("left", "right", "feature"),
    [("i2", "i2", "avx2"), *((a, b, "avx512vnni") for a in ("u1", "i1") for b in ("u1", "i1"))],
)
def test_the_planner_uses_a_dot_product_where_the_processor_has_one(left, right, feature):
    A, B = integers(left, 35, 131), integers(right, 131, 83)
    kernel = teal.compile(WIDENED)
    assert ("tensorize" in kernel.explain(A=A, B=B)) == host_target().has(feature)
    np.testing.assert_array_equal(kernel(A=A, B=B), A.astype(np.int32) @ B.astype(np.int32))


@pytest.mark.parametrize(
    "steps",
    [
        "reorder(i, ko, jo, ki, ji); tensorize(ki, dot_i16_avx2)",
        "reorder(ko, i, jo, ki, ji); stage(B, ko); tensorize(ki, dot_i16_avx2); unroll(i, 3)",
        "reorder(jo, ko, i, ji, ki); tensorize(ji, dot_i16_avx2); parallelize(jo)",
    ],
)
@pytest.mark.parametrize("format", ["dense", "dd:1,0"])
def test_tensorize_keeps_the_answer_in_any_layout(steps, format):
    A, B = integers("i2", 7, 33), integers("i2", 33, 45)
    C = teal.compile(WIDENED, formats={"C": format}, schedule=TILES + steps)(A=A, B=B)
    np.testing.assert_array_equal(C, A.astype(np.int32) @ B)


@pytest.mark.parametrize(("cpu", "is_used"), [("haswell", True), ("x86-64", False)])
def test_a_processor_without_the_instruction_gets_ordinary_loops(cpu, is_used):
    schedule = TILES + "reorder(i, ko, jo, ki, ji); tensorize(ki, dot_i16_avx2)"
    request = Request(f"A, B: i16; {WIDENED}", schedule=schedule, cpu=cpu, ahead_of_time=True, threads=False)
    assert ("llvm.x86.avx2.pmadd.wd" in Compilation(request).emit("llvm")) == is_used


@pytest.mark.parametrize(("stride", "before"), [(1, 1), (2, 0), (2, 3)])
def test_a_window_of_rows_reads_a_copy_that_has_its_border(stride, before):
    X, W = rng.random((21, 18, 20)), rng.random((3, 3, 20, 40))
    kernel = teal.compile(
        f"Y: [12,11,40]; Y(h,w,o) = X({stride}*h+p-{before}, {stride}*w+q-{before}, c) * W(p,q,c,o)"
    )
    assert "T1(i,j,k) = X(" in kernel.explain(X=X, W=W)
    padded = np.pad(X, [(before, 9), (before, 9), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1))[::stride, ::stride][:12, :11]
    np.testing.assert_allclose(kernel(X=X, W=W), np.einsum("hwcpq,pqco->hwo", windows, W))


def test_a_temporary_is_not_computed_again_for_each_panel():
    X, W = rng.random((8, 64, 700)), rng.random((700, 600))
    plan = teal.compile("H(b,i,j) = exp(X(b,i,j)); Y(b,i,k) = H(b,i,j) * W(j,k)").explain(X=X, W=W)
    assert "reorder(kp, b," in plan and "fuse(" not in plan


def test_a_batch_of_products_is_stored_product_by_product():
    Q, K = rng.random((2, 64, 6, 32))
    kernel = teal.compile("S(h,i,j) = Q(i,h,d) * K(j,h,d); m(h,i) = max(j, S(h,i,j)); t = S(h,i,j) / m(h,i)")
    assert "S: f64 dense" in kernel.explain(Q=Q, K=K)
