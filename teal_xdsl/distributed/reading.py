"""`read`: each worker parses a range of a file's bytes, and the entries then go to their parts."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.sharding import Window
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.distributed.cluster import Cluster, Future
from teal_xdsl.distributed.pieces import (
    Box,
    Listing,
    Sample,
    balanced_cuts,
    concatenated,
    cut,
    sample,
    shape_within,
)
from teal_xdsl.distributed.ranges import Outline, outline_of, read_range
from teal_xdsl.distributed.sharded import Sharded, check_axis, count_parts, shard
from teal_xdsl.distributed.spread import Spread, boxes_of, meet
from teal_xdsl.errors import TealError, TealWarning
from teal_xdsl.io.contents import Entries, to_tensor
from teal_xdsl.io.files import as_path, read_with
from teal_xdsl.io.hints import Hints
from teal_xdsl.io.source import warn_caller
from teal_xdsl.runtime.tensor import Tensor, format_for_entries, storage_of
from teal_xdsl.runtime.tensors.numbers import as_shape
from teal_xdsl.runtime.tensors.storage import index_bits

_BYTES_PER_PART = 2**27


def read(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    parts: int | None = None,
    axis: int = 0,
    dtype: Any = None,
    header: bool | None = None,
    labels: bool | int | None = None,
    kind: str | None = None,
) -> Sharded:
    """The tensor in a file that every worker can open under this path, sharded as by `shard`.

    The workers share the lines of an uncompressed `.mtx` or `.tns` file. One of them reads any other file
    whole. By default there is a part for each thread of the cluster, and at least one for each 128 MiB.
    """
    hints = Hints.of(dtype=dtype, header=header, labels=labels, kind=kind)
    found = read_any_order(path, hints, format, parts, axis)
    if not isinstance(found, Sharded):
        raise TealError(f"{path}: error: the file holds a scalar, which has no axis to shard")
    return found


def read_any_order(
    path: str | os.PathLike[str],
    hints: Hints,
    format: str | None = None,
    parts: int | None = None,
    axis: int = 0,
) -> Sharded | Tensor:
    """A scalar comes to the client."""
    cluster, file = Cluster(), as_path(path).absolute()
    count, (home,) = count_parts(cluster, parts), cluster.homes(1)
    (outline,) = cluster.fetch([cluster.submit("outline", home, partial(outline_of, file, hints))])
    if outline is None:
        whole = cluster.submit("read", home, partial(_read_whole, file, format, hints))
        found = cluster.submit("tensor", home, itemgetter(0), whole)
        ((type, shape, messages),) = cluster.fetch([cluster.submit("describe", home, _describe, whole)])
        for message in messages:
            warn_caller(message)
        if not shape:
            return cluster.fetch([found])[0]
        return shard(Sharded(cluster, Spread(type, shape, [{}], [found])), count, axis)
    if parts is None:
        count = max(count, -(-outline.version[0] // _BYTES_PER_PART))
    return _read_ranges(cluster, outline, format, count, check_axis(axis, len(outline.layout.extents)), hints)


def _read_whole(path: Path, format: str | None, hints: Hints) -> tuple[Tensor, list[str]]:
    """With the warnings, which nobody would see on a worker."""
    messages: list[str] = []
    return read_with(path, format, hints, messages.append), messages


def _describe(whole: tuple[Tensor, list[str]]) -> tuple[TensorType, tuple[int, ...], list[str]]:
    tensor, messages = whole
    return storage_of(tensor).type, tensor.shape, messages


@dataclass(frozen=True)
class _Summary:
    """Of one range's entries."""

    listed: int
    least: Sequence[int]
    greatest: Sequence[int]
    sample: Sample
    sides: set[int]
    """Where a symmetric file lists entries: 1 is below the diagonal, and -1 above."""


def _summarize(order: int, axis: int, listing: Listing) -> _Summary | None:
    coordinates, (values, *marks) = listing.columns[:order], listing.columns[order:]
    if not len(values):
        return None
    listed, sides = len(values), set[int]()
    if marks:
        listed -= int(np.count_nonzero(marks[0]))
        rows, columns = (each[:listed] for each in coordinates)
        sides = {side for side, test in ((1, np.greater), (-1, np.less)) if test(rows, columns).any()}
    least, greatest = [int(each.min()) for each in coordinates], [int(each.max()) for each in coordinates]
    return _Summary(listed, least, greatest, sample(axis, listing), sides)


