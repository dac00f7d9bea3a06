"""Solve A x = b by conjugate gradients, with the diagonal as preconditioner."""

import argparse

import numpy as np
import scipy.sparse as sp

import teal_xdsl as teal

step = teal.compile("""
    q(i) = A(i,j) * p(j)
    alpha = rho / sum(i, p(i) * q(i))
    x(i) += alpha * p(i)
    r(i) = r(i) - alpha * q(i)
    next_rho = r(i) * r(i) / diagonal(i)
    p(i) = r(i) / diagonal(i) + next_rho / rho * p(i)
    return x, r, p, next_rho
""")


def solve(A, b, tolerance=1e-10):
    """The solution, and the number of iterations. A must be symmetric and positive definite."""
    diagonal = teal.evaluate("d: dense; d(i) = A(i,i)", A=A)
    if not np.all(diagonal > 0):
        raise SystemExit("the matrix is not positive definite")
    x, r, p = np.zeros_like(b), b, b / diagonal
    rho = first_rho = r @ p
    for iteration in range(10 * len(b)):
        if rho <= tolerance**2 * first_rho:
            return x, iteration
        x, r, p, rho = step(A=A, diagonal=diagonal, x=x, r=r, p=p, rho=rho)
    raise SystemExit("no convergence; is the matrix symmetric and positive definite?")


def poisson(side):
    line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return teal.tensor(sp.kronsum(line, line), "csr")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a matrix; by default, Poisson's equation on a grid")
    file = parser.parse_args().file
    A = teal.read(file) if file else poisson(200)
    b = np.ones(A.shape[0])
    x, iterations = solve(A, b)
    residual = np.linalg.norm(b - teal.einsum("ij,j", A, x)) / np.linalg.norm(b)
    print(f"{len(b):,} unknowns, {iterations:,} iterations, relative residual {residual:.1e}")
