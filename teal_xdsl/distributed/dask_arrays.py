"""From the chunks of a Dask array to parts. They may be arrays, or sparse ones of SciPy or pydata/sparse."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise, product
from typing import Any

from teal_xdsl.core.formats import parse_format
from teal_xdsl.core.sharding import Window, tidy_cuts
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.distributed.cluster import Cluster
from teal_xdsl.distributed.pieces import Box, shape_within
from teal_xdsl.distributed.spread import Spread, recut
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.dask_arrays import check_fill_kept
from teal_xdsl.runtime.tensor import Tensor, storage_of, tensor
from teal_xdsl.runtime.tensors.numbers import as_dtype


def spread_chunks(cluster: Cluster, array: Any) -> Spread:
    """Along the axis with the most chunks. Dask only guesses what its chunks are, so each one is asked."""
    if not all(isinstance(extent, int) for extent in array.shape):
        raise TealError("the Dask array has chunks of unknown size; call its compute_chunk_sizes() first")
    # As part of the array's own graph, so that a chunk is converted by the task that makes it.
    tensors = array.map_blocks(partial(tensor, dtype=as_dtype(array.dtype).numpy), meta=array._meta)
    parts = cluster.client.compute(tensors.to_delayed().ravel().tolist())
    cluster.finish(parts)
    cluster.follow(parts)
    places = list(zip(cluster.homes(len(parts)), parts, strict=True))
    types: list[TensorType] = []
    boxes = _boxes(array.chunks)
    found = cluster.fetch([cluster.submit("inspect", home, _type_and_shape, part) for home, part in places])
    for box, (type, shape) in zip(boxes, found, strict=True):
        if shape != (stated := shape_within(array.shape, box)):
            raise TealError(f"the Dask array claims a chunk of shape {stated}, but it has shape {shape}")
        check_fill_kept(array, type.fill if type.is_sparse else None)
        types.append(type)
    type = _common_type(types)
    if any(each.format != type.format for each in types):
        convert = partial(tensor, format=str(type.format), fill=type.fill)
        parts = [cluster.submit("convert", home, convert, part) for home, part in places]

    axis = max(range(array.ndim), key=array.numblocks.__getitem__)
    cuts = tidy_cuts(list(accumulate(array.chunks[axis])), array.shape[axis])
    # Without the axes that are whole, a chunk that is a part already is seen to be one.
    boxes = [{n: ends for n, ends in box.items() if n == axis or array.numblocks[n] > 1} for box in boxes]
    return recut(cluster, Spread(type, array.shape, boxes, parts), [Window.between(axis, cuts)])


def _boxes(chunks: Sequence[Sequence[int]]) -> list[Box]:
    ranges = [pairwise(accumulate(lengths, initial=0)) for lengths in chunks]
    return [dict(enumerate(ends)) for ends in product(*ranges)]


def _type_and_shape(part: Tensor) -> tuple[TensorType, tuple[int, ...]]:
    return storage_of(part).type, part.shape


def _common_type(types: Sequence[TensorType]) -> TensorType:
    """Sparse if any is. Blocks are given up, since they need not line up from one chunk to the next."""
    sparse = [type for type in types if type.is_sparse]
    if not sparse:
        return types[0]
    if len(fills := {str(type.fill) for type in sparse}) > 1:
        raise TealError(f"the Dask array's chunks differ in their fill values: {', '.join(sorted(fills))}")
    first = sparse[0]
    if first.format.block or any(type.format != first.format for type in sparse):
        return TensorType(first.dtype, parse_format("csf", first.order), first.fill)
    return first
