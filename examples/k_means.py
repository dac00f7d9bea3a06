"""Cluster points by Lloyd's method."""

import argparse

import numpy as np
from scipy.cluster.vq import kmeans2
from stopwatch import side_by_side

import teal_xdsl as teal

k_means = teal.compile("""
    C, total: [K,D]; count: [K]
    passes = 0
    while passes < limit {
        label(n) = argmin(k, sum(d, (X(n,d) - C(k,d)) ** 2))
        total(label(n), d) = X(n,d)
        count(label(n)) = 1
        C(k,d) = where(count(k) > 0, total(k,d) / count(k), C(k,d))    # an empty cluster stays where it is
        passes += 1
    }
    return C
""")


def random_points(count, clusters, dimensions=16):
    random = np.random.default_rng(0)
    centres = 2 * random.standard_normal((clusters, dimensions))
    return centres[random.integers(clusters, size=count)] + random.standard_normal((count, dimensions))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a matrix with a point in each row; by default, random ones")
    parser.add_argument("--clusters", type=int, default=32)
    parser.add_argument("--passes", type=int, default=50)
    options = parser.parse_args()
    X = teal.read(options.file, dtype=float).to_numpy() if options.file else random_points(500_000, 32)
    start = X[: options.clusters]
    C, usual = side_by_side(
        TEAL=lambda: k_means(X=X, C=start, limit=options.passes),
        SciPy=lambda: kmeans2(X, start, options.passes, minit="matrix")[0],
    )
    print(f"{len(X):,} points; the centres differ from SciPy's by {abs(C - usual).max():.1e}")
