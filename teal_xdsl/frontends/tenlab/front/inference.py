"""Give a type to every cell, function result and expression that the program can reach.

Types start as `UNREACHED` and only widen, until a pass over the program changes nothing. A parameter has
the join of the types at its call sites.
"""

from collections import defaultdict
from collections.abc import Sequence

from teal_xdsl.frontends.tenlab.front import syntax
from teal_xdsl.frontends.tenlab.front.cells import Cell, find_cells
from teal_xdsl.frontends.tenlab.front.checker import Resolution
from teal_xdsl.frontends.tenlab.signatures import signature, subscript_signature
from teal_xdsl.frontends.tenlab.types import INT, NIL, STRING, UNREACHED, Kind, Type


class Inference:
    def __init__(self, resolution: Resolution) -> None:
        self.resolution, self.cells = resolution, find_cells(resolution)
        self.types: dict[Cell | syntax.Node, Type] = defaultdict(lambda: UNREACHED)
        """A function stands for its result."""
        self.reached = [resolution.program.main]
        self._is_changed = True
        while self._is_changed:
            self._is_changed = False
            for function in self.reached:
                self._function = function
                self._block(function.body)
                if not syntax.always_returns(function.body):
                    self._widen(function, NIL)
            endless = [
                each for each in resolution.functions if each in self.reached and not self.types[each].kinds
            ]
            if endless and not self._is_changed:
                # It never returns, so any type is true. The first in the text waits for no other function.
                self._widen(endless[0], INT)

    def _widen(self, place: Cell | syntax.Function, type: Type) -> None:
        wider = self.types[place].join(type)
        self._is_changed |= wider != self.types[place]
        self.types[place] = wider

    def _block(self, block: syntax.Block) -> None:
        for statement in block:
            match statement:
                case syntax.Evaluation():
                    self._expression(statement.value)
                case syntax.Assignment(target=syntax.Name() as target):
                    self._widen(self.cells.of[target], self._expression(statement.value))
                case syntax.Assignment():
                    self._expression(statement.value)
                    self._expression(statement.target)
                case syntax.Return():
                    self._widen(self._function, self._expression(statement.value))
                case syntax.If():
                    self._expression(statement.condition)
                    self._block(statement.then)
                    self._block(statement.otherwise)
                case syntax.While():
                    self._expression(statement.condition)
                    self._block(statement.body)
                case syntax.For():
                    if (sequence := self._expression(statement.sequence)).kinds:
                        item = subscript_signature("i", [sequence, INT]).result
                        self._widen(self.cells.of[statement.variable], item)
                    self._block(statement.body)
                case _:
                    pass

    def _expression(self, node: syntax.Expression) -> Type:
        self.types[node] = self._type_of(node)
        return self.types[node]

    def _type_of(self, node: syntax.Expression) -> Type:
        match node:
            case syntax.Constant():
                return NIL if node.text is None else STRING
            case syntax.Literal(shape=shape):
                kind = Kind.INT if isinstance(node.entries[0], int) else Kind.FLOAT
                return Type(kind, len(shape), shape[0] if len(shape) == 1 else None)
            case syntax.Name():
                return self.types[self.cells.of[node]]
            case _:
                tensor = [node.tensor] if isinstance(node, syntax.Subscripted) else []
                types = [self._expression(each) for each in (*tensor, *node.operands)]
        if UNREACHED in types:
            return UNREACHED
        if isinstance(node, syntax.Subscripted):
            return subscript_signature(node.form, types).result
        if isinstance(node, syntax.Call):
            return self._call(self.resolution.callees[node], types)
        if overload := self.resolution.overloads.get(node):
            return self._call(overload.reduce, types + [self._call(each, types) for each in overload.maps])
        return signature(node.operator, types).result

    def _call(self, callee: syntax.Function, arguments: Sequence[Type]) -> Type:
        if callee not in self.reached:
            self.reached.append(callee)
        for parameter, argument in zip(callee.parameters, arguments, strict=True):
            self._widen(self.cells.of[parameter], argument)
        return self.types[callee]
