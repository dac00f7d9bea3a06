"""Solve Poisson's equation on a mesh of triangles: assemble, constrain, and run preconditioned CG."""

import argparse

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import cg
from stopwatch import side_by_side

import teal_xdsl as teal

# X holds the nodes' coordinates, and t the three nodes of each triangle. The solution is 0 where `fixed`.
poisson = teal.compile("""
    X: [N,2]; t: [E,3]; K: [N,N] csr; load: [N]; side: [E,3,2]
    side(e,a,d) = X(t(e, (a + 2) % 3), d) - X(t(e, (a + 1) % 3), d)    # the one opposite to a corner
    area(e) = abs(side(e,0,0) * side(e,1,1) - side(e,0,1) * side(e,1,0)) / 2
    K(t(e,a), t(e,b)) = sum(d, side(e,a,d) * side(e,b,d)) / (4 * area(e))
    load(t(e,a)) = area(e) / 3

    A(i,j) = K(i,j) * (not fixed(i)) * (not fixed(j))
    diagonal(i) = K(i,i)

    r(i) = load(i) * (not fixed(i)); u(i) = 0 * r(i); p(i) = r(i) / diagonal(i)
    rho = r(i) * p(i); goal = 1e-16 * sum(i, r(i) ** 2)
    while sum(i, r(i) ** 2) > goal {
        q(i) = A(i,j) * p(j)
        alpha = rho / sum(i, p(i) * q(i))
        u(i) += alpha * p(i); r(i) -= alpha * q(i)
        next = r(i) * r(i) / diagonal(i)
        p(i) = r(i) / diagonal(i) + next / rho * p(i)
        rho = next
    }
    return u
""")


def poisson_in_scipy(X, t, fixed):
    side = X[t[:, [2, 0, 1]]] - X[t[:, [1, 2, 0]]]
    area = abs(side[:, 0, 0] * side[:, 1, 1] - side[:, 0, 1] * side[:, 1, 0]) / 2
    local = side @ side.transpose(0, 2, 1) / (4 * area[:, None, None])
    K = sp.csr_array((local.ravel(), (t.repeat(3, axis=1).ravel(), np.tile(t, 3).ravel())))
    load = np.bincount(t.ravel(), area.repeat(3) / 3)
    A, u = K[~fixed][:, ~fixed], np.zeros(len(X))
    u[~fixed] = cg(A, load[~fixed], rtol=1e-8, M=sp.diags_array(1 / A.diagonal()))[0]
    return u


def square(side):
    """A mesh of the unit square, fixed at its boundary."""
    X = np.indices((side, side)).reshape(2, -1).T / (side - 1)
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1, 1)
    t = (corners + np.array([[0, side, 1], [1, side, side + 1]])).reshape(-1, 3)
    return {"X": np.ascontiguousarray(X), "t": t, "fixed": ((X == 0) | (X == 1)).any(axis=1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=600)
    mesh = square(parser.parse_args().side)
    u, usual = side_by_side(TEAL=lambda: poisson(**mesh), SciPy=lambda: poisson_in_scipy(**mesh))
    print(f"{len(u):,} nodes; the peak is {u.max():.6f}, and {usual.max():.6f} in SciPy")
