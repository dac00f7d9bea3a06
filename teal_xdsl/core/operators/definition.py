"""What the compiler knows about an operator.

Fill values, the entries that a loop may skip, and factorization all follow from the laws stated here.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.operators.numbers import Number, Register

Lowering = Callable[..., Register]
"""Takes a `Register` for each operand."""
Derivative = Callable[..., Sequence[Number | float]]
"""Takes a `Number` for each operand and then the result, and gives its slope along each operand."""


class Promotion(Enum):
    """The dtype that a program's operands are cast to."""

    COMMON = auto()
    """That which NumPy promotes them to."""
    COUNTING = auto()
    """The same, but bools count as i64."""
    SMALL_COUNTING = auto()
    """The same, but bools count as i8."""
    DIVISION = auto()
    """The same, but integers become f64."""
    INEXACT = auto()
    """The narrowest floating-point type that holds them."""
    LOGICAL = auto()
    COMPARISON = auto()
    """One in which integers compare by value."""


class Precedence(IntEnum):
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    SUM = auto()
    PRODUCT = auto()
    NEGATION = auto()
    POWER = auto()


def same_dtype(dtype: DType) -> DType:
    return dtype


def real_dtype(dtype: DType) -> DType:
    return dtype.real


def truth(dtype: DType) -> DType:
    return DType.BOOL


@dataclass(frozen=True)
class Instruction:
    """The lowering that is one op of upstream MLIR. Imported IR is read back through these."""

    name: str

    def __call__(self, first: Register, *others: Register) -> Register:
        return first.instruction(self.name, *others)


@dataclass(frozen=True, kw_only=True, eq=False)
class Operator:
    name: str
    arity: int = 1
    evaluate: Callable[..., Any]
    """Its meaning, on NumPy scalars. Used on constants alone."""
    lowerings: Mapping[str, Lowering]
    """By the kinds of dtype that they serve, such as "iu". Together those are the operator's domain."""
    expansions: Mapping[str, Lowering] = field(default_factory=dict[str, Lowering])
    """For the ops on floats that its lowering leaves and that no processor has, what stands in for each."""
    derivative: Derivative | None = None
    """On reals. None where the result is constant between its jumps."""
    cost: float = 0
    """Rough nanoseconds, beyond those of an addition."""

    # How programs write it
    symbol: str | None = None
    """Between or before its operands; any other operator is called by name."""
    precedence: Precedence | None = None
    reduction: str | None = None
    is_reserved: bool = False
    """Whether no tensor may take its name. A new operator's name must yield to programs that use it."""

    is_internal: bool = False
    """Whether only the compiler applies it."""

    # Types
    promotion: Promotion = Promotion.INEXACT
    gives: Callable[[DType], DType] | None = same_dtype
    """The dtype of its result. None for a cast, which may give any."""
    takes_condition: bool = False
    """Whether its first operand is a bool, whatever the others are."""
    unchanged_on: str = ""
    """The kinds on which it gives its operand back."""
    constant_on: Mapping[str, Scalar] = field(default_factory=dict[str, Scalar])
    """The kinds on which it always gives one value."""
    on_bools: str | None = None
    """The operator that it is among bools."""
    on_integer_constants: Callable[..., int] | None = None
    """Integer literals are computed without wrapping, as Python would before NumPy saw them."""

    # Laws
    identity: Callable[[DType], Scalar] | None = None
    """Set for the associative and commutative operators, which take any number of operands."""
    annihilators: tuple[Scalar, ...] = ()
    """Values that decide the result alone: as any operand if it commutes, and otherwise as the first."""
    distributes_over: Mapping[str, str] = field(default_factory=dict[str, str])
    """Operators, each with the kinds on which `this(a, other(b, c))` is `other(this(a, b), this(a, c))`."""
    is_idempotent: bool = False
    is_opaque: bool = False
    """Whether nothing may be concluded from what its operands are on unstored entries."""
    across_lanes: Mapping[str, str] = field(default_factory=dict[str, str])
    """By kinds, what `vector.reduction` calls it. Otherwise a vector is reduced lane by lane."""

    def accepts(self, dtype: DType) -> bool:
        """Whether a term may apply it to this dtype. Front ends cast any other operand."""
        return dtype.among(self.lowerings) is not None

    def distributes(self, inner: str, dtype: DType) -> bool:
        return dtype.kind in self.distributes_over.get(inner, "")

    def fold(self, operands: Sequence[tuple[Scalar, DType]], result: DType) -> Scalar:
        """The value that a kernel computes from these constants."""
        values = [dtype.numpy.type(value) for value, dtype in operands]
        with np.errstate(all="ignore"):
            return result.cast(np.asarray(self.evaluate(*values)).item())
