"""Fit a low-rank model to the entries of a sparse matrix, with `scipy.optimize` and a derived gradient."""

import argparse

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from stopwatch import side_by_side

import teal_xdsl as teal


def loss(x, R, rank):
    """U @ V.T is never formed: the mask reaches into it, and into its gradient."""
    factors = x.reshape(-1, rank)
    U, V = factors[: R.shape[0]], factors[R.shape[0] :]
    return np.sum(((R != 0) * (U @ V.T - R)) ** 2) + 0.01 * np.sum(x**2)


def loss_and_gradient_by_hand(x, R, rank):
    U, V = np.split(x.reshape(-1, rank), [R.shape[0]])
    rows = np.repeat(np.arange(len(U)), np.diff(R.indptr))
    residual = np.einsum("er,er->e", U[rows], V[R.indices]) - R.data
    E = sp.csr_array((2 * residual, R.indices, R.indptr), R.shape)
    return residual @ residual + 0.01 * x @ x, np.vstack([E @ V, E.T @ U]).ravel() + 0.02 * x


def fit(objective, R, rank, steps):
    start = np.random.default_rng(0).random(sum(R.shape) * rank)
    return minimize(objective, start, (R, rank), "L-BFGS-B", jac=True, options={"maxiter": steps}).fun


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a sparse matrix; by default, a random one")
    parser.add_argument("--rank", type=int, default=16)
    parser.add_argument("--steps", type=int, default=40)
    options = parser.parse_args()
    if options.file:
        R = teal.read(options.file, "csr", dtype=float).to_scipy()
        R.eliminate_zeros()
    else:
        R = sp.random_array((6000, 4000), density=0.05, format="csr", rng=np.random.default_rng(1))
    derived = teal.value_and_grad(loss)
    ours, usual = side_by_side(
        TEAL=lambda: fit(derived, R, options.rank, options.steps),
        SciPy=lambda: fit(loss_and_gradient_by_hand, R, options.rank, options.steps),
    )
    print(f"{R.nnz:,} entries; the loss is {ours:.5g}, and {usual:.5g} with the gradient by hand")
