"""Builds the typed terms of the reductions that programs name, and of scatters."""

from collections.abc import Mapping, Sequence

from teal_xdsl.core import selecting
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators import OPERATORS, REDUCTIONS, Promotion
from teal_xdsl.core.terms import ExtentValue, Index, Literal, Term, apply, cast, identity
from teal_xdsl.errors import Location
from teal_xdsl.language import operations, syntax
from teal_xdsl.language.diagnostics import Mistake
from teal_xdsl.language.promotion import Value, common_dtype, convert, counting


def reduction(name: str, bound: tuple[Index, ...], body: Value, limits: Sequence[Term], at: Location) -> Term:
    """Only the coordinates at which all `limits` hold take part."""
    if name in ("argmin", "argmax"):
        return _position(name, bound, convert(body, body.dtype), limits, at)
    if name == "mean":
        dtype = DType.F64 if body.dtype.is_exact else body.dtype
        total = reduction("sum", bound, convert(body, dtype), limits, at)
        counts: list[Term] = [ExtentValue(index.extent) for index in bound]
        if limits:
            counts = [reduction("sum", bound, Literal(1, DType.I64), limits, at)]
        return apply("div", total, apply("mul", *(cast(each, dtype) for each in counts)), location=at)
    operator = REDUCTIONS[name]
    if operator.promotion is Promotion.LOGICAL:
        dtype = DType.BOOL
    else:
        dtype = body.dtype if operator.is_idempotent else counting(body.dtype)
    name, term = _on(dtype, operator.name, at), convert(body, dtype)
    if limits:
        term = apply("where", apply("and", *limits), term, identity(name, dtype), location=at)
    return operations.reduce(name, bound, term, at)


def _on(dtype: DType, operator: str, at: Location) -> str:
    name = (dtype is DType.BOOL and OPERATORS[operator].on_bools) or operator
    if not OPERATORS[name].accepts(dtype):
        raise Mistake(at, f"{operator} is not defined on {dtype}")
    return name


def _position(name: str, bound: tuple[Index, ...], body: Term, limits: Sequence[Term], at: Location) -> Term:
    if len(bound) != 1 or limits:
        raise Mistake(at, f"{name} takes one index over its whole extent, as in {name}(j, A(i,j))")
    if body.dtype.kind == "c":
        raise Mistake(
            at, f"{name} expects real operands, found {body.dtype}; take real(...) or abs(...) first"
        )
    return selecting.position_of_extreme("highest" if name == "argmax" else "lowest", bound[0], body)


def scattered(
    update: str | None,
    bound: Sequence[Index],
    picked: Mapping[Index, Term],
    value: Value,
    old: Value | None,
    at: Location,
) -> Term:
    """With an old value but no update, it is a step of a recurrence, which leaves other entries alone."""
    name = syntax.UPDATES[update or "+="]
    dtype = common_dtype(value, *filter(None, [old]))
    dtype = dtype if OPERATORS[name].is_idempotent else counting(dtype)
    name, term = _on(dtype, name, at), convert(value, dtype)
    new = selecting.scatter(name, bound, picked, apply("neg", term) if update == "-=" else term)
    if old is None:
        return new
    if update:
        return apply(name, convert(old, dtype), new, location=at)
    return selecting.overwritten(convert(old, dtype), bound, picked, term)
