"""What upstream's sparsifier can compile, and compiles to the answer that TEAL means.

It visits the stored entries alone, so a body must give 0 without them, and a reduction must ignore zeros.
"""

from teal_xdsl.errors import Location, TealError
from teal_xdsl.model import terms
from teal_xdsl.model.terms import Term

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
