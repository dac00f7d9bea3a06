"""Turns the right side of one checked statement into a typed term."""

from collections.abc import Mapping
from dataclasses import dataclass

from teal_xdsl.core import terms
from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.operators import REDUCTIONS, Promotion
from teal_xdsl.language import operations, syntax
from teal_xdsl.language.extents import StatementExtents
from teal_xdsl.language.promotion import Value, Weak, convert, counting


@dataclass(frozen=True)
class Binding:
    """What a tensor's name stands for at some point in a program."""

    variable: terms.Variable
    outside: Scalar
    is_weak: bool = False


class TermBuilder:
    def __init__(
        self, tensors: Mapping[str, Binding], extents: StatementExtents, target: syntax.Access
    ) -> None:
        self._tensors = tensors
        self._extents = extents
        self._scope = {name: terms.Index(name, extents.of(name).extent) for name in target.indices}
        self._taken = set(self._scope)
        self._accumulator: DType | None = None
        self._summed_dtypes: set[DType] = set()
        self.indices = tuple(self._scope.values())

    def right_side(self, expression: syntax.Expression) -> Value:
        """Implicit sums accumulate in the dtype of the whole, which a first pass without them finds."""
        value = self._value(expression)
        self._accumulator = counting(value.dtype)
        return value if self._summed_dtypes <= {self._accumulator} else self._value(expression)

    def _value(self, expression: syntax.Expression) -> Value:
        at = expression.location
        match expression:
            case syntax.Constant(value=value):
                return Weak(value, at)
            case syntax.IndexValue(index=index):
                return terms.IndexValue(terms.Subscript.of(self._scope[index]), location=at)
            case syntax.Access():
                return self._access(expression)
            case syntax.Reduction():
                return self._reduction(expression)
            case _:
                assert isinstance(expression, syntax.Operation)
                values = [self._value(operand) for operand in expression.operands]
                return operations.operate(expression.operator, values, at, expression.subtracted)

    def _access(self, access: syntax.Access) -> Value:
        binding = self._tensors[access.tensor]
        subscripts = tuple(
            terms.Subscript(
                tuple((self._scope[name], factor) for name, factor in each.coefficients), each.constant
            )
            for each in access.subscripts
        )
        stays_inside = all(
            each.alone or not each.coefficients or (access.tensor, n, each) in self._extents.inside
            for n, each in enumerate(access.subscripts)
        )
        outside = None if stays_inside else terms.Literal(binding.outside, binding.variable.type.dtype)
        term = terms.Access(binding.variable, subscripts, outside, location=access.location)
        return Weak(term, access.location) if binding.is_weak else term

    def _reduction(self, reduction: syntax.Reduction) -> terms.Term:
        outer_scope, outer_taken = self._scope, self._taken
        self._scope, self._taken = dict(outer_scope), set(outer_taken)
        bound = tuple(map(self._bind, reduction.bound))
        body = self._value(reduction.body)
        self._scope, self._taken = outer_scope, outer_taken

        operator = REDUCTIONS[reduction.name]
        if reduction.is_implicit:
            self._summed_dtypes.add(body.dtype)
            dtype = self._accumulator or body.dtype
        elif operator.promotion is Promotion.LOGICAL:
            dtype = DType.BOOL
        else:
            dtype = body.dtype if operator.is_idempotent else counting(body.dtype)
        return operations.reduce(operator.name, bound, convert(body, dtype), reduction.location)

    def _bind(self, name: str) -> terms.Index:
        """An index that hides another gets primes."""
        fresh = name
        while fresh in self._taken:
            fresh += "'"
        self._taken.add(fresh)
        self._scope[name] = terms.Index(fresh, self._extents.of(name).extent)
        return self._scope[name]
