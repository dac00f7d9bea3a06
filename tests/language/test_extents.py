import itertools

import pytest

from teal_xdsl.core.extents import Axis
from teal_xdsl.errors import TealError
from tests.language.helpers import result_shape, specialize


@pytest.mark.parametrize(
    ("source", "shapes", "expected"),
    [
        ("C(k,i) = A(i,j) * B(j,k)", {"A": (2, 3), "B": (3, 4)}, (4, 2)),
        ("y(i) = x(i-1) + x(i) + x(i+1)", {"x": (5,)}, (5,)),
        ("y(i) = x(i+2) - x(i+1)", {"x": (5,)}, (3,)),
        ("y(i) = x(i+k) * w(k)", {"x": (2,), "w": (5,)}, (0,)),
        ("y(i) = x(i+k) * w(2*k)", {"x": (9,), "w": (5,)}, (7,)),
        ("y(i) = x(i+k) * w(k)", {"x": (7,), "w": (3,), "out": (7,)}, (7,)),
        ("y: [9]; y(i) = x(i+k) * w(k)", {"x": (7,), "w": (3,)}, (9,)),
        ("x: [N]; C: [N,N]; C(i,j) = x(i)", {"x": (4,)}, (4, 4)),
        ("C(i,j) = x(i)", {"x": (4,), "out": (4, 6)}, (4, 6)),
        ("D(i,i) = x(i)", {"x": (4,)}, (4, 4)),
        ("x(i) = x(2*i); x(i) = x(2*i)", {"x": (9,)}, (3,)),
        ("u(i) = u(i+1) + u(i+2)\n" * 50, {"u": (103,)}, (3,)),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_results_shape_follows_from_the_operands(source, shapes, expected):
    assert result_shape(source, **shapes) == expected


def test_a_fitted_extent_is_the_largest_that_keeps_every_read_inside():
    for stride, dilation, offset, size, taps in itertools.product((1, 3), (1, 2), (0, 2), range(9), (1, 3)):
        inside = [i for i in range(size) if stride * i + dilation * (taps - 1) + offset < size]
        source = f"y(i) = x({stride}*i + {dilation}*k + {offset}) * w(k)"
        assert result_shape(source, x=(size,), w=(taps,)) == (len(inside),)


@pytest.mark.parametrize(
    ("source", "shapes", "message"),
    [
        (
            "y(i) = A(i,j) * w(j)",
            {"A": (2, 7), "w": (3,)},
            "1:19: error: index j has extent 7 in A, but 3 in w",
        ),
        ("s = A(i,i)", {"A": (2, 3)}, "index i has extent 2 in A, but 3 in A"),
        ("s = sum(i, x(i)) + sum(i, w(i))", {"x": (2,), "w": (3,)}, "index i has extent 2 in x, but 3 in w"),
        ("t(i) = x(i+1); s = t(i) * x(i)", {"x": (4,)}, "index i has extent 3 in t, but 4 in x"),
        ("x, w: [N]; s = x(i) * w(k)", {"x": (2,), "w": (3,)}, "extent N is 2 in x, but 3 in w"),
        ("x: [5]; s = x(i)", {"x": (2,)}, "dimension 0 of x is 5 in its declaration, but 2 in x"),
        ("y: [5]; y(i) = x(i)", {"x": (2,)}, "2 in x, but 5 in the declaration of y"),
        ("y(i) = x(i)", {"x": (9,), "out": (4,)}, "9 in x, but 4 in the array given for y"),
        ("s = A(i,70)", {"A": (99, 70)}, "subscript 70 is outside A, whose dimension 1 has extent 70"),
        ("y(i) = x(i) * x(8*i)", {"x": (2**60 + 1,)}, r"subscript 8\*i could overflow"),
    ],
)
def test_shapes_that_disagree_are_explained(source, shapes, message):
    with pytest.raises(TealError, match=message):
        result_shape(source, **shapes)


def test_the_largest_subscript_that_fits_is_accepted():
    assert result_shape("y(i) = x(i) * x(8*i)", x=(2**60,)) == (2**60,)


def test_equal_extents_share_one_representative():
    made = specialize("z: [4]; y(i) = A(i,j) * x(j) + z(i)")
    assert [operand.shape for operand in made.signature.operands] == [
        (4, Axis("A", 1)),
        (Axis("A", 1),),
        (4,),
    ]
    assert len(made.program.requirements) == 3


@pytest.mark.parametrize(
    ("source", "asked"),
    [("y(i) = x(i+k) * w(k)", []), ("y(i,j) = x(i)", [1]), ("y(i) = x(i+k)", [0])],
)
def test_ahead_of_time_a_results_shape_is_the_last_resort(source, asked):
    signature = specialize(source, ahead_of_time=True).signature
    assert signature.given_axes == [Axis("y", n, of_result=True) for n in asked]


def test_a_sparse_result_cannot_tell_an_extent():
    with pytest.raises(TealError, match="extent of index j"):
        specialize("C: csr; C(i,j) = x(i)", ahead_of_time=True)
