"""`linalg-to-teal` keeps the meaning of linalg on tensors."""

import subprocess
import sys

import numpy as np
import pytest

from teal_xdsl.errors import TealError
from tests.affine.kernels import transform
from tests.linalg.running import run_ir, status_of

pytestmark = pytest.mark.usefixtures("scratch")

rng = np.random.default_rng(0)
A, x, y = rng.random((4, 3)) * (rng.random((4, 3)) < 0.6), rng.random(3), rng.random(4)
CSR = "tensor<?x?xf64, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>"
M, V, S = "tensor<?x?xf64>", "tensor<?xf64>", "tensor<f64>"


def function(parameters, result, body):
    return f"func.func @f({parameters}) -> {result} {{\n{body}\n return %r : {result}\n}}"


def over_rows(body, matrix=M, subscripts="(i, j)"):
    """A reduction of %a, an entry of %A, into %s, an entry of %y."""
    maps = f"affine_map<(i, j) -> {subscripts}>, affine_map<(i, j) -> (i)>"
    generic = f"""%r = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "reduction"]}}
        ins(%A : {matrix}) outs(%y : {V}) {{
      ^bb0(%a: f64, %s: f64):
        {body}
        linalg.yield %t : f64
    }} -> {V}"""
    return function(f"%A: {matrix}, %y: {V}", V, generic)


MATVEC = function(
    f"%A: {CSR}, %x: {V}, %y: {V}", V, f"%r = linalg.matvec ins(%A, %x : {CSR}, {V}) outs(%y : {V}) -> {V}"
)
GRAM = """%one = arith.constant 1.0 : f64
    %e = tensor.empty() : tensor<3x4xf64>
    %t = linalg.transpose ins(%A : tensor<4x3xf64>) outs(%e : tensor<3x4xf64>) permutation = [1, 0]
    %f = tensor.empty() : tensor<4x4xf64>
    %o = linalg.fill ins(%one : f64) outs(%f : tensor<4x4xf64>) -> tensor<4x4xf64>
    %r = linalg.matmul ins(%A, %t : tensor<4x3xf64>, tensor<3x4xf64>)
        outs(%o : tensor<4x4xf64>) -> tensor<4x4xf64>"""
STATIC = function("%A: tensor<4x3xf64>", "tensor<4x4xf64>", GRAM)
DOT = f"""%z = arith.constant dense<2.0> : {S}
    %d = linalg.dot ins(%x, %x : {V}, {V}) outs(%z : {S}) -> {S}
    %r = tensor.extract %d[] : {S}"""
SPREAD = f"""%c0 = arith.constant 0 : index
    %n = tensor.dim %y, %c0 : {V}
    %e = tensor.empty(%n, %n) : {M}
    %b = linalg.broadcast ins(%y : {V}) outs(%e : {M}) dimensions = [0]
    %r = linalg.reduce ins(%b : {M}) outs(%y : {V}) dimensions = [1] (%a: f64, %s: f64) {{
      %t = arith.mulf %a, %s : f64
      linalg.yield %t : f64
    }}"""
LOWER = """%i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %c = arith.cmpi ugt, %i, %j : index
    %w = arith.uitofp %c : i1 to f64
    %t = math.fma %w, %a, %s : f64"""


@pytest.mark.parametrize(
    ("text", "operands", "expected"),
    [
        (MATVEC, {"A": A, "x": x, "y": y}, y + A @ x),
        (STATIC, {"A": A}, 1 + A @ A.T),
        (function(f"%x: {V}", "f64", DOT), {"x": x}, 2 + x @ x),
        (function(f"%y: {V}", V, SPREAD), {"y": y}, y * y.prod()),
        (over_rows("%t = arith.subf %s, %a : f64", CSR), {"A": A, "y": y}, y - A.sum(1)),
        (over_rows("%t = arith.minimumf %a, %s : f64", CSR), {"A": A, "y": y}, np.minimum(y, A.min(1))),
        (over_rows(LOWER), {"A": A, "y": y}, y + np.tril(A, -1).sum(1)),
    ],
    ids=["matvec", "static", "dot", "broadcast", "difference", "minimum", "index"],
)
def test_an_imported_function_computes_what_numpy_does(text, operands, expected):
    np.testing.assert_allclose(run_ir(text, **operands), expected)


@pytest.mark.parametrize(("text", "operands"), [(MATVEC, {"A": A, "x": y, "y": y}), (STATIC, {"A": A.T})])
def test_extents_that_disagree_fail_the_call(text, operands, capsys):
    assert status_of(text, **operands) == 1
    assert "arg0 has shape" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (over_rows("%t = arith.subf %a, %s : f64"), "combine its output once"),
        (over_rows("%u = arith.mulf %s, %a : f64\n %t = arith.addf %s, %u : f64"), "combine its output once"),
        (
            over_rows("%u = arith.bitcast %a : f64 to f64\n %t = arith.addf %s, %u : f64"),
            "no operator for arith.bitcast",
        ),
        (over_rows("%t = arith.addf %s, %a : f64", subscripts="(i floordiv 2, j)"), "constant multiples"),
        (MATVEC.replace("f64", "f16"), "f16 is not one of TEAL's dtypes"),
        (
            function("%m: memref<f64>, %r: f64", "f64", "linalg.fill ins(%r : f64) outs(%m : memref<f64>)"),
            "on tensors",
        ),
    ],
)
def test_what_teal_cannot_express_is_a_located_error(text, reason):
    with pytest.raises(TealError, match=rf"test.mlir:\d+:\d+: error: .*{reason}"):
        transform(text, "linalg-to-teal")


def test_an_ordinary_compilation_does_not_import_linalg():
    script = (
        "import sys, teal_xdsl; teal_xdsl.compile('s = a * a').emit('mlir-llvm', a=2.0); print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "teal_xdsl.passes.teal.linalg" in modules
    assert "xdsl.dialects.linalg" not in modules
