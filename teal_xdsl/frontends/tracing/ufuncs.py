"""NumPy's and SciPy's ufuncs on arrays. NumPy itself says which dtypes each computes in."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.terms import identity
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays import reductions
from teal_xdsl.frontends.arrays.entrywise import applied, cast, entrywise
from teal_xdsl.frontends.arrays.formulas import FORMULAS, OPERATOR_NAMES
from teal_xdsl.frontends.arrays.graph import Array, axes_of, axis_of, constant
from teal_xdsl.frontends.arrays.shapes import reshape
from teal_xdsl.frontends.tracing.values import Value, array_of, arrays_of, sample_of, teal_dtype

_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


def call(ufunc: Any, inputs: Sequence[Any], dtype: Any = None) -> Array:
    name = OPERATOR_NAMES.get(ufunc.__name__) or str(ufunc.__name__)
    if name == "matmul":
        return reductions.matmul(
            *(cast(each, teal_dtype(dtype or each.dtype.numpy)) for each in arrays_of(*inputs))
        )
    formula = FORMULAS.get(ufunc.__name__)
    if not formula and (name not in OPERATORS or OPERATORS[name].is_internal):
        raise TealError(
            f"{ufunc.__name__} cannot be traced; write it with other functions, or call it outside"
        )
    arrays = list(map(array_of, inputs, _input_dtypes(ufunc, name, inputs, dtype)))
    return entrywise(ufunc.__name__, formula, *arrays) if formula else applied(name, *arrays)


def _input_dtypes(ufunc: Any, name: str, inputs: Sequence[Any], dtype: Any) -> list[DType]:
    samples = list(map(sample_of, inputs))
    if name in _COMPARISONS:
        common = teal_dtype(np.result_type(*samples))
        if common.is_integer and any(type(each) is int and common.cast(each) != each for each in inputs):
            common = DType.I64 if common.bits < 64 else DType.F64
        return [DType.U8 if common is DType.BOOL else common] * 2
    kinds: list[Any] = [each if isinstance(each, np.dtype) else type(each) for each in samples]
    options = {"signature": (*[None] * len(inputs), np.dtype(dtype))} if dtype else {}
    try:
        return [teal_dtype(each) for each in ufunc.resolve_dtypes((*kinds, None), **options)[:-1]]
    except TypeError as error:
        raise TealError(str(error)) from None


def associative(ufunc: Any, array: Array, dtype: Any) -> tuple[str, Array]:
    """The operator by which a ufunc reduces, and the array in the dtype that it accumulates in."""
    name = OPERATOR_NAMES.get(ufunc.__name__) or str(ufunc.__name__)
    if not (name in OPERATORS and OPERATORS[name].reduction):
        raise TealError(f"{ufunc.__name__} cannot be traced as a reduction")
    return name, cast(array, teal_dtype(dtype or ufunc.reduce(np.ones(1, array.dtype.numpy)).dtype))


def reduce(
    ufunc: Any,
    a: Any,
    axis: Any = 0,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    operator, array = associative(ufunc, array_of(a), dtype)
    axes = axes_of(axis if array.ndim else None, array.ndim)
    if ufunc.identity is None and initial is None and any(not array.shape[n] for n in axes):
        raise TealError(f"the {ufunc.__name__} of no entries is not defined; give initial=")
    operator = reductions.operator_on(array.dtype, operator)
    if where is not True:
        nothing = constant(identity(operator, array.dtype).value, array.dtype)
        array = entrywise("where", Entry.choose, array_of(where, DType.BOOL), array, nothing)
    result = reductions.reduce(operator, array, axes, keepdims)
    return result if initial is None else applied(operator, result, array_of(initial, array.dtype))


def accumulate(ufunc: Any, a: Any, axis: int | None = 0, dtype: Any = None) -> Array:
    operator, array = associative(ufunc, array_of(a), dtype)
    array = reshape(array, [-1]) if axis is None else array
    return reductions.running(operator, array, axis_of(axis or 0, array.ndim))


def outer(ufunc: Any, a: Any, b: Any) -> Array:
    first, second = array_of(a), array_of(b)
    return call(ufunc, [Value(reshape(first, (*first.shape, *[1] * second.ndim))), b])
