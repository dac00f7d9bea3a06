"""Write a typed program in the tenlab dialect, with a cast wherever a value must change its type.

No box is used outside the block that makes it, which keeps the counting of references local.
"""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.dialects import cf, func
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FileLineColLoc,
    IntAttr,
    ModuleOp,
    StringAttr,
    TensorType,
    f64,
    i32,
    i64,
)
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import arith
from teal_xdsl.dialects.syntax import name_hint
from teal_xdsl.frontends.tenlab import dialect
from teal_xdsl.frontends.tenlab.dialect import content_of, ir_type, type_of
from teal_xdsl.frontends.tenlab.front import syntax
from teal_xdsl.frontends.tenlab.front.cells import Cell
from teal_xdsl.frontends.tenlab.front.inference import Inference
from teal_xdsl.frontends.tenlab.signatures import Signature, signature, subscript_signature
from teal_xdsl.frontends.tenlab.types import ANY, INT, NIL, Kind, Type
from teal_xdsl.ir.builder import Builder

_ROLES = {"neg": "-", "truth": "a condition", "length": "a loop", "step": ":"}


def emit(inference: Inference) -> ModuleOp:
    return ModuleOp([_Writer(inference, function).write() for function in inference.reached])


def _label(name: str, node: syntax.Node) -> str:
    """Unique in the program, and never a name of C's."""
    return f"{name}.{node.location.line}.{node.location.column}"


