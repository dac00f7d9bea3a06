"""Solve A x = b by conjugate gradients, with the diagonal as preconditioner."""

import argparse

import numpy as np
import scipy.sparse as sp

import teal_xdsl as teal

conjugate_gradients = teal.compile("""
    diagonal(i) = A(i,i)
    x(i) = 0 * b(i); r(i) = b(i); p(i) = b(i) / diagonal(i)
    rho = r(i) * p(i); goal = tolerance**2 * rho; steps = 0
    while rho > goal and steps < limit {
        q(i) = A(i,j) * p(j)
        alpha = rho / sum(i, p(i) * q(i))
        x(i) += alpha * p(i); r(i) -= alpha * q(i)
        next = r(i) * r(i) / diagonal(i)
        p(i) = r(i) / diagonal(i) + next / rho * p(i)
        rho = next; steps += 1
    }
    solved = rho <= goal and all(i, diagonal(i) > 0)
    return x, steps, solved
""")


def solve(A, b, tolerance=1e-10):
    """The solution, and the number of iterations. A must be symmetric and positive definite."""
    x, steps, solved = conjugate_gradients(A=A, b=b, tolerance=tolerance, limit=10 * len(b))
    if not solved:
        raise SystemExit("no convergence; is the matrix symmetric and positive definite?")
    return x, steps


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
    residual = np.linalg.norm(b - A @ x) / np.linalg.norm(b)
    print(f"{len(b):,} unknowns, {iterations:,} iterations, relative residual {residual:.1e}")
