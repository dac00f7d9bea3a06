"""MLIR as people write it, given to `compile`."""

# ruff: noqa: E501

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.lib.stride_tricks import sliding_window_view as windows

import teal_xdsl as teal
from teal_xdsl.ir.text import parse_module, print_module

HEADER = """#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 8 }>
!sparse = tensor<4x6xf64, #CSR>
!dense = tensor<4x6xf64>
#all = affine_map<(i, j) -> (i, j)>
#entrywise = {indexing_maps = [#all, #all, #all], iterator_types = ["parallel", "parallel"], doc = "C = A, B"}
#rows = {indexing_maps = [#all, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
"""
rng = np.random.default_rng(0)
A, B = rng.integers(1, 9, (2, 4, 6)) * (rng.random((2, 4, 6)) < 0.5) * 1.0
A[2] = 0
X = rng.integers(-9, 9, (4, 6)) * 1.0


def entrywise(body, out="%empty"):
    return f"""%empty = tensor.empty() : !sparse
    %C = linalg.generic #entrywise ins(%A, %B : !sparse, !sparse) outs({out} : !sparse) {{
    ^bb0(%a: f64, %b: f64, %c: f64): {body}
      linalg.yield %r : f64
    }} -> !sparse"""


def image(shape, operation):
    return f"""%I = tensor.expand_shape %X [[0, 1], [2, 3]] output_shape [1, 4, 3, 2]
      : !dense into tensor<1x4x3x2xf64>
    %K = arith.constant dense<[[[1.0, 2.0]], [[3.0, 4.0]]]> : tensor<2x1x2xf64>
    %W = tensor.empty() : tensor<2x2xf64>
    %Z = arith.constant dense<0.0> : {shape}
    %C = linalg.{operation} outs(%Z : {shape}) -> {shape}"""


def put(whole, place, part):
    whole = whole.copy()
    whole[place] = part
    return whole


IMAGE, KERNEL = X.reshape(1, 4, 3, 2), np.array([[[1.0, 2]], [[3, 4]]])
CASES = {
    "binary": (
        "!sparse",
        entrywise("""%r = sparse_tensor.binary %a, %b : f64, f64 to f64 overlap = {} left = identity
            right = { ^bb0(%v: f64): %m = arith.negf %v : f64  sparse_tensor.yield %m : f64 }"""),
        np.where((A != 0) & (B != 0), 0, A - B),
    ),
    "unary": (
        "!sparse",
        entrywise("""%r = sparse_tensor.unary %a : f64 to f64 present = {}
            absent = { %m = arith.constant 7.0 : f64  sparse_tensor.yield %m : f64 }""", out="%B"),
        np.where(A == 0, 7, B),
    ),
    "select": (
        "!sparse",
        entrywise("""%i = linalg.index 0 : index  %j = linalg.index 1 : index
            %r = sparse_tensor.select %a : f64 {
            ^bb0(%v: f64): %k = arith.cmpi ugt, %j, %i : index  sparse_tensor.yield %k : i1 }"""),
        np.triu(A, 1),
    ),
    "reduce": (
        "tensor<4xf64>",
        """%start = arith.constant dense<99.0> : tensor<4xf64>  %top = arith.constant 99.0 : f64
        %C = linalg.generic #rows ins(%A : !sparse) outs(%start : tensor<4xf64>) {
        ^bb0(%a: f64, %c: f64):
          %r = sparse_tensor.reduce %c, %a, %top : f64 { ^bb0(%u: f64, %v: f64):
            %less = arith.cmpf "olt", %u, %v : f64  %m = arith.select %less, %u, %v : f64
            sparse_tensor.yield %m : f64 }
          linalg.yield %r : f64
        } -> tensor<4xf64>""",
        np.where(A != 0, A, 99).min(1),
    ),
    "bits": (
        "tensor<4xi32>",
        """%start = arith.constant dense<3> : tensor<4xi32>
        %C = linalg.generic #rows ins(%X : !dense) outs(%start : tensor<4xi32>) {
        ^bb0(%x: f64, %c: i32):
          %n = arith.fptosi %x : f64 to i32  %one = arith.constant 1 : i32  %odd = arith.cmpi sgt, %n, %one : i32
          %m = scf.if %odd -> i32 { scf.yield %one : i32 } else { scf.yield %n : i32 }
          %r = arith.xori %c, %m : i32
          linalg.yield %r : i32
        } -> tensor<4xi32>""",
        np.bitwise_xor.reduce(np.minimum(X, 1).astype(int), 1) ^ 3,
    ),
    "short-forms": (
        "tensor<6xf64>",
        """%D = sparse_tensor.convert %A : !sparse to !dense  %z = arith.constant dense<0.0> : tensor<6xf64>
        %E = linalg.map { arith.subf } ins(%D, %X : !dense, !dense) outs(%X : !dense)
        %C = linalg.reduce { arith.addf } ins(%E : !dense) outs(%z : tensor<6xf64>) dimensions = [0]""",
        (A - X).sum(0),
    ),
    "mixed-widths": (
        "tensor<4x2xf64>",
        """%W = arith.constant sparse<[[0, 1], [5, 0]], [-1, 3]> : tensor<6x2xi8>
        %Z = arith.constant dense<1.0> : tensor<4x2xf64>
        %C = linalg.matmul ins(%X, %W : !dense, tensor<6x2xi8>) outs(%Z : tensor<4x2xf64>) -> tensor<4x2xf64>""",
        np.stack([3 * X[:, 5], -X[:, 0]], 1) + 1,
    ),
    "depthwise": (
        "tensor<1x2x3x2xf64>",
        image(
            "tensor<1x2x3x2xf64>",
            """depthwise_conv_2d_nhwc_hwc {dilations = dense<[2, 1]> : tensor<2xi64>}
            ins(%I, %K : tensor<1x4x3x2xf64>, tensor<2x1x2xf64>)""",
        ),
        IMAGE[:, :2] * KERNEL[0] + IMAGE[:, 2:] * KERNEL[1],
    ),
    "pooling": (
        "tensor<1x2x1x2xf64>",
        image(
            "tensor<1x2x1x2xf64>",
            "pooling_nhwc_max {strides = dense<2> : vector<2xi64>} ins(%I, %W : tensor<1x4x3x2xf64>, tensor<2x2xf64>)",
        ),
        windows(IMAGE, (2, 2), (1, 2))[:, ::2, ::2].max((-2, -1), initial=0),
    ),
    "collapse-sparse": ("tensor<24xf64>", "%C = tensor.collapse_shape %A [[0, 1]] : !sparse into tensor<24xf64>", A.ravel()),
    "collapse-dense": ("tensor<24xf64>", "%C = tensor.collapse_shape %X [[0, 1]] : !dense into tensor<24xf64>", X.ravel()),
    "slice": ("tensor<2xf64>", "%C = tensor.extract_slice %A[1, 0] [1, 2] [1, 3] : !sparse to tensor<2xf64>", A[1, ::3]),
    "insert": (
        "!dense",
        """%S = tensor.extract_slice %X[0, 0] [2, 3] [1, 1] : !dense to tensor<2x3xf64>
        %C = tensor.insert_slice %S into %X[2, 1] [2, 3] [1, 2] : tensor<2x3xf64> into !dense""",
        put(X, np.s_[2:, 1::2], X[:2, :3]),
    ),
    "pad": (
        "tensor<5x8xf64>",
        """%v = arith.constant 5.0 : f64
        %C = tensor.pad %A low[1, 0] high[0, 2] { ^bb0(%i: index, %j: index): tensor.yield %v : f64 }
          : !sparse to tensor<5x8xf64>""",
        np.pad(A, ((1, 0), (0, 2)), constant_values=5),
    ),
    "concatenate": (
        "tensor<4x18xf64, #CSR>",
        """%C = sparse_tensor.concatenate %A, %X, %B {dimension = 1 : index}
          : !sparse, !dense, !sparse to tensor<4x18xf64, #CSR>""",
        np.hstack([A, X, B]),
    ),
}  # fmt: skip


