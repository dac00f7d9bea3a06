"""Make each planned copy of a large sparse operand an operand of its own, which the caller may keep.

f(A) { A_t(i,j) = A(i,j); ... }   becomes   f(A, A_t) { ... }
"""

from collections.abc import Mapping
from dataclasses import replace

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, StringAttr
from xdsl.ir import BlockArgument
from xdsl.rewriter import Rewriter

from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.dialects import teal
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.to_terms import signature_of

_LEAST_ENTRIES = 2**14
"""A smaller copy takes less time than a second call from Python."""


def lift_copies(function: func.FuncOp, statistics: Mapping[str, Statistics]) -> list[tuple[int, TensorType]]:
    """Gives, for each new operand, the number of the one that it copies, and its type."""
    signature, block, lifted = signature_of(function), function.body.block, list[tuple[int, TensorType]]()
    assert signature is not None
    for op in [each for each in block.ops if isinstance(each, teal.ComputeOp)]:
        if (number := _copied_argument(op)) is None or number >= len(signature.operands) - len(lifted):
            continue
        source, type = signature.operands[number], tensor_type_of(op.result.type)
        known = statistics.get(source.name)
        if known and known.positions[-1] >= _LEAST_ENTRIES:
            Rewriter.replace_op(op, [], [block.insert_arg(op.result.type, len(signature.operands))])
            copy = replace(source, name=f"{source.name} copy {len(lifted)}", type=type)
            signature = replace(signature, operands=(*signature.operands, copy))
            lifted.append((number, type))
    if lifted:
        function.attributes[SIGNATURE_ATTRIBUTE] = StringAttr(signature.to_text())
        function.function_type = FunctionType.from_lists(block.arg_types, function.function_type.outputs.data)
    return lifted


def _copied_argument(op: teal.ComputeOp) -> int | None:
    """Of a temporary that differs from it only in its format and the widths of its indices."""
    access = op.yielded.value.owner
    if not isinstance(access, teal.AccessOp) or not isinstance(access.tensor, BlockArgument):
        return None
    own, source = tensor_type_of(op.result.type), tensor_type_of(access.tensor.type)
    is_alike = (own.dtype, repr(own.fill)) == (source.dtype, repr(source.fill))
    is_whole = tuple(access.subscripts) == op.body.block.args and not access.outside
    is_returned = any(isinstance(use.operation, func.ReturnOp) for use in op.result.uses)
    is_copy = own.is_sparse and source.is_sparse and own.format != source.format and is_alike and is_whole
    return access.tensor.index if is_copy and not is_returned else None
