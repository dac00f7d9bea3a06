"""An ONNX model with its inputs, for `teal run` and `explain`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from teal_xdsl.cli.job import Job, Operands
from teal_xdsl.cli.operands import make_operands
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis, Requirement
from teal_xdsl.core.interface import Declaration, Interface
from teal_xdsl.driver.compiler import Compilation
from teal_xdsl.errors import TealError
from teal_xdsl.io.hints import Hints


def is_model(filename: str) -> bool:
    return filename.lower().endswith(".onnx")


def load_model(filename: str, **options: Any) -> Any:
    from teal_xdsl.frontends.onnx.model import load

    return load(filename, **options)


@dataclass
class _Described:
    filename: str
    interface: Interface

    def error_at(self, name: str, message: str) -> TealError:
        return TealError(f"{self.filename}: error: {message}")


class ModelJob(Job):
    def __init__(
        self, filename: str, values: dict[str, str], hints: dict[str, Hints], **options: Any
    ) -> None:
        super().__init__(values, hints)
        self.model = load_model(filename, **options)
        inputs = self.model.inputs
        orders = {each.name: len(each.shape or ()) for each in inputs}
        dtypes = {each.name: Declaration(DType.from_numpy(each.dtype)) for each in inputs}
        self.program = _Described(filename, Interface(tuple(orders), self.model.outputs, orders, dtypes))

    def operands(self) -> Operands:
        return make_operands(self.program, self.values, self.hints, self.requirements)

    def requirements(self) -> list[Requirement]:
        """So that `ones` and `random` take the shapes that the model states."""
        symbols: dict[str, Axis] = {}
        axes: list[tuple[Axis, int | str]] = [
            (Axis(each.name, n), size)
            for each in self.model.inputs
            for n, size in enumerate(each.shape or ())
        ]
        return [
            Requirement(axis, symbols.setdefault(size, axis) if isinstance(size, str) else size)
            for axis, size in axes
            if size != "?"
        ]

    def explain(self) -> str:
        return self.model.explain(**self.operands())

    def compilation(self, operands: Operands) -> Compilation:
        raise TealError("a model can only be run or explained; for its stages, use tealc")

    def prepare(self, operands: Operands) -> Callable[[], Sequence[object]]:
        call = partial(self.model, **operands)
        return call if len(self.result_names) > 1 else lambda: [call()]
