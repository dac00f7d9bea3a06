"""Small graphs agree with the reference interpreter of the onnx package, from Python and from C."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx.reference import ReferenceEvaluator

import teal_xdsl as teal
from teal_xdsl.onnx import load
from tests.support.shell import run

random = np.random.default_rng(0)


def floats(*shape):
    return random.uniform(-1, 1, shape).astype(np.float32)


def model_of(text, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in weights.items())
    return model


def check(model, **inputs):
    assert_allclose(
        load(model)(**inputs), ReferenceEvaluator(model).run(None, inputs)[0], 1e-4, 1e-5, strict=True
    )


def perceptron(kept=1.0):
    text = (
        "net (float[n,48] x) => (float[n,5] y) { h = Gemm<transB=1>(x, W, b) r = Relu(h) y = MatMul(r, V) }"
    )
    return model_of(text, W=floats(40, 48) * (random.random((40, 48)) < kept), b=floats(40), V=floats(40, 5))


def test_a_convolutional_block():
    text = """net (float[1,4,9,9] x) => (float[1,6,4,4] y) {
        c = Conv<pads=[1,1,1,1], group=2>(x, W)
        n = BatchNormalization(c, scale, bias, mean, variance)
        r = Relu(n)
        y = MaxPool<kernel_shape=[3,3], strides=[2,2]>(r) }"""
    statistics = {name: floats(6) + 2 for name in ("scale", "bias", "mean", "variance")}
    check(model_of(text, W=floats(6, 2, 3, 3), **statistics), x=floats(1, 4, 9, 9))


def test_attention_with_a_length_that_the_call_gives():
    text = """net (int64[n] ids) => (float[2,n,4] y) {
        e = Gather(table, ids)
        l = LayerNormalization(e, scale)
        s = Reshape(l, heads)
        q = Transpose<perm=[1,0,2]>(s)
        k = Transpose<perm=[1,2,0]>(s)
        a = MatMul(q, k)
        p = Softmax(a)
        y = MatMul(p, q) }"""
    model = model_of(text, table=floats(9, 8), scale=floats(8), heads=np.array([-1, 2, 4]))
    check(model, ids=np.array([3, -1, 0, 3, 7]))


@pytest.mark.parametrize("kept", [1, 0.1])
def test_a_pruned_weight_becomes_sparse(kept):
    model, x = perceptron(kept), floats(3, 48)
    check(model, x=x)
    assert ("is stored as csr" in load(model).explain(x=x)) == (kept < 1)


def test_what_is_wrong_is_named(scratch):
    with pytest.raises(teal.TealError, match=r"Det.*NonZero"):
        load(model_of("net (float[3,2,2] x) => (int64[1,n] y) { d = Det(x) y = NonZero(d) }"))
    with pytest.raises(teal.TealError, match=r"input x.*48"):
        load(perceptron())(x=floats(3, 47))
    (scratch / "cut.onnx").write_bytes(perceptron().SerializeToString()[:3000])
    with pytest.raises(teal.TealError, match=r"cut\.onnx"):
        load("cut.onnx")


@pytest.mark.cxx
@pytest.mark.parametrize("kept", [1, 0.1])
def test_an_object_holds_its_weights_and_allocates_nothing(scratch, kept):
    onnx.save(model := perceptron(kept), "net.onnx")
    for stage, file in (("object", "net.o"), ("header", "net.h")):
        run("tealc", "net.onnx", "--shape", "x:2,48", f"-emit={stage}", "-o", file)
    assert "alloc" not in run("nm", "-u", "net.o").out
    (scratch / "main.c").write_text("""#include <stdio.h>
        #include "net.h"
        int main(void) {
          float x[96], y[10];
          for (int i = 0; i < 96; i++) x[i] = i % 7;
          if (teal_call_net(teal_view_f32_2d(y, 2, 5), teal_view_f32_2d(x, 2, 48))) return 1;
          for (int i = 0; i < 10; i++) printf("%.9g ", y[i]);
        }""")
    run("cc", "main.c", "net.o", "-o", "main")
    (expected,) = ReferenceEvaluator(model).run(None, {"x": np.float32(np.arange(96) % 7).reshape(2, 48)})
    assert_allclose(np.array(run(scratch / "main").out.split(), float), expected.ravel(), 1e-4, 1e-4)
