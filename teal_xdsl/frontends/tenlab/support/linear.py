"""Products, transposes, powers and inverses."""

from xdsl.dialects.builtin import i64

from teal_xdsl.frontends.tenlab.kernels import contraction
from teal_xdsl.frontends.tenlab.support.boxes import (
    Box,
    allocate,
    allocate_like,
    as_box,
    nil,
    release,
    retain,
)
from teal_xdsl.frontends.tenlab.support.checks import check_same_kind, expect
from teal_xdsl.frontends.tenlab.support.code import as_long_as, loop, return_, routine, when
from teal_xdsl.frontends.tenlab.support.context import unit
from teal_xdsl.frontends.tenlab.support.entrywise import GUARDS, on_scalars, unary
from teal_xdsl.frontends.tenlab.support.errors import Site, require
from teal_xdsl.frontends.tenlab.support.launch import launch, memref
from teal_xdsl.frontends.tenlab.support.layout import copy
from teal_xdsl.frontends.tenlab.support.values import I32, Array, Value, Variable, array_of, select
from teal_xdsl.frontends.tenlab.types import NUMERIC, Kind, Type

_ROUNDING = 2.0**-50
"""A difference this much smaller than its terms is rounding error, and counts as zero."""
_SIMPLE_STEPS = {
    "ik,kj->ij": "reorder(i, k, j); vectorize(j)",
    "ik,k->i": "vectorize(k)",
    "ki,k->i": "reorder(k, i); vectorize(i)",
    "k,k->": "vectorize(k)",
}


@routine
def product(site: Site, left: Box, right: Box, *, types: tuple[Type, Type], is_transposed: bool) -> Box:
    """`left * right`, or `left' * right` for a matrix and a vector."""
    kinds = types[0].kinds
    check_same_kind(site, left, right, kinds, "*")
    have_ranks = (left.rank - 1).is_in_range(2) & (right.rank - 1).is_in_range(2)
    expect(have_ranks, site, "vectors or matrices for * (the entrywise product is .*)", left, right)
    inner = left.extents[0 if is_transposed else left.rank - 1]
    operator = "' *" if is_transposed else "*"
    expect(inner == right.extents[0], site, f"inner extents that agree for {operator}", left, right)
    rows = select(left.rank == 2, left.extents[int(is_transposed)], 1)
    columns = select(right.rank == 2, right.extents[right.rank - 1], 1)
    extents = array_of([rows, columns]).address(select(left.rank == 2, 0, 1))
    result = allocate(site, left.kind, left.rank + right.rank - 2, extents)
    sizes = {"i": rows, "j": columns, "k": inner}

    def contract(subscripts: str, kind: Kind, *boxes: Box, **renamed: Value) -> None:
        *sources, target = subscripts.replace("->", ",").split(",")
        views = zip((result, *boxes), (target, *sources), strict=True)
        arguments = [memref(box, *((sizes | renamed)[letter] for letter in each)) for box, each in views]
        # The planner's kernels take longer to compile, so they are for large products known to be of floats.
        steps = None if kinds == Kind.FLOAT and unit().has_large_tensors else _SIMPLE_STEPS[subscripts]
        launch(site, contraction(subscripts, kind, steps), *arguments)

    ranks = types[0].rank, types[1].rank
    for kind in left.each_kind(kinds):
        if ranks == (1, 1):
            contract("k,k->", kind, left, right)
        elif is_transposed:
            contract("ki,k->i", kind, left, right)
        elif ranks[0] == 1:
            contract("ki,k->i", kind, right, left, i=columns)
        elif ranks[1] in (1, 2):
            contract("ik,k->i" if ranks[1] == 1 else "ik,kj->ij", kind, left, right)
        else:
            with when(columns == 1) as otherwise:
                contract("ik,k->i", kind, left, right)
                otherwise()
                contract("ik,kj->ij", kind, left, right)
    return result