def _read_ranges(
    cluster: Cluster, outline: Outline, name: str | None, parts: int, axis: int, hints: Hints
) -> Sharded:
    order, length = len(outline.layout.extents), outline.version[0] - outline.start
    ends = [outline.start + length * number // parts for number in range(parts + 1)]
    homes = cluster.homes(parts)
    listings = [
        cluster.submit("parse", home, partial(read_range, outline, *range_))
        for home, range_ in zip(homes, pairwise(ends), strict=True)
    ]
    summarize = partial(_summarize, order, axis)
    found = cluster.fetch(
        [cluster.submit("sample", home, summarize, each) for home, each in zip(homes, listings, strict=True)]
    )
    ranges: list[tuple[_Summary, str, Future]] = [
        each for each in zip(found, homes, listings, strict=True) if each[0]
    ]
    summaries = [summary for summary, _, _ in ranges]
    base, shape = _base_and_shape(outline, summaries)

    samples = [Sample(each.sample.coordinates - base, each.sample.count) for each in summaries]
    boxes = boxes_of([Window.between(axis, balanced_cuts(samples, shape[axis], parts))])
    format = format_for_entries(
        outline.format if name is None else name, shape, sum(each.count for each in samples)
    )
    dtype = hints.dtype or outline.layout.dtype or DType.F64
    has_both_sides = len({side for each in summaries for side in each.sides}) > 1
    assemble = partial(_assemble, outline, str(format), hints, has_both_sides)

    def part(box: Box, home: str) -> Future:
        # As the file counts.
        box = {n: (start + base, stop + base) for n, (start, stop) in enumerate(_ends(shape, box))}
        pieces = [
            cluster.submit("cut", own, partial(cut, {axis: box[axis]}), listing)
            for summary, own, listing in ranges
            if meet(box, {axis: (summary.least[axis], summary.greatest[axis] + 1)})
        ]
        return cluster.submit("assemble", home, partial(assemble, box), *pieces)

    spread = Spread(
        TensorType(dtype, format, 0, 32, index_bits(max(shape))),
        shape,
        boxes,
        list(map(part, boxes, cluster.homes(len(boxes)))),
    )
    # Dask frees each range once it has been cut, but only if the client does not hold on to it.
    ranges.clear()
    listings.clear()
    return Sharded(cluster, spread)


def _ends(shape: tuple[int, ...], box: Box) -> list[tuple[int, int]]:
    return [box.get(axis, (0, extent)) for axis, extent in enumerate(shape)]


def _base_and_shape(outline: Outline, summaries: Sequence[_Summary]) -> tuple[int, tuple[int, ...]]:
    """Makes the checks that need the whole file. The base is what the parsed coordinates still count from."""
    path, listed = outline.path, sum(each.listed for each in summaries)
    if outline.count not in (None, listed):
        message = f"the number of entries is {outline.count} by the header, but {listed} follow it"
        raise TealError(f"{path}:{outline.header_lines}: error: {message}")
    base = int(outline.may_count_from_one and all(min(each.least) for each in summaries))
    if outline.may_count_from_one and not base:
        message = f"{path}: warning: a coordinate is 0, so the whole file is read as counting from 0"
        warnings.warn(message, TealWarning, stacklevel=5)
    needed = [max(each) + 1 - base for each in zip(*(each.greatest for each in summaries), strict=True)]
    for least, extent in zip(needed, outline.shape or (), strict=False):
        if least > extent:
            message = f"coordinate {least - 1 + base} is outside {base} to {base + extent - 1}"
            raise TealError(f"{path}: error: {message}, the size in the header")
    return base, as_shape(outline.shape or needed)


def _assemble(
    outline: Outline, format: str, hints: Hints, has_both_sides: bool, box: Box, *pieces: Listing
) -> Tensor:
    shape = shape_within([0] * len(box), box)
    columns = [*[np.empty(0, np.int64)] * len(shape), np.empty(0, outline.layout.value_type)]
    if pieces:
        columns = concatenated(box, pieces)
    if has_both_sides and pieces:
        _refuse_mirrored_entries(outline, box, columns)
    entries = Entries(columns[: len(shape) + 1], shape, is_pattern=outline.layout.dtype is None)
    del columns
    return to_tensor(entries, format, hints)


def _refuse_mirrored_entries(outline: Outline, box: Box, listed: Sequence[np.ndarray]) -> None:
    rows, columns, _, is_image = listed
    order = np.lexsort((columns, rows))
    first, second = order[:-1], order[1:]
    clashes = (
        (rows[first] == rows[second])
        & (columns[first] == columns[second])
        & (is_image[first] != is_image[second])
    )
    for entry in first[clashes][:1]:
        row, column = rows[entry] + box[0][0] + 1, columns[entry] + box[1][0] + 1
        raise TealError(
            f"{outline.path}: error: the matrix is {outline.symmetry}, but both triangles are listed: "
            f"the entry {row} {column} mirrors another; "
            "list one triangle, or call the matrix general in the header"
        )
