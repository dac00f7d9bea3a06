"""Terms as numbers, so that code which builds one reads like its formula: `1 / (1 + (-x).apply("exp"))`."""

from typing import Self

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.operators.numbers import Number
from teal_xdsl.core.terms import Literal, Term, apply, cast, is_applied
from teal_xdsl.errors import TealError


class Entry(Number):
    def __init__(self, term: Term) -> None:
        self.term, self.dtype = term, term.dtype

    def apply(self, operator: str, *others: Self | Scalar) -> Self:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Where an operator is not defined, it is what it comes to there: `add` is `or` among bools."""
        entry, terms = OPERATORS[operator], [self.term, *(self.alike(each).term for each in others)]
        dtype = terms[-1].dtype
        if dtype.kind in entry.unchanged_on:
            return self
        if entry.gives and (constant := dtype.among(entry.constant_on)) is not None:
            return self.constant(constant, entry.gives(dtype))
        if dtype is DType.BOOL and (on_bools := entry.on_bools or _ON_BOOLS.get(operator)):
            return type(self)(apply(on_bools, *terms))
        if not entry.accepts(dtype):
            raise TealError(f"{operator} is not defined on {dtype}")
        if operator == "mul":
            terms = [
                part for term in terms for part in (term.children if is_applied(term, "mul") else [term])
            ]
        return type(self)(apply(operator, *terms))

    def constant(self, value: Scalar, dtype: DType | None = None) -> Self:
        return type(self)(Literal(value, dtype or self.dtype))

    def to(self, dtype: DType) -> Self:
        return type(self)(cast(self.term, dtype))

    def __sub__(self, other: Self | Scalar) -> Self:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self + -self.alike(other)


_ON_BOOLS = {"add": "or", "mul": "and"}
