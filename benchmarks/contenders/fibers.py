"""A tensor of order 3 as two matrices, which is the best that a library of matrices can do with one."""

from typing import Any

import numpy as np

from benchmarks.inputs import Entries, sparse
from benchmarks.workloads import fiber_starts


class Fibers:
    def __init__(self, tensor: Entries) -> None:
        (i, j, k), starts = tensor.coordinates, fiber_starts(tensor)
        count, self._shape = len(starts), tensor.shape[:2]
        self._positions = np.searchsorted(i[starts], np.arange(tensor.shape[0] + 1)).astype(np.int32)
        self.columns = j[starts]
        """The j of each fiber."""
        bounds = np.append(starts, len(k)).astype(np.int32)
        self.entries = sparse.csr_array((tensor.values, k, bounds), shape=(count, tensor.shape[2]))
        """A row for each fiber."""
        ones = np.ones(count, tensor.values.dtype), np.arange(count, dtype=np.int32), self._positions
        self.slices = sparse.csr_array(ones, shape=(tensor.shape[0], count))
        """Adds up the fibers of each i."""

    def as_matrix(self, values: Any) -> Any:
        """The matrix over (i, j) that has a value for each fiber."""
        return sparse.csr_array((values, self.columns, self._positions), shape=self._shape)
