"""Tensors from and to files."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from teal_xdsl import io
from teal_xdsl.frontends.pytaco import dtypes
from teal_xdsl.frontends.pytaco.conversion import as_tensor, from_storage
from teal_xdsl.frontends.pytaco.errors import as_usage_errors
from teal_xdsl.frontends.pytaco.formats import compressed, dense, format, levels_of, mode_format
from teal_xdsl.frontends.pytaco.tensors import tensor
from teal_xdsl.plumbing.atomic import Outputs
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensor import tensor as teal_tensor

__all__ = ["read", "write"]

_Path = str | os.PathLike[str]


def read(filename: _Path, fmt: Any, pack: Any = True, dtype: dtypes.dtype | None = None) -> tensor:
    """The tensor in any file that TEAL reads; `fmt` is a format, or one mode for every level.

    The values are float64 (complex128 in a complex file), unless a dtype is the third argument or `dtype`.
    """
    dtype = pack if isinstance(pack, dtypes.dtype) else dtype
    stated = None if dtype is None else dtypes.to_teal(dtype).numpy
    if isinstance(fmt, mode_format):
        spelling = {dense: "dense", compressed: "csf"}[fmt]
    else:
        spelling = levels_of(fmt if isinstance(fmt, format) else format(fmt)).spelling
    with as_usage_errors():
        loaded = io.read(filename, spelling, dtype=stated)
        if stated is None:
            loaded = teal_tensor(loaded, dtype=np.promote_types(loaded.dtype, np.float64))
    return from_storage(storage_of(loaded))


def write(filename: _Path, t: Any, header: bool = False) -> None:
    """Write exactly, in the kind of file that the name ends in.

    With `header=True`, a `.tns` file begins as MLIR-PyTACO's do: a comment, the order and the number of
    entries, and the shape.
    """
    source = as_tensor(t, False)
    with as_usage_errors():
        if header and Path(filename).suffix == ".tns":
            _write_with_header(Path(filename), source)
        else:
            io.write(filename, Tensor(source.contents.zero_filled(source.contents.storage())))


def _write_with_header(path: Path, source: tensor) -> None:
    coordinates, values = source.contents.entries(zeros=True)
    order = np.lexsort(coordinates[::-1]) if source.order else [0]
    with Outputs() as outputs, outputs.open(path) as file:
        shape = " ".join(map(str, source.shape))
        file.write(f"; extended FROSTT format\n{source.order} {len(values)}\n{shape}\n".encode())
        for place, value in zip((coordinates.T[order] + 1).tolist(), values[order], strict=True):
            parts = (value.real, value.imag) if source.dtype.is_complex() else (value + 0,)
            numbers = (str(part).removesuffix(".0") for part in parts)
            file.write(f"{' '.join([*map(str, place), *numbers])}\n".encode())
