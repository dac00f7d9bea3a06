"""The few routines of MKL that are raced, through ctypes: a wrapper would cost tens of microseconds."""

import ctypes
from ctypes import POINTER, byref, c_double, c_float, c_int, c_void_p
from importlib import metadata
from typing import Any

import numpy as np

from benchmarks.inputs import sparse

# From mkl_spblas.h and mkl_cblas.h.
PLAIN, TRANSPOSED = 10, 11
_ZERO_BASED, _GENERAL, _LOWER, _NON_UNIT = 0, 20, 40, 50
_ROW_MAJOR, _CBLAS_PLAIN = 101, 111
_NOT_SUPPORTED = 6
_EXPECTED_CALLS = 100_000


class _Description(ctypes.Structure):
    _fields_ = (("type", c_int), ("mode", c_int), ("diagonal", c_int))


_DESCRIPTION = _Description(_GENERAL, _LOWER, _NON_UNIT)
_PRECISIONS: dict[Any, tuple[str, Any]] = {np.dtype("f8"): ("d", c_double), np.dtype("f4"): ("s", c_float)}
_path = next(file for file in metadata.files("mkl") or () if file.name.startswith("libmkl_rt.so"))
_library = ctypes.CDLL(str(_path.locate()))


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library, name)(*arguments):
        raise RuntimeError(f"{name} returned status {status}")


def _address(array: Any) -> c_void_p:
    return c_void_p(array.ctypes.data)


class Matrix:
    """A handle to a CSR matrix."""

    def __init__(self, shape: tuple[int, int], dtype: Any) -> None:
        self.shape, self.dtype, self._handle = shape, dtype, c_void_p()
        self._letter, scalar = _PRECISIONS[dtype]
        self._one, self._zero = scalar(1), scalar(0)
        self._borrowed: Any = None

    def __del__(self) -> None:
        _library.mkl_sparse_destroy(self._handle)

    @staticmethod
    def of(A: Any) -> "Matrix":
        self = Matrix(A.shape, A.dtype)
        self._borrowed = A
        arrays = map(_address, (A.indptr, A.indptr[1:], A.indices, A.data))
        _call(f"mkl_sparse_{self._letter}_create_csr", byref(self._handle), _ZERO_BASED, *A.shape, *arrays)
        return self

    def inspected(self, operation: int = PLAIN, width: int | None = None) -> "Matrix":
        """Let MKL rearrange the matrix for many products with vectors, or with matrices of this width."""
        hint, layout = ("mv", ()) if width is None else ("mm", (_ROW_MAJOR, width))
        _call(f"mkl_sparse_set_{hint}_hint", self._handle, operation, _DESCRIPTION, *layout, _EXPECTED_CALLS)
        if (status := _library.mkl_sparse_optimize(self._handle)) not in (0, _NOT_SUPPORTED):
            raise RuntimeError(f"mkl_sparse_optimize returned status {status}")
        return self

    def times_vector(self, x: Any, operation: int = PLAIN) -> Any:
        y = np.empty(self.shape[operation == TRANSPOSED], self.dtype)
        product = operation, self._one, self._handle, _DESCRIPTION, _address(x)
        _call(f"mkl_sparse_{self._letter}_mv", *product, self._zero, _address(y))
        return y

    def times_dense(self, X: Any) -> Any:
        width = X.shape[1]
        Y = np.empty((self.shape[0], width), self.dtype)
        product = PLAIN, self._one, self._handle, _DESCRIPTION, _ROW_MAJOR, _address(X), width, width
        _call(f"mkl_sparse_{self._letter}_mm", *product, self._zero, _address(Y), width)
        return Y

    def __matmul__(self, other: "Matrix") -> "Matrix":
        C = Matrix((self.shape[0], other.shape[1]), self.dtype)
        _call("mkl_sparse_spmm", PLAIN, self._handle, other._handle, byref(C._handle))
        return C

    def __add__(self, other: "Matrix") -> "Matrix":
        C = Matrix(self.shape, self.dtype)
        terms = PLAIN, self._handle, self._one, other._handle
        _call(f"mkl_sparse_{self._letter}_add", *terms, byref(C._handle))
        return C

    def sorted(self) -> "Matrix":
        _call("mkl_sparse_order", self._handle)
        return self

    def to_scipy(self) -> Any:
        starts, ends, columns = (POINTER(c_int)() for _ in range(3))
        scalar: type[c_double] = _PRECISIONS[self.dtype][1]
        values = POINTER(scalar)()
        outputs = c_int(), c_int(), c_int(), starts, ends, columns, values
        _call(f"mkl_sparse_{self._letter}_export_csr", self._handle, *map(byref, outputs))
        positions = np.append(0, np.ctypeslib.as_array(ends, self.shape[:1]))
        if not positions[-1]:
            return sparse.csr_array(self.shape, dtype=self.dtype)
        arrays = (np.ctypeslib.as_array(pointer, (positions[-1],)).copy() for pointer in (values, columns))
        return sparse.csr_array((*arrays, positions), shape=self.shape)


def dense_product(A: Any, B: Any) -> Any:
    """GEMV or GEMM, by the order of B."""
    (rows, depth), (letter, scalar) = A.shape, _PRECISIONS[A.dtype]
    C = np.empty((rows, *B.shape[1:]), A.dtype)
    width = B.size // depth
    product = scalar(1), _address(A), depth, _address(B), width, scalar(0), _address(C), width
    if B.ndim == 1:
        getattr(_library, f"cblas_{letter}gemv")(_ROW_MAJOR, _CBLAS_PLAIN, rows, depth, *product)
    else:
        layout = _ROW_MAJOR, _CBLAS_PLAIN, _CBLAS_PLAIN
        getattr(_library, f"cblas_{letter}gemm")(*layout, rows, width, depth, *product)
    return C
