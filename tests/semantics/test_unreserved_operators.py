"""The operators that reserve no name, built as trees, at the edges of each dtype."""

import numpy as np
import pytest
import scipy.special

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.driver.programs import Tree
from teal_xdsl.language import building, syntax
from teal_xdsl.language.vocabulary import RESERVED
from teal_xdsl.runtime.execution.dispatch import dispatcher_for
from teal_xdsl.runtime.kernel import Kernel
from tests.semantics.test_functions import edges

ON_INTEGERS = "floordiv mod bitwise_and bitwise_or bitwise_xor bitwise_not left_shift right_shift signbit"
ON_COMPLEX = "exp2 expm1 log2 log1p isinf isfinite"
ON_FLOATS = f"{ON_COMPLEX} floordiv mod erf trunc signbit hypot copysign"
NAMES = {"b": ON_INTEGERS, "i": ON_INTEGERS, "u": ON_INTEGERS, "f": ON_FLOATS, "c": ON_COMPLEX}


def expected_of(name, *operands):
    function = getattr(np, {"floordiv": "floor_divide"}.get(name, name), None) or getattr(scipy.special, name)
    return function(*operands)


@pytest.mark.parametrize("dtype", ["bool", "i8", "i64", "u32", "f32", "f64", "c128"])
@np.errstate(all="ignore")
def test_they_agree_with_numpy(dtype):
    dtype = DType(dtype)
    values = edges(dtype.numpy)
    a, b = (grid.ravel() for grid in np.meshgrid(values, values))
    names, reads = NAMES[dtype.kind].split(), [building.access("a", "i"), building.access("b", "i")]
    targets = [building.access(f"of_{name}", "i") for name in names]
    lines = [
        building.assign(target, building.apply(name, *reads[: OPERATORS[name].arity]))
        for target, name in zip(targets, names, strict=True)
    ]
    at = targets[0].location
    returned = syntax.Return(at, tuple(syntax.Name(at, target.tensor) for target in targets))
    kernel = Kernel(dispatcher_for(Tree(*lines, returned), ()))
    results = kernel(a=a) if dtype.kind == "c" else kernel(a=a, b=b)
    for name, found in zip(names, results, strict=True):
        expected = expected_of(name, *(a, b)[: OPERATORS[name].arity])
        assert found.dtype == expected.dtype, name
        if found.dtype.kind in "fc":
            np.testing.assert_allclose(found, expected, rtol=8 * np.finfo(found.dtype).eps, err_msg=name)
        else:
            np.testing.assert_array_equal(found, expected, err_msg=name)
        if found.dtype.kind == "f":
            assert (np.signbit(found) == np.signbit(expected))[found == 0].all(), name


def test_none_of_them_is_reserved():
    assert RESERVED.keys().isdisjoint(f"{ON_INTEGERS} {ON_FLOATS}".split())
