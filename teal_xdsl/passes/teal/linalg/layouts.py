"""The tensor ops that only move entries, and constants, as the entry of their result at some indices."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Protocol

import numpy as np
from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, DenseIntOrFPElementsAttr
from xdsl.ir import Operation, SSAValue

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Extent, combine
from teal_xdsl.core.selecting import index_value, scatter
from teal_xdsl.core.terms import ExtentValue, Index, IndexValue, Literal, Subscript, Term, apply
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.analysis import error_at
from teal_xdsl.passes.teal.linalg.structured import indices_over, static_shape

Formula = tuple[Sequence[Index], Term]
_MOST_CONSTANTS = 4096


class Reader(Protocol):
    def shape(self, value: SSAValue) -> Sequence[Extent]: ...

    def at(self, value: SSAValue, subscripts: Sequence[Subscript], *, may_leave: bool = False) -> Term: ...

    def extent(self, value: SSAValue) -> Extent: ...

    def term(self, value: SSAValue) -> Term: ...

    def require(self, left: Extent, right: Extent, is_equality: bool = True) -> None: ...


def _number(extent: Extent) -> Term:
    return Literal(extent, DType.I64) if isinstance(extent, int) else ExtentValue(extent)


def _product(extents: Sequence[Extent]) -> Extent:
    return reduce(lambda left, right: combine("mul", left, right), extents, 1)


def _linear(parts: Sequence[tuple[Index, Extent]], offset: Extent = 0) -> Subscript:
    """`offset + sum(index * factor)`, which need not span its dimension."""
    addends = [
        IndexValue(Subscript(((index, factor),)))
        if isinstance(factor, int) and factor
        else apply("mul", index_value(index), _number(factor))
        for index, factor in parts
    ]
    subscript = Subscript.of_value(apply("add", *addends, _number(offset)))
    return Subscript.within(subscript.alone) if subscript.alone else subscript


def _flat(indices: Sequence[Index]) -> Subscript:
    extents = [index.extent for index in indices]
    return _linear([(index, _product(extents[number + 1 :])) for number, index in enumerate(indices)])


def _digits(flat: Subscript, extents: Sequence[Extent]) -> list[Subscript]:
    if len(extents) == 1:
        return [flat]
    quotients = (
        apply("floordiv", flat.value, _number(_product(extents[n + 1 :]))) for n in range(len(extents))
    )
    remainders = (
        apply("mod", each, _number(extent)) for each, extent in zip(quotients, extents, strict=True)
    )
    return list(map(Subscript.of_value, remainders))


def _mixed(static: DenseArrayBase[Any], dynamic: Sequence[SSAValue], read: Reader) -> list[Extent]:
    values = map(read.extent, dynamic)
    return [next(values) if each == DYNAMIC_INDEX else each for each in static.get_values()]


def _groups(op: tensor.CollapseShapeOp | tensor.ExpandShapeOp) -> list[list[int]]:
    return [[each.value.data for each in group] for group in op.reassociation]


def _collapse(op: tensor.CollapseShapeOp, read: Reader) -> Formula:
    shape, groups = read.shape(op.src), _groups(op)
    indices = indices_over([_product([shape[n] for n in group]) for group in groups])
    if not groups:
        return indices, read.at(op.src, [Subscript(())] * len(shape))
    pairs = list(zip(indices, groups, strict=True))
    if not tensor_type_of(op.src.type).is_sparse:
        parts = (_digits(Subscript.of(index), [shape[n] for n in group]) for index, group in pairs)
        return indices, read.at(op.src, [each for part in parts for each in part])
    # Each entry goes to its place, so that the work follows the entries.
    old = [Index(f"from{number}", extent) for number, extent in enumerate(shape)]
    entry = read.at(op.src, list(map(Subscript.of, old)))
    picked = {index: _flat([old[n] for n in group]).value for index, group in pairs}
    return indices, scatter("or" if entry.dtype is DType.BOOL else "add", old, picked, entry)


def _expand(op: tensor.ExpandShapeOp, read: Reader) -> Formula:
    indices = indices_over(_mixed(op.static_output_shape, op.dynamic_output_shape, read))
    groups = [[indices[n] for n in group] for group in _groups(op)]
    for group, extent in zip(groups, read.shape(op.src), strict=True):
        read.require(_product([index.extent for index in group]), extent)
    subscripts = [_flat(group) if len(group) > 1 else Subscript.of(group[0]) for group in groups]
    return indices, read.at(op.src, subscripts)


def _reshape(op: tensor.ReshapeOp, read: Reader) -> Formula:
    if DYNAMIC_INDEX in (shape := static_shape(op.result)):
        raise error_at(
            op, "expected a static shape; tensor.expand_shape and collapse_shape take dynamic ones"
        )
    read.require(_product(read.shape(op.source)), _product(shape))
    indices = indices_over(shape)
    return indices, read.at(op.source, _digits(_flat(indices), read.shape(op.source)))


def _window(
    op: tensor.ExtractSliceOp | tensor.InsertSliceOp, whole: SSAValue, part: SSAValue, read: Reader
) -> list[tuple[Extent, Extent, Extent, bool]]:
    """For each dimension, the offset, the size and the stride, and whether the part has that dimension."""
    offsets, sizes = _mixed(op.static_offsets, op.offsets, read), _mixed(op.static_sizes, op.sizes, read)
    strides, left = _mixed(op.static_strides, op.strides, read), list(static_shape(part))
    kept: list[bool] = []
    for offset, size, stride, extent in zip(offsets, sizes, strides, read.shape(whole), strict=True):
        read.require(-1, offset, is_equality=False)
        read.require(0, stride, is_equality=False)
        read.require(combine("add", offset, combine("mul", combine("sub", size, 1), stride)), extent, False)
        kept.append(size != 1 or left[:1] == [1])
        left = left[1:] if kept[-1] else left
    return list(zip(offsets, sizes, strides, kept, strict=True))


def _extract_slice(op: tensor.ExtractSliceOp, read: Reader) -> Formula:
    window = _window(op, op.source, op.result, read)
    indices = indices_over([size for _, size, _, is_kept in window if is_kept])
    unused = iter(indices)
    subscripts = [_linear([(next(unused), step)] if is_kept else [], at) for at, _, step, is_kept in window]
    return indices, read.at(op.source, subscripts)


def _placed(
    part: SSAValue,
    window: Sequence[tuple[Extent, Extent, Extent, bool]],
    indices: Sequence[Index],
    read: Reader,
) -> tuple[Term, Term]:
    """Whether the indices lie in a window, and the entry there of the tensor that fills it."""
    conditions, subscripts = list[Term]([Literal(True, DType.BOOL)]), list[Subscript]()
    for index, (offset, size, stride, is_kept) in zip(indices, window, strict=True):
        if (offset, size, stride, is_kept) == (0, index.extent, 1, True):
            subscripts.append(Subscript.of(index))
            continue
        subscript = _linear([(index, 1)], combine("sub", 0, offset))
        conditions.append(apply("ge", index_value(index), _number(offset)))
        stop = combine("add", offset, combine("mul", size, stride))
        conditions.append(apply("lt", index_value(index), _number(stop)))
        if stride != 1:
            conditions.append(apply("eq", apply("mod", subscript.value, _number(stride)), _number(0)))
            subscript = Subscript.of_value(apply("floordiv", subscript.value, _number(stride)))
        subscripts += [subscript] if is_kept else []
    return apply("and", *(conditions[1:] or conditions)), read.at(part, subscripts, may_leave=True)


def _insert_slice(op: tensor.InsertSliceOp, read: Reader) -> Formula:
    indices, window = indices_over(read.shape(op.dest)), _window(op, op.dest, op.source, read)
    for extent, size in zip(read.shape(op.source), (each[1] for each in window if each[3]), strict=True):
        read.require(extent, size)
    old = read.at(op.dest, list(map(Subscript.of, indices)))
    return indices, apply("where", *_placed(op.source, window, indices, read), old)


def _pad(op: tensor.PadOp, read: Reader) -> Formula:
    shape, low = read.shape(op.source), _mixed(op.static_low, op.low, read)
    sides = zip(low, shape, _mixed(op.static_high, op.high, read), strict=True)
    indices = indices_over([combine("add", combine("add", before, n), after) for before, n, after in sides])
    end = op.region.block.last_op
    if end is None or any(argument.first_use for argument in op.region.block.args):
        raise error_at(op, "expected a padding that is the same everywhere")
    window = [(before, extent, 1, True) for before, extent in zip(low, shape, strict=True)]
    return indices, apply("where", *_placed(op.source, window, indices, read), read.term(end.operands[0]))


def _concatenate(op: Any, read: Reader) -> Formula:
    axis: int = (op.dim if isinstance(op, tensor.ConcatOp) else op.dimension).value.data
    shape, starts = list(read.shape(op.operands[0])), list[Extent]([0])
    for part in op.operands:
        starts.append(combine("add", starts[-1], read.shape(part)[axis]))
    shape[axis] = starts[-1]
    indices, entries = indices_over(shape), list[tuple[Term, Term]]()
    for part, start in zip(op.operands, starts, strict=False):
        window: list[tuple[Extent, Extent, Extent, bool]] = [(0, extent, 1, True) for extent in shape]
        window[axis] = start, read.shape(part)[axis], 1, True
        entries.append(_placed(part, window, indices, read))
    return indices, reduce(lambda rest, pair: apply("where", *pair, rest), entries[-2::-1], entries[-1][1])


def constant(op: Operation, values: DenseIntOrFPElementsAttr[Any], dtype: DType) -> Formula:
    """A tree of comparisons leads to each value."""
    indices = indices_over(static_shape(op.results[0]))
    entries: list[Any] = list(values.get_values())
    entries = [complex(*each) for each in entries] if dtype.kind == "c" else entries
    flat, starts = _flat(indices).value, [0]
    starts += [n for n in range(1, len(entries)) if repr(entries[n]) != repr(entries[n - 1])]
    if len(starts) > _MOST_CONSTANTS:
        raise error_at(op, f"a constant may have at most {_MOST_CONSTANTS} values; make it an argument")

    def among(runs: Sequence[int]) -> Term:
        if len(runs) == 1:
            return Literal(np.array(entries[runs[0]]).astype(dtype.numpy).item(), dtype)
        first, second = runs[: len(runs) // 2], runs[len(runs) // 2 :]
        return apply("where", apply("lt", flat, _number(second[0])), among(first), among(second))

    return indices, among(starts)


LAYOUTS: dict[str, Callable[[Any, Reader], Formula]] = {
    "tensor.collapse_shape": _collapse,
    "tensor.expand_shape": _expand,
    "tensor.reshape": _reshape,
    "tensor.extract_slice": _extract_slice,
    "tensor.insert_slice": _insert_slice,
    "tensor.pad": _pad,
    "tensor.concat": _concatenate,
    "sparse_tensor.concatenate": _concatenate,
}
