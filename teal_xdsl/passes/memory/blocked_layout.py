"""The layout of `tealc --layout=blocked`: `A(i,j)` lies at [j block, i block, j within, i within].

Block sizes are known only at run time and may differ between tensors, so each is copied to or from a plain
array at the function's boundary. The kernel between is the same as in any other layout.
"""

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.formats import Format
from teal_xdsl.dialects import loop
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.entries import allocate, checked_product


def new_plain_array(build: Builder, blocked: SSAValue, format: Format) -> tuple[SSAValue, list[SSAValue]]:
    """Gives the array, and the tensor's shape."""
    sizes = [build.length(blocked, axis) for axis in reversed(range(2 * format.order))]
    shape = [checked_product(build, sizes[dimension :: format.order]) for dimension in range(format.order)]
    return allocate(build, element_type(blocked.type), *(shape[each] for each in format.dimensions)), shape


def copy(build: Builder, blocked: SSAValue, plain: SSAValue, format: Format, *, to_blocks: bool) -> None:
    sizes = [build.length(blocked, axis) for axis in range(2 * format.order)]
    with build.at(build.point):
        counters: list[SSAValue] = []
        for size in sizes:
            header = build.insert(loop.ForOp("copy", build.constant(0), size))
            counters.append(header.counter)
            build.point = InsertPoint.at_end(header.body.block)
        blocks = [format.order - 1 - dimension for dimension in format.dimensions]
        coordinates = [
            build.add(build.mul(counters[axis], sizes[axis + format.order]), counters[axis + format.order])
            for axis in blocks
        ]
        if to_blocks:
            build.store(build.load(plain, *coordinates), blocked, *counters)
        else:
            build.store(build.load(blocked, *counters), plain, *coordinates)
