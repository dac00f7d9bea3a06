"""`write`: the workers turn their parts into lines, and the client appends those one part at a time."""

import os
from collections import deque
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np

from teal_xdsl.distributed.cluster import Future
from teal_xdsl.distributed.pieces import Box, Listing, as_piece
from teal_xdsl.distributed.sharded import Sharded, cluster_of, gather, spread_of
from teal_xdsl.io import files, frostt, matrix_market_writer
from teal_xdsl.io.kinds import writer_for
from teal_xdsl.io.line_writer import write_lines
from teal_xdsl.plumbing.atomic import Outputs
from teal_xdsl.runtime.tensor import Tensor


def write(path: str | os.PathLike[str], tensor: object) -> None:
    """Write a sharded or a local tensor to a file of the client's. It appears whole or not at all.

    A sparse tensor goes to `.mtx` or `.tns` part by part. Anything else is gathered first.
    """
    with Outputs() as outputs:
        write_among(outputs, files.as_path(path), tensor)


def write_among(outputs: Outputs, path: Path, value: object) -> None:
    writer = writer_for(path)
    is_listed = (
        isinstance(value, Sharded) and spread_of(value).type.is_sparse and value.fill == 0 and value.nnz
    )
    if is_listed and isinstance(value, Sharded) and writer is matrix_market_writer.write:
        with files.open_among(outputs, path) as file:
            file.write(matrix_market_writer.header_for(value.shape, value.dtype, value.nnz))
            file.writelines(lines for lines, _ in _lines_by_part(value, max(value.ndim, 2)))
    elif is_listed and isinstance(value, Sharded) and writer is frostt.write and value.dtype.kind != "c":
        with files.open_among(outputs, path) as file:
            reached = (0,) * value.ndim
            for lines, extents in _lines_by_part(value, value.ndim):
                file.write(lines)
                reached = tuple(map(max, reached, extents))
            frostt.show_shape(file, value.shape, reached)
    else:
        files.write_among(outputs, path, gather(value))


def _lines_by_part(sharded: Sharded, width: int) -> Iterator[tuple[bytes, list[int]]]:
    """The workers keep only a little ahead of the client."""
    cluster, spread = cluster_of(sharded), spread_of(sharded)
    cluster.follow(spread.parts)
    ahead: deque[Future] = deque()
    for home, box, part in zip(cluster.homes(len(spread.parts)), spread.boxes, spread.parts, strict=True):
        ahead.append(cluster.submit("format", home, partial(_lines, width, box), part))
        if len(ahead) > len(cluster.threads):
            yield cluster.fetch([ahead.popleft()])[0]
    while ahead:
        yield cluster.fetch([ahead.popleft()])[0]


def _lines(width: int, box: Box, part: Tensor) -> tuple[bytes, list[int]]:
    """With `width` coordinates on each, and the extents that they reach."""
    listing, text = as_piece(box, part), BytesIO()
    assert isinstance(listing, Listing)
    *coordinates, values = listing.columns
    write_lines(text, [*coordinates, np.zeros(len(values), np.int8)][:width], values)
    return text.getvalue(), [int(each.max(initial=-1)) + 1 for each in coordinates]
