"""Two kinds of ONNX model with random weights, so that nothing is downloaded."""

from importlib import import_module
from typing import Any

import numpy as np

onnx: Any = import_module("onnx")


class _Graph:
    def __init__(self, kept: float = 1) -> None:
        self.nodes: list[Any] = []
        self.weights: list[Any] = []
        self.kept, self.random = kept, np.random.default_rng(0)

    def constant(self, values: Any) -> str:
        self.weights.append(onnx.numpy_helper.from_array(np.asarray(values), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def weight(self, fan_in: int, *shape: int) -> str:
        values = self.random.normal(0, fan_in**-0.5, shape)
        values *= self.random.random(shape) < (self.kept if len(shape) > 1 else 1)
        return self.constant(values.astype(np.float32))

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(onnx.helper.make_node(operator, inputs, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        product = self.add("MatMul", x, self.weight(inputs, inputs, outputs))
        return self.add("Add", product, self.weight(inputs, outputs))

    def normalized_sum(self, x: str, y: str, width: int) -> str:
        return self.add("LayerNormalization", self.add("Add", x, y), self.weight(1, width))

    def convolution(self, x: str, inputs: int, outputs: int, stride: int = 1) -> str:
        weights = self.weight(9 * inputs, outputs, inputs, 3, 3), self.weight(inputs, outputs)
        return self.add("Conv", x, *weights, pads=[1] * 4, strides=[stride] * 2)

    def finish(self, result: str, *shape: int) -> tuple[Any, Any]:
        """The model, and a value for its input `x`."""
        helper = onnx.helper
        x, y = (helper.make_tensor_value_info(n, 1, each) for n, each in [("x", shape), (result, None)])
        graph = helper.make_graph(self.nodes, "network", [x], [y], self.weights)
        model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
        return model, self.random.random(shape, np.float32)


def encoder(layers: int, tokens: int, heads: int, kept: float = 1) -> tuple[Any, Any]:
    """A transformer with heads of 32, in which only `kept` of each matrix is not zero."""
    graph, x, width = _Graph(kept), "x", 32 * heads
    apart, together = graph.constant([tokens, heads, 32]), graph.constant([tokens, width])
    for _ in range(layers):
        query, key, value = (
            graph.add("Transpose", graph.add("Reshape", graph.linear(x, width, width), apart), perm=order)
            for order in ([1, 0, 2], [1, 2, 0], [1, 0, 2])
        )
        scores = graph.add("Mul", graph.add("MatMul", query, key), graph.constant(np.float32(32**-0.5)))
        mixed = graph.add("MatMul", graph.add("Softmax", scores), value)
        joined = graph.add("Reshape", graph.add("Transpose", mixed, perm=[1, 0, 2]), together)
        x = graph.normalized_sum(x, graph.linear(joined, width, width), width)
        hidden = graph.add("Gelu", graph.linear(x, width, 4 * width))
        x = graph.normalized_sum(x, graph.linear(hidden, 4 * width, width), width)
    return graph.finish(x, tokens, width)


def residual_network(stages: int, side: int) -> tuple[Any, Any]:
    """Each stage halves the image, doubles the channels, and has one residual block."""
    graph, x, channels = _Graph(), "x", 3
    for wider in (32 << stage for stage in range(stages)):
        x, channels = graph.add("Relu", graph.convolution(x, channels, wider, stride=2)), wider
        inner = graph.add("Relu", graph.convolution(x, channels, channels))
        x = graph.add("Relu", graph.add("Add", x, graph.convolution(inner, channels, channels)))
    return graph.finish(graph.add("GlobalAveragePool", x), 1, 3, side, side)
