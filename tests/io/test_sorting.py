import numpy as np
import pytest

from teal_xdsl.runtime.tensors.sorting import is_sorted, sort_columns


@pytest.mark.parametrize("bits", [(3,), (0, 4), (20, 20), (30, 30), (61, 2, 61), (2, 61, 5)])
@pytest.mark.parametrize("count", [2, 1000, 2**19 + 1])
def test_columns_sort_as_lexsort_does_whether_or_not_their_keys_fit_a_word(bits, count):
    random = np.random.default_rng(0)
    # Few high parts and few low parts, so that ties occur both in a word and beyond it.
    keys = [
        random.choice(random.integers(2**width, size=50), count) ^ random.integers(2, size=count)
        for width in bits
    ]
    order, columns = np.lexsort(keys[::-1]), [*keys, np.arange(count)]
    assert is_sorted(keys) == np.array_equal(order, columns[-1])
    sort_columns(columns)
    assert np.array_equal(columns, [*(key[order] for key in keys), order]) and is_sorted(columns[:-1])
