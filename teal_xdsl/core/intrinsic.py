"""Intrinsics: instructions that do a small tensor program at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.terms import Access, Apply, Index, Reduce, Statement, Term, Variable

__all__ = ["Intrinsic"]


@dataclass(frozen=True)
class Intrinsic:
    name: str
    program: str
    """One TEAL statement on dense tensors whose dtypes and extents are all declared."""
    features: tuple[str, ...]
    """The CPU features that it needs, in LLVM's spelling."""
    replacement: str
    """MLIR text that defines `func.func private @NAME`, which takes the operands in order of use and gives
    the result, each as one vector in row-major order."""


@dataclass(frozen=True)
class Tile:
    """What an intrinsic computes, once its program is checked."""

    intrinsic: Intrinsic
    operands: tuple[Variable, ...]
    statement: Statement

    @property
    def reduced(self) -> tuple[Index, ...]:
        return self.statement.body.bound if isinstance(self.statement.body, Reduce) else ()

    @property
    def kind(self) -> str:
        """As in `loop.update`."""
        return self.statement.body.operator if isinstance(self.statement.body, Reduce) else "assign"

    def matches(self, term: Term) -> Iterator[dict[Access, Access]]:
        """Each way to read a term as the tile's body: what its accesses stand for, subscripts aside."""
        body = self.statement.body
        return _match([body.body if isinstance(body, Reduce) else body], [term], {})


def _match(
    patterns: list[Term], terms: list[Term], found: dict[Access, Access]
) -> Iterator[dict[Access, Access]]:
    if not patterns:
        yield found
        return
    (pattern, *other_patterns), (term, *other_terms) = patterns, terms
    if pattern.dtype is not term.dtype:
        return
    match pattern, term:
        case Access(), Access() if found.get(pattern, term) == term and term.outside is None:
            yield from _match(other_patterns, other_terms, found | {pattern: term})
        case Apply(operator, parts), Apply() if term.operator == operator and len(term.operands) == len(
            parts
        ):
            commutes = OPERATORS[operator].identity and len(parts) <= 4
            for operands in permutations(term.operands) if commutes else [term.operands]:
                yield from _match([*parts, *other_patterns], [*operands, *other_terms], found)
        case _ if pattern == term and not pattern.accesses:
            yield from _match(other_patterns, other_terms, found)
        case _:
            pass
