"""Approximate a sparse tensor of order 3 by a sum of outer products, by alternating least squares."""

import argparse

import numpy as np

import teal_xdsl as teal

# The two sides of the normal equations for the factor of i, given the other two.
normal_equations = teal.compile("""
    gram(r,s) = sum(j, B(j,r) * B(j,s)) * sum(k, C(k,r) * C(k,s))
    mttkrp(i,r) = X(i,j,k) * B(j,r) * C(k,r)
    return gram, mttkrp
""")

relative_error = teal.compile("""
    norm = X(i,j,k) ** 2
    overlap = X(i,j,k) * A(i,r) * B(j,r) * C(k,r)
    model = A(i,r) * A(i,s) * B(j,r) * B(j,s) * C(k,r) * C(k,s)
    error = sqrt(abs(norm - 2 * overlap + model) / norm)
""")


def decompose(X, rank, sweeps):
    """Factors A, B and C such that X(i,j,k) is close to the sum over r of A(i,r) * B(j,r) * C(k,r)."""
    random = np.random.default_rng(0)
    factors = [random.random((extent, rank)) for extent in X.shape]
    # A copy with each dimension outermost lets every update run in parallel.
    rotations = [X, teal.einsum("ijk->jki", X), teal.einsum("ijk->kij", X)]
    for _ in range(sweeps):
        for n, rotated in enumerate(rotations):
            gram, mttkrp = normal_equations(X=rotated, B=factors[n - 2], C=factors[n - 1])
            factors[n] = mttkrp @ np.linalg.pinv(gram)
    return factors


def random_tensor(extent, rank):
    """A sum of outer products of sparse vectors."""
    random = np.random.default_rng(1)
    factors = random.random((3, extent, rank)) * (random.random((3, extent, rank)) < 0.2)
    return teal.einsum("ir,jr,kr->ijk", *(teal.tensor(factor, "csc") for factor in factors), format="csf")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a .tns file; by default, a random tensor of low rank")
    parser.add_argument("--rank", type=int, default=8)
    parser.add_argument("--sweeps", type=int, default=25)
    options = parser.parse_args()
    X = teal.read(options.file) if options.file else random_tensor(150, options.rank)
    A, B, C = decompose(X, options.rank, options.sweeps)
    print(f"{X.nnz:,} entries, rank {options.rank}: relative error {relative_error(X=X, A=A, B=B, C=C):.4f}")
