"""Breadth-first search and shortest paths from one node. An entry (i, j) is an edge from i to j."""

import argparse

import numpy as np

import teal_xdsl as teal

# The frontier is sparse, so a pass reads only the edges that leave it, and changes `level` in place.
search = teal.compile("""
    A: [n,n]; level: [n]; frontier: [n] "s"
    level(i) = -1; frontier(i) = i == source; depth = 0
    while any(i, frontier(i)) {
        level(i) = where(frontier(i), depth, level(i))
        frontier(j) = any(i, frontier(i) and A(i,j)) and level(j) < 0
        depth += 1
    }
    return level
""")

# With the fill inf, a missing edge is infinitely long.
relax = teal.compile("""
    W: [n,n]; distance: [n]
    distance(i) = where(i == source, 0, inf); changed = true; passes = 0
    while changed and passes < n {
        shorter(j) = minimum(distance(j), min(i, distance(i) + W(i,j)))
        changed = any(j, shorter(j) < distance(j))
        distance(j) = shorter(j); passes += 1
    }
    return distance, changed
""")


def breadth_first(A, source):
    """The fewest edges that lead to each node, or -1."""
    return search(A=A, source=source)


def shortest_paths(A, source):
    """The distance to each node, by Bellman and Ford's method."""
    distance, changed = relax(W=teal.tensor(A, "csc", dtype=float, fill=np.inf), source=source)
    if changed:
        raise SystemExit("the graph has a cycle of negative length")
    return distance


def random_graph(nodes):
    random = np.random.default_rng(0)
    return teal.from_coo(
        random.integers(nodes, size=(2, 3 * nodes)), random.random(3 * nodes), (nodes, nodes)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="an edge list or a square matrix; by default, a random graph")
    parser.add_argument("--source", type=int, default=1)
    options = parser.parse_args()
    A = teal.read(options.file) if options.file else random_graph(100_000)
    level = breadth_first(A, options.source)
    print(f"{np.sum(level >= 0):,} nodes reached, in at most {level.max()} steps")
    distance = shortest_paths(abs(A), options.source)
    print(f"the farthest is at distance {distance[level >= 0].max():.6g}")
