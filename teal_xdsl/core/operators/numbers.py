"""The values that an operator's lowering and derivative are written with, so that both read as formulas.

The compiler supplies the subclasses: one builds terms, and one builds IR.
"""

# A number is only ever combined with others of its own class.
# pyright: reportIncompatibleMethodOverride=false

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

from teal_xdsl.core.dtypes import DType, Scalar


class Number(ABC):
    """A Python number beside one stands for a constant of the same dtype."""

    dtype: DType

    @abstractmethod
    def apply(self, operator: str, *others: "Self | Scalar") -> Self:
        """Any operator of the table, with this as its first operand."""

    @abstractmethod
    def constant(self, value: Scalar, dtype: DType | None = None) -> Self: ...

    @abstractmethod
    def to(self, dtype: DType) -> Self:
        """A cast."""

    def choose(self, if_true: Self, if_false: "Self | Scalar") -> Self:
        """`where`, with this as its condition."""
        return self.apply("where", if_true, if_true.alike(if_false))

    def alike(self, other: "Self | Scalar") -> Self:
        return other if isinstance(other, Number) else self.constant(other)

    def equals(self, other: "Self | Scalar") -> Self:
        return self.apply("eq", other)

    def __add__(self, other: "Self | Scalar") -> Self:
        return self.apply("add", other)

    def __sub__(self, other: "Self | Scalar") -> Self:
        return self + -other

    def __mul__(self, other: "Self | Scalar") -> Self:
        return self.apply("mul", other)

    def __truediv__(self, other: "Self | Scalar") -> Self:
        return self.apply("div", other)

    def __radd__(self, other: Scalar) -> Self:
        return self + other

    def __rmul__(self, other: Scalar) -> Self:
        return self * other

    def __rsub__(self, other: Scalar) -> Self:
        return self.constant(other) - self

    def __rtruediv__(self, other: Scalar) -> Self:
        return self.constant(other) / self

    def __neg__(self) -> Self:
        return self.apply("neg")

    def __abs__(self) -> Self:
        return self.apply("abs")

    def __lt__(self, other: "Self | Scalar") -> Self:
        return self.apply("lt", other)

    def __le__(self, other: "Self | Scalar") -> Self:
        return self.apply("le", other)

    def __gt__(self, other: "Self | Scalar") -> Self:
        return self.apply("gt", other)

    def __ge__(self, other: "Self | Scalar") -> Self:
        return self.apply("ge", other)

    def __and__(self, other: Self) -> Self:
        return self.apply("and", other)

    def __or__(self, other: Self) -> Self:
        return self.apply("or", other)

    def __invert__(self) -> Self:
        return self.apply("not")


class Register(Number):
    """A scalar or a vector in generated code. One lowering serves both."""

    def __sub__(self, other: "Self | Scalar") -> Self:
        if isinstance(other, Number) and self.dtype.kind in "iuf":
            return self.instruction("arith.subf" if self.dtype.kind == "f" else "arith.subi", other)
        return self + -other

    def fma(self, factor: "Self | Scalar", addend: "Self | Scalar") -> Self:
        """A product and a sum that round once."""
        return self.instruction("math.fma", factor, addend)

    @abstractmethod
    def instruction(self, name: str, *others: "Self | Scalar", gives: DType | None = None) -> Self:
        """An op of MLIR's `arith` or `math` dialect. Its result has this dtype, unless it `gives` another."""

    @abstractmethod
    def compare(self, predicate: str, other: "Self | Scalar") -> Self:
        """With a predicate of `arith.cmpi` or `arith.cmpf`."""

    @abstractmethod
    def seldom(
        self, function: Callable[..., Sequence["Register"]], arguments: Sequence[Self], usual: Sequence[Self]
    ) -> list[Self]:
        """`where`, with this as its condition, and a function that is called only if some lane needs it."""

    @abstractmethod
    def halves(self) -> tuple[Self, Self]:
        """The real and imaginary part of a complex number, or the high and low part of a double-double."""

    @abstractmethod
    def join(self, second: Self, dtype: DType) -> Self:
        """The number that has this as its first half."""

    @abstractmethod
    def reread(self, dtype: DType) -> Self:
        """The same bits as another dtype: integers have no sign in a register."""

    @property
    @abstractmethod
    def known(self) -> Scalar | None:
        """Its value, if it is a constant."""
