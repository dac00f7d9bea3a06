"""A program that is linear in a vector, as a sum of products, from which related programs follow.

y(i) = A(i,j) * x(j)   has the adjoint   y(j) = x(i) * conj(A(i,j))
                       and, for many vectors,   y(i,c) = x(j,c) * A(i,j)
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from teal_xdsl.core.terms import Access, Apply, Index, Literal, Program, Reduce, Term
from teal_xdsl.driver.programs import Tree
from teal_xdsl.language import building as build
from teal_xdsl.language.syntax import Expression
from teal_xdsl.runtime.tensors.numbers import is_lower_kind

VECTOR, RESULT = "x", "y"
_MAX_PRODUCTS = 16
_ROW = 0


@dataclass(frozen=True)
class Factor:
    source: str | Literal
    """An operand's name, or a number."""
    indices: tuple[int, ...]
    """`_ROW` is the result's index. Each other number is an index that a sum binds."""
    is_complex: bool


Product = tuple[Factor, ...]


class _NotASumOfProductsError(Exception):
    pass


@dataclass(frozen=True)
class LinearForm:
    products: tuple[tuple[int, Product], ...]
    """Each has the index at which it reads the vector, and its other factors."""

    @staticmethod
    def of(program: Program, vector: str) -> "LinearForm | None":
        """None unless it is one statement, made of sums and products of accesses with plain subscripts."""
        if len(program.statements) != 1 or program.beyond_formulas:
            return None
        (statement,) = program.statements
        try:
            expanded = _expand(statement.body, {statement.indices[0]: _ROW}, itertools.count(_ROW + 1))
        except _NotASumOfProductsError:
            return None
        products: list[tuple[int, Product]] = []
        for product in expanded:
            reads = [factor for factor in product if factor.source == vector]
            if len(reads) != 1:
                return None
            products.append((reads[0].indices[0], tuple(each for each in product if each is not reads[0])))
        return LinearForm(tuple(products))

    def program(self, *, is_adjoint: bool, has_columns: bool) -> tuple[Tree, dict[str, str | Literal]] | None:
        """With what each operand but `VECTOR` stands for. None if nothing tells the result's extent."""
        names: dict[str | Literal, str] = {}
        terms: list[Expression] = []
        column, is_sized = ["c"] if has_columns else [], False
        for number, (read, factors) in enumerate(self.products):
            written, read = (read, _ROW) if is_adjoint else (_ROW, read)
            # Each product has summed indices of its own, so that its implicit sums cover it alone.
            used = [read, *(index for factor in factors for index in factor.indices)]
            indices = {index: "i" if index == written else f"j{number}_{index}" for index in used}
            is_sized |= written in used
            parts: list[Expression] = [build.access(VECTOR, indices[read], *column)]
            for factor in factors:
                name = names.setdefault(factor.source, f"a{len(names)}")
                access = build.access(name, *(indices[index] for index in factor.indices))
                parts.append(build.apply("conj", access) if is_adjoint and factor.is_complex else access)
            terms.append(build.chain("mul", parts))
        if not is_sized:
            return None
        statement = build.assign(build.access(RESULT, "i", *column), build.chain("add", terms))
        return Tree(statement), {name: origin for origin, name in names.items()}


def _expand(term: Term, numbers: Mapping[Index, int], fresh: Iterator[int]) -> list[Product]:
    is_complex, is_exact = term.dtype.kind == "c", term.dtype.is_exact
    match term:
        case Literal():
            return [(Factor(term, (), is_complex),)]
        case Access(variable, subscripts) if all(each.alone for each in subscripts):
            return [
                (Factor(variable.name, tuple(numbers[each.indices[0]] for each in subscripts), is_complex),)
            ]
        case Apply("cast", (operand,)) if not is_exact and not is_lower_kind(term.dtype, operand.dtype):
            return _expand(operand, numbers, fresh)
        case Apply("add" | "sub" | "neg" | "mul") if not is_exact:
            return _combine(term, [_expand(operand, numbers, fresh) for operand in term.operands])
        case Reduce("add", bound, body) if not is_exact:
            own = dict(zip(bound, fresh, strict=False))
            products = _expand(body, {**numbers, **own}, fresh)
            if all(
                set(own.values()) <= {n for each in product for n in each.indices} for product in products
            ):
                return products
        case _:
            pass
    raise _NotASumOfProductsError


def _combine(term: Apply, operands: Sequence[list[Product]]) -> list[Product]:
    if (math.prod if term.operator == "mul" else sum)(map(len, operands)) > _MAX_PRODUCTS:
        raise _NotASumOfProductsError
    if term.operator == "mul":
        return [sum(choice, ()) for choice in itertools.product(*operands)]
    *others, last = operands
    if term.operator != "add":
        last = [(*product, Factor(Literal(-1, term.dtype), (), is_complex=False)) for product in last]
    return [*itertools.chain(*others), *last]