@routine
def transpose(site: Site, box: Box, *, type: Type) -> Box:
    with when(box.rank < 2):
        return_(copy(site, box))
    result, first, last = allocate_like(site, box, box.kind), box.extents[0], box.extents[box.rank - 1]
    result.extents[0], result.extents[box.rank - 1] = last, first
    with when(box.size > 0):
        middle = [] if type.rank == 2 else [box.size / (first * last)]
        views = memref(result, last, *middle, first), memref(box, first, *middle, last)
        for kind in box.each_kind(type.kinds if type.rank not in (0, 1) else Kind(0)):
            launch(
                site, contraction("ikj->jki", kind, "none") if middle else contraction("ij->ji", kind), *views
            )
    return result


def _check_square(site: Value, matrix: Box, operator: str) -> Value:
    expect(matrix.extents[0] == matrix.extents[1], site, f"a square matrix for {operator}", matrix)
    return matrix.extents[0]


@routine
def _identity(site: Site, model: Box, *, kinds: Kind) -> Box:
    result, side = allocate_like(site, model, model.kind), model.extents[0]
    for kind in model.each_kind(kinds):
        with loop(result.size) as index:
            result.entries(kind)[index] = select(index % (side + 1) == 0, 1, 0)
    return result


@routine
def inverse(site: Site, matrix: Box) -> Box:
    """Gaussian elimination with partial pivoting, then substitution from the last row up."""
    side = _check_square(site, matrix, "inverse")
    work = unary(site, matrix, operator="float_of", kinds=NUMERIC)
    result = _identity(site, work, kinds=Kind.FLOAT)

    def row(box: Box, number: Value) -> Array:
        return Array((entries := box.entries(Kind.FLOAT)).address(number * side), entries.element)

    def magnitude(number: Value) -> Value:
        return on_scalars("abs", number)

    def subtract(target: Array, source: Array, factor: Value, start: Value | int = 0) -> None:
        with loop(side, start) as column:
            difference = target[column] - factor * source[column]
            is_noise = magnitude(difference) < magnitude(target[column]) * _ROUNDING
            target[column] = select(is_noise, 0.0, difference)

    with loop(side) as step:
        best = Variable(step)
        with loop(side, step + 1) as other:
            is_better = magnitude(row(work, other)[step]) > magnitude(row(work, best.value)[step])
            best.value = select(is_better, other, best.value)
        for box in (work, result):
            upper, lower = row(box, step), row(box, best.value)
            with loop(side) as column:
                upper[column], lower[column] = lower[column], upper[column]
        require((pivot := row(work, step)[step]) != 0, site, "this matrix is singular, and has no inverse")
        with loop(side, step + 1) as other:
            factor = row(work, other)[step] / pivot
            subtract(row(work, other), row(work, step), factor, step + 1)
            subtract(row(result, other), row(result, step), factor)
    with loop(side) as done:
        step = side - 1 - done
        solved, pivot = row(result, step), row(work, step)[step]
        with loop(side) as column:
            solved[column] /= pivot
        with loop(step) as other:
            subtract(row(result, other), solved, row(work, other)[step])
    release(work)
    return result


@routine
def power(site: Site, matrix: Box, exponent: I32, *, kinds: Kind) -> Box:
    """By repeated squaring."""
    _check_square(site, matrix, "^")
    with when(matrix.kind == Kind.INT):
        GUARDS["^"](site, exponent)
    with when(exponent == 0):
        return_(_identity(site, matrix, kinds=kinds))
    base, rest = Variable(matrix), Variable(exponent.to(i64))
    with when(exponent > 0) as otherwise:
        base.value = copy(site, matrix)
        otherwise()
        if Kind.FLOAT in kinds:
            base.value, rest.value = inverse(site, matrix), rest.value * -1
    result = Variable(nil())

    def multiply(variable: Variable) -> None:
        old = variable.value
        variable.value = product(site, old, base.value, types=(Type(kinds, 2),) * 2, is_transposed=False)
        release(old)

    with as_long_as(lambda: rest.value > 0):
        with when((rest.value & 1) != 0), when(result.value == nil()) as otherwise:
            retain(base.value)
            result.value = base.value
            otherwise()
            multiply(result)
        rest.value >>= 1
        with when(rest.value > 0):
            multiply(base)
    release(base.value)
    return as_box(result.value)
