"""Operators that the standard, or the model itself, defines by other operators."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import onnx

from teal_xdsl.errors import TealError
from teal_xdsl.frontends.onnx.reading import STANDARD_DOMAINS, dtype_of
from teal_xdsl.frontends.onnx.table import OPERATORS

_MOST_DEPTH = 32


def _own_function(model: Any, node: Any) -> Any:
    named = (node.domain, node.op_type, node.overload)
    return next((each for each in model.functions if (each.domain, each.name, each.overload) == named), None)


def _schema(node: Any, opset: int) -> Any:
    """None unless it has a body."""
    try:
        schema: Any = onnx.defs.get_schema(node.op_type, opset, "")
    except onnx.defs.SchemaError:
        return None
    has_body = schema.has_function or schema.has_context_dependent_function
    return schema if has_body and node.domain in STANDARD_DOMAINS else None


def function_for(model: Any, node: Any, opset: int, types: Sequence[Any]) -> tuple[Any, dict[str, Any]]:
    """The body for a node with inputs of these types, and the attributes that it may refer to."""
    given = {each.name: each for each in node.attribute}
    if own := _own_function(model, node):
        return own, {each.name: each for each in own.attribute_proto} | given
    if not (schema := _schema(node, opset)):
        raise TealError(f"the operator {node.op_type} is not supported")
    if schema.has_context_dependent_function:
        version, typed = (
            max(schema.context_dependent_function_opset_versions),
            [t.SerializeToString() for t in types],
        )
        text = schema.get_context_dependent_function_with_opset_version(
            version, node.SerializeToString(), typed
        )
    else:
        text = schema.get_function_with_opset_version(max(schema.function_opset_versions))
    if not text:
        raise TealError("the standard gives no body for these inputs and attributes")
    defaults = {
        name: each.default_value for name, each in schema.attributes.items() if each.default_value.type
    }
    return onnx.FunctionProto.FromString(text), defaults | given


def missing_operators(model: Any, nodes: Iterable[Any], opset: int, depth: int = 0) -> Iterator[str]:
    """Also raises an error for a dtype that a node asks for and TEAL lacks."""
    if depth > _MOST_DEPTH:
        raise TealError(f"its functions and branches nest more than {_MOST_DEPTH} deep")
    for node in nodes:
        for each in node.attribute:
            yield from missing_operators(model, each.g.node, opset, depth + 1) if each.HasField("g") else ()
            if each.HasField("t") or (each.name == "to" and not each.ref_attr_name):
                dtype_of(each.t.data_type or each.i, f"node {node.name or node.output[0]} ({node.op_type})")
        is_standard = node.domain in STANDARD_DOMAINS
        if own := _own_function(model, node):
            yield from missing_operators(model, own.node, opset, depth + 1)
        elif not (is_standard and (node.op_type in (*OPERATORS, "If") or _schema(node, opset))):
            name = node.op_type if is_standard else f"{node.domain}.{node.op_type}"
            yield f"{name} (node {node.name or node.output[0]})"
