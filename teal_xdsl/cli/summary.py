"""A few lines that describe a tensor of any size."""

import textwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.core.dtypes import DType
from teal_xdsl.runtime.tensor import Tensor

_SHOWN_WHOLE = 100
_SHOWN_AT_EACH_END = 3


def summarize(name: str, value: Any) -> str:
    """The first line reads as a declaration."""
    if not value.shape:
        return f"{name} = {value!s}\n"
    declaration = f"{name}: {DType.from_numpy(value.dtype)}[{','.join(map(str, value.shape))}]"
    if isinstance(value, Tensor):
        coords, values = value.to_coo()
        fill = f" fill {value.fill}" if value.fill != 0 else ""
        title = f"{declaration} {value.format}{fill}, {len(values)} stored"
        body = _entries(name, coords, values)
    else:
        title, values = f"{declaration} dense", value
        body = [np.array2string(values, threshold=_SHOWN_WHOLE, edgeitems=_SHOWN_AT_EACH_END)]
    return title + "\n" + textwrap.indent("".join(f"{line}\n" for line in [*body, *totals(values)]), "  ")


def _entries(name: str, coords: NDArray[Any], values: NDArray[Any]) -> list[str]:
    def lines(entries: range) -> list[str]:
        return [f"{name}({','.join(map(str, coords[:, n]))}) = {values[n]!s}" for n in entries]

    entries = range(len(values))
    if len(entries) <= 3 * _SHOWN_AT_EACH_END:
        return lines(entries)
    return [*lines(entries[:_SHOWN_AT_EACH_END]), "...", *lines(entries[-_SHOWN_AT_EACH_END:])]


def totals(values: NDArray[Any]) -> list[str]:
    if not values.size:
        return []
    if values.dtype.kind == "b":
        return [f"{np.count_nonzero(values)} true"]
    with np.errstate(all="ignore"):
        if values.dtype.kind == "c":
            return [f"largest magnitude {abs(values).max():.8g}, mean {values.mean():.8g}"]
        style = ".8g" if values.dtype.kind == "f" else "d"
        return [
            f"min {values.min():{style}}, max {values.max():{style}}, mean {values.mean(dtype=float):.8g}"
        ]
