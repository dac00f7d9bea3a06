"""A Python integer takes the dtype of what it meets. As in NumPy, it is an error if it does not fit."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.terms import Access, Apply, Literal, Program, Term, apply


@dataclass(frozen=True)
class Narrowing:
    """A value computed from Python integers alone, and the dtype that the program gives it."""

    term: Term
    dtype: DType

    @property
    def operand(self) -> str:
        return self.term.accesses[0].variable.name

    def misfit(self, scalars: Mapping[str, Scalar]) -> Scalar | None:
        """The value, if the dtype cannot hold it."""

        def fold(term: Term) -> Term:
            if isinstance(term, Access):
                return Literal(scalars[term.variable.name], term.dtype)
            return apply(term.operator, *term.operands, dtype=term.dtype) if isinstance(term, Apply) else term

        folded = self.term.rewrite(fold)
        assert isinstance(folded, Literal)
        return None if self.dtype.cast(folded.value) == folded.value else folded.value


def find_narrowings(program: Program, weak: Set[str]) -> tuple[Narrowing, ...]:
    def is_weak_integer(term: Term) -> bool:
        is_known = (
            term.variable.name in weak if isinstance(term, Access) else isinstance(term, Apply | Literal)
        )
        return is_known and term.dtype in (DType.I64, DType.U64)

    found: list[Narrowing] = []
    for statement in program.statements if weak else ():
        for term in statement.body.walk():
            if not (isinstance(term, Apply) and term.operator == "cast" and term.dtype.is_integer):
                continue
            (operand,) = term.operands
            # Comparing signed with unsigned integers wraps on purpose, but never a bare operand.
            may_wrap = term.dtype.bits == 64 and not isinstance(operand, Access)
            if not may_wrap and all(map(is_weak_integer, operand.walk())) and operand.accesses:
                found.append(Narrowing(operand, term.dtype))
    return tuple(dict.fromkeys(found))
