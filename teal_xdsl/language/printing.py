"""The syntax tree as text: as an outline for `-emit=ast`, and as source for messages."""

from collections.abc import Iterator, Sequence

from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.language import syntax
from teal_xdsl.plumbing.recursion import deep_recursion


def _precedence(operation: syntax.Operation) -> int:
    """0 for a function or a cast."""
    entry = OPERATORS.get(operation.operator)
    return (entry and entry.precedence) or 0


def outline(module: syntax.Module) -> str:
    with deep_recursion():
        return "".join(f"{line}\n" for line in _section("Module:", module.lines, 0))


def _section(heading: str, nodes: Sequence[syntax.Node], depth: int, closing: str = "") -> Iterator[str]:
    yield "  " * depth + heading
    for node in nodes:
        yield from _outline(node, depth + 1)
    if closing:
        yield "  " * depth + closing


def _outline(node: syntax.Node, depth: int) -> Iterator[str]:
    match node:
        case syntax.Assignment():
            heading = f"Assignment: {node.update or ''}".rstrip()
            return _section(heading, (*node.sweeps, node.target, node.value), depth)
        case syntax.Sweep():
            return _section(f"For: {node.index}{' down' if node.is_descending else ''}", (), depth)
        case syntax.Block():
            return _outline_block(node, depth)
        case syntax.Declaration():
            return _section(f"Declaration: {_declared(node)}".rstrip(), node.names, depth)
        case syntax.Return():
            return _section("Return:", node.names, depth)
        case syntax.Access() if node.subscripts:
            return _section(f"Call '{node.tensor}' (", node.subscripts, depth, ")")
        case syntax.Operation() if not _precedence(node):
            return _section(f"Function '{node.operator}' (", node.operands, depth, ")")
        case syntax.Operation(operands=(_,)):
            return _section(f"UnaryOp: {OPERATORS[node.operator].symbol}", node.operands, depth)
        case syntax.Operation():
            signs = _signs(node)
            return _section(
                f"BinOp: {' '.join(signs) if node.subtracted else signs[0]}", node.operands, depth
            )
        case syntax.Reduction():
            heading = f"Reduction '{node.name}' over {', '.join(node.bound)} ("
            return _section(heading, node.children, depth, ")")
        case syntax.Subscript(computed=syntax.Expression() as computed):
            return _section("subscript:", [computed], depth)
        case syntax.Subscript():
            return _section(f"{'var' if node.alone else 'subscript'}: {spell_subscript(node)}", (), depth)
        case _:
            assert isinstance(node, syntax.Expression)
            return _section(
                f"{'const' if isinstance(node, syntax.Constant) else 'var'}: {spell(node)}", (), depth
            )


def _outline_block(block: syntax.Block, depth: int) -> Iterator[str]:
    yield from _section("While:" if block.is_loop else "If:", [block.condition], depth)
    for heading, body in zip(["Do:"] if block.is_loop else ["Then:", "Else:"], block.bodies, strict=True):
        yield from _section(heading, body, depth)


def _declared(declaration: syntax.Declaration) -> str:
    parts = [
        declaration.dtype,
        declaration.extents and f"[{','.join(map(spell, declaration.extents))}]",
        declaration.format and declaration.format.text,
        declaration.fill is not None and f"fill {str(declaration.fill).lower()}",
    ]
    return " ".join(str(part) for part in parts if part)


def _signs(chain: syntax.Operation) -> list[str]:
    symbol = OPERATORS[chain.operator].symbol or ""
    return ["-" if n in chain.subtracted else symbol for n in range(1, len(chain.operands))]


def spell_subscript(subscript: syntax.Subscript) -> str:
    if subscript.computed:
        return spell(subscript.computed)
    signs = {1: "+", -1: "-"}
    text = "".join(signs.get(factor, f"{factor:+}*") + index for index, factor in subscript.coefficients)
    return (text + f"{subscript.constant:+}" * bool(subscript.constant or not text)).removeprefix("+")


def spell(expression: syntax.Expression, least_precedence: int = 0) -> str:
    match expression:
        case syntax.Constant(value=value):
            return str(value).lower()
        case (
            syntax.Name(name=name) | syntax.IndexValue(index=name) | syntax.Access(tensor=name, subscripts=())
        ):
            return name
        case syntax.Access():
            return f"{expression.tensor}({','.join(map(spell_subscript, expression.subscripts))})"
        case syntax.ExtentOf():
            return f"extent({expression.index})"
        case syntax.Reduction():
            limits = {spell(each.operands[0]): spell(each) for each in expression.limits}
            limits |= {index: f"{index} < {spell(extent)}" for index, extent in expression.extents}
            bound = ", ".join(limits.get(index, index) for index in expression.bound)
            return f"{expression.name}({bound}, {spell(expression.body)})"
        case syntax.Operation() if not _precedence(expression):
            return f"{expression.operator}({', '.join(map(spell, expression.operands))})"
        case _:
            assert isinstance(expression, syntax.Operation)
            text = _spell_operator(expression)
            return f"({text})" if _precedence(expression) < least_precedence else text


def _spell_operator(operation: syntax.Operation) -> str:
    level = _precedence(operation)
    first, *rest = operation.operands
    if not rest:
        return ("-" if operation.operator == "neg" else "not ") + spell(first, level)
    binds_left = operation.operator in ("or", "and", "add", "mul", "div", "floordiv", "mod")
    tail = (f" {sign} {spell(each, level + 1)}" for sign, each in zip(_signs(operation), rest, strict=True))
    return spell(first, level + (not binds_left)) + "".join(tail)
