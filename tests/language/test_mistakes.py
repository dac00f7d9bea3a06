import pytest

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.errors import TealError
from teal_xdsl.language import check
from tests.language.helpers import body, specialize

MISTAKES = [
    ("# only a comment", "1:1", "expected a statement"),
    ("s = a\nt = a + / b", "2:9", "expected an expression, found '/'"),
    ("s = a +", "1:8", "expected an expression, found the end of the line"),
    ("s = (a + b\nt = 1", "2:1", "the '(' at 1:5 is not closed"),
    ("s = a)", "1:6", "found ')'"),
    ("s = a\n + b", "2:2", "end the line above with the operator"),
    ("y(i) = A[i,j]", "1:9", "subscripts stand in parentheses: A(i,j)"),
    ("s = a ^ 2", "1:7", "a power is written **"),
    ("s = a\u2212b", "1:6", "write '-'"),
    ("s = 2 a", "1:7", "a product is written with *"),
    ("s = a < b < c", "1:11", "comparisons do not chain"),
    ("s = where(a = 1, a, b)", "1:13", "equality is written =="),
    ("s /= a", "1:3", "y(i) += ..."),
    ("y(i) = max(a(i), b(i))", "1:8", "write maximum(a, b)"),
    ("s = min(a, b)", "1:5", "write minimum(a, b)"),
    ("s = maximum(x(i))", "1:5", "takes 2 arguments, found 1; to reduce over an index, write max(i, ...)"),
    ("s = sum(x(i))", "1:5", "as in sum(i, x(i))"),
    ("s = sum(k, x(i))", "1:5", "index k of sum has no extent"),
    ("s = sum(i, i, x(i))", "1:5", "lists index i more than once"),
    ("y(i) = relu(x(i))", "1:8", "write maximum(x(i), 0)"),
    ("while x(i) > 0 { k += 1 }", "1:12", "a condition is a scalar, but this one has index i"),
    ("while k < 2: k += 1", "1:12", "a block stands in braces"),
    ("while k < 2 { k += 1", "1:21", "expected '}' to close the block at 1:13"),
    ("if a { b = 1 }; c = b", "1:21", "b does not exist here"),
    ("if a { b = 1; return b }", "1:15", "outside all blocks"),
    ("while a { a = b; b = 1 }", "1:1", "expected a return after this block"),
    ("for t: s = s + 1", "1:5", "to repeat a statement, use while"),
    ("for i, i: s(i) = x(i)", "1:8", "lists index i more than once"),
    ("for i in x: s(i) = x(i)", "1:7", "a recurrence reads for i:"),
    ("x: [N / 2]; s = x(i)", "1:7", "arithmetic such as N // 2 + 1"),
    ("s = x(-1)", "1:7", "subscript -1 is outside x"),
    ("sum = x(i)", "1:1", "reserved for a reduction"),
    ("s = 2 * exp", "1:9", "reserved for a function"),
    ("y(i) = A(i,j) * A(j)", "1:17", "A has 1 subscript here, but 2 at 1:8"),
    ("total = x(i); return totl", "1:22", "did you mean total?"),
    ("s = a; return s, s", "1:18", "s is returned twice"),
    ("s = a; return s; t = a", "1:18", "after the return on line 1"),
    ("A: crs; s = A(i,j)", "1:4", "did you mean csr?"),
    ("x: csr; s = x(i)", "1:4", "x: format csr is for tensors of order 2"),
    ("A: ds; s = A(i,j)", "1:4", "stands in quotes"),
    ("A: ds:1,0; s = A(i,j)", "1:6", "stands in quotes"),
    ("A: bsr(0,2); s = A(i,j)", "1:4", "a block holds from 1"),
    ("A: csr f64; s = A(i,j)", "1:8", "NAME: dtype [extents] format fill constant"),
    ("x: float32; s = x(i)", "1:4", "did you mean f32?"),
    ("x: i128; s = x(i)", "1:4", "unknown dtype i128"),
    ("x: [2.5]; s = x(i)", "1:5", "expected an integer or a name as an extent"),
    ("x: [N,N]; s = x(i)", "1:1", "declared with order 2, but used with 1 subscript"),
    ("x: fill Inf; s = x(i)", "1:9", "did you mean inf?"),
    ("x: i32 fill inf; s = x(i)", "1:1", "cannot hold its fill inf"),
    ("y: fill 0.5; y(i) = x(i) > 0", "1:14", "dtype bool, which cannot hold its fill 0.5"),
    ("x: f32\nx: f64\ns = x(i)", "2:1", "already declared on line 1"),
    ("Links: csr; s = links(i,j)", "1:1", "did you mean links?"),
    ("C(i,col) = x(i)", "1:5", "extent of index col; declare the shape of C"),
    ("y(i) = x(i-1)", "1:3", "extent of index i; declare the shape of y"),
    ("y(i) = x(i-k) * z(i)", "1:10", "extent of index k"),
    ("x: [3]; w: [4]; s = x(i) * w(i)", "1:30", "index i has extent 3 in x, but 4 in w"),
    ("x: [3]; s = x(3)", "1:15", "subscript 3 is outside x, whose dimension 0 has extent 3"),
    ("x: u8; s = x + 256", "1:16", "256 does not fit u8, which holds 0 to 255"),
    ("x: u8; s = x * -1", "1:16", "-1 does not fit u8"),
    ("s = 2**63", "1:6", "does not fit i64"),
    ("x: i32; s = x ** -1", "1:15", "negative power -1; write -1.0"),
    ("z: c64; s = floor(z)", "1:13", "floor expects real operands, found c64"),
    ("s = 9**9**9", "1:6", "more than 1,000 bits"),
    ("s = " + "9" * 5000, "1:5", "more than 1,000 bits"),
    (f"x: [{2**62}]; s = x(i)", "1:1", "an extent must be below 2^62"),
    (f"s = x({2**62}*i)", "1:7", "must stay below 2^62"),
    ("s = T(" + ",".join("i" * 33) + ")", "1:5", "T has order 33, but the limit is 32"),
    ("s = " + "x(i) + " * 1000 + "x(i)", "1:7005", "at most 1,000 accesses"),
    ("s = " + "a + " * 1000 + "a", "1:4005", "at most 1,000 accesses"),
    ("s = a #" + "\u00e9" * 2**19, "1:1", "limit of 1 MB"),
    ("u(i) = x(i)\n" + "u(i) = u(2*i) + u(3*i)\n" * 40, "8:10", "follows from too many others"),
]


