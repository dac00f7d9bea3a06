"""Whether two versions of a result agree."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.runtime.tensor import Tensor


class Verdict(NamedTuple):
    agrees: bool
    text: str


def compare(expected: Any, found: Any, tolerance: float | None) -> Verdict:
    """Floats may differ by `tolerance` times the largest finite entry, since a pass may reorder a sum."""
    if (expected.shape, expected.dtype) != (found.shape, found.dtype):
        return Verdict(
            False, f"differs: {found.dtype} {found.shape} instead of {expected.dtype} {expected.shape}"
        )
    coordinates, old, new = _entries(expected, found)
    differs = (old != new) & ((old == old) | (new == new))
    if not differs.any():
        return Verdict(True, "agrees exactly")
    if old.dtype.kind in "fc":
        if tolerance is None:
            tolerance = 1e-4 if old.dtype.name in ("float32", "complex64") else 1e-10
        with np.errstate(all="ignore"):
            errors = np.where(differs, abs(new - old) / abs(old[np.isfinite(old)]).max(initial=0), 0)
        differs = ~(errors <= tolerance)
        if not differs.any():
            return Verdict(True, f"agrees within {errors.max():.1e}")
    first = int(differs.argmax())
    place = np.unravel_index(first, expected.shape) if coordinates is None else coordinates[:, first]
    where = f" at ({','.join(map(str, place))})" if len(place) else ""
    count = f"{differs.sum()} of {differs.size} entries"
    return Verdict(False, f"differs in {count}: {new[first]} instead of {old[first]}{where}")


def _entries(expected: Any, found: Any) -> tuple[NDArray[Any] | None, NDArray[Any], NDArray[Any]]:
    """Of sparse results, those that either stores, with their coordinates."""
    if not (isinstance(expected, Tensor) and isinstance(found, Tensor)):
        return None, np.ravel(expected), np.ravel(found)
    (old_places, old_values), (new_places, new_values) = expected.to_coo(), found.to_coo()
    if np.array_equal(old_places, new_places):
        return old_places, old_values, new_values
    coordinates, numbers = np.unique(np.hstack([old_places, new_places]), axis=1, return_inverse=True)
    old, new = (np.full(coordinates.shape[1], each.fill, each.dtype) for each in (expected, found))
    old[numbers[: len(old_values)]], new[numbers[len(old_values) :]] = old_values, new_values
    return coordinates, old, new
