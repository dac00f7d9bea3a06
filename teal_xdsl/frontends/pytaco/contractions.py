"""Sums and products of whole tensors, with NumPy's meanings."""

import operator
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from teal_xdsl.frontends.einsum.function import einsum as teal_einsum
from teal_xdsl.frontends.einsum.subscripts import parse_subscripts
from teal_xdsl.frontends.pytaco import dtypes
from teal_xdsl.frontends.pytaco.conversion import as_tensor, from_storage
from teal_xdsl.frontends.pytaco.errors import UsageError, as_usage_errors
from teal_xdsl.frontends.pytaco.expressions import cast_to, get_index_vars, index_expression, index_var
from teal_xdsl.frontends.pytaco.formats import as_format, compressed, dense, levels_of
from teal_xdsl.frontends.pytaco.functions import broadcast_shape, common_dtype
from teal_xdsl.frontends.pytaco.programs import extents_of
from teal_xdsl.frontends.pytaco.settings import own_thread_count
from teal_xdsl.frontends.pytaco.tensors import tensor
from teal_xdsl.runtime.tensor import storage_of

__all__ = ["dot", "einsum", "inner", "matmul", "outer", "tensor_sum", "tensordot"]

_DType = dtypes.dtype | None


def new_result(indices: Sequence[index_var], body: index_expression, fmt: Any, dtype: dtypes.dtype) -> tensor:
    """A tensor that is assigned an expression, and takes its shape from it."""
    extents = extents_of(body, *indices)
    result = tensor([extents[index] for index in indices], fmt, dtype)
    result[list(indices)] = body
    return result


def tensor_sum(t1: Any, axis: Any = None, out_format: Any = compressed, dtype: _DType = None) -> tensor:
    """The sum over an axis, a list of axes, or all of them."""
    source = as_tensor(t1, False)
    indices, dtype = get_index_vars(source.order), dtype or source.dtype
    axes = range(source.order) if axis is None else _axes(axis, source.order)
    kept = [index for n, index in enumerate(indices) if n not in axes]
    return new_result(kept, cast_to(source[indices], dtypes.max_type(source.dtype, dtype)), out_format, dtype)


def matmul(t1: Any, t2: Any, out_format: Any = compressed, dtype: _DType = None) -> tensor:
    """The product of matrices, or of stacks of them."""
    a, b = as_tensor(t1, False), as_tensor(t2, False)
    if min(a.order, b.order) < 2:
        raise UsageError(f"matmul needs order 2 or more, but the shapes are {a.shape} and {b.shape}; try dot")
    *stack, i, j, k = get_index_vars(len(broadcast_shape([a.shape[:-2], b.shape[:-2]])) + 3)
    body = a[[*stack, i, j][-a.order :]] * b[[*stack, j, k][-b.order :]]
    return new_result([*stack, i, k], body, out_format, dtype or common_dtype([a, b]))


def tensordot(t1: Any, t2: Any, axes: Any = 2, out_format: Any = compressed, dtype: _DType = None) -> tensor:
    """Contracts the last `axes` axes of `t1` with the first of `t2`, or the two given lists of axes."""
    a, b = as_tensor(t1, False), as_tensor(t2, False)
    is_count = isinstance(axes, Integral) and int(axes) >= 0
    pair: Any = (range(-int(axes), 0), range(int(axes))) if is_count else axes
    try:
        of_a, of_b = pair
    except (TypeError, ValueError):
        raise UsageError(f"expected a count of axes or two lists of them, but found {axes!r}") from None
    of_a, of_b = _axes(of_a, a.order), _axes(of_b, b.order)
    if len(of_a) != len(of_b):
        raise UsageError(f"expected as many axes of each tensor, but found {of_a} and {of_b}")
    left, right = get_index_vars(a.order), get_index_vars(b.order)
    kept = [index for n, index in enumerate(left) if n not in of_a]
    kept += [index for n, index in enumerate(right) if n not in of_b]
    for own, other in zip(of_b, of_a, strict=True):
        right[own] = left[other]
    return new_result(kept, a[left] * b[right], out_format, dtype or common_dtype([a, b]))


def dot(t1: Any, t2: Any, out_format: Any = compressed, dtype: _DType = None) -> tensor:
    """Contracts the last axis of `t1` with the last but one of `t2`, or with its only one."""
    a, b = as_tensor(t1, False), as_tensor(t2, False)
    return tensordot(a, b, (-1, max(b.order - 2, 0)) if a.order and b.order else 0, out_format, dtype)


def inner(t1: Any, t2: Any, out_format: Any = compressed, dtype: _DType = None) -> tensor:
    """Contracts the last axes."""
    a, b = as_tensor(t1, False), as_tensor(t2, False)
    return tensordot(a, b, (-1, -1) if a.order and b.order else 0, out_format, dtype)


def outer(t1: Any, t2: Any, out_format: Any = compressed, dtype: _DType = None) -> tensor:
    """The product of every pair of entries of two vectors or scalars."""
    a, b = as_tensor(t1, False), as_tensor(t2, False)
    if max(a.order, b.order) > 1:
        raise UsageError(f"outer takes vectors and scalars, but the shapes are {a.shape} and {b.shape}")
    return tensordot(a, b, 0, out_format, dtype)


def einsum(expr: str, *operands: Any, out_format: Any = None, dtype: _DType = None) -> tensor:
    """`numpy.einsum`. The result is dense unless a format is given."""
    tensors = [as_tensor(operand, False) for operand in operands]
    with as_usage_errors(), own_thread_count():
        _, output = parse_subscripts(expr, [each.order for each in tensors])
        fmt = as_format(dense if out_format is None else out_format, len(output))
        dtype = dtype or common_dtype(tensors)
        computed = teal_einsum(
            expr,
            *(each.contents.storage() for each in tensors),
            format=levels_of(fmt).spelling or None,
            dtype=dtypes.max_type(dtype, common_dtype(tensors)).value,
        )
    result = from_storage(storage_of(computed))
    return result if (result.format, result.dtype) == (fmt, dtype) else result.converted(fmt, dtype)


def _axes(axes: Any, order: int) -> list[int]:
    try:
        numbers = [operator.index(axis) for axis in np.atleast_1d(axes).tolist()]
    except TypeError:
        raise UsageError(f"expected an axis or a list of axes, but found {axes!r}") from None
    distinct = {number % order for number in numbers if -order <= number < order}
    if len(distinct) != len(numbers):
        raise UsageError(f"expected distinct axes of a tensor of order {order}, but found {numbers}")
    return [number % order for number in numbers]
