"""Turns the right side of one checked statement into a typed term."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from teal_xdsl.core import terms
from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.selecting import is_stored
from teal_xdsl.language import operations, reductions, syntax
from teal_xdsl.language.diagnostics import Mistake, abridge
from teal_xdsl.language.extents import StatementExtents
from teal_xdsl.language.printing import spell
from teal_xdsl.language.promotion import Value, Weak, convert, counting


@dataclass(frozen=True)
class Binding:
    """What a tensor's name stands for at some point in a program."""

    variable: terms.Variable
    outside: Scalar
    is_weak: bool = False
    has_fill: bool = False
    """Whether it declares one, which a subscript from data then reads too."""
    is_operand: bool = False


class TermBuilder:
    def __init__(
        self, tensors: Mapping[str, Binding], extents: StatementExtents, free: Iterable[str]
    ) -> None:
        self._tensors = tensors
        self._extents = extents
        self._scope = {name: terms.Index(name, extents.of(name).extent) for name in free}
        self._taken = set(self._scope)
        self._accumulator: DType | None = None
        self._summed_dtypes: set[DType] = set()
        self._in_subscript: bool = False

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
            case syntax.ExtentOf(index=index):
                return Weak(terms.ExtentValue(self._extents.of(index).extent, location=at), at)
            case syntax.Access():
                return self._read(expression)
            case syntax.Reduction():
                return self._reduction(expression)
            case syntax.Scatter():
                return self._scatter(expression)
            case syntax.Operation(operator="stored", operands=(operand,)):
                return self._stored(operand)
            case _:
                assert isinstance(expression, syntax.Operation)
                values = [self._value(operand) for operand in expression.operands]
                return operations.operate(expression.operator, values, at, expression.subtracted)

    def _read(self, access: syntax.Access) -> Value:
        term = self._access(access)
        if self._tensors[access.tensor].is_weak:
            return Weak(term, access.location)
        # Narrow integers would wrap in the arithmetic of a subscript.
        return terms.cast(term, DType.I64) if self._in_subscript and term.dtype.is_integer else term

    def _access(self, access: syntax.Access) -> terms.Access:
        binding = self._tensors[access.tensor]
        subscripts = tuple(self._subscript(each, access.tensor) for each in access.subscripts)
        is_checked = not binding.has_fill
        stays_inside = all(
            written.alone
            or written.is_constant
            or (access.tensor, n, written) in self._extents.inside
            or (is_checked and subscript.value.accesses)
            for n, (written, subscript) in enumerate(zip(access.subscripts, subscripts, strict=True))
        )
        outside = None if stays_inside else terms.Literal(binding.outside, binding.variable.type.dtype)
        return terms.Access(binding.variable, subscripts, outside, location=access.location)

    def _subscript(self, written: syntax.Subscript, tensor: str) -> terms.Subscript:
        if not written.computed:
            pairs = tuple((self._scope[name], factor) for name, factor in written.coefficients)
            return terms.Subscript(pairs, written.constant)
        subscript = terms.Subscript.of_value(self._coordinate(written.computed, f"a subscript of {tensor}"))
        return terms.Subscript.within(subscript.alone) if subscript.alone else subscript

    def _coordinate(self, expression: syntax.Expression, role: str) -> terms.Term:
        was_in_subscript, self._in_subscript = self._in_subscript, True
        value = self._value(expression)
        self._in_subscript = was_in_subscript
        if not value.dtype.is_integer:
            found = f"{abridge(spell(expression))} is {value.dtype}"
            raise Mistake(
                expression.location, f"{role} must be an integer, but {found}; cast it with i64(...)"
            )
        return convert(value, DType.I64)

    def _stored(self, operand: syntax.Expression) -> terms.Term:
        if not (isinstance(operand, syntax.Access) and self._tensors[operand.tensor].is_operand):
            message = "stored takes an entry of an operand that has not been assigned, as in stored(A(i,j))"
            raise Mistake(operand.location, message)
        return is_stored(self._access(operand))

    @contextmanager
    def _binding(self, names: Iterable[str]) -> Generator[tuple[terms.Index, ...]]:
        outer = self._scope, self._taken, self._in_subscript
        self._scope, self._taken, self._in_subscript = dict(self._scope), set(self._taken), False
        yield tuple(map(self._bind, names))
        self._scope, self._taken, self._in_subscript = outer

    def _reduction(self, reduction: syntax.Reduction) -> terms.Term:
        with self._binding(reduction.bound) as bound:
            body = self._value(reduction.body)
            limits = [convert(self._value(limit), DType.BOOL) for limit in reduction.limits]
        if reduction.is_implicit:
            self._summed_dtypes.add(body.dtype)
            body = convert(body, self._accumulator or body.dtype)
            return operations.reduce("add", bound, body, reduction.location)
        return reductions.reduction(reduction.name, bound, body, limits, reduction.location)

    def _scatter(self, scatter: syntax.Scatter) -> terms.Term:
        with self._binding(scatter.bound) as bound:
            role = "a subscript of the target"
            picked = {self._scope[index]: self._coordinate(each, role) for index, each in scatter.picked}
            value = self._value(scatter.value)
        old = scatter.old and self._value(scatter.old)
        return reductions.scattered(scatter.update, bound, picked, value, old, scatter.location)

    def _bind(self, name: str) -> terms.Index:
        """An index that hides another gets primes."""
        fresh = name
        while fresh in self._taken:
            fresh += "'"
        self._taken.add(fresh)
        self._scope[name] = terms.Index(fresh, self._extents.of(name).extent)
        return self._scope[name]