@pytest.mark.parametrize(("source", "place", "words"), MISTAKES, ids=[words for *_, words in MISTAKES])
def test_a_mistake_is_located_and_explained(source, place, words):
    with pytest.raises(TealError) as caught:
        specialize(source)
    heading, _, caret = str(caught.value).split("\n")
    assert heading.startswith(f"p.teal:{place}: error: ")
    assert words in heading
    assert caret.strip() == "^"


NESTINGS = {
    "parentheses": lambda n: "(" * n + "x(i)" + ")" * n,
    "functions": lambda n: "sin(" * n + "x(i)" + ")" * n,
    "last arguments": lambda n: "where(a, 1, " * n + "x(i)" + ")" * n,
    "reductions": lambda n: "".join(f"{('sum', 'max')[k % 2]}(i, " for k in range(n)) + "x(i)" + ")" * n,
    "negations": lambda n: "-" * n + "x(i)",
    "powers": lambda n: "2**" * n + "x(i)",
    "quotients": lambda n: "x(i)" + " / 2" * n,
}


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
def test_nesting_may_be_exactly_200_deep(nest):
    assert body(f"s = {nest(200)}").accesses[-1].variable.name == "x"
    for depth in (201, 20_000):
        with pytest.raises(TealError, match="more than 200 deep"):
            check(f"s = {nest(depth)}")


def test_programs_at_the_other_limits_are_accepted():
    assert len(body("y(i) = " + " - ".join(["x(i)"] * 1000)).operands) == 1000
    assert len(body("s = T(" + ",".join(f"i{n}" for n in range(32)) + ")").bound) == 32
    assert specialize(f"x: [{2**62 - 1}]; y(i) = x(i)").signature.results[0].shape == (2**62 - 1,)


def test_an_operand_of_another_order_is_named():
    with pytest.raises(TealError, match="1:8: error: x is used with 1 subscript, but has order 2"):
        specialize("y(i) = x(i)", {"x": TensorType(DType.F64, Format.dense(2))})


@pytest.mark.parametrize(
    ("formats", "words"), [({"a": "csr"}, "did you mean A"), ({"A": "sss"}, "1:8: error: A: format sss")]
)
def test_a_wrong_given_format_is_located(formats, words):
    with pytest.raises(TealError, match=words):
        check("y(i) = A(i,j)", formats=formats)


def test_an_unused_declaration_warns():
    (warning,) = check("B: csr; s = x(i)", "p.teal").interface.warnings
    assert warning.startswith("p.teal:1:1: warning: B is declared, but never used")


def test_a_callers_error_points_at_the_first_use():
    error = check("s = a\nt = s * b + b", "p.teal").error_at("b", "b is missing")
    assert str(error) == "p.teal:2:9: error: b is missing\n    t = s * b + b\n            ^"
