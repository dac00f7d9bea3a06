"""Operators as IR: the `Register` that their lowerings are written against."""

# A number is only ever combined with others of its own class.
# pyright: reportIncompatibleMethodOverride=false

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

from xdsl.dialects import complex, math, scf
from xdsl.dialects.builtin import ComplexType, FloatAttr, VectorType, i1
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.operators.definition import Lowering
from teal_xdsl.core.operators.numbers import Register
from teal_xdsl.dialects import arith, teal, vector
from teal_xdsl.dialects.types import register_type
from teal_xdsl.ir.builder import Builder, constant_value
from teal_xdsl.ir.functions import call_for

_OPS: dict[str, Callable[..., Operation]] = {
    op.name: op for op in (*arith.Arith.operations, *math.Math.operations)
}


def _negate(build: Builder, condition: SSAValue, true: SSAValue) -> SSAValue:
    return build.negate(condition)


_FOLDING: dict[str, Callable[..., SSAValue]] = {
    "arith.addi": Builder.add,
    "arith.subi": Builder.sub,
    "arith.muli": Builder.mul,
    "arith.select": Builder.select,
}
_FOLDING_ON_BOOLS: dict[str, Callable[..., SSAValue]] = {
    "arith.andi": Builder.all,
    "arith.ori": Builder.any,
    "arith.xori": _negate,
}


def emit_operator(
    build: Builder, name: str, dtype: DType, operands: Sequence[SSAValue], result: DType | None = None
) -> SSAValue:
    """On scalars or vectors. `dtype` is that of the operands, whose own types carry no sign.

    Only a cast needs its `result`.
    """
    first, *others = (IRRegister(build, operand, dtype) for operand in operands)
    if OPERATORS[name].takes_condition:
        first = first.reread(DType.BOOL)
    return first.to(result).value if name == "cast" and result else first.apply(name, *others).value


def emit_constant(build: Builder, value: Scalar, dtype: DType) -> SSAValue:
    first = IRRegister(build, build.constant(value.real, register_type(dtype.half)), dtype.half)
    if dtype.half is dtype:
        return first.value
    return first.join(first.constant(value.imag), dtype).value


@dataclass(eq=False)
class IRRegister(Register):
    build: Builder
    value: SSAValue
    dtype: DType

    def _holding(self, value: SSAValue, dtype: DType) -> Self:
        return type(self)(self.build, value, dtype)

    def apply(self, operator: str, *others: Self | Scalar) -> Self:
        entry, operands = OPERATORS[operator], [self, *map(self.alike, others)]
        lowering = operands[-1].dtype.among(entry.lowerings)
        assert lowering, f"{operator} is not defined on {operands[-1].dtype}"
        result = reduce(lowering, operands) if entry.identity else lowering(*operands)
        assert isinstance(result, type(self))
        return result

    def to(self, dtype: DType) -> Self:
        (lowering,) = OPERATORS["cast"].lowerings.values()
        result = lowering(self, dtype)
        assert isinstance(result, type(self))
        return result

    def constant(self, value: Scalar, dtype: DType | None = None) -> Self:
        dtype = dtype or self.dtype
        if dtype.half is not dtype:
            return self.constant(value.real, dtype.half).join(self.constant(value.imag, dtype.half), dtype)
        type = arith.shaped_like(self.value.type, register_type(dtype))
        return self._holding(self.build.constant(value.real, type), dtype)

    def instruction(self, name: str, *others: Self | Scalar, gives: DType | None = None) -> Self:
        build, operands = self.build, [self.value, *(self.alike(each).value for each in others)]
        folding = _FOLDING_ON_BOOLS.get(name) if self.value.type == i1 else None
        if folding := folding or _FOLDING.get(name):
            return self._holding(folding(build, *operands), gives or self.dtype)
        if gives is None:
            return self._holding(build.value(_OPS[name](*operands)), self.dtype)
        type = arith.shaped_like(self.value.type, register_type(gives))
        return self._holding(build.value(_OPS[name](*operands, type)), gives)

    def compare(self, predicate: str, other: Self | Scalar) -> Self:
        left, right = self.value, self.alike(other).value
        if self.dtype.is_exact:
            return self._holding(self.build.compare(predicate, left, right), DType.BOOL)
        return self._holding(self.build.value(arith.CmpfOp(left, right, predicate)), DType.BOOL)

    def through_function(self, formula: Lowering, others: Sequence[Self], is_inlined: bool) -> Self:
        """What a formula gives on this and some others, by a call of a function that holds it."""
        name = formula.__name__
        return self._call(name, lambda *each: [formula(*each)], [self, *others], [self], is_inlined)[0]

    def seldom(
        self, function: Callable[..., Sequence[Register]], arguments: Sequence[Self], usual: Sequence[Self]
    ) -> list[Self]:
        build, is_needed = self.build, self.value
        if isinstance(is_needed.type, VectorType):
            is_needed = build.value(vector.reduction("or", is_needed))
        values, types = [each.value for each in usual], [each.value.type for each in usual]
        sides = build.insert(scf.IfOp(is_needed, types, Region(Block()), [scf.YieldOp(*values)]))
        with build.at(InsertPoint.at_end(sides.true_region.block)):
            rare = self._call(function.__name__.strip("_"), function, arguments, usual, is_inlined=False)
            build.insert(scf.YieldOp(*(self.choose(*pair).value for pair in zip(rare, usual, strict=True))))
        return [self._holding(value, like.dtype) for value, like in zip(sides.results, usual, strict=True)]

    def _call(
        self,
        name: str,
        formula: Callable[..., Sequence[Any]],
        arguments: Sequence[Self],
        results_like: Sequence[Self],
        is_inlined: bool,
    ) -> list[Self]:
        def body(build: Builder, *values: SSAValue) -> list[SSAValue]:
            pairs = zip(values, arguments, strict=True)
            return [each.value for each in formula(*(IRRegister(build, v, like.dtype) for v, like in pairs))]

        first = arguments[0]
        results = call_for(
            self.build,
            f"{name}.{first.value.type}".replace("vector<", "").removesuffix(">"),
            body,
            [each.value for each in arguments],
            [each.value.type for each in results_like],
            is_inlined,
        )
        return [self._holding(value, like.dtype) for value, like in zip(results, results_like, strict=True)]

    def halves(self) -> tuple[Self, Self]:
        build, source = self.build, self.value.owner
        if isinstance(source, complex.CreateOp | teal.PairOp):
            first, second = source.operands
        elif self.dtype.kind == "c":
            first, second = build.value(complex.ReOp(self.value)), build.value(complex.ImOp(self.value))
        else:
            first, second = (build.value(teal.HalfOp(self.value, number)) for number in (0, 1))
        return self._holding(first, self.dtype.half), self._holding(second, self.dtype.half)

    def join(self, second: Self, dtype: DType) -> Self:
        if isa(type := register_type(dtype), ComplexType):
            return self._holding(self.build.value(complex.CreateOp(self.value, second.value, type)), dtype)
        return self._holding(self.build.value(teal.PairOp(self.value, second.value)), dtype)

    def reread(self, dtype: DType) -> Self:
        return self._holding(self.value, dtype)

    @property
    def known(self) -> Scalar | None:
        source = self.value.owner
        if isinstance(source, complex.CreateOp):
            real, imaginary = (half.known for half in self.halves())
            return real if imaginary == 0 else None
        if isinstance(source, arith.ConstantOp) and isinstance(source.value, FloatAttr):
            return source.value.value.data
        number = constant_value(self.value)
        return self.dtype.cast(number) if number is not None and self.dtype.is_exact else None
