"""Calls to kernels, in the C convention that `model.signature.Signature` describes."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i32

from teal_xdsl.frontends.tenlab.kernels import Kernel
from teal_xdsl.frontends.tenlab.support.boxes import Box
from teal_xdsl.frontends.tenlab.support.code import external, small_routine
from teal_xdsl.frontends.tenlab.support.context import unit
from teal_xdsl.frontends.tenlab.support.errors import Site, require
from teal_xdsl.frontends.tenlab.support.values import I32, Operand, Value, array_of
from teal_xdsl.passes.llvm.to_llvm.c_interface import C_PREFIX


def memref(data: Box | Value, *extents: Value) -> Value:
    """The descriptor of a box's entries, or of those at an address, seen with these extents."""
    strides: Sequence[Operand] = []
    for extent in (1, *reversed(extents[1:])) if extents else ():
        strides = [extent * strides[0] if strides else extent, *strides]
    start = data.data if isinstance(data, Box) else data
    return array_of([start, start, 0, *extents, *strides]).start


@small_routine
def _check_status(site: Site, status: I32) -> None:
    require(status == 0, site, "out of memory: cannot allocate a temporary")


def launch(site: Value, kernel: Kernel, *arguments: Value) -> None:
    """The result's descriptor comes first. Its shape and those of the operands must agree."""
    name = unit().once(
        kernel,
        "kernel",
        lambda name: unit().block.add_op(kernel.function(name)),
    )
    _check_status(site, external(C_PREFIX + name, i32, *arguments))
