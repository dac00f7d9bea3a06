"""`teal info`: the shape and statistics of a file's tensor."""

import argparse
import math
from collections.abc import Iterator, Sequence

import numpy as np

from teal_xdsl.cli.command import STANDARD_STREAM, interruptible, make_parser, run_command, write_output
from teal_xdsl.cli.reading import add_input_arguments, read_input
from teal_xdsl.cli.summary import totals
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.sorting import sort_columns

EXAMPLES = """
  teal info web.mtx.gz
  teal info graph.txt --base 1
"""

Facts = Iterator[tuple[str, str]]


def main(arguments: Sequence[str]) -> int:
    parser = make_parser("teal info", "Print the shape and statistics of a file's tensor.", EXAMPLES)
    add_input_arguments(parser)
    return run_command(parser, _info, arguments)


def _info(options: argparse.Namespace) -> None:
    tensor = read_input(options)
    with interruptible():
        facts = list(_facts(tensor))
    write_output(STANDARD_STREAM, "".join(f"{name:13}{fact}\n" for name, fact in facts))


def _facts(tensor: Tensor) -> Facts:
    storage = storage_of(tensor)
    yield "shape", " x ".join(map(str, tensor.shape)) or "a scalar"
    yield "dtype", str(storage.type.dtype)
    yield "format", f"{tensor.format}, {_amount(sum(array.nbytes for array in storage.arrays))}"
    if not storage.type.is_sparse:
        yield "entries", str(tensor.nnz)
        yield from _value_facts(storage.values.reshape(-1))
        return
    coords, values = tensor.to_coo()
    yield (
        "entries",
        f"{len(values)} stored, {100 * len(values) / max(math.prod(tensor.shape), 1):.3g}% of all",
    )
    yield from _value_facts(values)
    if not len(values):
        return
    names = ["rows", "columns"] if tensor.ndim == 2 else [f"dimension {n}" for n in range(tensor.ndim)]
    for name, coordinates, extent in zip(names, coords, tensor.shape, strict=True):
        counts = np.unique_counts(coordinates).counts
        empty = extent - len(counts)
        spread = f"{0 if empty else counts.min()} to {counts.max()} entries, mean {len(values) / extent:.3g}"
        yield name, f"{spread}; {empty} empty"
    if tensor.ndim == 2:
        rows, columns = coords
        offsets = rows - columns
        yield "diagonal", f"{np.count_nonzero(offsets == 0)} entries"
        yield "bandwidth", f"{offsets.max(initial=0)} below, {-offsets.min(initial=0)} above"
        if tensor.shape[0] == tensor.shape[1]:
            yield "symmetry", _symmetry(rows[values != 0], columns[values != 0], values[values != 0])


def _amount(size: int) -> str:
    power = min(len(str(size)) - 1, 12) // 3
    return f"{size / 1000**power:.4g} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"


def _value_facts(values: Array) -> Facts:
    is_finite = np.isfinite(values)
    for line in totals(values[is_finite]):
        yield "values", line
    for name, where in {"zeros": values == 0, "infinite": np.isinf(values), "NaN": np.isnan(values)}.items():
        if count := np.count_nonzero(where):
            yield name, f"{count} stored"


def _symmetry(rows: Array, columns: Array, values: Array) -> str:
    if not len(values):
        return "symmetric"
    own, mirrored = [rows, columns, values], [columns, rows, values]
    for entries in (own, mirrored):
        sort_columns(entries)
    if not all(map(np.array_equal, own[:2], mirrored[:2])):
        return "none"
    mirrors = {"symmetric": mirrored[2]}
    if values.dtype.kind in "ifc":
        mirrors |= {"skew-symmetric": -mirrored[2], "hermitian": mirrored[2].conj()}
    matches = (name for name, mirror in mirrors.items() if np.array_equal(own[2], mirror, equal_nan=True))
    return next(matches, "of the pattern alone")
