"""Rank the pages of a web by PageRank. An entry (i, j) is a link from page i to page j."""

import argparse

import numpy as np

import teal_xdsl as teal

surf = teal.compile("""
    A: [n,n] csc    # so that each page gathers from the pages that link to it
    degree(i) = A(i,j)
    r: [n]; r(i) = 1 / n; change = inf
    while change > tolerance {
        share(i) = r(i) / maximum(degree(i), 1)
        stranded = sum(i, r(i) * (degree(i) == 0))    # a page without links leads anywhere
        s(j) = damping * share(i) * A(i,j) + (damping * stranded + 1 - damping) / n
        change = sum(i, abs(s(i) - r(i)))
        r(i) = s(i)
    }
    return r
""")


def pagerank(A, damping=0.85, tolerance=1e-10):
    return surf(A=A, damping=damping, tolerance=tolerance)


def random_web(pages):
    """Five links a page on average, most of them to the first pages."""
    random = np.random.default_rng(0)
    links = random.integers(pages, size=5 * pages), (pages * random.random(5 * pages) ** 3).astype(int)
    return teal.from_coo(links, np.ones(5 * pages), (pages, pages))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="an edge list or a square matrix; by default, a random web")
    file = parser.parse_args().file
    rank = pagerank(teal.read(file, pattern=True) if file else random_web(100_000))
    for page in np.argsort(-rank)[:5]:
        print(f"page {page}: {rank[page]:.6f}")
