"""`teal run` and `tealc` on IR from any stage."""

import re
from pathlib import Path

import numpy as np
import pytest

import teal_xdsl as teal
from teal_xdsl.ir.text import parse_module
from tests.support.shell import run

RANDOM = np.random.default_rng(0)
A = RANDOM.random((13, 11)) * (RANDOM.random((13, 11)) < 0.4)
B = RANDOM.random((11, 9))
MATMUL = "C(i,k) = A(i,j) * B(j,k)"
SPARSE = f"A: csr; B: csr; C: csr; {MATMUL}"
TO_LLVM = (
    "-lower-affine -convert-scf-to-cf -expand-strided-metadata -lower-affine -arith-expand"
    " -convert-vector-to-llvm -convert-to-llvm -reconcile-unrealized-casts"
)
BY_HAND = """\
func.func @f(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %scale: f64) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %a, %c0 : memref<?x?xf64>
  %n = memref.dim %a, %c1 : memref<?x?xf64>
  affine.parallel (%i, %j) = (0, max(1, 0)) to (symbol(%m), min(symbol(%n), 8)) step (1, 2) {
    %x = affine.load %a[%i, %j] : memref<?x?xf64>
    %y = arith.mulf %x, %scale : f64
    affine.store %y, %b[%i, %j] : memref<?x?xf64>
  }
  return %n : index
}
"""


@pytest.fixture(autouse=True)
def files(scratch):
    np.save("A.npy", A)
    np.save("B.npy", B)


def emit(stage, source, *options):
    run("tealc", f"-emit={stage}", "-o", "k.mlir", *options, "-", stdin=source)
    return Path("k.mlir").read_text()


def result(*values):
    run("teal", "run", "k.mlir", *(values or ("A=A.npy", "B=B.npy")), "-o", "C.npy")
    return np.load("C.npy")


def refusal(*arguments):
    return run("teal", "run", "k.mlir", *arguments, status=1).err


@pytest.mark.parametrize("stage", ["mlir", "mlir-affine", "mlir-scf", "mlir-llvm"])
def test_each_stage_runs(stage):
    emit(stage, f"A: csr; {MATMUL}", "--threads")
    np.testing.assert_allclose(result(), A @ B)


def test_operands_are_converted_to_the_signature():
    emit("mlir-scf", f'A: f32 csc; B: f32 "dd:1,0"; C: dcsr; {MATMUL} * s', "--index-width=64", "-s", "none")
    teal.write("A.mtx", teal.tensor(A, "coo"))
    np.testing.assert_allclose(result("A=A.mtx", "B=B.npy", "s=2"), 2 * A @ B, rtol=1e-5)


@pytest.mark.upstream
@pytest.mark.parametrize(
    ("source", "stage", "flags"),
    [
        (MATMUL, "mlir-affine", "-affine-loop-tile=tile-size=4 -canonicalize -cse -mlir-print-debuginfo"),
        (MATMUL, "mlir-affine", "-lower-affine -convert-scf-to-cf -canonicalize -mlir-print-op-generic"),
        (SPARSE, "mlir-affine", "-affine-super-vectorize=virtual-vector-size=4"),
        (SPARSE, "mlir-affine", "-canonicalize"),
        (SPARSE, "mlir-affine", TO_LLVM),
        (SPARSE, "mlir-llvm", "-mlir-print-op-generic"),
    ],
)
def test_what_upstream_has_changed_runs(source, stage, flags):
    text = emit(stage, source, *("-s", "none") * (source is MATMUL))
    run("mlir-opt", *flags.split(), "-o", "k.mlir", stdin=text)
    np.testing.assert_allclose(result(), A @ B)


@pytest.mark.upstream
def test_masks_that_upstream_has_folded_run():
    text = emit("mlir-affine", f"A: {list(A.shape)}; B: {list(B.shape)}; {MATMUL}", "--cpu=x86-64-v4")
    run("mlir-opt", "-canonicalize", "-o", "k.mlir", stdin=text)
    assert "vector.constant_mask" in Path("k.mlir").read_text()
    np.testing.assert_allclose(result(), A @ B)


