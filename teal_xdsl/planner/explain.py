"""A plan as text: each nest as a TEAL statement with its loops and estimates, and then all the steps."""

from collections.abc import Mapping, Sequence

from teal_xdsl.core.extents import Axis, Extent
from teal_xdsl.core.formats import format_names
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.terms import (
    Access,
    Apply,
    Block,
    ExtentValue,
    IndexValue,
    Line,
    Literal,
    Reduce,
    Statement,
    Subscript,
    Term,
    Variable,
    While,
    is_applied,
    sweeps_text,
)
from teal_xdsl.planner.cancellation import Checked
from teal_xdsl.planner.mapping import MAPPINGS
from teal_xdsl.planner.nests import Loops, Nest
from teal_xdsl.planner.plan import Plan


def describe(plan: Plan) -> str:
    lines = _describe_lines(plan.program.lines, {nest.statement.target: nest for nest in plan.nests}, plan)
    steps = ["none"] * plan.schedule.is_plain + [str(step) for step in plan.schedule.steps]
    return "\n".join([*lines, f"schedule: {'; '.join(steps)}".rstrip(), ""])


def _describe_lines(lines: Sequence[Line], nests: Mapping[Variable, Nest], plan: Plan) -> list[str]:
    text: list[str] = []
    for line in lines:
        if not isinstance(line, Statement):
            text += _describe_block(line, nests, plan)
            continue
        if line.target in nests:
            text += _describe_nest(nests[line.target], plan)
        if check := line.check:
            text.append(f"# check the subscripts of {check.tensor} in dimension {check.dimension}")
    return text


def _describe_block(block: Block, nests: Mapping[Variable, Nest], plan: Plan) -> list[str]:
    def assignments(targets: Sequence[Variable], values: Sequence[Variable]) -> list[str]:
        return (
            ["; ".join(f"{a.name} = {b.name}" for a, b in zip(targets, values, strict=True))]
            if targets
            else []
        )

    is_loop = isinstance(block, While)
    receivers = (block.condition, *block.arguments) if is_loop else block.results
    text = [
        *assignments(block.arguments, block.initial),
        f"{'while' if is_loop else 'if'} {block.condition.name} {{",
    ]
    for number, body in enumerate(block.bodies):
        inside = [*_describe_lines(body.lines, nests, plan), *assignments(receivers, body.yielded)]
        text += ["} else {"] * number + [f"    {line}" for line in inside]
    return [*text, "}", *(assignments(block.results, block.arguments) if is_loop else [])]


def _describe_nest(nest: Nest, plan: Plan) -> list[str]:
    statement, target = nest.statement, nest.statement.target
    indices = f"({','.join(index.name for index in statement.indices)})" if statement.indices else ""
    entries = plan.estimates.entries(target)
    size = entries * (target.type.dtype.bits + target.type.coordinate_bits * target.type.is_sparse) / 8
    is_fused = any(step.kind == "fuse" and step.names[0] == target.name for step in plan.schedule.steps)
    facts = [f"loops {_loops_text(nest.loops)}"] if nest.loops.order or nest.loops.inner else []
    facts += [
        f"work about {nest.loops.work:.2g}",
        "one slice at a time" if is_fused else f"memory about {bytes_text(size)}",
    ]
    if plan.estimates.target.is_device and not MAPPINGS & {step.kind for step in statement.steps or ()}:
        has_lanes = any(step.kind == "vectorize" for step in statement.steps or ())
        facts.append("runs in one warp" if has_lanes else "runs in one device thread")
    sweeps = f"for {sweeps_text(statement.sweeps)}: " if statement.sweeps else ""
    is_combined = statement.start and not sweeps and isinstance(statement.body, Reduce)
    facts += (
        [f"{'combined with' if is_combined else 'starts as'} {statement.start.name}"]
        if statement.start
        else []
    )
    return [
        f"{target.name}: {_type_text(target)}",
        f"{sweeps}{target.name}{indices} = {term_text(statement.body)}",
        f"    # {'; '.join(facts)}",
    ]


def _loops_text(loops: Loops) -> str:
    return " ".join(
        [", ".join(index.name for index in loops.order), *(f"[{_loops_text(each)}]" for each in loops.inner)]
    ).strip()


def bytes_text(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def _type_text(variable: Variable) -> str:
    type, format = variable.type, str(variable.type.format)
    parts = [
        type.dtype.value,
        *([format if format.partition("(")[0] in format_names() else f'"{format}"'] if type.order else []),
    ]
    return " ".join(parts + ([f"fill {term_text(Literal(type.fill, type.dtype))}"] if type.fill != 0 else []))


def term_text(term: Term, around: int = 0) -> str:
    """`around` is the precedence of the operator that the term is an operand of."""
    match term:
        case Literal(value):
            text = str(value).lower()
            return f"({text})" if text.startswith("-") and around else text
        case Access(variable, subscripts):
            return (
                f"{variable.name}({','.join(map(_subscript_text, subscripts))})"
                if subscripts
                else variable.name
            )
        case IndexValue(subscript):
            return _subscript_text(subscript) if subscript.alone else f"({_subscript_text(subscript)})"
        case ExtentValue(extent):
            return _extent_text(extent)
        case Reduce(operator, bound, body):
            names = ", ".join(index.name for index in bound)
            return f"{OPERATORS[operator].reduction}({names}, {term_text(body)})"
        case Apply("position" | "unpacked", (Reduce(_, (index,), Apply(_, (rank, _))),)) if (
            extreme := _extreme(rank)
        ):
            return f"{extreme[0]}({index.name}, {term_text(extreme[1])})"
        case Checked(value, written=written):
            return f"checked({term_text(value)}, or else {term_text(written)})"
        case _:
            assert isinstance(term, Apply)
            return _operator_text(term, around)


def _extreme(rank: Term) -> tuple[str, Term] | None:
    rank = rank.children[0] if is_applied(rank, "cast") else rank
    if not is_applied(rank, "highest", "lowest"):
        return None
    return "argmax" if is_applied(rank, "highest") else "argmin", rank.children[0]


def _operator_text(term: Apply, around: int) -> str:
    symbol, own = OPERATORS[term.operator].symbol, OPERATORS[term.operator].precedence or 0
    first, *rest = term.operands
    if symbol is None:
        name = term.dtype if term.operator == "cast" else term.operator
        return f"{name}({', '.join(map(term_text, term.operands))})"
    if not rest:
        text = f"{symbol}{' ' * symbol.isalpha()}{term_text(first, own)}"
    else:
        text = term_text(first, own - (term.operator in ("add", "mul", "div")))
        for operand in rest:
            is_subtracted = (
                term.operator == "add" and isinstance(operand, Apply) and operand.operator == "neg"
            )
            text += (
                f" - {term_text(operand.children[0], own)}"
                if is_subtracted
                else f" {symbol} {term_text(operand, own)}"
            )
    return f"({text})" if own <= around else text


def _subscript_text(subscript: Subscript) -> str:
    if subscript.computed:
        return term_text(subscript.value)
    parts = [
        f"{factor:+}*{index.name}" if abs(factor) != 1 else f"{factor:+}"[0] + index.name
        for index, factor in subscript.coefficients
    ]
    return (
        "".join(parts) + (f"{subscript.constant:+}" if subscript.constant or not parts else "")
    ).removeprefix("+")


def _extent_text(extent: Extent) -> str:
    if isinstance(extent, int | Axis):
        return str(extent) if isinstance(extent, int) else f"extent({extent.tensor}, {extent.dimension})"
    return f"{extent.operator}({_extent_text(extent.left)}, {_extent_text(extent.right)})"
