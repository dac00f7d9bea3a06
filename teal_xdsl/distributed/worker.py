"""What a worker does with a local function: compile it for its own processor and part, and call it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from teal_xdsl.backend.disk_cache import cached
from teal_xdsl.backend.threads import set_num_threads
from teal_xdsl.core.extents import Axis, evaluate
from teal_xdsl.core.signature import Signature
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.distributed.cluster import dask_module
from teal_xdsl.driver.compiler import compiling
from teal_xdsl.driver.request import Request
from teal_xdsl.driver.resume import Resumption
from teal_xdsl.runtime.execution.conversion import convert
from teal_xdsl.runtime.execution.routine import IndicesTooNarrowError, Result, Routine
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.statistics import typical_statistics
from teal_xdsl.runtime.tensors.storage import Storage, dense_type, index_bits


class LocalFunction:
    """A function of the teal dialect with one result, as it travels to the workers."""

    def __init__(self, request: Request, signature: Signature, needs_skew: bool) -> None:
        self.request, self.signature, self.needs_skew = request, signature, needs_skew
        self._key = request.source, request.schedule, request.backend, repr(request.extensions)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LocalFunction) and self._key == other._key

    def run(self, siblings: int, *parts: Tensor) -> Tensor:
        """`siblings` is the number of parts that this worker may be running at once."""
        share_threads(siblings)
        named = list(zip(self.signature.operands, map(storage_of, parts), strict=True))
        # A part keeps its statistics from call to call, so they are taken before any conversion.
        statistics = tuple(typical_statistics(part, with_skew=self.needs_skew) for _, part in named)
        operands = [_fitted(part, parameter.type) for parameter, part in named]
        axes = {Axis(each.name, n): extent for each, part in named for n, extent in enumerate(part.shape)}
        (parameter,) = self.signature.results
        result = Result(parameter, tuple(evaluate(extent, axes) for extent in parameter.shape))
        written = result.allocate()
        _routine(self, statistics)([written], operands)
        return _as_tensor(result, result.collect(written))


@lru_cache(maxsize=256)
def _routine(function: LocalFunction, statistics: tuple[Statistics, ...]) -> Routine:
    names = (operand.name for operand in function.signature.operands)
    request = replace(function.request, statistics=dict(zip(names, statistics, strict=True)))

    def make() -> bytes:
        return Resumption(request).object_code()

    with compiling():
        # The upstream tools are no part of the cache's fingerprint.
        return Routine(
            make() if request.backend == "mlir" else cached(("kernel", request), make), request.name
        )


def share_threads(siblings: int) -> None:
    worker = dask_module().get_worker()
    if not worker.address.startswith("inproc"):  # such a worker shares the client's own setting
        set_num_threads(max(worker.state.nthreads // siblings, 1))


def _fitted(part: Storage, type: TensorType) -> Storage:
    """Parts of one tensor may differ in the widths of their indices, or in the order of their axes."""
    if part.type == type:
        return part
    if not type.is_sparse:
        return convert(part, None, type.format, None)
    if index_bits(max(map(len, part.arrays))) > type.position_bits:
        raise IndicesTooNarrowError
    return part.with_indices_of(type)


def _as_tensor(result: Result, value: np.ndarray | Storage) -> Tensor:
    if isinstance(value, Storage):
        return Tensor(value)
    dimensions = result.type.format.dimensions
    return Tensor(Storage(dense_type(value.dtype, dimensions), result.shape, [value.transpose(dimensions)]))
