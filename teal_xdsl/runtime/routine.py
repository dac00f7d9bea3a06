"""A compiled program: where its results go, and how it is called."""

import math
from collections.abc import Sequence

import numpy as np

from teal_xdsl.errors import TealError
from teal_xdsl.model.formats import LevelKind
from teal_xdsl.model.signature import Parameter, Signature, Status
from teal_xdsl.runtime.memory import Array, adopt, aligned_empty, require_dense, require_memory
from teal_xdsl.runtime.native import NativeFunction
from teal_xdsl.runtime.storage import Storage, descriptor_sizes, memref, memref_size


class IndicesTooNarrowError(Exception):
    """A sparse result or temporary needs 64-bit indices."""


class Result:
    """One result of a call whose shapes are known. Raises MemoryError if it cannot fit."""

    def __init__(self, parameter: Parameter, shape: tuple[int, ...]) -> None:
        self.type = type = parameter.type
        self.shape = shape
        self.is_sparse = type.is_sparse
        self._dtype = type.dtype.numpy
        self._dtypes = [array.dtype.numpy for array in type.arrays()]
        self._dimensions = dimensions = type.format.dimensions
        self._extents = tuple(level.extent(shape[level.dimension]) for level in type.format.levels)
        if type.is_sparse:
            dense_levels = [level.kind for level in type.format.levels].index(LevelKind.COMPRESSED)
            size = math.prod(self._extents[:dense_levels]) * type.position_bits // 8
            require_memory(size, f"the result {parameter.name}, in format {type.format} with shape {shape},")
        else:
            require_dense(shape, self._dtype, f"the dense result {parameter.name}")
            self._axes = [dimensions.index(n) for n in range(len(shape))]

    def allocate(self) -> Array:
        """What the function writes to: the entries, or the place of a sparse result's arrays."""
        if self.is_sparse:
            return np.empty(len(self.shape) + 2 * len(self._dtypes), np.int64)
        return aligned_empty(self._extents, self._dtype)

    def within(self, array: Array) -> Array | None:
        """The caller's array in place of `allocate`, if the function can write to it as it is."""
        if array.dtype != self._dtype:
            return None
        view = array.transpose(self._dimensions)
        return view if view.flags.c_contiguous and view.flags.aligned else None

    def collect(self, written: Array) -> Array | Storage:
        if not self.is_sparse:
            return written.transpose(self._axes) if len(self._axes) > 1 else written
        places: list[int] = written.tolist()[len(self.shape) :]
        arrays = list(map(adopt, places[::2], places[1::2], self._dtypes))
        return Storage(self.type, self.shape, arrays)


class Routine:
    def __init__(self, code: bytes, name: str, signature: Signature) -> None:
        sizes = [memref_size(1 if each.type.is_sparse else each.type.order) for each in signature.results]
        sizes += [size for operand in signature.operands for size in descriptor_sizes(operand.type)]
        self._function = NativeFunction(code, name, sizes)

    def __call__(self, results: Sequence[Array], operands: Sequence[Storage]) -> None:
        status = self._function(b"".join([*map(memref, results), *[each.descriptors for each in operands]]))
        if status == 0:
            return
        if status == Status.OUT_OF_MEMORY:
            raise MemoryError("a sparse result or a temporary does not fit in memory")
        if status == Status.INDICES_TOO_NARROW:
            raise IndicesTooNarrowError
        raise TealError(f"the compiled function refused its arguments: {Status(status).name}")
