"""Factor a sparse matrix of ratings by alternating least squares."""

import argparse

import numpy as np
import scipy.sparse as sp
from stopwatch import side_by_side

import teal_xdsl as teal

# Cholesky's method solves each row's normal equations. `for` orders its steps, and rows run in parallel.
HALF_SWEEP = """
    G{U}({i},r,s) = sum({j}, stored(R(i,j)) * {V}({j},r) * {V}({j},s)) + ridge * (r == s)
    b{U}({i},r) = R(i,j) * {V}({j},r)
    for s, r: L{U}({i},r,s) = (r >= s) * where(
        r == s,
        sqrt(G{U}({i},s,s) - sum(k, L{U}({i},s,k) ** 2 * (k < s))),
        (G{U}({i},r,s) - sum(k, L{U}({i},r,k) * L{U}({i},s,k) * (k < s))) / L{U}({i},s,s))
    for r: y{U}({i},r) = (b{U}({i},r) - sum(s, L{U}({i},r,s) * y{U}({i},s) * (s < r))) / L{U}({i},r,r)
    for r down: {U}({i},r) = (y{U}({i},r) - sum(s, L{U}({i},s,r) * {U}({i},s) * (s > r))) / L{U}({i},r,r)
"""
alternate = teal.compile(f"""
    R: [M,N]; V: [N,K]; U: [M,K]
    U(i,r) = 0.0; sweep = 0
    while sweep < sweeps {{
        {HALF_SWEEP.format(U="U", i="i", V="V", j="j")}
        {HALF_SWEEP.format(U="V", i="j", V="U", j="i")}
        sweep += 1
    }}
    return U, V
""")


def alternate_in_numpy(R, V, ridge, sweeps):
    def fit(R, V):
        known, rank = sp.csr_array((np.ones(R.nnz), R.indices, R.indptr), R.shape), V.shape[1]
        G = (known @ (V[:, :, None] * V[:, None, :]).reshape(len(V), -1)).reshape(-1, rank, rank)
        return np.linalg.solve(G + ridge * np.eye(rank), (R @ V)[..., None])[..., 0]

    transposed = R.T.tocsr()
    for _ in range(sweeps):
        U = fit(R, V)
        V = fit(transposed, U)
    return U, V


def random_ratings(users, items, rank=4):
    random = np.random.default_rng(0)
    known = sp.random_array((users, items), density=min(40 / items, 0.5), format="csr", rng=random)
    U, V = random.random((users, rank)), random.random((items, rank))
    return teal.evaluate("R(i,j) = stored(S(i,j)) * U(i,k) * V(j,k)", S=known, U=U, V=V)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a sparse matrix of users by items; by default, a random one")
    parser.add_argument("--rank", type=int, default=16)
    parser.add_argument("--sweeps", type=int, default=15)
    options = parser.parse_args()
    R = (
        teal.read(options.file, "csr", dtype=float) if options.file else random_ratings(50_000, 10_000)
    ).to_scipy()
    job = {"R": R, "V": np.random.default_rng(1).random((R.shape[1], options.rank))}
    job |= {"ridge": 0.1, "sweeps": options.sweeps}
    found = side_by_side(TEAL=lambda: alternate(**job), NumPy=lambda: alternate_in_numpy(**job))
    misfit = teal.compile("s = stored(R(i,j)) * (R(i,j) - sum(r, U(i,r) * V(j,r))) ** 2")
    ours, usual = (np.sqrt(misfit(R=R, U=U, V=V) / R.nnz) for U, V in found)
    print(f"{R.nnz:,} ratings; the error is {ours:.5f}, and {usual:.5f} in NumPy")