def function(name):
    type, body, _ = CASES[name]
    return f"{HEADER}func.func @f(%A: !sparse, %B: !sparse, %X: !dense) -> {type} {{\n{body}\nreturn %C : {type}}}"


@pytest.mark.parametrize("name", CASES)
def test_a_kernel_computes_what_numpy_does(name):
    printed = print_module(parse_module(function(name)))
    result = teal.compile(printed)(arg0=sp.csr_array(A), arg1=sp.csr_array(B), arg2=X)
    np.testing.assert_array_equal(
        result.to_numpy() if isinstance(result, teal.Tensor) else result, CASES[name][2]
    )


def test_a_kernel_from_ir_is_a_kernel():
    callee = function("slice").replace("func.func @f", "func.func private @f")
    kernel = teal.compile(f"""{callee}
    func.func @g(%A: !sparse, %X: !dense) -> tensor<2xf64> {{
      %C = func.call @f(%A, %A, %X) : (!sparse, !sparse, !dense) -> tensor<2xf64>
      return %C : tensor<2xf64>
    }}""")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(kernel))(arg0=A, arg1=X), A[1, ::3])
    assert kernel.explain(arg0=A, arg1=X).count("loops") == 1
    with pytest.raises(teal.TealError, match="no value was given for the operand arg1"):
        kernel(arg0=A)


def test_parallel_reductions_and_semi_affine_maps():
    kernel = teal.compile("""func.func @f(%x: memref<?xf64>, %out: memref<2xf64>) {
      %c0 = arith.constant 0 : index  %n = memref.dim %x, %c0 : memref<?xf64>
      %r:2 = affine.parallel (%i, %j) = (0, 0) to (symbol(%n), 2) reduce ("addf", "maximumf") -> (f64, f64) {
        %k = affine.apply affine_map<(i, j)[n] -> ((i + j) mod n)>(%i, %j)[%n]
        %v = memref.load %x[%k] : memref<?xf64>
        affine.yield %v, %v : f64, f64
      }
      affine.store %r#0, %out[0] : memref<2xf64>  affine.store %r#1, %out[1] : memref<2xf64>
      return
    }""")
    np.testing.assert_array_equal(kernel(arg0=X[0], arg1=np.zeros(2)), [2 * X[0].sum(), X[0].max()])
