"""The loops, subscripts and reductions of a structured linalg op, as parts of terms."""

from collections.abc import Collection, Sequence

from xdsl.dialects.builtin import TensorType
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
)
from xdsl.utils.hints import isa

from teal_xdsl.core import terms
from teal_xdsl.core.extents import Extent
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.terms import Index, Subscript, Term
from teal_xdsl.ir.analysis import error_at

_INDEX_NAMES = "ijklmn"


def indices_over(extents: Sequence[Extent]) -> tuple[Index, ...]:
    return tuple(Index(_INDEX_NAMES[n : n + 1] or f"i{n}", extent) for n, extent in enumerate(extents))


def static_shape(value: SSAValue) -> tuple[int, ...]:
    return value.type.get_shape() if isa(value.type, TensorType) else ()


def maps_of(op: Operation) -> list[AffineMap]:
    if isinstance(op, LinalgStructuredOperation):
        return [each.data for each in op.get_indexing_maps()]
    if not isinstance(op, linalg.ReduceOp | linalg.BroadcastOp):
        raise error_at(op, f"{op.name} has no counterpart in TEAL")
    whole = AffineMap.identity(max(len(static_shape(each)) for each in op.operands))
    part = whole.drop_results([n in op.dimensions.get_values() for n in range(whole.num_dims)])
    return [whole, part] if isinstance(op, linalg.ReduceOp) else [part, whole]


def subscript_of(op: Operation, result: AffineExpr, indices: Sequence[Index]) -> Subscript:
    for part in result.dfs():
        is_linear = isinstance(part, AffineBinaryOpExpr) and part.kind in (
            AffineBinaryOpKind.Add,
            AffineBinaryOpKind.Mul,
        )
        if not is_linear and not isinstance(part, AffineDimExpr | AffineConstantExpr):
            raise error_at(op, f"expected a sum of constant multiples of indices, but found {result}")
    origin = result.eval([0] * len(indices), [])
    slopes = ((index, result.eval([each is index for each in indices], []) - origin) for index in indices)
    return Subscript(tuple(pair for pair in slopes if pair[1]), origin)


def _parts(term: Term, operator: str) -> list[Term]:
    is_chain = isinstance(term, terms.Apply) and term.operator == operator
    return [part for child in term.children for part in _parts(child, operator)] if is_chain else [term]


def loops_of(
    op: Operation, maps: Sequence[AffineMap], shapes: Sequence[Sequence[Extent]]
) -> tuple[Index, ...]:
    """Each takes its extent from the first dimension that it subscripts by itself."""
    extents: dict[int, Extent] = {}
    for each, shape in zip(maps, shapes, strict=True):
        for result, extent in zip(each.results, shape, strict=True):
            if isinstance(result, AffineDimExpr):
                extents.setdefault(result.position, extent)
    if any(each.num_dims != len(extents) or each.num_symbols for each in maps):
        raise error_at(op, "expected no symbols, and each loop to be by itself a subscript of some operand")
    return indices_over([extents[n] for n in range(len(extents))])


def _as_extreme(value: Term) -> Term:
    """`where(a < b, a, b)` is how people write a minimum."""
    match value:
        case terms.Apply("where", (terms.Apply("lt" | "le" | "gt" | "ge" as test, compared), *chosen)):
            if tuple(chosen) in (compared, compared[::-1]):
                is_least = (test[0] == "l") == (tuple(chosen) == compared)
                return terms.apply("minimum" if is_least else "maximum", *chosen)
        case _:
            pass
    return value


def as_reduction(
    op: Operation,
    value: Term,
    bound: tuple[Index, ...],
    initial: Term,
    old: Term,
    accumulators: Collection[Term],
    present: Term | None = None,
) -> Term:
    """`value` is what the body makes of `old`, one of the accumulators, which starts as `initial`."""
    value = _as_extreme(value)
    if isinstance(value, terms.Apply) and OPERATORS[operator := value.operator].identity:
        parts = _parts(value, operator)
        others = [part for part in parts if not set(part.accesses) & set(accumulators)]
        if len(others) == len(parts) - 1 and old in parts:
            body = terms.apply(operator, *others)
            if present is not None:
                body = terms.apply("where", present, body, terms.identity(operator, body.dtype))
            total = terms.Reduce(operator, bound, body)
            is_neutral = terms.same_value(initial, terms.identity(operator, value.dtype))
            return total if is_neutral else terms.apply(operator, initial, total)
    raise error_at(
        op, "expected a reduction to combine its output once, by +, *, minimum, maximum, and or or"
    )
