"""What upstream's sparsifier can compile, and compiles to the answer that TEAL means.

It visits the stored entries alone, so a body must give 0 without them, and a reduction must ignore zeros.
"""

from collections.abc import Sequence
from itertools import combinations

from teal_xdsl.core import terms
from teal_xdsl.core.terms import Index, Term, Variable
from teal_xdsl.errors import Location, TealError

_KEEP_ZERO = ("add", "mul", "neg", "and", "or", "abs", "ceil", "floor", "sqrt", "sin", "tanh")


def located(location: Location | None, message: str) -> TealError:
    return TealError(f"{location}: error: {message}" if location else message)


def refusal(location: Location | None, what: str) -> TealError:
    return located(location, f"upstream's sparsifier cannot express {what}")


def is_sparse(term: Term) -> bool:
    return any(access.variable.type.is_sparse for access in term.accesses)


def check_scope(body: Term, reduction: str | None, location: Location | None) -> None:
    """The body has no reductions of its own."""
    if reduction not in (None, "add", "or") and is_sparse(body):
        raise refusal(location, f"a reduction by {reduction} over the unstored entries of a sparse tensor")
    for term in body.walk():
        if what := _obstacle(term):
            raise refusal(term.location or location, what)
    for access in filter(is_sparse, body.accesses):
        if loose := [index.name for index in access.indices if not _is_spanned(body, index)]:
            raise refusal(
                location, f"a term that is broadcast along {min(loose)} and added to a sparse tensor"
            )


def _is_spanned(term: Term, index: Index) -> bool:
    """Whether each summand has a tensor to take the loop's range from. Without one, upstream crashes."""
    if isinstance(term, terms.Access):
        return index in term.indices
    is_union = isinstance(term, terms.Apply) and term.operator in ("add", "or") and is_sparse(term)
    return (all if is_union else any)(_is_spanned(child, index) for child in term.children)


def check_order(target: Variable, indices: Sequence[Index], body: Term, location: Location | None) -> None:
    """It builds a sparse result a fiber at a time, so the loops over the fibers must be the outermost.

    It transposes an operand that conflicts with another, but that code crashes if they are the same.
    """
    outer = {indices[each] for each in target.type.format.dimensions[:-1] if target.type.is_sparse}
    nestings: set[tuple[str, Index | None, Index | None]] = set()
    for access in filter(is_sparse, body.accesses):
        name, dimensions = access.variable.name, dict.fromkeys(access.variable.type.format.dimensions)
        for first, later in combinations([access.subscripts[each].alone for each in dimensions], 2):
            if first not in indices and later in outer:
                raise refusal(location, f"a sparse result in another order than {name} is stored in")
            if (name, later, first) in nestings:
                raise refusal(location, f"the sparse tensor {name} beside its own transpose")
            nestings.add((name, first, later))


def _obstacle(term: Term) -> str | None:
    match term:
        case terms.Access(variable, _, outside) if outside is not None:
            return f"a subscript that may lie outside {variable.name}"
        case terms.Access(variable, subscripts) if variable.type.is_sparse:
            is_plain = len({each.alone for each in subscripts} - {None}) == len(subscripts)
            return None if is_plain else f"a diagonal, slice or window of the sparse tensor {variable.name}"
        case terms.Apply(operator, operands) if is_sparse(term):
            if any(each.dtype.kind == "c" for each in (term, *operands)):
                return "arithmetic on a complex sparse tensor"
            if (
                operator == "div"
                and isinstance(divisor := operands[1], terms.Literal)
                and abs(divisor.value) > 0
            ):
                return None
            if (
                operator == "cast"
                and term.dtype.kind != "b"
                and (operands[0].dtype.is_exact or not term.dtype.is_exact)
            ):
                return None
            return None if operator in _KEEP_ZERO else f"the operator {operator} on a sparse tensor"
        case _:
            return None
