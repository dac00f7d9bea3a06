"""Dask's arrays as local operands."""

from typing import Any

from teal_xdsl.errors import TealError
from teal_xdsl.runtime.remote import is_dask_array


def computed(value: Any) -> Any:
    """A Dask array as what its chunks make. NumPy would drop a mask, and refuse sparse chunks."""
    if not is_dask_array(value):
        return value
    whole = value.compute()
    check_fill_kept(value, getattr(whole, "fill_value", None))
    return whole


def check_fill_kept(array: Any, found: object) -> None:
    """Dask resets the fill of a pydata/sparse chunk to 0 whenever it sends one to another process."""
    stated = getattr(array._meta, "fill_value", 0)
    if found == 0 and stated != 0 and not hasattr(array._meta, "mask"):
        raise TealError(
            f"the Dask array has the fill value {stated}, which Dask lost in moving a chunk; "
            "use chunks whose fill value is 0, and declare the fill in the program"
        )
