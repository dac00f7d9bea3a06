"""Reads a model, and keeps its graph apart from its weights."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import onnx.version_converter
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from teal_xdsl.errors import TealError
from teal_xdsl.runtime.tensors.numbers import describe

_OLDEST_OPSET = 7
"""Older ones broadcast by attributes, so they are converted."""
STANDARD_DOMAINS = ("", "ai.onnx")


@dataclass(frozen=True)
class ModelFile:
    title: str
    model: Any
    """Without initializers. Each is an input of its graph, and has its value in `weights`."""
    weights: dict[str, Any]
    folder: Path | None

    def array(self, tensor: Any, role: str) -> Any:
        return _array(tensor, role, self.folder)


def read_model(source: Any) -> ModelFile:
    if isinstance(source, onnx.ModelProto):
        title, folder, whole = source.graph.name or "model", None, source
    elif isinstance(source, str | os.PathLike):
        path = Path(cast(str, source))
        title, folder, whole = str(path), path.parent, _parse(path)
    else:
        raise TealError(f"expected the path of an ONNX model, or a ModelProto, but found {describe(source)}")
    try:
        weights = {
            each.name: _array(each, f"the weight {each.name}", folder) for each in whole.graph.initializer
        }
        for each in whole.graph.sparse_initializer:
            raise TealError(f"the weight {each.values.name} is stored sparse; store it dense, zeros and all")
        return ModelFile(title, _checked(_without_weights(whole)), weights, folder)
    except TealError as error:
        raise TealError(f"{title}: {error}") from None


def _parse(path: Path) -> Any:
    try:
        return onnx.load_model(path, "protobuf", load_external_data=False)  # pyright: ignore[reportUnknownMemberType]
    except OSError as error:
        raise TealError(f"{path}: {error.strerror}") from None
    except DecodeError:
        raise TealError(f"{path}: this is not an ONNX model, or it is cut short") from None


def dtype_of(number: int, role: str) -> np.dtype[Any]:
    name = {value: key for key, value in onnx.TensorProto.DataType.items()}.get(number, str(number))
    if name not in _DTYPES:
        raise TealError(f"{role} has the type {name.lower()}, which TEAL lacks")
    return onnx.helper.tensor_dtype_to_np_dtype(number)


_DTYPES = [
    "BOOL",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "FLOAT",
    "DOUBLE",
    "COMPLEX64",
    "COMPLEX128",
]


def _array(tensor: Any, role: str, folder: Path | None) -> Any:
    dtype_of(tensor.data_type, role)
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        location = next((each.value for each in tensor.external_data if each.key == "location"), "")
        if folder is None or not (folder / location).resolve().is_relative_to(folder.resolve()):
            raise TealError(f"{role} is in the file {location!r}, which is not in the model's own folder")
    try:
        return numpy_helper.to_array(tensor, str(folder or ""))
    except (ValueError, OSError, onnx.checker.ValidationError) as error:
        raise TealError(f"{role} cannot be read: {error}") from None


def _without_weights(whole: Any) -> Any:
    """A new message, since one frees no memory until all of it goes."""
    graph, named = whole.graph, {each.name for each in whole.graph.initializer}
    inputs = [each for each in graph.input if each.name not in named]
    inputs += [
        onnx.helper.make_tensor_value_info(each.name, each.data_type, each.dims) for each in graph.initializer
    ]
    small = onnx.helper.make_graph(graph.node, graph.name or "model", inputs, graph.output)
    return onnx.ModelProto(
        ir_version=whole.ir_version, opset_import=whole.opset_import, graph=small, functions=whole.functions
    )


def _checked(model: Any) -> Any:
    if not model.graph.output or not model.opset_import:
        raise TealError("this is not an ONNX model, or it is cut short")
    version = opset_of(model)
    try:
        return (
            onnx.version_converter.convert_version(model, _OLDEST_OPSET)
            if 0 < version < _OLDEST_OPSET
            else model
        )
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        raise TealError(f"operator set {version} is too old to convert: {error}") from None


def opset_of(holder: Any) -> int:
    """Of a model or a function."""
    return next((each.version for each in holder.opset_import if each.domain in STANDARD_DOMAINS), 0)


def check_model(model: Any) -> None:
    """By the standard's own rules. Outputs need no types here, since they follow from the nodes."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    del copy.graph.output[:]
    try:
        onnx.checker.check_model(copy)  # pyright: ignore[reportUnknownMemberType]
    except onnx.checker.ValidationError as error:
        raise TealError(" ".join(str(error).split())) from None
