"""Breadth-first search and shortest paths from one node. An entry (i, j) is an edge from i to j."""

import argparse

import numpy as np

import teal_xdsl as teal

# The frontier is sparse, so a step reads only the edges that leave it.
advance = teal.compile("""
    frontier: "s"
    frontier(j) = any(i, frontier(i) and A(i,j)) and level(j) < 0
""")

# With the fill inf, a missing edge is infinitely long.
relax = teal.compile("""
    shorter(j) = minimum(distance(j), min(i, distance(i) + W(i,j)))
    changed = any(j, shorter(j) < distance(j))
    return shorter, changed
""")


def breadth_first(A, source):
    """The fewest edges that lead to each node, or -1."""
    level = np.full(A.shape[0], -1)
    frontier, depth = teal.from_coo([[source]], [True], level.shape), 0
    while len(nodes := reached(frontier)):
        level[nodes] = depth
        frontier, depth = advance(A=A, frontier=frontier, level=level), depth + 1
    return level


def reached(frontier):
    (nodes,), is_reached = frontier.to_coo()
    return nodes[is_reached]


def shortest_paths(A, source):
    """The distance to each node, by Bellman and Ford's method."""
    W = teal.tensor(A, "csc", dtype=float, fill=np.inf)
    distance = np.full(A.shape[0], np.inf)
    distance[source] = 0
    for _ in distance:
        distance, changed = relax(W=W, distance=distance)
        if not changed:
            return distance
    raise SystemExit("the graph has a cycle of negative length")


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
    distance = shortest_paths(teal.evaluate("W(i,j) = abs(A(i,j))", A=A), options.source)
    print(f"the farthest is at distance {distance[level >= 0].max():.6g}")
