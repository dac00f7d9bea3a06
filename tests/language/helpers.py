"""Shorthands for specializing programs, and terms as compact text."""

from teal_xdsl.core import terms
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis, evaluate
from teal_xdsl.core.formats import Format
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.language import check


def specialize(source, dtypes=None, **options):
    """`dtypes` maps operands to a dtype's name or to a whole TensorType."""
    checked = check(source, "p.teal")
    operands = {
        name: TensorType(DType(type), Format.dense(checked.interface.orders[name]))
        if isinstance(type, str)
        else type
        for name, type in (dtypes or {}).items()
    }
    return checked.specialize(operands, **options)


def body(source, dtypes=None, **options):
    return specialize(source, dtypes, **options).program.statements[-1].body


def result_shape(source, out=None, ahead_of_time=False, **shapes):
    """The last result's shape for these operand shapes, once they have passed every requirement."""
    name = check(source).interface.results[-1]
    made = specialize(source, given={name} if out else set(), ahead_of_time=ahead_of_time)
    axes = {Axis(tensor, n): extent for tensor, shape in shapes.items() for n, extent in enumerate(shape)}
    axes |= {Axis(name, n, of_result=True): extent for n, extent in enumerate(out or ())}
    made.check_shapes(axes)
    return tuple(evaluate(extent, axes) for extent in made.signature.results[-1].shape)


def show(term):
    match term:
        case terms.Literal():
            return str(term.value)
        case terms.IndexValue():
            return f"[{show(term.subscript)}]"
        case terms.Subscript():
            parts = [
                index.name if factor == 1 else f"{factor}*{index.name}" for index, factor in term.coefficients
            ]
            return "+".join(parts + [str(term.constant)] * bool(term.constant or not parts))
        case terms.Access():
            return term.variable.name + f"({','.join(map(show, term.subscripts))})" * bool(term.subscripts)
        case terms.Reduce():
            return f"{term.operator}[{','.join(index.name for index in term.bound)}]({show(term.body)})"
        case terms.Apply():
            name = term.dtype if term.operator == "cast" else term.operator
            return f"{name}({', '.join(map(show, term.operands))})"
    raise AssertionError(term)
