"""NumPy's indexing, for reading and for assigning."""

from collections.abc import Sequence
from types import EllipsisType

from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays import gathering
from teal_xdsl.frontends.arrays.entrywise import applied, cast, common_shape
from teal_xdsl.frontends.arrays.graph import Array
from teal_xdsl.frontends.arrays.joining import with_slice
from teal_xdsl.frontends.arrays.shapes import move_axes, reshape, sliced

Item = int | slice | EllipsisType | Array | None


class OutOfRangeError(TealError, IndexError):
    pass


class Key:
    """What stands in the brackets, spelt out for an array of some shape."""

    def __init__(self, items: Sequence[Item], shape: Sequence[int]) -> None:
        used = sum(item is not None and item is not ... for item in items)
        if used > len(shape) or sum(item is ... for item in items) > 1:
            raise OutOfRangeError(f"too many indices for an array of {len(shape)} dimensions")
        self.is_basic = not any(isinstance(item, Array) for item in items)
        self.ranges: list[range] = []
        """For each dimension. One that an array indexes is whole."""
        self.arrays: dict[int, Array] = {}
        self.kept: list[int | None] = []
        """The dimensions that slices keep, and None for each new one."""
        self.place = 0
        """Of the arrays' dimensions, among those."""
        self._shape = shape
        marked = [n for n, item in enumerate(items) if isinstance(item, int | Array)]
        are_adjacent = not marked or len(marked) == marked[-1] - marked[0] + 1
        for item in items if any(item is ... for item in items) else [*items, ...]:
            if are_adjacent and isinstance(item, int | Array):
                self.place = len(self.kept)
            for each in [slice(None)] * (len(shape) - used) if item is ... else [item]:
                self._add(each)

    def _add(self, item: int | slice | Array | None) -> None:
        if item is None:
            self.kept.append(None)
            return
        dimension = len(self.ranges)
        whole = range(self._shape[dimension])
        if isinstance(item, slice):
            self.kept.append(dimension)
            self.ranges.append(whole[item] or range(0))
        elif isinstance(item, Array):
            self.arrays[dimension] = item
            self.ranges.append(whole)
        elif -len(whole) <= item < len(whole):
            self.ranges.append(range(whole[item], whole[item] + 1))
        else:
            raise OutOfRangeError(
                f"index {item} is outside dimension {dimension}, whose extent is {len(whole)}"
            )

    @property
    def shape(self) -> tuple[int, ...]:
        sizes = [1 if each is None else len(self.ranges[each]) for each in self.kept]
        picked = common_shape((), *(each.shape for each in self.arrays.values()))
        return *sizes[: self.place], *picked, *sizes[self.place :]

    def read(self, array: Array) -> Array:
        if self.is_basic:
            return reshape(sliced(array, self.ranges), self.shape)
        # Gathering comes first, so that its subscripts are checked against the array itself.
        others = [n for n in range(array.ndim) if n not in self.arrays]
        place = sum(
            n < max([-1, *(each for each in self.kept[: self.place] if each is not None)]) + 1 for n in others
        )
        gathered = gathering.gather(array, list(self.arrays), list(self.arrays.values()), place)
        ranges = [self.ranges[n] for n in others]
        ranges[place:place] = map(range, gathered.shape[place : place + gathered.ndim - len(others)])
        return reshape(sliced(gathered, ranges), self.shape)

    def written(self, array: Array, value: Array, operator: str | None = None) -> Array:
        """The array after an assignment, or after combining the values with its entries."""
        shape = self.shape
        while value.ndim > len(shape) and value.shape[0] == 1:
            value = reshape(value, value.shape[1:])
        if common_shape(value.shape, shape) != shape:
            raise TealError(f"a value of shape {value.shape} cannot be assigned to a part of shape {shape}")
        value = reshape(cast(value, array.dtype), (*[1] * (len(shape) - value.ndim), *value.shape))
        if self.is_basic:
            value = applied(operator, self.read(array), value) if operator else value
            sizes = dict(zip(self.kept, value.shape, strict=True))
            return with_slice(
                array, self.ranges, reshape(value, [sizes.get(n, 1) for n in range(array.ndim)])
            )
        return with_slice(array, self.ranges, self._scattered(sliced(array, self.ranges), value, operator))

    def _scattered(self, part: Array, value: Array, operator: str | None) -> Array:
        axes, count = list(self.arrays), value.ndim - len(self.kept)
        value = move_axes(value, range(self.place, self.place + count), range(count))
        sizes = dict(zip(self.kept, value.shape[count:], strict=True))
        value = reshape(
            value, [*value.shape[:count], *(sizes.get(n, 1) for n in range(part.ndim) if n not in axes)]
        )
        old, coordinates = move_axes(part, axes, range(len(axes))), list(self.arrays.values())
        if operator:
            new = gathering.scatter(operator, old, coordinates, value)
        else:
            new = gathering.overwrite(old, coordinates, value)
        return move_axes(new, range(len(axes)), axes)
