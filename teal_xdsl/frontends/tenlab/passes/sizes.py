"""Whether a program is worth kernels that are tiled and threaded, which take longer to compile."""

import math

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp

from teal_xdsl.frontends.tenlab.dialect import ApplyOp, ConstantOp
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.builder import constant_value

_FEW_ENTRIES = 1024


def _is_small(op: ApplyOp) -> bool:
    source = op.arguments[0].owner
    if op.label.data == ":":  # one with computed bounds is mostly a list of positions
        start, stop = (constant_value(each) for each in op.arguments[:2])
        return start is None or stop is None or abs(stop - start) <= _FEW_ENTRIES
    if isinstance(source, ConstantOp) and isinstance(source.value, DenseIntOrFPElementsAttr):
        return math.prod(each for each in source.value.get_values() if isinstance(each, int)) <= _FEW_ENTRIES
    return isinstance(source, ApplyOp) and source.label.data == "shape"


def may_make_large_tensors(module: ModuleOp) -> bool:
    """A program has no input, so large tensors start as ranges or from shapes. A miss only costs speed."""
    makers = (op for op in find(module, ApplyOp) if op.label.data in ("zeros", "ones", "rand", ":"))
    return not all(map(_is_small, makers))
