"""The text of the attribute `teal.signature`."""

import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis, Formula
from teal_xdsl.core.formats import parse_format
from teal_xdsl.core.signature import Parameter, Signature
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.errors import TealError


def tensor(name, shape, dtype="f64", format="dense", *options):
    return Parameter(name, TensorType(DType(dtype), parse_format(format, len(shape)), *options), tuple(shape))


@pytest.mark.parametrize(
    ("parameter", "text"),
    [
        (tensor("a", [], "u8"), "a: u8"),
        (tensor("A", [2, 3], "f32", "dd:1,0"), "A: f32[2, 3] dd:1,0"),
        (tensor("A", [2, 3], "f64", "bsr(2,4)", -math.inf), "A: f64[2, 3] bsr(2,4) fill -inf"),
        (tensor("A", [2, 3], "f64", "csr", math.nan, 64, 32), "A: f64[2, 3] csr fill nan bits 64/32"),
        (tensor("A", [2, 3, 4], "c64", "dss:2,0,1", 1 - 2j), "A: c64[2, 3, 4] dss:2,0,1 fill (1-2j)"),
        (tensor("x", [2], "bool", "s", True), "x: bool[2] s fill True"),
        (tensor("x", [2], "u64", "s", 2**64 - 1), f"x: u64[2] s fill {2**64 - 1}"),
        (tensor("y", [Formula("sub", Axis("y", 0, True), -2)]), "y: f64[sub(out y.0, -2)]"),
    ],
)
def test_each_part_is_written_as_the_manual_says_and_read_back(parameter, text):
    signature = Signature((parameter, tensor("z", [])), (), is_blocked=True)
    assert signature.to_text() == f"1 blocked; {text}, z: f64 <-"
    assert Signature.from_text(signature.to_text()) == signature


@settings(derandomize=True, database=None, deadline=None)
@given(st.text() | st.sampled_from(["out", "min", "fill", "bits", "csr", "blocked", "T'", "1", "%41", "é"]))
def test_any_name_survives_and_needs_no_escapes_in_mlir(name):
    result, operand = tensor(name, [Axis(name, 0, True)], "f64", "s"), tensor(name, [Axis(name, 0)])
    signature = Signature((result,), (operand,))
    text = signature.to_text()
    assert Signature.from_text(text) == signature
    assert text.isascii() and text.isprintable() and not set(text) & set('"\\')


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "expected a version number, but found the end"),
        ("2; whatever comes next", "it has version 2, and this release reads 1"),
        ("1; y: f64", "expected ',' or '<-', but found the end"),
        ("1; y: f16 <-", "expected a dtype, but found 'f16 <-'"),
        ("1; y: f64[3 <-", "expected ',' or ']'"),
        ("1; y: f64[x] <-", "expected a dimension, as in x.0"),
        ("1; y: f64[3] csr <-", "format csr is for tensors of order 2"),
        ("1; y: f64[3] fill 1 <-", "but found 'fill 1 <-'"),
        ("1; y: i8[3] s fill 0.5 <-", "expected a fill of type i8, but found '0.5'"),
        ("1; y: f64[3] s bits 8/8 <-", "expected widths such as 64/32"),
        ("1; y: f64[x.1] <- x: f64[x.0]", "x.1 is not a dimension of any operand"),
        ("1; y: f64[out x.0] <- x: f64[x.0]", "out x.0 is not a dimension of any result"),
        ("1; y: f64 <- x: f64, x: f64", "it lists the operand x twice"),
        ("1; y: f64 <- x: f64,", "expected a name, but found the end"),
        pytest.param("1; y: f64[" + "add(" * 20_000, "an extent is nested too deeply", id="deep"),
    ],
)
def test_a_malformed_signature_is_refused_with_the_reason(text, reason):
    with pytest.raises(TealError, match=f"teal.signature cannot be read: .*{re.escape(reason)}"):
        Signature.from_text(text)