@pytest.mark.parametrize(
    ("along", "expected"),
    [("d1", [*A[11, 8:], -1]), ("d0", [*A[11:, 8], -1, -1]), ("0", [A[11, 8]] * 4)],
)
def test_a_transfer_pads_the_lanes_past_the_end(along, expected):
    Path(
        "k.mlir"
    ).write_text(f"""func.func @f(%a: memref<?x?xf64>, %b: memref<?xf64>, %i: index, %j: index) {{
      %pad = arith.constant -1.0 : f64
      %c1 = arith.constant 1 : index
      %v = vector.transfer_read %a[%i, %j], %pad {{permutation_map = affine_map<(d0, d1) -> ({along})>,
        in_bounds = [{str(along == "0").lower()}]}} : memref<?x?xf64>, vector<4xf64>
      vector.transfer_write %v, %b[%c1] : vector<4xf64>, memref<?xf64>
      return
    }}""")
    np.save("b.npy", np.full(6, 7.0))
    np.testing.assert_array_equal(result("arg0=A.npy", "arg1=b.npy", "arg2=11", "arg3=8"), [7, *expected, 7])


def test_locations_are_read_through_later_aliases():
    text = """func.func private @f() loc(#fused)
#place = loc("a \\22b\\22.teal":7:3 to :9)
#named = loc("name"(#place))
#fused = loc(fused[unknown, callsite(#named at "c":1:1)])"""
    place = parse_module(text).body.block.first_op.location
    assert (place.filename.data, place.line.data, place.column.data) == ('a "b".teal', 7, 3)


def test_without_a_signature_operands_are_numbered():
    Path("k.mlir").write_text(re.sub(r"attributes \{teal.signature.*\} \{", "{", emit("mlir", MATMUL)))
    np.testing.assert_allclose(result("arg0=A.npy", "arg1=B.npy"), A @ B)


def test_a_function_on_memrefs_gives_what_it_writes_and_returns():
    Path("k.mlir").write_text(BY_HAND)
    printed = run("teal", "run", "k.mlir", "arg0=A.npy", "arg1=A.npy", "arg2=3", "-o", "arg1=out.npy").out
    expected = A.copy()
    expected[:, 1:8:2] *= 3
    np.testing.assert_array_equal(np.load("out.npy"), expected)
    assert printed == "result0 = 11\n"


def test_a_result_takes_the_shape_that_only_the_caller_can_tell():
    emit("mlir-scf", "C(i,j) = s * i + j")
    np.testing.assert_array_equal(result("s=9", "C=B.npy"), np.arange(99).reshape(11, 9))


def test_shapes_that_disagree_are_named():
    emit("mlir-llvm", MATMUL, "-s", "none")
    message = "B has shape (13, 11), but the function needs (11, 11), since A has shape (13, 11)"
    assert message in refusal("A=A.npy", "B=A.npy")
    assert "has no operand x; it takes A, B" in refusal("A=A.npy", "x=ones")


@pytest.mark.parametrize(
    ("stage", "old", "new", "options", "message"),
    [
        ("mlir-scf", "B: f64", "B: f32", [], r"must take \(.*memref<\?x\?xf32>\)"),
        ("mlir-llvm", ", B: f64", ", s: f64, B: f64", [], "must take"),
        ("mlir-llvm", "teal.signature", "other", [], "has no teal.signature"),
        ("mlir-scf", '"1; ', '"9; ', [], r"k.mlir:2:3: error: .*version 9"),
        ("mlir-scf", "arith.", "absent.", [], r"k.mlir:\d+:\d+: error: unknown operation"),
        ("mlir-scf", "", "", ["-s", "unroll(i, 2)"], "cannot take a schedule"),
        ("mlir", "", "", ["-f", "A:csr"], "states its own formats"),
    ],
)
def test_ir_that_cannot_be_run_is_refused(stage, old, new, options, message):
    Path("k.mlir").write_text(emit(stage, MATMUL, "-s", "none").replace(old, new))
    assert re.search(message, refusal("A=A.npy", "B=B.npy", *options))


def test_the_teal_stage_is_planned_for_its_operands_and_schedule():
    emit("mlir", MATMUL)
    arguments = "A=A.npy", "B=B.npy", "-s", "reorder(k, j, i)"
    assert run("teal", "explain", "k.mlir", *arguments).out == run("teal", "explain", MATMUL, *arguments).out


@pytest.mark.parametrize("stage", ["mlir", "mlir-llvm"])
def test_tealc_keeps_or_changes_the_name_of_the_function(stage):
    emit(stage, MATMUL, "--name", "old", "-s", "none")
    assert "_mlir_ciface_old(" in run("tealc", "-emit=header", "k.mlir").out
    renamed = run("tealc", "-emit=llvm", "--name", "new", "k.mlir").out
    assert "@_mlir_ciface_new(" in renamed and "_mlir_ciface_old" not in renamed


def test_threaded_ir_gets_its_pool_unasked():
    emit("mlir-scf", MATMUL, "--threads", "-s", "parallelize(i)")
    assert re.search(r"define .*@teal_parallel_run", run("tealc", "-emit=llvm", "k.mlir").out)
