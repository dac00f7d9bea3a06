"""From a model and the shapes of its inputs to a program, with its weights prepared."""

from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, cast

import numpy as np

from teal_xdsl.core import terms
from teal_xdsl.core.extents import Axis, Requirement
from teal_xdsl.frontends.arrays.shapes import with_every_dimension
from teal_xdsl.frontends.arrays.traced import Terms
from teal_xdsl.frontends.onnx.inputs import Input
from teal_xdsl.frontends.onnx.interpreter import Edge, Interpreter, identifier
from teal_xdsl.frontends.onnx.reading import ModelFile, opset_of
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.trace import tracing
from teal_xdsl.frontends.tracing.values import array_of
from teal_xdsl.planner.weights.constants import split_constants
from teal_xdsl.planner.weights.layout import SPARSE_BELOW, lay_out_weights
from teal_xdsl.planner.weights.scales import fold_scales
from teal_xdsl.plumbing.recursion import deep_recursion
from teal_xdsl.runtime.kernel import compile

_LEAST_TO_BE_SPARSE = 1024


@dataclass(frozen=True)
class Variant:
    """A model for inputs of some types and shapes."""

    program: Terms
    names: Mapping[str, str]
    """Of the operand for each input."""
    constants: Mapping[str, Any]
    """The other operands."""
    shapes: Sequence[tuple[int, ...]]
    baked: Mapping[str, Any]
    """The inputs that decide a shape, with the values that it was made for."""


class _Fixed:
    """All sizes but those that symbolic dimensions give."""

    def __init__(self, symbols: Sequence[int], of_weights: set[int]) -> None:
        self._varying = {*symbols, *(a * b for a, b in combinations(symbols, 2))} - of_weights

    def __contains__(self, size: object) -> bool:
        return size not in self._varying


class Specializer:
    def __init__(self, file: ModelFile, inputs: Sequence[Input]) -> None:
        self._file, self._inputs = file, inputs
        self._prepared: dict[Hashable, dict[str, Any]] = {}

    def variant(self, values: Mapping[str, Any], is_static: bool = False) -> Variant:
        """A static one has all its sizes written into the program, and results of their true shapes."""
        file, symbols, baked = self._file, dict[str, tuple[int, str]](), dict[str, Any]()
        interpreter, names, scope = Interpreter(file), dict[str, str](), dict[str, Edge]()

        def bake(name: str) -> Any:
            return baked.setdefault(name, np.array(values[name]))

        with tracing({}) as trace, deep_recursion():
            for each in self._inputs:
                array = trace.operand(identifier(each.name), values[each.name])
                each.check(array.dtype.numpy, array.shape, symbols)
                names[each.name] = array.name
                scope[each.name] = Edge(
                    StandIn(array).astype(each.dtype), partial(bake, each.name), is_fixed=False
                )
            scope |= {name: interpreter.constant(name, value) for name, value in file.weights.items()}
            outputs = [
                array_of(each.traced)
                for each in interpreter.run(file.model.graph, scope, opset_of(file.model))
            ]
            outputs = list(map(with_every_dimension, outputs)) if is_static else outputs
        of_weights = {size for name in interpreter.weights for size in trace.captured[name].shape}
        varying = [] if is_static else [size for size, _ in symbols.values()]
        program, constants = trace.program(outputs, _Fixed(varying, of_weights))
        if is_static:
            own = [each for each in program.operands if each.name not in constants]
            sizes = [
                Requirement(Axis(each.name, n), size) for each in own for n, size in enumerate(each.shape)
            ]
            program = replace(program, requirements=tuple(sizes))
        program = self._with_weights_prepared(program, constants, interpreter.weights)
        taken = {each.name: constants[each.name] for each in program.operands if each.name in constants}
        results = _distinct(
            [identifier(each.name) for each in file.model.graph.output], {*names.values(), *taken}
        )
        named = Terms(file.title, program, trace.sizes, results=results)
        return Variant(named, names, taken, [each.shape for each in outputs], baked)

    def _with_weights_prepared(
        self, program: terms.Program, constants: dict[str, Any], known: Container[str]
    ) -> terms.Program:
        """Adds what the program then takes to `constants`. Variants for other shapes share it."""
        weights = [name for name in constants if name in known]
        sparse = [name for name in weights if _is_mostly_zero(constants[name])]
        early, late = split_constants(
            lay_out_weights(fold_scales(program, weights), weights, sparse), weights
        )
        if early.results:
            once = Terms(self._file.title, early)
            if once.key not in self._prepared:
                kernel = compile(cast(Any, once), schedule="none")  # It runs once, so plain loops will do.
                results = kernel(**{each.name: constants[each.name] for each in early.operands})
                listed = results if len(early.results) > 1 else [results]
                self._prepared[once.key] = {
                    each.name: value for each, value in zip(early.results, listed, strict=True)
                }
            constants |= self._prepared[once.key]
        return late


def _is_mostly_zero(weight: Any) -> bool:
    return (
        weight.ndim > 1
        and weight.size >= _LEAST_TO_BE_SPARSE
        and np.count_nonzero(weight) < SPARSE_BELOW * weight.size
    )


def _distinct(names: Sequence[str], taken: set[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        distinct.append(terms.fresh_name(name, taken.union(distinct)))
    return distinct
