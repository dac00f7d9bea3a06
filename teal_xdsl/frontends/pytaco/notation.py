"""`evaluate`: TACO's notation as text. It is parsed here, since it reserves no names and has `A_{i,j}`."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from typing import TYPE_CHECKING, Any

from teal_xdsl.frontends.pytaco import dtypes
from teal_xdsl.frontends.pytaco.contractions import new_result
from teal_xdsl.frontends.pytaco.conversion import as_tensor
from teal_xdsl.frontends.pytaco.errors import UsageError
from teal_xdsl.frontends.pytaco.expressions import index_expression, index_var, operate
from teal_xdsl.frontends.pytaco.formats import dense
from teal_xdsl.frontends.pytaco.functions import common_dtype
from teal_xdsl.frontends.pytaco.tensors import tensor

if TYPE_CHECKING:
    from lark import Token, Tree

__all__ = ["evaluate"]

_GRAMMAR = r"""
start: access ASSIGN sum
?sum: product | sum "+" product -> add | sum "-" product -> sub
?product: factor | product "*" factor -> mul | product "/" factor -> div
?factor: access | NUMBER -> number | "-" factor -> neg | "(" sum ")"
access: NAME ("(" _names? ")" | "_" "{" _names "}" | "_" NAME)?
_names: NAME ("," NAME)*
ASSIGN: "=" | "+="
NAME: /[^\W\d_][^\W_]*/
%import common.NUMBER
%ignore /\s+/
"""


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr")


def evaluate(expr: str, *operands: Any, out_format: Any = None, dtype: dtypes.dtype | None = None) -> tensor:
    """Compute `"y(i) = A(i,j) * x(j)"`, with the operands in the order that they first appear on the right.

    One more operand in front is the output, which is returned. Otherwise that is dense by default.
    """
    from lark import UnexpectedInput

    try:
        target, assign, right = _parser().parse(expr).children
    except UnexpectedInput as error:
        raise UsageError(f"syntax error in {expr!r}:\n{error.get_context(expr).rstrip()}") from None
    nodes: list[Tree[Any]] = list(right.iter_subtrees())  # operands before their operations
    uses: list[Token] = [node.children[0] for node in nodes if node.data == "access"]  # pyright: ignore[reportAssignmentType]
    names = list(dict.fromkeys(map(str, sorted(uses, key=lambda name: name.start_pos or 0))))
    tensors = [as_tensor(operand, False) for operand in operands]
    output = tensors.pop(0) if len(tensors) == len(names) + 1 else None
    if len(tensors) != len(names):
        raise UsageError(f"{expr!r} takes the operands {', '.join(names)}, but {len(tensors)} were given")

    variables = defaultdict[str, index_var](index_var)
    indices = [variables[name] for name in target.children[1:]]
    body = _expression(nodes, dict(zip(names, tensors, strict=True)), variables)
    for name, variable in variables.items():
        variable.name = str(name)
    if assign == "+=" and (output is not None or target.children[0] in names):
        old = tensors[names.index(target.children[0])] if output is None else output
        body = old[indices] + body
    if output is None:
        promoted = common_dtype(tensors) if tensors else body.datatype
        return new_result(indices, body, dense if out_format is None else out_format, dtype or promoted)
    output[indices] = body
    return output


def _expression(
    nodes: list[Tree[Any]], tensors: dict[str, tensor], variables: dict[str, index_var]
) -> index_expression:
    built: dict[int, index_expression] = {}
    for node in nodes:
        children: list[Any] = node.children
        if node.data == "access":
            built[id(node)] = tensors[children[0]][[variables[name] for name in children[1:]]]
        elif node.data == "number":
            built[id(node)] = index_expression((int if children[0].isdigit() else float)(children[0]))
        else:
            built[id(node)] = operate(str(node.data), *(built[id(child)] for child in children))
    return built[id(nodes[-1])]
