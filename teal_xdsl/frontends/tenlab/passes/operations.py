"""The code for `tenlab.apply` and `tenlab.fused`: scalar ops, a kernel or a routine, as the types allow."""

from collections.abc import Sequence

from xdsl.dialects.builtin import FileLineColLoc, i32
from xdsl.ir import Operation, SSAValue

from teal_xdsl.core.terms import Term
from teal_xdsl.frontends.tenlab import kernels
from teal_xdsl.frontends.tenlab.dialect import ApplyOp, FusedOp, type_of
from teal_xdsl.frontends.tenlab.formulas import formula
from teal_xdsl.frontends.tenlab.signatures import ENTRYWISE, EQUALITIES, REDUCTIONS, UNARY
from teal_xdsl.frontends.tenlab.support import checks, entrywise, linear, making, printing
from teal_xdsl.frontends.tenlab.support.boxes import (
    ENTRY_TYPES,
    Box,
    allocate_like,
    as_box,
    box_scalar,
    nil,
    release,
)
from teal_xdsl.frontends.tenlab.support.entrywise import GUARDS, on_scalars
from teal_xdsl.frontends.tenlab.support.launch import launch, memref
from teal_xdsl.frontends.tenlab.support.values import Value, array_of, on_stack, text, value
from teal_xdsl.frontends.tenlab.types import NIL, NUMERIC, Kind, Type
from teal_xdsl.ir.llvm_types import POINTER


def site_of(op: Operation) -> Value:
    at = op.location
    return value(at.line.data << 32 | at.column.data if isinstance(at, FileLineColLoc) else 0)


class Operands:
    """The operands of one op, boxed on demand. `finish` frees those boxes."""

    def __init__(self, op: Operation, types: Sequence[Type]) -> None:
        self.op, self.types, self.values = op, types, [Value(each) for each in op.operands]
        self._temporaries: list[Box] = []

    @property
    def site(self) -> Value:
        return site_of(self.op)

    def box(self, number: int) -> Box:
        if not self.types[number].is_scalar:
            return as_box(self.values[number])
        self._temporaries.append(box_scalar(self.site, self.values[number]))
        return self._temporaries[-1]

    def boxes(self) -> list[Box]:
        return [self.box(number) for number in range(len(self.types))]

    def finish(self, result: Value | None) -> Value | None:
        """The result in the form that its type has: a routine may give a scalar in a box."""
        if isinstance(result, Box) and (type := type_of(self.op.results[0].type)).is_scalar:
            self._temporaries.append(result)
            result = result.entries(type.kinds)[0]
        for box in self._temporaries:
            release(box)
        return result


def apply(operator: str, operands: Operands) -> Value:
    first, last, values = operands.types[0], operands.types[-1], operands.values
    if operator in EQUALITIES and NIL in (first, last):
        is_nil = values[first == NIL] == nil() if not (first.is_scalar or last.is_scalar) else value(0) != 0
        return (is_nil ^ (operator == "!=")).to(i32)
    if first.is_scalar and last.is_scalar and operator in ENTRYWISE:
        if operator in GUARDS and first.kinds == Kind.INT:
            GUARDS[operator](operands.site, values[1])
        if operator in EQUALITIES and first != last:
            return value(operator == "!=", i32)
        return on_scalars(operator, *values)
    if first.is_scalar and operator in (*REDUCTIONS, "truth", "'"):
        return values[0] if operator in ("sum", "'") else (values[0] != 0).to(i32)
    return _call_routine(operator, operands)


def _call_routine(operator: str, operands: Operands) -> Value:
    site, values, box = operands.site, operands.values, operands.box
    first, last = operands.types[0], operands.types[-1]
    match operator:
        case _ if operator in EQUALITIES:
            kinds = first.kinds & last.kinds & NUMERIC
            return entrywise.equality(site, box(0), box(1), operator=operator, kinds=kinds)
        case _ if operator in (*ENTRYWISE, *REDUCTIONS):
            loop = entrywise.unary if operator in UNARY else entrywise.binary
            loop = entrywise.reduce if operator in REDUCTIONS else loop
            return loop(site, *operands.boxes(), operator=operator, kinds=first.kinds)
        case "*" | "'*":
            return linear.product(site, box(0), box(1), types=(first, last), is_transposed=operator != "*")
        case "'":
            return linear.transpose(site, box(0), type=first)
        case "^":
            return linear.power(site, box(0), values[1], kinds=first.kinds)
        case "truth":
            return entrywise.truth(site, box(0), kinds=first.kinds)
        case "step" | ":":
            return (making.range_ if operator == ":" else making.checked_step)(site, *values)
        case "zeros" | "ones":
            return making.filled(site, box(0), operator == "ones")
        case "cat":
            return making.cat(site, box(0), box(1), values[2])
        case "var":
            return making.var(site, array_of(operands.boxes(), POINTER).start, len(values))
        case "print":
            printing.print_(site, box(0), may_nest=Kind.VAR in first.kinds)
            return nil()
        case "print_error":
            printing.print_error(site, values[0], box(1))
            return nil()
        case _:
            others = {
                "inverse": linear.inverse,
                "shape": making.shape,
                "rand": making.rand,
                "length": making.length,
            }
            return others[operator](site, box(0))


def fused(op: FusedOp, operands: Operands) -> Value:
    """Checks each step as it would be checked alone, then runs one kernel over the flattened entries."""
    types, (*steps, end) = operands.types, op.body.block.ops
    entries, index = kernels.flat_operands([each.kinds for each in types], [each.is_scalar for each in types])
    terms: dict[SSAValue, Term] = dict(zip(op.body.block.args, entries, strict=True))
    # For each value, a scalar operand that it is, or an operand that has its shape.
    models = dict[SSAValue, Value](zip(op.body.block.args, operands.values, strict=True))
    for step in steps:
        assert isinstance(step, ApplyOp)
        operator, sides = step.label.data, [models[each] for each in step.arguments]
        tensors = [side for side in sides if side.type == POINTER]
        if len(tensors) == 2:
            checks.check_same_shape(site_of(step), *tensors, text(entrywise.expected_shapes(operator)))
        if operator in GUARDS and step.arguments[0].type == i32:
            GUARDS[operator](site_of(step), sides[1])
        terms[step.result] = formula(operator, *(terms[each] for each in step.arguments))
        models[step.result] = tensors[0]
    kernel = kernels.entrywise(entries, index, terms[end.operands[0]], op.label.data)
    model, kind = as_box(models[end.operands[0]]), type_of(op.result.type).kinds
    size = model.size
    arguments = [memref(as_box(each), size) if each.type == POINTER else each for each in operands.values]
    if op.label.data:
        launch(operands.site, kernel, memref((total := on_stack(1, ENTRY_TYPES[kind])).start), *arguments)
        return total[0]
    launch(
        operands.site, kernel, memref(result := allocate_like(operands.site, model, kind), size), *arguments
    )
    return result
