"""Split each variable into cells, so that a name which is reused for something else can change its type.

    x = 1; print(x); x = [2.]; print(x);      has two cells for x, of which the first is a register

Two assignments share a cell when both can reach one read. A variable that functions share has one cell.
"""

from dataclasses import dataclass, field

from teal_xdsl.frontends.tenlab.front import syntax
from teal_xdsl.frontends.tenlab.front.checker import Resolution, Variable


@dataclass(eq=False)
class Cell:
    variable: Variable
    sources: list["Cell"] = field(default_factory=list["Cell"])
    """Where control flow meets: what the variable may hold. They are merged only if it is read."""
    merged_into: "Cell | None" = None

    def root(self) -> "Cell":
        cell = self
        while cell.merged_into:
            cell.merged_into = cell.merged_into.merged_into or cell.merged_into
            cell = cell.merged_into
        return cell


@dataclass(frozen=True)
class Cells:
    of: dict[syntax.Name, Cell]
    replaced: dict[syntax.Name, Cell]
    """For an assignment, the cell in which the variable was until then."""


_State = dict[Variable, Cell]


def find_cells(resolution: Resolution) -> Cells:
    flow = _Flow(resolution)
    for function in resolution.functions:
        state: _State = {}
        for parameter in function.parameters:
            flow.assign(parameter, state)
        flow.block(function.body, state)
    pending = list(flow.cells.values())
    while pending:
        cell = pending.pop()
        for source in cell.sources:
            if source.root() is not cell.root():
                source.root().merged_into = cell.root()
        pending += cell.sources
        cell.sources = []
    return Cells(
        *({name: cell.root() for name, cell in each.items()} for each in (flow.cells, flow.replaced))
    )


class _Flow:
    def __init__(self, resolution: Resolution) -> None:
        self.variables = resolution.variables
        self.shared = {each: Cell(each) for each in self.variables.values() if each.is_shared}
        self.cells: dict[syntax.Name, Cell] = {}
        self.replaced: dict[syntax.Name, Cell] = {}

    def assign(self, name: syntax.Name, state: _State) -> None:
        variable = self.variables[name]
        if variable in state:
            self.replaced[name] = state[variable]
        self.cells[name] = state[variable] = self.shared.get(variable) or Cell(variable)

    def read(self, node: syntax.Expression, state: _State) -> None:
        if isinstance(node, syntax.Name):
            self.cells[node] = self.shared.get(self.variables[node]) or state[self.variables[node]]
        elif not isinstance(node, syntax.Constant | syntax.Literal):
            for each in (
                (node.tensor, *node.operands) if isinstance(node, syntax.Subscripted) else node.operands
            ):
                self.read(each, state)

    def block(self, block: syntax.Block, state: _State) -> None:
        for statement in block:
            match statement:
                case syntax.Assignment(target=target):
                    self.read(statement.value, state)
                    if isinstance(target, syntax.Name):
                        self.assign(target, state)
                    else:
                        self.read(target, state)
                case syntax.Evaluation(value=value) | syntax.Return(value=value):
                    self.read(value, state)
                case syntax.If():
                    self.branches(statement, state)
                case syntax.While() | syntax.For():
                    self.loop(statement, state)
                case _:
                    pass

    def branches(self, statement: syntax.If, state: _State) -> None:
        self.read(statement.condition, state)
        self.block(statement.then, then := dict(state))
        self.block(statement.otherwise, otherwise := dict(state))
        for variable in state:
            if then[variable] is not otherwise[variable]:
                state[variable] = Cell(variable, [then[variable], otherwise[variable]])

    def loop(self, statement: syntax.While | syntax.For, state: _State) -> None:
        if isinstance(statement, syntax.For):
            self.read(statement.sequence, state)
        state |= {variable: Cell(variable, [cell]) for variable, cell in state.items()}
        inside = dict(state)
        if isinstance(statement, syntax.For):
            self.assign(statement.variable, inside)
        else:
            self.read(statement.condition, inside)
        self.block(statement.body, inside)
        for variable, head in state.items():
            head.sources.append(inside[variable])
