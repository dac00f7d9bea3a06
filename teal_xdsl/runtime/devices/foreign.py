"""PyTorch's and CuPy's arrays and CSR matrices on a GPU, which are used in place."""

import sys
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np

from teal_xdsl.backend.gpu.driver import Driver
from teal_xdsl.core.dtypes import DTYPES, DType
from teal_xdsl.core.formats import parse_format
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.devices.memory import DeviceArray, driver_for
from teal_xdsl.runtime.devices.tensor import DeviceTensor
from teal_xdsl.runtime.interop.foreign import is_torch
from teal_xdsl.runtime.tensors.storage import Storage, dense_type

SURVEY = """
first = sum(i, i64(P(i)) * (i == 0)); last = sum(i, i64(P(i)) * (i == rows))
steps(i) = (i < rows) * (i64(P(i + 1)) - i64(P(i)))
falls(p) = p > 0 and C(p) <= C(p - 1)
at_row_starts = sum(i, i64(steps(i) > 0 and falls(maximum(minimum(i64(P(i)), entries() - 1), 0))))
outside = sum(p, i64(C(p) < 0 or C(p) >= columns))
faults = i64(first != 0 or last != entries) + sum(i, i64(steps(i) < 0)) + outside
unsorted = sum(p, i64(falls(p))) - at_row_starts
pairs = sum(i, f64(steps(i)) * f64(steps(i) - 1))
return faults, unsorted, pairs
"""
"""Of the positions and coordinates of a CSR matrix: coordinates may fall only where a row starts."""
Survey = Callable[..., Iterable[Any]]


def stream_of(values: Iterable[object]) -> int:
    """The one on which the caller's library is at work."""
    for value in values:
        if is_torch(value) and cast(Any, value).is_cuda:
            return int(sys.modules["torch"].cuda.current_stream().cuda_stream)
        if type(value).__module__.startswith("cupy"):
            return int(sys.modules["cupy"].cuda.get_current_stream().ptr)
    return 0


def dense_on_device(value: Any, driver: Driver) -> Storage:
    value = value.detach().resolve_conj().resolve_neg() if is_torch(value) else value
    device = getattr(value, "device", None)
    if getattr(device, "index", None) or getattr(device, "id", None):
        raise TealError("TEAL uses the first GPU; choose which that is with CUDA_VISIBLE_DEVICES")
    try:
        interface = value.__cuda_array_interface__
        dtype = np.dtype(interface["typestr"])
    except (KeyError, TypeError, RuntimeError) as error:
        raise TealError(f"cannot use this array in place: {error}") from None
    if dtype not in [each.numpy for each in DTYPES]:
        raise TealError(f"its dtype {getattr(value, 'dtype', dtype)} is not one of TEAL's; convert it first")
    if (stream := interface.get("stream")) and stream != stream_of([value]):
        with driver.current():
            driver.synchronize(stream)
    shape, address = tuple(interface["shape"]), int(interface["data"][0])
    strides: Any = interface.get("strides") and tuple(interface["strides"])
    order = (
        sorted(range(len(shape)), key=lambda n: (shape[n] > 1, -strides[n])) if strides else range(len(shape))
    )
    if strides and 0 not in shape and max(shape) > 1:
        if strides[order[-1]] != dtype.itemsize or min(strides) < 0:
            raise TealError(
                "none of its dimensions has unit stride, or one runs backwards; make it contiguous"
            )
        strides = tuple(strides[n] for n in order)
    else:
        strides, order = None, range(len(shape))
    if address % min(dtype.itemsize, 8):
        raise TealError("its memory is not aligned")
    array: Any = DeviceArray(driver, address, tuple(shape[n] for n in order), dtype, value, strides)
    return Storage(dense_type(dtype, tuple(order)), shape, [array])


def storage_on_device(value: Any, survey: Survey | None = None) -> Storage:
    """`survey` runs `SURVEY` on the device, since no kernel may trust indices that nothing has checked."""
    if isinstance(value, DeviceTensor):
        return value.storage
    driver = driver_for("cuda")
    layout = str(value.layout).rpartition("_")[2] if is_torch(value) else getattr(value, "format", "strided")
    if layout.endswith("strided"):
        return dense_on_device(value, driver)
    if layout != "csr" or len(value.shape) != 2:
        raise TealError(f"on a device, a sparse operand must be a CSR matrix, but this one is {layout}")
    parts = (value.crow_indices(), value.col_indices(), value.values()) if is_torch(value) else None
    vectors = [dense_on_device(each, driver) for each in parts or (value.indptr, value.indices, value.data)]
    (rows, columns), (entries,) = map(int, value.shape), vectors[2].shape
    types = [each.type.dtype for each in vectors]
    if not {*types[:2]} <= {DType.I32, DType.I64} or [each.shape for each in vectors[:2]] != [
        (rows + 1,),
        (entries,),
    ]:
        raise TealError("its index arrays have the wrong lengths or dtypes")
    type = TensorType(types[2], parse_format("csr", 2), 0, types[0].bits, types[1].bits)
    storage = Storage(type, (rows, columns), [each.values for each in vectors])
    if not survey:
        return storage
    faults, unsorted, pairs = survey(P=vectors[0], C=vectors[1], rows=rows, columns=columns, entries=entries)
    if faults or unsorted:
        reason = (
            "are out of range" if faults else "are unsorted or repeat within a row; sort and sum them first"
        )
        raise TealError(f"its indices {reason}")
    storage.skew = max(float(rows * pairs) / max(entries, 1) ** 2, 1.0), 1.0
    return storage
