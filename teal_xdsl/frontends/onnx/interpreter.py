"""Runs a graph's nodes on stand-ins, and works out with NumPy the values that decide shapes."""

import inspect
import re
from collections import ChainMap
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, cast

import numpy as np
import onnx

from teal_xdsl.errors import Location, TealError
from teal_xdsl.frontends.arrays.blocks import ShapesDifferError
from teal_xdsl.frontends.arrays.graph import constant, given_location
from teal_xdsl.frontends.onnx import (
    entrywise_operators,
    reducing_operators,
    shape_operators,
    window_operators,
)
from teal_xdsl.frontends.onnx.functions import function_for
from teal_xdsl.frontends.onnx.reading import STANDARD_DOMAINS, ModelFile, opset_of
from teal_xdsl.frontends.onnx.table import OPERATORS, parameters_of
from teal_xdsl.frontends.tracing import cond
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.trace import current_trace
from teal_xdsl.frontends.tracing.values import teal_dtype

FAMILIES = entrywise_operators, reducing_operators, shape_operators, window_operators
"""Importing them fills the table."""


@dataclass(frozen=True)
class Edge:
    traced: Any
    known: Callable[[], Any]
    """Its entries, as a NumPy array. The inputs that this needs become constants of the compiled code."""
    is_fixed: bool = True
    """Whether it follows from the weights and the shapes alone."""


Scope = MutableMapping[str, Edge]


class NodeError(TealError):
    """It names its node already."""


class Interpreter:
    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.weights: set[str] = set()
        """The operands that are the same for every call."""

    def constant(self, name: str, array: Any, is_weight: bool = True) -> Edge:
        """One number, however often it is repeated, is written into the program."""
        array = np.asarray(array)
        if array.size and not any(
            stride for stride, size in zip(array.strides, array.shape, strict=True) if size > 1
        ):
            traced = constant(array.flat[0].item(), teal_dtype(array.dtype), array.shape)
        else:
            traced = current_trace().capture(array, identifier(name))
            self.weights.update([traced.name] if is_weight else [])
        return Edge(StandIn(traced), lambda: array)

    def run(
        self, graph: Any, scope: Scope, opset: int, attributes: Mapping[str, Any] | None = None
    ) -> list[Edge]:
        """A graph, or the body of a function with these attributes."""
        for each in getattr(graph, "initializer", ()):
            scope[each.name] = self.constant(each.name, self.file.array(each, f"the weight {each.name}"))
        for node in graph.node:
            place = f"{self.file.title}: node {node.name or node.output[0]} ({node.op_type})"
            token = given_location.set(given_location.get() or Location(place, 0, 0))
            try:
                results = self._node(_with_attributes(node, attributes or {}), scope, opset)
            except NodeError:
                raise
            except (TealError, ValueError, TypeError, LookupError, ArithmeticError) as error:
                raise NodeError(f"{(given_location.get() or Location(place, 0, 0)).file}: {error}") from None
            finally:
                given_location.reset(token)
            scope.update(zip(node.output, results, strict=False))
        names = [getattr(each, "name", each) for each in graph.output]
        for name in names:
            if name not in scope and attributes is None:
                raise TealError(f"{self.file.title}: no node gives the output {name}")
        return [scope[name] for name in names if name in scope]

    def _node(self, node: Any, scope: Scope, opset: int) -> Sequence[Edge]:
        inputs = [scope[name] if name else None for name in node.input]
        if node.domain in STANDARD_DOMAINS and node.op_type == "If":
            return self._branch(node, scope, opset)
        if node.domain not in STANDARD_DOMAINS or node.op_type not in OPERATORS:
            body, attributes = function_for(self.file.model, node, opset, [*map(_type_of, inputs)])
            own: Scope = {name: edge for name, edge in zip(body.input, inputs, strict=False) if edge}
            return self.run(
                _without_inputs(body, set(body.input) - own.keys()), own, opset_of(body) or opset, attributes
            )
        function, attributes = (
            OPERATORS[node.op_type],
            {each.name: self._value(each) for each in node.attribute},
        )
        parameters = parameters_of(function)
        asked = {
            "outputs": sum(map(bool, node.output)),
            "opset": opset,
            "dtype": inputs and inputs[0] and inputs[0].traced.dtype,
        }
        attributes |= {
            n: v
            for n, v in asked.items()
            if n in parameters and parameters[n].kind is inspect.Parameter.KEYWORD_ONLY
        }
        must_know = [each.annotation == "Known" for each in parameters.values()] + [False] * len(inputs)

        def results(value_of: Callable[[Edge], Any]) -> tuple[Any, ...]:
            given = [
                edge and (edge.known().tolist() if known else value_of(edge))
                for edge, known in zip(inputs, must_know, strict=False)
            ]
            while given and given[-1] is None:
                given.pop()
            made = function(*given, **attributes)
            return cast(tuple[Any, ...], made) if isinstance(made, tuple) else (made,)

        known, is_fixed = (
            cache(partial(results, lambda edge: edge.known())),
            all(e.is_fixed for e in inputs if e),
        )
        return [
            Edge(made, partial(_known_result, known, number, node), is_fixed)
            if isinstance(made, StandIn)
            else self.constant(node.output[number], made, is_weight=not inputs)
            for number, made in enumerate(results(lambda edge: edge.traced)[: len(node.output)])
        ]

    def _value(self, attribute: Any) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if isinstance(value, onnx.TensorProto):
            return self.file.array(value, f"its attribute {attribute.name}")
        return value.decode() if isinstance(value, bytes) else value

    def _branch(self, node: Any, scope: Scope, opset: int) -> Sequence[Edge]:
        condition, graphs = scope[node.input[0]], {each.name: each.g for each in node.attribute}

        def side(is_taken: bool) -> list[Edge]:
            return self.run(graphs["then_branch" if is_taken else "else_branch"], ChainMap({}, scope), opset)

        if not condition.is_fixed:
            with suppress(ShapesDifferError):  # Then the condition decides a shape.
                sides = (lambda taken=taken: [edge.traced for edge in side(taken)] for taken in (True, False))
                made = cond(condition.traced, *sides)
                return [
                    Edge(each, lambda n=n: side(bool(condition.known()))[n].known(), False)
                    for n, each in enumerate(made)
                ]
        return side(bool(condition.known()))


