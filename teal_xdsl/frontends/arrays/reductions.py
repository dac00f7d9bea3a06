"""Operations that combine many entries: reductions, contractions and running totals."""

from collections.abc import Callable, Hashable, Sequence
from math import prod

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.selecting import ranked
from teal_xdsl.core.terms import (
    Access,
    Index,
    Literal,
    Reduce,
    Statement,
    Subscript,
    Sweep,
    Term,
    Variable,
    apply,
    identity,
)
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays.entrywise import applied
from teal_xdsl.frontends.arrays.graph import ZERO, Array, Kind, Subscripts, Writer
from teal_xdsl.frontends.arrays.shapes import with_axes

_ON_BOOLS = {"add": "or", "maximum": "or", "mul": "and", "minimum": "and"}


def operator_on(dtype: DType, operator: str) -> str:
    name = _ON_BOOLS.get(operator, operator) if dtype is DType.BOOL else operator
    if not OPERATORS[name].accepts(dtype):
        raise TealError(f"{operator} is not defined on {dtype}")
    return name


def _reduced(
    name: str,
    dtype: DType,
    array: Array,
    axes: Sequence[int],
    combine: Callable[[tuple[Index, ...], Subscripts, Term], Term],
) -> Array:
    """`combine` takes the new indices, the subscripts that they make, and the array's entry there."""
    kept = [n for n in range(array.ndim) if n not in axes]

    def entry(write: Writer, at: Subscripts) -> Entry:
        bound, inner = write.loops(tuple(array.factors[n] for n in axes))
        subscripts = dict(zip([*kept, *axes], [*at, *inner], strict=True))
        return Entry(combine(bound, inner, write.at(array, [subscripts[n] for n in range(array.ndim)]).term))

    shape, factors = tuple(array.shape[n] for n in kept), tuple(array.factors[n] for n in kept)
    return Array(name, shape, dtype, entry, Kind.STORED, [array], factors=factors)


def reduce(operator: str, array: Array, axes: Sequence[int], keeps_axes: bool = False) -> Array:
    operator = operator_on(array.dtype, operator)
    result = _reduced(
        OPERATORS[operator].reduction or operator,
        array.dtype,
        array,
        axes,
        lambda bound, inner, value: Reduce(operator, bound, value) if bound else value,
    )
    return with_axes(result, axes) if keeps_axes else result


def count(size: int, dtype: DType) -> Array:
    """A number that follows from the shapes, and so should not be a constant of the program."""
    return Array("count", (), dtype, lambda write, at: Entry(write.count(size)).to(dtype), Kind.VIEW)


def mean(array: Array, axes: Sequence[int], keeps_axes: bool = False) -> Array:
    """Of inexact entries."""
    size = prod(array.shape[n] for n in axes)
    return applied("div", reduce("add", array, axes, keeps_axes), count(size, array.dtype))


def position_of(rank: str, array: Array, axis: int, keeps_axis: bool = False) -> Array:
    """`rank` is `highest` or `lowest`."""
    name = "argmax" if rank == "highest" else "argmin"
    if not array.shape[axis] or array.dtype.kind == "c":
        raise TealError(
            f"{name} needs one or more real entries, but has {array.shape[axis]} of {array.dtype}"
        )

    def combine(bound: tuple[Index, ...], inner: Subscripts, value: Term) -> Term:
        if not bound:
            return Literal(0, DType.I64)
        return apply("position", Reduce("best", bound, ranked(apply(rank, value), inner[0].value)))

    result = _reduced(name, DType.I64, array, [axis], combine)
    return with_axes(result, [axis]) if keeps_axis else result


def contract(operands: Sequence[tuple[Array, Sequence[Hashable]]], result: Sequence[Hashable]) -> Array:
    """As `einsum`, for arrays of one dtype with a label for each dimension. An extent of 1 broadcasts."""
    sizes: dict[Hashable, int] = {}
    factors: dict[Hashable, tuple[int, ...]] = {}
    for array, labels in operands:
        for label, size, own in zip(labels, array.shape, array.factors, strict=True):
            if size != 1 and sizes.get(label, 1) not in (1, size):
                shapes = " and ".join(str(each.shape) for each, _ in operands)
                raise TealError(
                    f"the shapes {shapes} do not fit: extents {sizes[label]} and {size} must agree"
                )
            sizes[label] = sizes.get(label, 1) if size == 1 else size
            factors[label] = max(factors.get(label, ()), own, key=len)
    summed, dtype = [label for label in sizes if label not in result], operands[0][0].dtype

    def entry(write: Writer, at: Subscripts) -> Entry:
        bound, inner = write.loops(tuple(factors[label] for label in summed))
        subscripts = dict(zip([*result, *summed], [*at, *inner], strict=True))
        entries = [
            write.at(
                array,
                [
                    ZERO if size == 1 else subscripts[label]
                    for label, size in zip(labels, array.shape, strict=True)
                ],
            )
            for array, labels in operands
        ]
        product = apply(operator_on(dtype, "mul"), *(each.term for each in entries))
        return Entry(Reduce(operator_on(dtype, "add"), bound, product) if bound else product)

    shape, arrays = tuple(sizes[label] for label in result), [array for array, _ in operands]
    reread = [array for array in arrays if array.size < prod(sizes.values())]
    return Array(
        "product", shape, dtype, entry, Kind.STORED, arrays, reread, tuple(factors[each] for each in result)
    )


def matmul(left: Array, right: Array) -> Array:
    if not left.ndim or not right.ndim or left.shape[-1] != right.shape[-min(right.ndim, 2)]:
        raise TealError(f"the shapes {left.shape} and {right.shape} do not fit a matrix product")
    rows, columns = ["row"] * (left.ndim > 1), ["column"] * (right.ndim > 1)
    first, second = (range(2 - each.ndim, 0) for each in (left, right))
    operands = [(left, [*first, *rows, "inner"]), (right, [*second, "inner", *columns])]
    return contract(operands, [*max(first, second, key=len), *rows, *columns])


def running(operator: str, array: Array, axis: int) -> Array:
    """Each entry combined with all before it."""
    operator = operator_on(array.dtype, operator)

    def emit(write: Writer) -> Variable:
        indices, at = write.loops(tuple((size,) for size in array.shape))
        type = write.draft.type(array.dtype, Format.dense(array.ndim))
        target = Variable(write.draft.fresh("running"), type, tuple(index.extent for index in indices))
        before = (*at[:axis], at[axis].plus(Subscript((), -1)), *at[axis + 1 :])
        body = apply(
            operator, Access(target, before, identity(operator, array.dtype)), write.at(array, at).term
        )
        return write.draft.add(
            Statement(target, indices, body, result.location, True, sweeps=(Sweep(indices[axis]),))
        )

    result = Array("running", array.shape, array.dtype, inputs=[array], emit=emit)
    return result
