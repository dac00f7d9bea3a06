"""One layer of a graph attention network: each node takes a weighted mean of its neighbours' features."""

import argparse

import numpy as np

import teal_xdsl as teal

# With the fill -inf, a pair of nodes without an edge gets no score, and a weight of exp(-inf) = 0.
attend = teal.compile("""
    Z(i,g) = H(i,f) * W(f,g)
    own(i) = Z(i,g) * a(g)
    other(j) = Z(j,g) * b(g)
    score: csr fill -inf
    score(i,j) = where(A(i,j) != 0, maximum(own(i) + other(j), 0.2 * (own(i) + other(j))), -inf)
    top(i) = max(j, score(i,j))
    weight(i,j) = where(A(i,j) != 0, exp(score(i,j) - top(i)), 0)
    total(i) = weight(i,j)
    result(i,g) = weight(i,j) * Z(j,g) / maximum(total(i), 1)    # a node without neighbours gets 0
""")


def random_layer(nodes, inputs, outputs):
    """The nodes' features H, and the parameters that training would find."""
    shapes = {"H": (nodes, inputs), "W": (inputs, outputs), "a": outputs, "b": outputs}
    random = np.random.default_rng(0)
    return {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}


def random_graph(nodes):
    edges = np.random.default_rng(1).integers(nodes, size=(2, 4 * nodes))
    return teal.from_coo(edges, np.ones(4 * nodes, bool), (nodes, nodes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="an edge list or a square matrix; by default, a random graph")
    file = parser.parse_args().file
    A = teal.read(file, pattern=True) if file else random_graph(100_000)
    features = attend(A=A, **random_layer(A.shape[0], 64, 16))
    print(
        f"{A.nnz:,} edges gave features of shape {features.shape}, with mean size {abs(features).mean():.4f}"
    )
