"""Count the triangles of a graph, ignoring directions and self-loops."""

import argparse

import numpy as np

import teal_xdsl as teal

count_triangles = teal.compile("""
    L(i,j) = (A(i,j) != 0 or A(j,i) != 0) and i > j    # each edge once
    triangles = L(i,j) * L(j,k) * L(i,k)
""")


def random_graph(nodes):
    """Nodes on a ring, each joined to some that are near it."""
    random = np.random.default_rng(0)
    source = np.repeat(np.arange(nodes), 8)
    target = (source + random.integers(-30, 30, len(source))) % nodes
    return teal.from_coo([source, target], np.ones(len(source)), (nodes, nodes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="an edge list or a square matrix; by default, a random graph")
    file = parser.parse_args().file
    A = teal.read(file, pattern=True) if file else random_graph(100_000)
    print(f"{count_triangles(A=A):,} triangles")
