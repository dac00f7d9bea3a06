"""The extents that a program states: `3`, `N`, or arithmetic such as `N // 2 + 1`."""

from collections.abc import Callable
from functools import partial, reduce

from teal_xdsl.core.extents import MAX_EXTENT, Axis, Extent, combine
from teal_xdsl.errors import Location
from teal_xdsl.language import syntax
from teal_xdsl.language.diagnostics import Mistake, abridge
from teal_xdsl.language.printing import spell
from teal_xdsl.language.vocabulary import RESERVED


def declared_extent(written: syntax.Expression, at: Location) -> int | str:
    """As an `Interface` holds it."""
    if (
        isinstance(written, syntax.Constant)
        and isinstance(number := written.value, int)
        and number > MAX_EXTENT
    ):
        raise Mistake(at, f"an extent must be below 2^62, found {abridge(str(number))}")
    extent = formula_of(written, lambda name: Axis("", 0))
    return extent if isinstance(extent, int) else spell(written)


def formula_of(
    written: syntax.Expression, lookup: Callable[[syntax.Name | syntax.ExtentOf], Extent]
) -> Extent:
    match written:
        case syntax.Constant(value=int(number)) if not isinstance(number, bool) and number <= MAX_EXTENT:
            return number
        case syntax.Name(name=name) if name in RESERVED:
            message = f"expected the name of an extent, found {name}, which is reserved for {RESERVED[name]}"
            raise Mistake(written.location, message)
        case syntax.Name() | syntax.ExtentOf():
            return lookup(written)
        case syntax.Operation(operator="add", operands=(first, *others)):
            total = formula_of(first, lookup)
            for place, other in enumerate(others, 1):
                total = combine(
                    "sub" if place in written.subtracted else "add", total, formula_of(other, lookup)
                )
            return total
        case syntax.Operation(operator="mul"):
            return reduce(partial(combine, "mul"), (formula_of(each, lookup) for each in written.operands))
        case syntax.Operation(operator="floordiv", operands=(dividend, syntax.Constant(value=int(by)))) if (
            0 < by <= MAX_EXTENT
        ):
            return combine("floordiv", formula_of(dividend, lookup), int(by))
        case _:
            expected = "expected an integer or a name as an extent, or arithmetic such as N // 2 + 1"
            raise Mistake(written.location, f"{expected}, found {abridge(spell(written))}")