def _known_result(results: Callable[[], tuple[Any, ...]], number: int, node: Any) -> Any:
    with np.errstate(all="ignore"):
        if isinstance(result := results()[number], StandIn):
            raise TealError(
                f"a shape depends on the entries of {node.output[number]}, which {node.op_type} computes"
            )
    return np.asarray(result)


def identifier(name: str) -> str:
    """A model's names may hold any character; those of variables stand in schedules and in C."""
    plain = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
    return plain if plain[:1].isalpha() else f"v{plain}"


def _type_of(edge: Edge | None) -> Any:
    if edge is None:
        return onnx.TypeProto()
    return onnx.helper.make_tensor_type_proto(
        onnx.helper.np_dtype_to_tensor_dtype(edge.traced.dtype), edge.traced.shape
    )


def _with_attributes(node: Any, given: Mapping[str, Any]) -> Any:
    """A node in a function may refer to the attributes of the call, as may those in its branches."""
    if not any(each.ref_attr_name or each.HasField("g") for each in node.attribute):
        return node
    copy = onnx.NodeProto(
        name=node.name, op_type=node.op_type, domain=node.domain, input=node.input, output=node.output
    )
    for each in node.attribute:
        if not each.ref_attr_name or each.ref_attr_name in given:
            copy.attribute.append(given[each.ref_attr_name] if each.ref_attr_name else each)
            copy.attribute[-1].name = each.name
            for inner in copy.attribute[-1].g.node:
                inner.CopyFrom(_with_attributes(inner, given))
    return copy


def _without_inputs(body: Any, missing: set[str]) -> Any:
    if not missing:
        return body
    copy = onnx.FunctionProto()
    copy.CopyFrom(body)
    for node in copy.node:
        node.input[:] = ["" if name in missing else name for name in node.input]
    return copy
