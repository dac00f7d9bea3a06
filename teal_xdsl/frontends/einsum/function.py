"""`einsum`: NumPy's notation, as a program.

einsum("ij,j", A, x)   becomes   result(i) = sum(j, operand0(i,j) * operand1(j))
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import parse_format
from teal_xdsl.driver.programs import Tree
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.einsum.subscripts import Indices, broadcast_extents, from_sublists, parse_subscripts
from teal_xdsl.runtime.execution.dispatch import dispatcher_for
from teal_xdsl.runtime.interop.scipy_matrices import is_scipy
from teal_xdsl.runtime.kernel import Kernel
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.numbers import NATIVE_DTYPES, as_dtype, as_shape, describe, is_lower_kind

_Layout = tuple[tuple[int, ...], np.dtype[Any]]
"""A shape and a dtype."""
_CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")


def einsum(
    subscripts: Any,
    /,
    *operands: Any,
    format: str | None = None,
    out: Any = None,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    casting: str | None = None,
    optimize: object = None,
) -> Any:
    """`numpy.einsum` for sparse and dense operands: `einsum("ij,j->i", A, x)` or `einsum(A, [0, 1], x, [1])`.

    Args:
        format: of the result. By default it is sparse where the operands' structure carries over to it.
        out: an array to hold the result, which is returned.
        dtype: the type to compute in. By default it is NumPy's: the common type of the operands and `out`.
        order: of a new dense result: `C`, `F`, or `A` or `K` for `F` where all operands are in that order.
        casting: NumPy's rule for the casts to `dtype` and to `out`. By default a cast may round or wrap, but
            may not lead to a lower kind, as from floats to integers.
        optimize: ignored, since the order of the contractions is always planned.
    """
    label = "einsum"
    try:
        if not isinstance(subscripts, str):
            subscripts, arrays = from_sublists((subscripts, *operands))
            operands = tuple(arrays)
        label = f"einsum {subscripts!r}"
        if not isinstance(format, str | None):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise TealError(f"expected the name of a format, such as 'csr', but found {describe(format)}")
        named: dict[str, object] = {}
        layouts: list[_Layout] = []
        for n, operand in enumerate(operands):
            named[f"operand{n}"], layout = _operand(n, operand)
            layouts.append(layout)
        stated = None if dtype is None else as_dtype(dtype)
        is_fortran = order is not None and _wants_fortran_order(order, operands)
        output = None if out is None else _output(out)
        if casting is not None:
            stated = _checked_dtype(casting, operands, layouts, output, dtype)
        # A kernel itself casts its result only within a kind.
        is_cast_after = casting == "unsafe" and output is not None
        if is_cast_after and output and stated:
            output = output[0], stated.numpy
        kernel = _kernel(subscripts, tuple(layouts), format, output, stated, casting is not None)
    except TealError as error:
        raise TealError(f"{label}: {error}") from None
    if is_cast_after and out is not None:
        result = kernel(**named)
        np.copyto(out, result if out.dtype.kind in "bc" else result.real, casting="unsafe")
        return out
    result: Any = kernel(out=out, **named)
    return np.asfortranarray(result) if is_fortran and out is None and type(result) is np.ndarray else result


def _wants_fortran_order(order: object, operands: Sequence[Any]) -> bool:
    if not isinstance(order, str) or order.upper() not in ("C", "F", "A", "K"):
        raise TealError(f"order must be 'C', 'F', 'A' or 'K', not {order!r}")
    if order.upper() in "CF":
        return order.upper() == "F"
    if not all(isinstance(each, np.ndarray) and each.flags.f_contiguous for each in operands):
        return False
    return order.upper() == "A" or not all(each.flags.c_contiguous for each in operands)


def _checked_dtype(
    casting: Any, operands: Sequence[Any], layouts: Sequence[_Layout], out: _Layout | None, dtype: Any
) -> DType:
    """The type to compute in, if the rule allows every cast. As in NumPy, `out` is an input too."""
    if casting not in _CASTINGS:
        raise TealError(f"casting must be one of {', '.join(map(repr, _CASTINGS))}, not {casting!r}")
    given: dict[str, np.dtype[Any]] = {}
    for n, operand in enumerate(operands):
        own = getattr(operand, "dtype", None)  # which may have the other byte order
        given[f"operand {n}"] = own if isinstance(own, np.dtype) else layouts[n][1]
    if out:
        given["out"] = out[1]
    if not given:
        raise TealError("expected at least one operand")
    computing = np.result_type(*given.values()) if dtype is None else np.dtype(dtype)
    casts = [(name, own, computing) for name, own in given.items()]
    if out:
        casts.append(("the result", computing, out[1]))
    for name, source, target in casts:
        if not np.can_cast(source, target, casting):
            raise TealError(f"casting={casting!r} does not let {name} be cast from {source} to {target}")
    return as_dtype(computing)


def _operand(number: int, operand: Any) -> tuple[object, _Layout]:
    """The usual kinds stay as they are, since a kernel has a fast way in for them."""
    if (type(operand) in (np.ndarray, Tensor) or is_scipy(operand)) and operand.dtype in NATIVE_DTYPES:
        return operand, (operand.shape, operand.dtype)
    try:
        storage = storage_of(operand)
    except TealError as error:
        raise TealError(f"operand {number}: {error}") from None
    return storage, (storage.shape, storage.values.dtype)


def _output(out: Any) -> _Layout:
    if not isinstance(out, np.ndarray):
        raise TealError(f"expected a NumPy array as out, but found {describe(out)}")
    array: Any = out  # pyright: ignore[reportUnknownVariableType]
    return array.shape, array.dtype


@lru_cache(maxsize=1024)
def _kernel(
    subscripts: str,
    operands: Sequence[_Layout],
    format: str | None,
    out: _Layout | None,
    dtype: DType | None,
    is_checked: bool,
) -> Kernel:
    shapes = [shape for shape, _ in operands]
    inputs, output = parse_subscripts(subscripts, list(map(len, shapes)))
    extents = broadcast_extents(inputs, shapes)
    shape = as_shape(extents[index] for index in output)
    is_sparse = format is not None and not parse_format(format, len(shape)).is_dense
    if not (dtype and is_checked):
        dtype = _computing_dtype([each for _, each in operands], out and as_dtype(out[1]), dtype)
    if out and is_sparse:
        raise TealError(f"out is a dense array, so the format cannot be {format}")
    if out and out[0] != shape:
        raise TealError(f"the result has shape {shape}, but out has shape {out[0]}")

    formats = (("result", format),) if format and shape else ()
    return Kernel(dispatcher_for(_contraction(operands, inputs, output, extents, dtype), formats))


def _contraction(
    operands: Sequence[_Layout],
    inputs: Sequence[Indices],
    output: Indices,
    extents: Mapping[str, int],
    dtype: DType,
) -> Tree:
    from teal_xdsl.language import building as build

    factors: list[build.Expression] = []
    for n, (shape, own_dtype) in enumerate(operands):
        axes = zip(inputs[n], shape, strict=True)
        access = build.access(f"operand{n}", *(index if extents[index] == own else 0 for index, own in axes))
        factors.append(access if own_dtype == dtype.numpy else build.cast(access, dtype))
    times, total = ("and", "any") if dtype is DType.BOOL else ("mul", "sum")
    summed = [index for index in extents if index not in output]
    body = build.reduce(total, summed, build.chain(times, factors))
    return Tree(build.assign(build.access("result", *output), body))


def _computing_dtype(operands: Sequence[np.dtype[Any]], out: DType | None, stated: DType | None) -> DType:
    common = DType.from_numpy(np.result_type(*operands))
    if stated and is_lower_kind(stated, common):
        raise TealError(f"the dtype {stated.numpy} cannot hold operands of {common.numpy}")
    dtype = stated or common
    if out and not np.can_cast(dtype.numpy, out.numpy, "same_kind"):
        raise TealError(f"out has dtype {out.numpy}, which cannot hold a result of {dtype.numpy}")
    return out if out and not stated and np.can_cast(dtype.numpy, out.numpy) else dtype
