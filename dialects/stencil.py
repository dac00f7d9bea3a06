"""A dialect with one op, a stencil, and its lowering to the teal dialect.

    grid.stencil %x offsets [[-1], [1]] weights [-0.5, 0.5]
    becomes   y(i) = -0.5 * x(i - 1) + 0.5 * x(i + 1)

The lowering says only what to compute. Loops, sparse formats, vectors and threads are left to TEAL's passes.
The dialect is called `grid`, since xDSL has taken the name `stencil`.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, FloatAttr, IntegerAttr, ModuleOp, TensorType
from xdsl.ir import Dialect, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def, result_def, traits_def
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from teal_xdsl.dialects import teal
from teal_xdsl.plugin import Builder, apply_patterns, tensor_type_of


def expect(holds: object, message: str) -> None:
    if not holds:
        raise VerifyException(message)


@irdl_op_definition
class StencilOp(IRDLOperation):
    """For each entry, a weighted sum of its neighbours. Neighbours outside the tensor count as 0.

    %y = grid.stencil %x offsets [[-1], [0], [1]] weights [1.0, -2.0, 1.0] : tensor<?xf64> -> tensor<?xf64>
    """

    name = "grid.stencil"
    input = operand_def(TensorType)
    offsets = prop_def(ArrayAttr[ArrayAttr[IntegerAttr]])
    weights = prop_def(ArrayAttr[FloatAttr])
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = (
        "$input `offsets` $offsets `weights` $weights attr-dict `:` type($input) `->` type($result)"
    )

    def verify_(self) -> None:
        input, result = tensor_type_of(self.input.type), tensor_type_of(self.result.type)
        expect(input.order and input.dtype.kind == "f", "expected a tensor of floats, of order 1 or more")
        expect((result.dtype, result.order) == (input.dtype, input.order), "expected a result like the input")
        expect(len(self.offsets) == len(self.weights) > 0, "expected offsets, and a weight for each")
        expect(
            all(len(each) == input.order for each in self.offsets),
            f"expected offsets of length {input.order}",
        )


Grid = Dialect("grid", [StencilOp])


class StencilToCompute(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: StencilOp, rewriter: PatternRewriter) -> None:
        build, type = Builder(rewriter), tensor_type_of(op.input.type)
        extents = [build.value(teal.ExtentOp(op.input, dimension)) for dimension in range(type.order)]
        compute = teal.ComputeOp("stencil", [f"i{n}" for n in range(type.order)], extents, op.result.type)
        with build.inside(compute) as indices:
            zero = build.value(teal.ConstantOp(0, type.dtype))
            terms: list[SSAValue] = []
            for offset, weight in zip(op.offsets, op.weights, strict=True):
                subscripts = [
                    build.add(i, shift.value.data) for i, shift in zip(indices, offset, strict=True)
                ]
                neighbour = build.value(teal.AccessOp(op.input, subscripts, outside=zero))
                factor = build.value(teal.ConstantOp(weight.value.data, type.dtype))
                terms.append(build.value(teal.ApplyOp("mul", [factor, neighbour], zero.type)))
            total = build.value(teal.ApplyOp("add", terms, zero.type)) if terms[1:] else terms[0]
            build.insert(teal.YieldOp(total))
        rewriter.replace(op, [], [compute.result])


@dataclass(frozen=True)
class GridToTeal(ModulePass):
    """Lower each stencil to a statement of the teal dialect."""

    name = "grid-to-teal"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, StencilToCompute())
