"""The format and fill of a target for which the program states none."""

from collections.abc import Sequence
from dataclasses import replace

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.core.formats import Format
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.support import Masked, Present, Support, SupportAnalysis
from teal_xdsl.core.terms import Access, Apply, Index, IndexValue, Literal, Reduce, Term


class _AssumingEntries(SupportAnalysis):
    """The maximum of unstored zeros is 0 unless there are none at all, which no default need allow for."""

    def of_reduction(self, reduction: Reduce) -> Support:
        body = self.of(reduction.body)
        if (
            OPERATORS[reduction.operator].is_idempotent
            and body.is_sparse
            and isinstance(body.background, Literal)
        ):
            value = replace(reduction, body=Masked(body.value, body.mask, body.background))
            return Support(value, body.background, Present(value), True)
        return super().of_reduction(reduction)


def default_fill(body: Term) -> Scalar:
    """What the expression gives on its operands' fills, else 0."""
    support = _AssumingEntries(has_sparse_operand=True).of(body)
    return support.background.value if support.is_sparse and isinstance(support.background, Literal) else 0


def default_format(indices: Sequence[Index], body: Term) -> Format:
    """Sparse where a SciPy user expects it: where the operands' structure carries over to the result."""
    order = len(indices)
    formats = [access.variable.type.format for access in body.accesses if access.variable.type.is_sparse]
    support = _AssumingEntries(has_sparse_operand=True).of(body)
    if not (order and formats and isinstance(support.background, Literal) and _is_structured(support.mask)):
        return Format.dense(order)
    has_dense_level = any(not level.kind.is_walked for format in formats for level in format.levels)
    return Format.of("ds" if order == 2 and has_dense_level else "s" * order)


def _is_structured(
    mask: Term, reduced: frozenset[Index] = frozenset(), linked: Sequence[Access] = ()
) -> bool:
    match mask:
        case Apply("and", parts):
            factors = [part.of for part in parts if isinstance(part, Present) and isinstance(part.of, Access)]
            return any(_is_structured(part, reduced, [*linked, *factors]) for part in parts)
        case Apply("or", parts):
            return all(_is_structured(part, reduced, linked) for part in parts)
        case Apply("eq", (IndexValue(), IndexValue())):
            return not mask.indices & reduced
        case Present(Reduce(_, bound, body)):
            return _is_structured(body.children[1], reduced | set(bound), linked)
        case Present(Access() as access):
            return _survives(access, reduced, linked)
        case _:
            return False


def _survives(access: Access, reduced: frozenset[Index], factors: Sequence[Access]) -> bool:
    """Summing over the rows of a matrix leaves few zeros, unless another sparse factor picks among them."""
    if not access.indices & reduced:
        return bool(access.indices)
    chain = {access}
    while (
        partners := {f for f in factors if any(f.indices & each.indices & reduced for each in chain)} - chain
    ):
        chain |= partners
    free = frozenset[Index]().union(*(each.indices for each in chain)) - reduced
    return len(free) >= 2 or (bool(free) and any(len(each.subscripts) == 1 for each in chain))
