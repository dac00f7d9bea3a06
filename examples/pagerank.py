"""Rank the pages of a web by PageRank. An entry (i, j) is a link from page i to page j."""

import argparse

import numpy as np

import teal_xdsl as teal

step = teal.compile("""
    share(i) = r(i) / maximum(degree(i), 1)
    stranded = sum(i, r(i) * (degree(i) == 0))    # a page without links leads anywhere
    s(j) = damping * share(i) * A(i,j) + (damping * stranded + 1 - damping) / n
    change = sum(i, abs(s(i) - r(i)))
    return s, change
""")


def pagerank(A, damping=0.85, tolerance=1e-10):
    n, degree = A.shape[0], teal.evaluate("degree(i) = A(i,j)", A=A)
    A = A.asformat("csc")  # so that each page gathers from the pages that link to it
    rank, change = np.full(n, 1 / n), np.inf
    while change > tolerance:
        rank, change = step(A=A, degree=degree, r=rank, damping=damping, n=n)
    return rank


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
