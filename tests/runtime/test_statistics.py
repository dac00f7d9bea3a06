import numpy as np
import pytest

import teal_xdsl as teal
from teal_xdsl.runtime.tensor import storage_of
from teal_xdsl.runtime.tensors.statistics import estimate_skew, typical_statistics


def uniform(shape, entries, format, seed=0):
    rng = np.random.default_rng(seed)
    coords = [rng.integers(extent, size=entries) for extent in shape]
    return storage_of(teal.from_coo(coords, np.ones(entries), shape, format))


@pytest.mark.parametrize(
    ("extent", "typical"), [(0, 1), (1, 1), (3, 4), (8, 8), (128, 128), (129, 256), (512, 256), (513, 1024)]
)
def test_extents_are_rounded(extent, typical):
    assert typical_statistics(storage_of(np.zeros(extent)), with_skew=True).shape == (typical,)


def test_similar_tensors_have_the_same_statistics():
    first, second = uniform((3000, 3000), 12_000, "csr"), uniform((5000, 5000), 25_000, "csr", seed=1)
    statistics = typical_statistics(first, with_skew=True)
    assert statistics == typical_statistics(second, with_skew=True)
    assert (statistics.shape, statistics.positions, statistics.skew) == ((4096, 4096), (4096, 16384), (1, 1))
    assert typical_statistics(first, with_skew=False).skew == ()


@pytest.mark.parametrize("format", ["csr", "dcsc", "coo", "sd", "bsr(2,3)"])
@pytest.mark.parametrize(("shape", "entries"), [((500, 3), 9000), ((0, 0), 0), ((2000, 2000), 5)])
def test_position_counts_fit_the_rounded_extents(shape, entries, format):
    statistics = typical_statistics(uniform(shape, entries, format), with_skew=True)
    rows, columns = statistics.shape
    assert all(1 <= count <= (rows + 1) * (columns + 2) for count in statistics.positions)


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_skew_is_estimated_for_each_dimension(format):
    n, rng = 50_000, np.random.default_rng(0)
    rows = np.concatenate([np.full(n, 7), rng.integers(n, size=3 * n)])
    columns = np.concatenate([np.arange(n), rng.integers(n, size=3 * n)])
    row_skew, column_skew = estimate_skew(storage_of(teal.from_coo([rows, columns], rows, (n, n), format)))
    assert row_skew == pytest.approx(n / 16, rel=0.3)
    assert 1 <= column_skew < 2
