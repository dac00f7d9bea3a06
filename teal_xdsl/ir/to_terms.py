"""Reads a function in the teal dialect as a program of terms."""

from collections.abc import Collection

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue

from teal_xdsl.core import terms
from teal_xdsl.core.extents import Axis, Extent, Formula, Requirement
from teal_xdsl.core.schedule import parse_schedule
from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE, Parameter, Signature
from teal_xdsl.core.terms import Index, Program, Statement, Subscript, Term, Variable, fresh_name
from teal_xdsl.dialects import arith, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, tensor_type_of
from teal_xdsl.ir.analysis import ancestors, error_at, is_top_level, linear_form, location_of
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
        self.statements: list[Statement] = []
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
        requirements: list[Requirement] = []
        results: list[Variable] = []
        for op in self.function.body.block.ops:
            if isinstance(op, teal.RequireOp):
                requirements.append(
                    Requirement(self.extent(op.left), self.extent(op.right), op.relation.data == "eq")
                )
            elif isinstance(op, teal.ComputeOp):
                self.variables[op.result] = self.statement(op)
            elif isinstance(op, func.ReturnOp):
                for value in op.operands:
                    is_own = isinstance(value.owner, teal.ComputeOp) and self.variables[value] not in results
                    results.append(self.variables[value] if is_own else self.copy(value))
            elif not op.results:
                raise self.foreign(op)
        return Program(operands, tuple(self.statements), tuple(results), tuple(requirements))

    def define(self, name: str, value: SSAValue, indices: tuple[Index, ...]) -> Variable:
        self.names.add(name := fresh_name(name, self.names))
        return Variable(name, tensor_type_of(value.type), tuple(i.extent for i in indices))

    def statement(self, op: teal.ComputeOp) -> Variable:
        indices = self.bind(op, ())
        target = self.define(op.label.data, op.result, indices)
        text = op.attributes.get(Mark.STEPS)
        steps = parse_schedule(text.data).steps if isinstance(text, StringAttr) else None
        body = self.term(op.yielded.value)
        self.statements.append(
            Statement(target, indices, body, location_of(op), Mark.KEEPS_FORMAT.on(op), steps)
        )
        return target

    def copy(self, value: SSAValue) -> Variable:
        """A result that is not a statement's own becomes one."""
        source = self.variables.get(value)
        indices = tuple(Index(f"i{n}", extent) for n, extent in enumerate(source.shape if source else ()))
        target = self.define("result", value, indices)
        body = terms.read(source, indices) if source else self.term(value)
        self.statements.append(Statement(target, indices, body, location_of(self.function)))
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
        if isinstance(op, Operation) and type(op) in FORMULAS:
            return Formula(FORMULAS[type(op)], *map(self.extent, op.operands))
        raise error_at(self.function, "expected extents that are made of constants and of teal.extent")

    def subscript(self, value: SSAValue) -> Subscript:
        form = linear_form(value)
        if not form.coefficients.keys() <= self.indices.keys():
            raise error_at(
                self.function, "expected subscripts that are sums of constant multiples of indices"
            )
        return Subscript(tuple((self.indices[v], c) for v, c in form.coefficients.items()), form.constant)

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
            case teal.AccessOp() if op.tensor in self.variables:
                outside = op.outside and self.term(op.outside)
                if not isinstance(outside, terms.Literal | None):
                    raise error_at(op, "expected a teal.constant after `outside`")
                subscripts = tuple(map(self.subscript, op.subscripts))
                return terms.Access(self.variables[op.tensor], subscripts, outside, location=location)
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
                term = (
                    terms.ExtentValue(self.extent(op.input))
                    if is_extent
                    else terms.IndexValue(self.subscript(op.input))
                )
                return terms.cast(term, dtype_of(value.type))
            case _:
                raise self.foreign(op)

    def foreign(self, op: Operation) -> Exception:
        return error_at(op, f"{op.name} cannot stand here: lower it to the teal dialect first")
