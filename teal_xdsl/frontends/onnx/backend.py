"""TEAL as a back end of the `onnx` package, which is how the standard's tests run."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import onnx
from onnx.backend import base

from teal_xdsl.errors import TealError
from teal_xdsl.frontends.onnx.model import Model, load


class Prepared(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self._model = model

    def run(self, inputs: Any, **options: Any) -> tuple[Any, ...]:
        """The inputs come by name, or in the model's order."""
        model = self._model
        if not isinstance(inputs, Mapping):
            listed = cast(Sequence[Any], inputs if isinstance(inputs, list | tuple) else [inputs])
            if len(listed) != len(model.inputs):
                raise TealError(f"the model takes {len(model.inputs)} inputs, but {len(listed)} were given")
            inputs = {each.name: value for each, value in zip(model.inputs, listed, strict=True)}
        results = model(**inputs)
        named: Any = base.namedtupledict("Outputs", model.outputs)
        return named(*(results if len(model.outputs) > 1 else [results]))


class Backend(base.Backend):
    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **options: Any) -> Prepared:
        if not cls.supports_device(device):
            raise TealError(f"this back end runs on the CPU, not on {device}")
        return Prepared(load(model))

    @classmethod
    def run_model(cls, model: Any, inputs: Any, device: str = "CPU", **options: Any) -> tuple[Any, ...]:
        return cls.prepare(model, device).run(inputs)

    @classmethod
    def run_node(
        cls, node: Any, inputs: Any, device: str = "CPU", outputs_info: Any = None, **options: Any
    ) -> tuple[Any, ...]:
        helper: Any = onnx.helper
        names: list[str] = [name for name in node.input if name]
        given = {name: np.asarray(value) for name, value in zip(names, inputs, strict=True)}
        typed = [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape)
            for n, v in given.items()
        ]
        graph = helper.make_graph(
            [node], "node", typed, [*map(helper.make_empty_tensor_value_info, node.output)]
        )
        opset = helper.make_opsetid("", options.get("opset_version", onnx.defs.onnx_opset_version()))
        return cls.run_model(helper.make_model(graph, opset_imports=[opset]), given, device)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"
