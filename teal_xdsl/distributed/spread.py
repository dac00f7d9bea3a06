"""A tensor's parts on the workers, and the tasks that cut them anew."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.core.sharding import Window, overlap
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.distributed.cluster import Cluster, Future
from teal_xdsl.distributed.pieces import Box, Piece, as_piece, cut, join
from teal_xdsl.runtime.execution.conversion import convert
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.storage import Storage

_KEPT_COPIES = 2
_WORTH_HOLDING = 2**18
"""In entries."""


@dataclass(eq=False)
class Spread:
    type: TensorType
    shape: tuple[int, ...]
    """Of the whole tensor."""
    boxes: Sequence[Box]
    parts: Sequence[Future]
    """A `Tensor` for each box."""
    _copies: dict[Hashable, "Spread"] = field(default_factory=dict[Hashable, "Spread"])
    _replicas: dict[str, Future] = field(default_factory=dict[str, Future])

    def at(self, cluster: Cluster, home: str) -> Future:
        """A tensor in one piece, for a task on this worker.

        Dask drops its own replicas within seconds, so a large tensor gets a task there that holds on to one.
        """
        (whole,) = self.parts
        if not self.type.is_sparse and math.prod(self.shape) < _WORTH_HOLDING:
            return whole
        if home not in self._replicas:
            self._replicas[home] = cluster.hold(home, whole)
        return self._replicas[home]

    def copy(self, key: Hashable, make: Callable[[], "Spread"]) -> "Spread":
        """The latest few are kept, so that a repeated call does not move the tensor again."""
        self._copies[key] = copy = self._copies.pop(key, None) or make()
        for old in list(self._copies)[:-_KEPT_COPIES]:
            self._copies.pop(old, None)
        return copy


def boxes_of(windows: Sequence[Window]) -> list[Box]:
    """Without windows there is one box, which holds everything."""
    parts = len(windows[0].ranges) if windows else 1
    return [{window.axis: window.ranges[part] for window in windows} for part in range(parts)]


def meet(first: Box, second: Box) -> bool:
    return all(overlap(ends, second[axis]) for axis, ends in first.items() if axis in second)


def send(cluster: Cluster, storage: Storage, windows: Sequence[Window], outside: Scalar = 0) -> Spread:
    """From the client, which cuts each part in turn. They are copies: the caller's arrays may change."""
    boxes = boxes_of(windows)
    if windows:
        piece = as_piece({}, storage)
        tensors = (join(storage.type, storage.shape, box, outside, cut(box, piece)) for box in boxes)
    else:
        tensors = [Tensor(storage.copy())]
    return Spread(
        storage.type, storage.shape, boxes, list(map(cluster.send, cluster.homes(len(boxes)), tensors))
    )


def recut(
    cluster: Cluster,
    source: Spread,
    windows: Sequence[Window],
    outside: Scalar = 0,
    homes: Sequence[str] = (),
) -> Spread:
    """Each piece is cut where its part lies, so that only the piece travels. `homes` are the source's."""
    boxes, homes = boxes_of(windows), homes or cluster.homes(len(source.parts))
    if not windows and len(source.parts) == 1:
        return source
    listings: dict[int, Future] = {}

    def piece(number: int, box: Box) -> Future:
        own, part, home = source.boxes[number], source.parts[number], homes[number]
        if not source.type.is_sparse:
            return cluster.submit("cut", home, partial(_cut_part, own, box), part)
        if number not in listings:
            listings[number] = cluster.submit("list", home, partial(as_piece, own), part)
        return cluster.submit("cut", home, partial(cut, box), listings[number])

    parts: list[Future] = []
    for box, home in zip(boxes, cluster.homes(len(boxes)), strict=True):
        if not box:
            parts.append(
                cluster.submit(
                    "join", home, partial(whole, source.type, source.shape, source.boxes), *source.parts
                )
            )
        elif box in source.boxes:
            parts.append(source.parts[source.boxes.index(box)])
        else:
            pieces = [piece(number, box) for number, own in enumerate(source.boxes) if meet(own, box)]
            parts.append(
                cluster.submit("join", home, partial(join, source.type, source.shape, box, outside), *pieces)
            )
    return Spread(source.type, source.shape, boxes, parts)


def as_type(cluster: Cluster, source: Spread, type: TensorType) -> Spread:
    """With this dtype, format and fill. The widths of its indices are left to each kernel."""
    if replace(source.type, position_bits=type.position_bits, coordinate_bits=type.coordinate_bits) == type:
        return source

    def make() -> Spread:
        places = zip(cluster.homes(len(source.parts)), source.parts, strict=True)
        parts = [cluster.submit("convert", home, partial(_converted, type), part) for home, part in places]
        return Spread(type, source.shape, source.boxes, parts)

    return source.copy(type, make)


def _converted(type: TensorType, part: Tensor) -> Tensor:
    return Tensor(convert(storage_of(part), type.dtype, type.format, type.fill if type.is_sparse else None))


def _cut_part(own: Box, box: Box, part: Tensor) -> Piece:
    return cut(box, as_piece(own, part))


def whole(type: TensorType, shape: tuple[int, ...], boxes: Sequence[Box], *parts: Tensor) -> Tensor:
    return parts[0] if len(parts) == 1 else join(type, shape, {}, 0, *map(as_piece, boxes, parts))
