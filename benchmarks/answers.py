"""Whether a contender's answer is the reference's."""

from typing import Any

import numpy as np

from benchmarks.inputs import sparse

_TOLERANCES = {"f64": 1e-10, "f32": 1e-3, "c128": 1e-10, "c64": 1e-3}


def disagreement(found: Any, expected: Any, dtype: str) -> str | None:
    """How the answers differ, if they do. A sparse one must be sorted and have the same entries."""
    if sparse.issparse(found) != sparse.issparse(expected):
        return f"expected a {'sparse' if sparse.issparse(expected) else 'dense'} result"
    if np.shape(found) != np.shape(expected):
        return f"expected shape {np.shape(expected)}, but found {np.shape(found)}"
    if sparse.issparse(expected):
        if not all(map(np.array_equal, _coordinates(found), _coordinates(expected))):
            return "the entries are unsorted, or at other coordinates"
        found, expected = found.data, expected.data
    tolerance = _TOLERANCES.get(dtype, 1e-12)
    magnitudes = np.abs(np.asarray(expected))
    # A sum that cancels is only as exact as its terms.
    typical = np.mean(magnitudes, where=np.isfinite(magnitudes)) if np.isfinite(magnitudes).any() else 0
    wrong = ~np.isclose(found, expected, rtol=tolerance, atol=tolerance * typical)
    return f"{np.sum(wrong)} of {np.size(wrong)} values differ" if np.any(wrong) else None


def _coordinates(matrix: Any) -> Any:
    return matrix.tocoo().coords
