"""Reads a function in the teal dialect as a program of terms."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation, SSAValue

from teal_xdsl.core import terms
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis, Extent, Formula, Requirement
from teal_xdsl.core.schedule import parse_schedule
from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE, Parameter, Signature
from teal_xdsl.core.terms import Index, Program, Statement, Subscript, Term, Variable, fresh_name
from teal_xdsl.dialects import arith, teal, teal_blocks
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, tensor_type_of
from teal_xdsl.ir.analysis import ancestors, enclosing, error_at, is_top_level, linear_form, location_of
from teal_xdsl.ir.builder import INDEX, constant_value

FORMULAS: dict[type[Operation], str] = {
    arith.AddiOp: "add",
    arith.SubiOp: "sub",
    arith.MuliOp: "mul",
    arith.FloorDivSIOp: "floordiv",
    arith.MinSIOp: "min",
    arith.MaxSIOp: "max",
}


def signature_of(function: func.FuncOp) -> Signature | None:
    text = function.attributes.get(SIGNATURE_ATTRIBUTE)
    return Signature.from_text(text.data) if isinstance(text, StringAttr) else None


def read_program(function: func.FuncOp) -> tuple[Program, Signature]:
    """Without a signature, the operands are named arg0, arg1, and so on."""
    signature = signature_of(function)
    program = _Reader(function, signature).program()
    results, operands = (
        tuple(Parameter(variable.name, variable.type, variable.shape) for variable in variables)
        for variables in (program.results, program.operands)
    )
    return program, signature or Signature(results, operands)


class _Reader:
    def __init__(self, function: func.FuncOp, signature: Signature | None) -> None:
        self.function = function
        self.variables: dict[SSAValue, Variable] = {}
        self.indices: dict[SSAValue, Index] = {}
        self.terms: dict[SSAValue, Term] = {}
        self.lines: list[terms.Line] = []
        self.requirements: list[Requirement] = []
        self.targets: dict[Operation, Variable] = {}
        arguments = function.body.block.args
        names = (
            [each.name for each in signature.operands] if signature else [f"arg{a.index}" for a in arguments]
        )
        given = signature.given_axes if signature else []
        if [argument.type == INDEX for argument in arguments] != [False] * len(names) + [True] * len(given):
            raise error_at(function, "expected tensors and scalars as arguments, as the signature lists them")
        for name, argument in zip(names, arguments, strict=False):
            type = tensor_type_of(argument.type)
            self.variables[argument] = Variable(name, type, tuple(Axis(name, d) for d in range(type.order)))
        self.names = set(names)
        self.given: dict[SSAValue, Axis] = dict(zip(arguments[len(names) :], given, strict=True))

    def program(self) -> Program:
        operands = tuple(self.variables.values())
        results: list[Variable] = []
        for value in self.read_lines(self.function.body.block):
            is_own = isinstance(value.owner, teal.StatementOp) and self.variables[value] not in results
            results.append(self.variables[value] if is_own else self.copy(value))
        return Program(operands, tuple(self.lines), tuple(results), tuple(self.requirements))

    def read_lines(self, block: Block) -> Sequence[SSAValue]:
        """Gives what the block ends with."""
        for op in block.ops:
            match op:
                case teal.RequireOp():
                    sides = self.extent(op.left), self.extent(op.right)
                    self.requirements.append(Requirement(*sides, op.relation.data == "eq"))
                case teal.StatementOp():
                    self.statement(op)
                case teal.CheckOp():
                    self.check(op)
                case teal_blocks.BlockOp():
                    self.block(op)
                case func.ReturnOp() | teal_blocks.NextOp():
                    return op.operands
                case _ if not op.results:
                    raise self.foreign(op)
                case _:
                    pass
        return ()

    def define(self, name: str, value: SSAValue, shape: Iterable[Extent]) -> Variable:
        self.names.add(name := fresh_name(name, self.names))
        return Variable(name, tensor_type_of(value.type), tuple(shape))

    def variable(self, value: SSAValue) -> Variable:
        return self.variables.get(value) or self.copy(value)

    def statement(self, op: teal.StatementOp) -> None:
        bound = self.bind(op, ())
        indices = bound[: tensor_type_of(op.result.type).order]
        target = self.targets[op] = self.define(op.label.data, op.result, (i.extent for i in indices))
        text = op.attributes.get(Mark.STEPS)
        steps = parse_schedule(text.data).steps if isinstance(text, StringAttr) else None
        body = self.term(op.yielded.value)
        statement = Statement(target, indices, body, location_of(op), Mark.KEEPS_FORMAT.on(op), steps)
        if isinstance(op, teal.UpdateOp):
            sweeps = tuple(terms.Sweep(bound[number], is_descending) for number, is_descending in op.sweeps)
            statement = replace(statement, start=self.start(op, statement), sweeps=sweeps, keeps_format=True)
        self.lines.append(statement)
        self.variables[op.result] = target

    def start(self, op: teal.UpdateOp, statement: Statement) -> Variable | None:
        if op.start.type == op.result.type and op.start in self.variables:
            return self.variables[op.start]
        body = self.term(op.start)
        if op.sweeps and body == terms.Literal(0, body.dtype):
            return None
        start = self.define("start", op.result, statement.target.shape)
        self.lines.append(Statement(start, statement.indices, body, statement.location, keeps_format=True))
        return start

    def check(self, op: teal.CheckOp) -> None:
        if op.worst.owner is not op.prev_op or op.worst not in self.variables:
            self.copy(op.worst)
        check = terms.Check(op.number.data, op.tensor.data, op.dimension.data, self.extent(op.extent))
        self.lines.append(replace(self.lines.pop(), check=check))

    def block(self, op: teal_blocks.BlockOp) -> None:
        condition, initial = self.variable(op.condition), tuple(map(self.variable, op.initial))
        arguments, extents = op.bodies[0].block.args, map(self.extent, op.extents)
        shapes = [tuple(islice(extents, tensor_type_of(result.type).order)) for result in op.outputs]
        for values in (arguments, op.outputs):
            for value, shape in zip(values, shapes, strict=False):
                self.variables[value] = self.define(op.label_of(value), value, shape)
        outer, bodies = self.lines, list[terms.Body]()
        for region in op.bodies:
            self.lines = []
            yielded = tuple(map(self.variable, self.read_lines(region.block)))
            bodies.append(terms.Body(tuple(self.lines), yielded))
        self.lines = outer
        results, carried = (
            tuple(self.variables[each] for each in values) for values in (op.outputs, arguments)
        )
        kind = terms.While if isinstance(op, teal_blocks.WhileOp) else terms.Branch
        self.lines.append(kind(condition, tuple(bodies), results, initial, carried, location_of(op)))

    def copy(self, value: SSAValue) -> Variable:
        """A result that is not a statement's own becomes one."""
        source = self.variables.get(value)
        indices = tuple(Index(f"i{n}", extent) for n, extent in enumerate(source.shape if source else ()))
        target = self.define("result", value, (index.extent for index in indices))
        body = terms.read(source, indices) if source else self.term(value)
        self.lines.append(Statement(target, indices, body, location_of(self.function)))
        return target

    def bind(self, op: teal.IndexedOp, in_scope: Collection[str]) -> tuple[Index, ...]:
        taken = set(in_scope)
        for name, counter, extent in zip(op.indices, op.body.block.args, op.extents, strict=True):
            self.indices[counter] = Index(fresh_name(name.data, taken), self.extent(extent))
            taken.add(self.indices[counter].name)
        return tuple(self.indices[counter] for counter in op.body.block.args)

    def extent(self, value: SSAValue) -> Extent:
        op = value.owner
        if (constant := constant_value(value)) is not None:
            return constant
        if value in self.given:
            return self.given[value]
        if isinstance(op, teal.ExtentOp) and op.tensor in self.variables:
            return self.variables[op.tensor].shape[op.dimension.data]
        if isinstance(op, arith.IndexCastOp) and (operand := self.integer_operand(op.input)):
            return Axis(operand.name, 0)
        if isinstance(op, Operation) and type(op) in FORMULAS:
            return Formula(FORMULAS[type(op)], *map(self.extent, op.operands))
        raise error_at(self.function, "expected extents that are made of constants and of teal.extent")

    def integer_operand(self, value: SSAValue) -> Variable | None:
        if isinstance(value.owner, teal.ApplyOp) and value.owner.operator.data == "cast":
            (value,) = value.owner.arguments
        is_operand = value.owner is self.function.body.block and dtype_of(value.type).is_integer
        return self.variables[value] if is_operand else None

    def subscript(self, value: SSAValue) -> Subscript:
        form = linear_form(value)
        total = Subscript((), form.constant)
        for part, factor in form.coefficients.items():
            if part in self.indices:
                total = total.plus(Subscript.of(self.indices[part]), factor)
            elif isinstance(part.owner, arith.IndexCastOp):
                computed = terms.cast(self.term(part.owner.input), DType.I64)
                total = total.plus(Subscript((), computed=computed), factor)
            else:
                expected = "expected subscripts that are sums of constant multiples of indices"
                raise error_at(self.function, f"{expected}, and of integers cast to index")
        return total

    def term(self, value: SSAValue) -> Term:
        if value not in self.terms:
            self.terms[value] = (
                terms.Access(self.variables[value]) if value in self.variables else self.new_term(value)
            )
        return self.terms[value]

    def new_term(self, value: SSAValue) -> Term:
        op = value.owner
        assert isinstance(op, Operation)
        location = location_of(op)
        match op:
            case teal.ConstantOp():
                return terms.Literal(op.value, dtype_of(value.type), location=location)
            case teal.AccessOp() if variable := self.tensor(op.tensor):
                outside = op.outside and self.term(op.outside)
                if not isinstance(outside, terms.Literal | None):
                    raise error_at(op, "expected a teal.constant after `outside`")
                subscripts = tuple(map(self.subscript, op.subscripts))
                return terms.Access(variable, subscripts, outside, location=location)
            case teal.ApplyOp():
                operands = map(self.term, op.arguments)
                return terms.apply(op.operator.data, *operands, dtype=dtype_of(value.type), location=location)
            case teal.ReduceOp():
                scopes = [each for each in ancestors(op) if isinstance(each, teal.IndexedOp)]
                outer = [self.indices[counter].name for each in scopes for counter in each.body.block.args]
                bound = self.bind(op, outer)
                return terms.Reduce(op.label.data, bound, self.term(op.yielded.value), location=location)
            case arith.IndexCastOp() if op.input.type == INDEX:
                is_extent = is_top_level(op.input) and constant_value(op.input) is None
                term = terms.ExtentValue(self.extent(op.input)) if is_extent else self.index_value(op.input)
                return terms.cast(term, dtype_of(value.type))
            case _:
                raise self.foreign(op)

    def tensor(self, value: SSAValue) -> Variable | None:
        if isinstance(value.owner, teal.SoFarOp) and (update := enclosing(value.owner, teal.UpdateOp)):
            return self.targets[update] if update.sweeps else None
        return self.variables.get(value)

    def index_value(self, value: SSAValue) -> Term:
        subscript = self.subscript(value)
        return subscript.value if subscript.computed else terms.IndexValue(subscript)

    def foreign(self, op: Operation) -> Exception:
        return error_at(op, f"{op.name} cannot stand here: lower it to the teal dialect first")
