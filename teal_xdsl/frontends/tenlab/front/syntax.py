"""The syntax tree. Nodes are told apart by identity, so that later stages can keep tables about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, cast

from teal_xdsl.errors import Location


@dataclass(eq=False)
class Node:
    location: Location


@dataclass(eq=False)
class Constant(Node):
    """A string, or nil."""

    text: str | None


@dataclass(eq=False)
class Literal(Node):
    """A number, or a tensor of them in row-major order."""

    shape: tuple[int, ...]
    entries: tuple[int | float, ...]


@dataclass(eq=False)
class Name(Node):
    name: str


@dataclass(eq=False)
class Operation(Node):
    """An operator or a built-in function, named as in `signatures.ARITIES`."""

    operator: str
    operands: Sequence["Expression"]
    is_in_parentheses: bool = False


@dataclass(eq=False)
class Call(Node):
    name: str
    operands: Sequence["Expression"]


@dataclass(eq=False)
class Subscripted(Node):
    tensor: Name
    form: str
    """A letter for each subscript: `s` for a slice, which has three operands, and `i` for any other."""
    operands: Sequence["Expression"]


Expression = Constant | Literal | Name | Operation | Call | Subscripted


@dataclass(eq=False)
class Evaluation(Node):
    value: Expression


@dataclass(eq=False)
class Assignment(Node):
    target: Name | Subscripted
    value: Expression


@dataclass(eq=False)
class Return(Node):
    value: Expression


@dataclass(eq=False)
class If(Node):
    condition: Expression
    then: "Block"
    otherwise: "Block"


@dataclass(eq=False)
class While(Node):
    condition: Expression
    body: "Block"


@dataclass(eq=False)
class For(Node):
    variable: Name
    sequence: Expression
    body: "Block"


@dataclass(eq=False)
class Function(Node):
    """A `def`, a map block, a reduce block, or the statements of the file."""

    name: str
    parameters: Sequence[Name]
    body: "Block"


@dataclass(eq=False)
class Activation(Node):
    """`using` or `end`."""

    environment: str
    is_using: bool


Statement = Evaluation | Assignment | Return | If | While | For | Function | Activation
Block = Sequence[Statement]


@dataclass(eq=False)
class Overload(Node):
    operator: str
    maps: Sequence[Function]
    reduce: Function


@dataclass(eq=False)
class Environment(Node):
    name: str
    overloads: Sequence[Overload]


@dataclass(eq=False)
class Program(Node):
    environments: Sequence[Environment]
    main: Function


def always_returns(block: Block) -> bool:
    return any(
        isinstance(each, Return)
        or (isinstance(each, If) and always_returns(each.then) and always_returns(each.otherwise))
        for each in block
    )


def dump(node: Node, label: str = "", depth: int = 0) -> Iterator[str]:
    """A line for each node, with its children indented beneath it."""
    facts: list[str] = []
    children: list[tuple[str, Node]] = []
    for field in fields(node)[1:]:
        value = getattr(node, field.name)
        if isinstance(value, Node | list):
            items = [value] if isinstance(value, Node) else cast(list[Any], value)
            children += [(f"{field.name}: ", item) for item in items]
        else:
            facts.append(f"{field.name}={value!r}")
    place = f"@{node.location.line}:{node.location.column}"
    yield "  " * depth + " ".join([label + type(node).__name__, *facts, place])
    for name, child in children:
        yield from dump(child, name, depth + 1)
