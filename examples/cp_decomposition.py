"""Approximate a sparse tensor of order 3 by a sum of outer products, by alternating least squares."""

import argparse

import numpy as np

import teal_xdsl as teal

# One factor from the other two: the normal equations, solved by Cholesky's method.
UPDATE = """
    G(r,s) = sum({j}, {B}({j},r) * {B}({j},s)) * sum({k}, {C}({k},r) * {C}({k},s)) * (1 + 1e-12 * (r == s))
    for s, r: L(r,s) = (r >= s) * where(
        r == s,
        sqrt(G(s,s) - sum(q, L(s,q) ** 2 * (q < s))),
        (G(r,s) - sum(q, L(r,q) * L(s,q) * (q < s))) / L(s,s))
    {A}({i},r) = X(i,j,k) * {B}({j},r) * {C}({k},r)
    for r: {A}({i},r) = ({A}({i},r) - sum(s, L(r,s) * {A}({i},s) * (s < r))) / L(r,r)
    for r down: {A}({i},r) = ({A}({i},r) - sum(s, L(s,r) * {A}({i},s) * (s > r))) / L(r,r)
"""
alternate = teal.compile(f"""
    X: [I,J,K]; A: [I,R]; B: [J,R]
    A(i,r) = 0.0; sweep = 0
    while sweep < sweeps {{
        {UPDATE.format(A="A", B="B", C="C", i="i", j="j", k="k")}
        {UPDATE.format(A="B", B="C", C="A", i="j", j="k", k="i")}
        {UPDATE.format(A="C", B="A", C="B", i="k", j="i", k="j")}
        sweep += 1
    }}
    return A, B, C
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
    _, B, C = (random.random((extent, rank)) for extent in X.shape)
    return alternate(X=X, B=B, C=C, sweeps=sweeps)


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
