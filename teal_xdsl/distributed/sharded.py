"""`Sharded`, and the functions between it and local tensors."""

import math
import operator
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, SupportsIndex

import numpy as np

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.core.sharding import Cuts, Layout, Sharding, Window, even_cuts
from teal_xdsl.distributed.cluster import Cluster
from teal_xdsl.distributed.dask_arrays import spread_chunks
from teal_xdsl.distributed.pieces import Box, Listing, Sample, as_piece, balanced_cuts, sample
from teal_xdsl.distributed.spread import Spread, as_type, recut, send, whole
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.remote import Remote, is_dask_array
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.numbers import as_dtype, as_number, describe
from teal_xdsl.runtime.tensors.storage import Storage

MAX_PARTS = 2**16


class Sharded(Remote):
    """An immutable tensor whose parts lie on the workers, each a range of coordinates along one axis.

    It comes from `shard`, `read` or a kernel. The workers free its parts when it is dropped.
    """

    def __init__(self, cluster: Cluster, spread: Spread) -> None:
        """Waits until the parts are there."""
        self._client, self._spread = cluster.client, spread
        if spread.type.is_sparse:
            homes = cluster.homes(len(spread.parts))
            counts = [
                cluster.submit("count", home, _count, part)
                for home, part in zip(homes, spread.parts, strict=True)
            ]
            self._entries: int = sum(cluster.fetch(counts))
        else:
            cluster.finish(spread.parts)
            self._entries = math.prod(spread.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._spread.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._spread.type.dtype.numpy

    @property
    def format(self) -> str:
        """That of each part."""
        return str(self._spread.type.format)

    @property
    def fill(self) -> Scalar:
        return self._spread.type.fill

    @property
    def nnz(self) -> int:
        return self._entries

    @property
    def axis(self) -> int:
        return next(iter(self._spread.boxes[0]), 0)

    @property
    def cuts(self) -> Cuts:
        """The coordinate along `axis` at which each part starts, and then the extent."""
        return 0, *(box[self.axis][0] for box in self._spread.boxes[1:]), self.shape[self.axis]

    def __repr__(self) -> str:
        facts = f"shape={self.shape}, dtype={self.dtype}, format={self.format!r}, nnz={self.nnz}"
        return f"Sharded({facts}, axis={self.axis}, parts={len(self.cuts) - 1})"

    def __array__(self, *arguments: object, **options: object) -> NoReturn:
        raise TealError("a sharded tensor lies on the workers; fetch it with teal_xdsl.distributed.gather")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a sharded tensor cannot be pickled; gather it, or write it to a file")


def spread_of(sharded: Sharded) -> Spread:
    return sharded._spread  # pyright: ignore[reportPrivateUsage]


def cluster_of(sharded: Sharded) -> Cluster:
    cluster = Cluster(sharded._client)  # pyright: ignore[reportPrivateUsage]
    cluster.require_alive(spread_of(sharded).parts)
    return cluster


def layout_of(sharded: Sharded) -> Layout:
    cuts = sharded.cuts
    return Layout(sharded.shape, sharded.nnz, Sharding(sharded.axis, cuts) if len(cuts) > 2 else None)


def shard(data: object, parts: int | None = None, axis: int = 0) -> Sharded:
    """Cut a tensor along an axis, into parts with about equally many entries, on the current Dask client.

    `data` is any operand, a Dask array or a sharded tensor. By default there is a part for each thread of the
    cluster. There are fewer than `parts` where single coordinates hold too many of the entries.
    """
    if is_dask_array(data):
        data = from_dask_array(Cluster(), data)
    if isinstance(data, Sharded):
        return _resharded(data, parts, axis)
    cluster, storage = Cluster(), storage_of(data)
    parts, axis = count_parts(cluster, parts), check_axis(axis, len(storage.shape))
    cuts = even_cuts(storage.shape[axis], parts)
    if storage.type.is_sparse:
        cuts = balanced_cuts([_sample_part({}, axis, storage)], storage.shape[axis], parts)
    return Sharded(cluster, send(cluster, storage, [Window.between(axis, cuts)]))


def _resharded(sharded: Sharded, parts: int | None, axis: int) -> Sharded:
    cluster, spread = cluster_of(sharded), spread_of(sharded)
    cluster.follow(spread.parts)
    parts, axis = count_parts(cluster, parts), check_axis(axis, sharded.ndim)
    cuts = even_cuts(sharded.shape[axis], parts)
    if spread.type.is_sparse:
        places = zip(cluster.homes(len(spread.parts)), spread.boxes, spread.parts, strict=True)
        samples = [
            cluster.submit("sample", home, partial(_sample_part, box, axis), part)
            for home, box, part in places
        ]
        cuts = balanced_cuts(cluster.fetch(samples), sharded.shape[axis], parts)
    return Sharded(cluster, recut(cluster, spread, [Window.between(axis, cuts)]))


def with_fill(sharded: Sharded, *, dtype: np.dtype[Any], fill: Scalar) -> Sharded:
    """As `tensor` does for a sparse tensor."""
    cluster, spread, kind = cluster_of(sharded), spread_of(sharded), as_dtype(dtype)
    type = replace(spread.type, dtype=kind, fill=as_number(fill, kind, "fill"))
    return Sharded(cluster, as_type(cluster, spread, type))


def gather(value: Any) -> Any:
    """A sharded tensor as a local array or `Tensor`. Other values pass through; a tuple goes by item."""
    if isinstance(value, tuple):
        return tuple(map(gather, value))  # pyright: ignore[reportUnknownArgumentType]
    if not isinstance(value, Sharded):
        return value
    spread = spread_of(value)
    found = whole(spread.type, spread.shape, spread.boxes, *cluster_of(value).fetch(spread.parts))
    return found if spread.type.is_sparse else found.to_numpy()


def from_dask_array(cluster: Cluster, array: Any) -> Sharded:
    check_axis(0, array.ndim)
    return Sharded(cluster, spread_chunks(cluster, array))


def count_parts(cluster: Cluster, parts: SupportsIndex | None) -> int:
    count = sum(cluster.threads.values()) if parts is None else _integer(parts, "parts")
    if not 1 <= count <= MAX_PARTS:
        raise TealError(f"parts must be from 1 to {MAX_PARTS}, not {count}")
    return count


def check_axis(axis: SupportsIndex, order: int) -> int:
    number = _integer(axis, "axis")
    if not order:
        raise TealError("a scalar has no axis to shard; pass it as it is")
    if not -order <= number < order:
        raise TealError(f"a tensor of order {order} has no axis {number}")
    return number % order


def _integer(value: SupportsIndex, role: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TealError(f"expected an integer as {role}, but found {describe(value)}") from None


def _count(part: Tensor) -> int:
    return part.nnz


def _sample_part(box: Box, axis: int, part: Tensor | Storage) -> Sample:
    listing = as_piece(box, part)
    assert isinstance(listing, Listing)
    return sample(axis, listing)
