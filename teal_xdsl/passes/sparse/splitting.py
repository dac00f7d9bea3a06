"""Cutting the first level of a sparse tensor into parts of about equal work."""

from xdsl.ir import SSAValue

from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.functions import call
from teal_xdsl.passes.sparse.positions import Position
from teal_xdsl.passes.sparse.storage import Storage, bisect

_BEYOND_ANY_EXTENT = 2**62


def split(build: Builder, storage: Storage, part: SSAValue, parts: SSAValue) -> SSAValue:
    """The coordinate at which a part starts. Tensors whose levels are alike share one function for it."""
    type = storage.type
    needed = [*storage.arrays][:-1]

    def search(build: Builder, *arguments: SSAValue) -> SSAValue:
        *extents, part, parts = arguments[len(needed) :]
        return _search(
            build, Storage(type, [], extents, dict(zip(needed, arguments, strict=False))), part, parts
        )

    kinds = "_".join(level.kind.name for level in storage.levels)
    name = f"split_{kinds}_{type.position_bits}_{type.coordinate_bits}"
    arguments = [*(storage.arrays[key] for key in needed), *storage.extents, part, parts]
    found = call(build, name, search, *arguments, is_inlined=False)
    is_end = build.compare("eq", part, parts)
    return build.select(is_end, _BEYOND_ANY_EXTENT, build.mul(found, storage.levels[0].divisor))


def _search(build: Builder, storage: Storage, part: SSAValue, parts: SSAValue) -> SSAValue:
    root = Position.root(build, storage)

    def weight_before(coordinate: SSAValue) -> SSAValue:
        """An empty row costs about as much as an entry."""
        first = root.seek_stored(build, root.fiber[0], coordinate) if root.children else coordinate
        position = first
        for level in range(1, len(storage.levels)):
            if storage.levels[level].kind.is_compact:
                position = storage.first_child(build, level, position)
        return build.add(position, first)

    extent = storage.extents[0]
    wanted = build.div(build.mul(weight_before(extent), part), parts)
    return bisect(build, 0, extent, lambda at: build.compare("slt", weight_before(at), wanted))
