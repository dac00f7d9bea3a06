"""Multiply a large sparse matrix by a vector with TEAL and with SciPy, and compare answers and times."""

import argparse
import time
import timeit

import numpy as np
import scipy.sparse

import teal_xdsl as teal

PROGRAM = "y(i) = A(i,j) * x(j)"


def make_matrix(rows: int, random: np.random.Generator) -> scipy.sparse.csr_array:
    """Like the matrix of a mesh: some 30 entries in a row, near the diagonal."""
    row = np.repeat(np.arange(rows, dtype=np.int32), random.integers(10, 50, size=rows))
    column = (row + random.integers(-2000, 2000, size=len(row), dtype=np.int32)) % rows
    return scipy.sparse.csr_array((random.random(len(row)), (row, column)), shape=(rows, rows))


def milliseconds(function) -> float:
    """The median of many calls."""
    return 1000 * float(np.median(timeit.repeat(function, number=1, repeat=50)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000)
    rows = parser.parse_args().rows
    random = np.random.default_rng(0)
    matrix, x = make_matrix(rows, random), random.random(rows)
    print(f"{PROGRAM}    with A of {rows:,} x {rows:,} and {matrix.nnz:,} entries")

    A = teal.tensor(matrix, "csr")
    start = time.perf_counter()
    spmv = teal.compile(PROGRAM)
    y = spmv(A=A, x=x)
    print(f"The first call, which compiles, took {time.perf_counter() - start:.2f} s.")
    np.testing.assert_allclose(y, matrix @ x, rtol=1e-12)
    print("The answer agrees with SciPy's.\n")

    scipy_time, teal_time = milliseconds(lambda: matrix @ x), milliseconds(lambda: spmv(A=A, x=x))
    print(f"SciPy {scipy_time:8.2f} ms")
    print(f"TEAL  {teal_time:8.2f} ms   {scipy_time / teal_time:.1f}x SciPy's speed", end=" ")
    print(f"(threads: {teal.get_num_threads()})")


if __name__ == "__main__":
    main()
