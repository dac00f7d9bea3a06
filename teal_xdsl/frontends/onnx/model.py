"""A model to call: traced for each set of shapes, and compiled as one function."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from teal_xdsl.driver.request import Request
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.onnx.functions import missing_operators
from teal_xdsl.frontends.onnx.inputs import Input, check_names
from teal_xdsl.frontends.onnx.reading import ModelFile, check_model, opset_of, read_model
from teal_xdsl.frontends.onnx.variant import Specializer, Variant
from teal_xdsl.frontends.tracing.jitted import check_options
from teal_xdsl.runtime.kernel import Kernel, compile
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.memory import require_dense

_MOST_VARIANTS = 256

if TYPE_CHECKING:
    from teal_xdsl.frontends.onnx.objects import StaticCompilation


class Model:
    """Call it with its inputs by name. It gives its result, or a tuple of several."""

    def __init__(self, file: ModelFile, options: Mapping[str, Any]) -> None:
        self._file, self._options, graph = file, options, file.model.graph
        try:
            if missing := dict.fromkeys(missing_operators(file.model, graph.node, opset_of(file.model))):
                first = {each.partition(" ")[0]: each for each in reversed(missing)}
                raise TealError(f"TEAL lacks these operators: {', '.join(sorted(first.values()))}")
            self.inputs = tuple(Input.of(each) for each in graph.input if each.name not in file.weights)
            check_model(file.model)
        except TealError as error:
            raise TealError(f"{file.title}: {error}") from None
        self.outputs: tuple[str, ...] = tuple(each.name for each in graph.output)
        self._variants: dict[Hashable, list[tuple[Variant, Kernel]]] = {}
        self._specializer = Specializer(file, self.inputs)

    def __call__(self, /, **inputs: Any) -> Any:
        variant, kernel, operands = self._bound(inputs)
        results = kernel(**operands)
        listed = zip(results if len(self.outputs) > 1 else [results], variant.shapes, strict=True)
        shaped = tuple(
            each if isinstance(each, Tensor) else np.reshape(each, shape) for each, shape in listed
        )
        return shaped[0] if len(shaped) == 1 else shaped

    def explain(self, /, **inputs: Any) -> str:
        """The plan for these inputs, which weights became sparse, and the size of the scratchpad."""
        variant, kernel, operands = self._bound(inputs)
        lines = [
            f"# {name} is stored as {value.format}: {value.nnz:,} of {np.prod(value.shape):,} entries"
            for name, value in variant.constants.items()
            if isinstance(value, Tensor)
        ]
        lines = lines or ["# no weight is stored sparse"]
        values = {name: operands[operand] for name, operand in variant.names.items()}
        if not any(storage_of(each).type.is_sparse for each in values.values()):
            size = self.static(Request("", threads=False, ahead_of_time=True), values).scratchpad_bytes()
            lines.append(f"# the intermediates fit in a scratchpad of {size:,} bytes")
        return "\n".join([*lines, kernel.explain(**operands)])

    def emit(self, stage: str, /, **inputs: Any) -> str:
        """The text of a stage of the compiler for these inputs."""
        _, kernel, operands = self._bound(inputs)
        return kernel.emit(stage, **operands)

    def __repr__(self) -> str:
        inputs = ", ".join(each.name for each in self.inputs)
        return f"<Model {self._file.title} ({inputs}) -> {', '.join(self.outputs)}>"

    def _bound(self, inputs: Mapping[str, Any]) -> tuple[Variant, Kernel, dict[str, Any]]:
        check_names(self.inputs, inputs)
        values = {each.name: _as_input(each, inputs[each.name]) for each in self.inputs}
        if len(self._variants) >= _MOST_VARIANTS:
            self._variants.clear()
        known = self._variants.setdefault(
            tuple((each.type, each.shape) for each in map(storage_of, values.values())), []
        )
        found = next(
            (e for e in known if all(np.array_equal(values[n], v) for n, v in e[0].baked.items())), None
        )
        if not found:
            variant = self._specializer.variant(values)
            known[_MOST_VARIANTS:] = []
            known.insert(0, found := (variant, compile(cast(Any, variant.program), **self._options)))
        variant, kernel = found
        return (
            variant,
            kernel,
            {variant.names[name]: value for name, value in values.items()} | dict(variant.constants),
        )

    def static(self, request: Request, inputs: Mapping[str, Any]) -> "StaticCompilation":
        from teal_xdsl.frontends.onnx.objects import StaticCompilation

        return StaticCompilation(request, self._specializer.variant(inputs, is_static=True), inputs)

    def for_c(self, request: Request, shapes: Mapping[str, Sequence[int]]) -> "StaticCompilation":
        """`shapes` are those of the inputs that have symbolic dimensions."""
        check_names(self.inputs, {each.name: None for each in self.inputs} | dict(shapes))
        inputs: dict[str, Any] = {}
        for each in self.inputs:
            shape = shapes.get(each.name, each.shape)
            if shape is None or not all(isinstance(size, int) for size in shape):
                example = ",".join(str(size if isinstance(size, int) else 1) for size in shape or [1])
                raise TealError(
                    f"the input {each.name} has an open shape; state it, as in --shape {each.name}:{example}"
                )
            require_dense(cast(Any, shape), each.dtype, f"the input {each.name}")
            inputs[each.name] = np.zeros(cast(Any, shape), each.dtype)
        compilation = self.static(request, inputs)
        for name in compilation.variant.baked:
            raise TealError(f"the input {name} decides a shape, so an object needs it as a weight")
        return compilation


def _as_input(declared: Input, value: Any) -> Any:
    try:
        return value if hasattr(value, "shape") else np.asarray(value)
    except ValueError as error:
        raise TealError(f"the input {declared.name} is not an array: {error}") from None


def load(model: Any, /, **options: Any) -> Model:
    """Read an ONNX model from a path or a `ModelProto`. The options are those of `compile`."""
    check_options(options)
    return Model(read_model(model), options)
