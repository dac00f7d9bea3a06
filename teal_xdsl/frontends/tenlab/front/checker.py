"""Resolve every name, in text order, and find the static errors."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from teal_xdsl.errors import suggestion
from teal_xdsl.frontends.tenlab.front import syntax
from teal_xdsl.frontends.tenlab.signatures import ARITIES
from teal_xdsl.language.diagnostics import Mistake, abridge, plural

MAX_EXPRESSION_DEPTH = 1000
MAX_BLOCK_DEPTH = 200
T = TypeVar("T")


@dataclass(eq=False)
class Variable:
    declaration: syntax.Name
    owner: syntax.Function
    is_shared: bool = False
    """Whether a function other than its owner sees it."""


@dataclass
class Resolution:
    """What the names and operators of a program stand for."""

    program: syntax.Program
    variables: dict[syntax.Name, Variable] = field(default_factory=dict[syntax.Name, Variable])
    callees: dict[syntax.Call, syntax.Function] = field(default_factory=dict[syntax.Call, syntax.Function])
    overloads: dict[syntax.Operation, syntax.Overload] = field(
        default_factory=dict[syntax.Operation, syntax.Overload]
    )
    functions: list[syntax.Function] = field(default_factory=list[syntax.Function])


@dataclass
class _Scope:
    function: syntax.Function
    variables: ChainMap[str, Variable] = field(default_factory=ChainMap[str, Variable])
    functions: ChainMap[str, syntax.Function] = field(default_factory=ChainMap[str, syntax.Function])
    overloads: Mapping[str, syntax.Overload] = field(default_factory=dict[str, syntax.Overload])
    allows_def: bool = False

    def inner(self, *, allows_def: bool = False) -> "_Scope":
        variables, functions = self.variables.new_child(), self.functions.new_child()
        return replace(self, variables=variables, functions=functions, allows_def=allows_def)


def check(program: syntax.Program) -> Resolution:
    checker = _Checker(program)
    _refuse_repeats("environment", ((each.name, each) for each in program.environments))
    for environment in program.environments:
        checker.environment(environment)
    checker.function(program.main, _Scope(program.main, allows_def=True))
    return checker.found


def _refuse_repeats(role: str, named: Iterable[tuple[str, syntax.Node]]) -> None:
    seen: set[str] = set()
    for name, node in named:
        if name in seen:
            raise Mistake(node.location, f"the {role} {abridge(name)} is defined twice")
        seen.add(name)


def _look_up(role: str, name: str, visible: Mapping[str, T], node: syntax.Node) -> T:
    if name not in visible:
        raise Mistake(node.location, f"no {role} {abridge(name)} is visible here{suggestion(name, visible)}")
    return visible[name]


def _check_count(name: str, wanted: int, operands: Sequence[object], node: syntax.Node) -> None:
    if wanted != len(operands):
        raise Mistake(node.location, f"{name} takes {plural(wanted, 'argument')}, found {len(operands)}")


class _Checker:
    def __init__(self, program: syntax.Program) -> None:
        self.found = Resolution(program)
        self.environments: dict[str, dict[str, syntax.Overload]] = {}

    def environment(self, environment: syntax.Environment) -> None:
        _refuse_repeats("operator", ((each.operator, each) for each in environment.overloads))
        for overload in environment.overloads:
            for block in (*overload.maps, overload.reduce):
                self.function(block, _Scope(block))
        self.environments[environment.name] = {each.operator: each for each in environment.overloads}

    def function(self, function: syntax.Function, scope: _Scope) -> None:
        self.found.functions.append(function)
        _refuse_repeats("name", ((each.name, each) for each in function.parameters))
        for parameter in function.parameters:
            self.found.variables[parameter] = scope.variables[parameter.name] = Variable(parameter, function)
        self.block(function.body, scope)

    def block(self, block: syntax.Block, scope: _Scope) -> None:
        for statement in block:
            if len(scope.variables.maps) > MAX_BLOCK_DEPTH:
                raise Mistake(statement.location, f"blocks are nested more than {MAX_BLOCK_DEPTH} deep")
            self.statement(statement, scope)

    def statement(self, statement: syntax.Statement, scope: _Scope) -> None:
        match statement:
            case syntax.Return() if scope.function is self.found.program.main:
                raise Mistake(statement.location, "return must be in a function, map or reduce block")
            case syntax.Evaluation(value=value) | syntax.Return(value=value):
                self.expression(value, scope)
            case syntax.Assignment(target=target):
                self.expression(statement.value, scope)
                if isinstance(target, syntax.Name):
                    self.assign(target, scope)
                else:
                    self.expression(target, scope)
            case syntax.If():
                self.expression(statement.condition, scope)
                for side in (statement.then, statement.otherwise):
                    self.block(side, scope.inner(allows_def=scope.allows_def))
            case syntax.While():
                self.expression(statement.condition, scope)
                self.block(statement.body, scope.inner())
            case syntax.For():
                self.expression(statement.sequence, scope)
                self.assign(statement.variable, inner := scope.inner())
                self.block(statement.body, inner)
            case syntax.Function():
                if not scope.allows_def:
                    raise Mistake(statement.location, "def cannot be in a loop, a function or an environment")
                scope.functions[statement.name] = statement
                self.function(statement, replace(scope.inner(), function=statement))
            case syntax.Activation():
                overloads = _look_up("environment", statement.environment, self.environments, statement)
                scope.overloads = overloads if statement.is_using else {}

    def assign(self, name: syntax.Name, scope: _Scope) -> None:
        if name.name not in scope.variables:
            scope.variables[name.name] = Variable(name, scope.function)
        self.expression(name, scope)

    def expression(self, node: syntax.Expression, scope: _Scope, depth: int = 0) -> None:
        if depth > MAX_EXPRESSION_DEPTH:
            raise Mistake(node.location, f"this expression is nested more than {MAX_EXPRESSION_DEPTH} deep")
        match node:
            case syntax.Constant() | syntax.Literal():
                return
            case syntax.Name():
                variable = self.found.variables[node] = _look_up("variable", node.name, scope.variables, node)
                variable.is_shared |= variable.owner is not scope.function
                return
            case syntax.Subscripted():
                self.expression(node.tensor, scope)
            case syntax.Call():
                callee = self.found.callees[node] = _look_up("function", node.name, scope.functions, node)
                _check_count(node.name, len(callee.parameters), node.operands, node)
            case syntax.Operation():
                _check_count(node.operator, ARITIES[node.operator] or len(node.operands), node.operands, node)
                if node.operator in scope.overloads:
                    self.found.overloads[node] = scope.overloads[node.operator]
        for operand in node.operands:
            self.expression(operand, scope, depth + 1)