class _Writer:
    def __init__(self, inference: Inference, function: syntax.Function) -> None:
        self.function, self.types, self.cells = function, inference.types, inference.cells
        self.resolution = inference.resolution
        self.is_map = any(function in each.maps for each in self.resolution.overloads.values())
        self.result = ANY if self.is_map else self.types[function]
        inputs = [ir_type(ANY if self.is_map else type) for type in self.parameter_types(function)]
        is_main = function is self.resolution.program.main
        name = dialect.PROGRAM if is_main else _label(function.name, function)
        self.op = func.FuncOp(name, (inputs, [ir_type(self.result)]), visibility="private")
        self.entry, self.exit = self.op.body.block, Block(arg_types=[ir_type(self.result)])
        self.variables: dict[Cell, SSAValue] = {}
        self.build = Builder(InsertPoint.at_end(self.entry))
        self.build.inserter.operation_insertion_handler.append(self.locate)
        self.node: syntax.Node = function

    def parameter_types(self, function: syntax.Function) -> list[Type]:
        return [self.types[self.cells.of[each]] for each in function.parameters]

    def locate(self, op: Operation) -> None:
        at = self.node.location
        op.location = FileLineColLoc(
            StringAttr(at.file.encode(errors="replace").decode()), IntAttr(at.line), IntAttr(at.column)
        )

    def write(self) -> func.FuncOp:
        self.locate(self.op)
        for parameter, argument in zip(self.function.parameters, self.entry.args, strict=True):
            self.assign(parameter, argument)
        self.block(self.function.body)
        if not syntax.always_returns(self.function.body):
            self.jump(self.exit, self.cast(self.nil(), self.result))
        self.enter(self.exit)
        self.build.insert(func.ReturnOp(*self.exit.args))
        return self.op

    # Control flow

    def enter(self, block: Block) -> None:
        self.op.body.add_block(block)
        self.build.point = InsertPoint.at_end(block)

    def jump(self, target: Block, *arguments: SSAValue) -> None:
        self.build.insert(cf.BranchOp(target, *arguments))

    def branch(self, condition: SSAValue, then: Block, otherwise: Block) -> None:
        self.build.insert(cf.ConditionalBranchOp(condition, then, [], otherwise, []))

    def truth(self, condition: syntax.Expression) -> SSAValue:
        value = self.expression(condition)
        return self.build.compare("ne", value if value.type == i32 else self.apply("truth", value), 0)

    def block(self, block: syntax.Block) -> None:
        for statement in block:
            self.statement(statement)
            if syntax.always_returns([statement]):
                return

    def statement(self, statement: syntax.Statement) -> None:
        self.node = statement
        match statement:
            case syntax.Evaluation():
                self.expression(statement.value)
            case syntax.Assignment(target=target):
                value = self.expression(statement.value)
                if isinstance(target, syntax.Name):
                    self.assign(target, value)
                else:
                    self.build.insert(dialect.WriteOp(target.form, self.subscripts(target), value))
            case syntax.Return():
                self.jump(self.exit, self.cast(self.expression(statement.value), self.result))
            case syntax.If():
                self.if_(statement)
            case syntax.While():
                self.jump(test := Block())
                self.enter(test)
                self.build.insert(dialect.PollOp())
                with self.loop_body(self.truth(statement.condition), statement.body, test):
                    pass
            case syntax.For():
                self.for_(statement)
            case _:
                pass

    def if_(self, statement: syntax.If) -> None:
        then, after = Block(), Block()
        otherwise = Block() if statement.otherwise else after
        self.branch(self.truth(statement.condition), then, otherwise)
        for start, side in ((then, statement.then), (otherwise, statement.otherwise)):
            if start is not after:
                self.enter(start)
                self.block(side)
                if not syntax.always_returns(side):
                    self.jump(after)
        if not syntax.always_returns([statement]):
            self.enter(after)

    @contextmanager
    def loop_body(
        self, condition: SSAValue, body: syntax.Block, test: Block, *carried: SSAValue
    ) -> Generator[None]:
        """The rest of a loop whose test ends here. The caller writes what precedes the body."""
        inside, after = Block(), Block()
        self.branch(condition, inside, after)
        self.enter(inside)
        yield
        self.block(body)
        if not syntax.always_returns(body):
            self.jump(test, *carried)
        self.enter(after)

    def for_(self, statement: syntax.For) -> None:
        build, sequence, held = self.build, statement.sequence, None
        if isinstance(sequence, syntax.Operation) and sequence.operator == ":":
            values = [self.expression(each) for each in sequence.operands]
            self.node = sequence
            bounds = [self.cast(each, INT, ":") for each in values]
            bounds[2] = self.apply("step", bounds[2])
        else:
            value = self.expression(sequence)
            held = self.declare("local", "sequence", type_of(value.type))
            build.insert(dialect.StoreOp(value, held))
            length = self.apply("length", build.value(dialect.LoadOp(held)))
            bounds = [build.constant(0, i32), length, build.constant(1, i32)]
        # A wide counter, since the step past the end may not fit in an int.
        start, stop, step = (build.value(arith.ExtSIOp(each, i64)) for each in bounds)
        build.insert(dialect.PollOp())
        self.jump(test := Block(arg_types=[i64]), start)
        self.enter(test)
        counter = test.args[0]
        below, above = build.compare("slt", counter, stop), build.compare("sgt", counter, stop)
        has_more = build.select(build.compare("sgt", step, 0), below, above)
        with self.loop_body(has_more, statement.body, test, build.add(counter, step)):
            item = build.value(arith.TruncIOp(counter, i32))
            if held:
                rule = subscript_signature("i", [type_of(content_of(held)), INT])
                operands = self.narrow([build.value(dialect.LoadOp(held)), item], rule, "a loop")
                item = build.value(dialect.ReadOp("i", operands, ir_type(rule.result)))
            self.assign(statement.variable, item)
        if held:
            self.clear(held)

    # Variables

    def declare(self, storage: str, label: str, type: Type) -> SSAValue:
        first = next((op for op in self.entry.ops if not isinstance(op, arith.ConstantOp)), None)
        with self.build.at(InsertPoint(self.entry, first)):
            cell = self.build.value(dialect.VariableOp(storage, label, ir_type(type)))
        cell.name_hint = name_hint(label.partition(".")[0])
        return cell

    def variable(self, cell: Cell) -> SSAValue:
        if cell not in self.variables:
            variable, storage, label = cell.variable, "local", cell.variable.declaration.name
            if variable.is_shared:
                storage = "shared" if variable.owner is self.function else "outer"
                label = _label(label, variable.declaration)
            self.variables[cell] = self.declare(storage, label, self.types[cell])
        return self.variables[cell]

    def assign(self, name: syntax.Name, value: SSAValue) -> None:
        cell = self.cells.of[name]
        self.build.insert(dialect.StoreOp(self.cast(value, self.types[cell]), self.variable(cell)))
        if (old := self.cells.replaced.get(name, cell)) is not cell and old in self.variables:
            self.clear(self.variables[old])

    def clear(self, cell: SSAValue) -> None:
        if isinstance(content_of(cell), dialect.BoxType):
            self.build.insert(dialect.ClearOp(cell))

    # Expressions

    def nil(self) -> SSAValue:
        return self.build.value(dialect.ConstantOp(None, ir_type(NIL)))

    def cast(self, value: SSAValue, type: Type, role: str = "") -> SSAValue:
        wanted = ir_type(type)
        return value if value.type == wanted else self.build.value(dialect.CastOp(role, [value], wanted))

    def narrow(self, values: Sequence[SSAValue], rule: Signature, role: str) -> list[SSAValue]:
        return [self.cast(value, type, role) for value, type in zip(values, rule.operands, strict=True)]

    def apply(self, operator: str, *values: SSAValue, result: Type | None = None) -> SSAValue:
        rule = signature(operator, [type_of(value.type) for value in values])
        operands = self.narrow(values, rule, _ROLES.get(operator, operator))
        return self.build.value(dialect.ApplyOp(operator, operands, ir_type(result or rule.result)))

    def subscripts(self, node: syntax.Subscripted) -> list[SSAValue]:
        values = [self.expression(each) for each in (node.tensor, *node.operands)]
        self.node = node
        rule = subscript_signature(node.form, [type_of(value.type) for value in values])
        return self.narrow(values, rule, "subscripting")

    def expression(self, node: syntax.Expression) -> SSAValue:
        build, type, self.node = self.build, self.types[node], node
        match node:
            case syntax.Constant():
                text = None if node.text is None else StringAttr(node.text)
                return build.value(dialect.ConstantOp(text, ir_type(type)))
            case syntax.Literal():
                return self.literal(node, type)
            case syntax.Name():
                return build.value(dialect.LoadOp(self.variable(self.cells.of[node])))
            case syntax.Subscripted():
                return build.value(dialect.ReadOp(node.form, self.subscripts(node), ir_type(type)))
            case _:
                values = [self.expression(each) for each in node.operands]
        self.node = node
        if isinstance(node, syntax.Call):
            return self.call(self.resolution.callees[node], values)
        if overload := self.resolution.overloads.get(node):
            return self.map_reduce(overload, values)
        return self.apply(node.operator, *values, result=type)

    def literal(self, node: syntax.Literal, type: Type) -> SSAValue:
        element = i32 if type.kinds == Kind.INT else f64
        if node.shape:
            tensor: TensorType[Any] = TensorType(element, node.shape)
            entries = DenseIntOrFPElementsAttr.from_list(tensor, node.entries)
            return self.build.value(dialect.ConstantOp(entries, ir_type(type)))
        if repr(node.entries[0]) == "-0.0":  # as an attribute it equals 0.0
            return self.build.value(arith.NegfOp(self.build.constant(0.0, f64)))
        return self.build.constant(node.entries[0], element)

    def call(self, callee: syntax.Function, values: Sequence[SSAValue]) -> SSAValue:
        arguments = [self.cast(*pair) for pair in zip(values, self.parameter_types(callee), strict=True)]
        name, type = _label(callee.name, callee), ir_type(self.types[callee])
        return self.build.value(func.CallOp(name, arguments, [type]))

    def map_reduce(self, overload: syntax.Overload, values: Sequence[SSAValue]) -> SSAValue:
        boxes = [self.cast(value, ANY) for value in values]
        maps = self.build.insert(dialect.MapOp([_label(each.name, each) for each in overload.maps], *boxes))
        return self.call(overload.reduce, [*boxes, *maps.results])
