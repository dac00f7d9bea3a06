"""What a model says of its inputs, and the check of a call against that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from teal_xdsl.errors import TealError, suggestion
from teal_xdsl.frontends.onnx.reading import dtype_of


@dataclass(frozen=True)
class Input:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...] | None
    """A symbolic dimension is its name, or "?" if it has none."""

    @staticmethod
    def of(info: Any) -> "Input":
        if not info.type.HasField("tensor_type"):
            raise TealError(f"the input {info.name} is not a tensor, and TEAL takes nothing else")
        tensor = info.type.tensor_type
        dims = [
            d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else d.dim_param or "?"
            for d in tensor.shape.dim
        ]
        dtype = dtype_of(tensor.elem_type, f"the input {info.name}")
        return Input(info.name, dtype, tuple(dims) if tensor.HasField("shape") else None)

    def check(self, dtype: np.dtype[Any], shape: Sequence[int], symbols: dict[str, tuple[int, str]]) -> None:
        """`symbols` has the value of each symbolic dimension so far, and the input that gave it."""
        if not np.can_cast(dtype, self.dtype, "same_kind"):
            raise TealError(f"the input {self.name} holds {self.dtype}, but an array of {dtype} was given")
        wanted = self.shape if self.shape is not None else ("?",) * len(shape)
        pairs = list(zip(wanted, shape, strict=False))
        if len(wanted) != len(shape) or any(isinstance(own, int) and own != size for own, size in pairs):
            listed = ", ".join(map(str, wanted))
            raise TealError(f"the input {self.name} must have shape ({listed}), but has {tuple(shape)}")
        for number, (own, size) in enumerate(pairs):
            if isinstance(own, str):
                first, source = symbols.setdefault(
                    f"{self.name}.{number}" if own == "?" else own, (size, self.name)
                )
                if first != size:
                    raise TealError(
                        f"the dimension {own} is {first} in the input {source}, but {size} in {self.name}"
                    )


def check_names(inputs: Sequence[Input], given: Mapping[str, Any]) -> None:
    names = [each.name for each in inputs]
    for name in given:
        if name not in names:
            raise TealError(f"the model has no input {name}{suggestion(name, names, f'it takes {names}')}")
    for name in names:
        if name not in given:
            raise TealError(f"no value was given for the input {name}")
