"""A program with its operands, for `teal run`, `explain` and `try`."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from teal_xdsl.cli.operands import Program, make_operands
from teal_xdsl.cli.summary import summarize
from teal_xdsl.core.extents import Requirement
from teal_xdsl.driver.compiler import Compilation
from teal_xdsl.driver.request import Request
from teal_xdsl.errors import TealWarning
from teal_xdsl.io.files import write_among
from teal_xdsl.io.hints import Hints
from teal_xdsl.plumbing.atomic import Outputs
from teal_xdsl.runtime.calling.operands import bind_operands
from teal_xdsl.runtime.execution.dispatch import Dispatcher
from teal_xdsl.runtime.kernel import Kernel
from teal_xdsl.runtime.tensor import Tensor

Operands = dict[str, Any]


class Job(ABC):
    program: Program

    def __init__(self, values: dict[str, str], hints: dict[str, Hints]) -> None:
        self.values, self.hints = values, hints

    @property
    def result_names(self) -> tuple[str, ...]:
        return self.program.interface.results

    def run(self) -> dict[str, object]:
        return dict(zip(self.result_names, self.prepare(self.operands())(), strict=True))

    def explain(self) -> str:
        return self.compilation(self.operands()).explain()

    def write(self, outputs: Outputs, path: Path, result: object) -> None:
        write_among(outputs, path, result)

    def summarize(self, name: str, result: object) -> str:
        return summarize(name, result)

    @abstractmethod
    def operands(self) -> Operands:
        """Reads the files."""

    @abstractmethod
    def compilation(self, operands: Operands) -> Compilation: ...

    @abstractmethod
    def prepare(self, operands: Operands) -> Callable[[], Sequence[object]]:
        """Converts the operands, and gives what computes the results from them."""


class SourceJob(Job):
    def __init__(self, request: Request, values: dict[str, str], hints: dict[str, Hints]) -> None:
        super().__init__(values, hints)
        self.program = self.dispatcher = Dispatcher(request)
        for message in self.program.interface.warnings:
            warnings.warn(message, TealWarning, stacklevel=1)

    def operands(self) -> Operands:
        return make_operands(self.program, self.values, self.hints, self.requirements)

    def requirements(self) -> Sequence[Requirement]:
        return Compilation(self.dispatcher.request).specialization.program.requirements

    def compilation(self, operands: Operands) -> Compilation:
        return Kernel(self.dispatcher)._compilation(None, operands)  # pyright: ignore[reportPrivateUsage]

    def prepare(self, operands: Operands) -> Callable[[], Sequence[object]]:
        named = zip(self.program.interface.operands, bind_operands(self.dispatcher, operands), strict=True)
        converted = {
            name: Tensor(each) if each.type.order else operands[name]
            for name, each in named
            if name in operands
        }
        call = partial(Kernel(self.dispatcher), **converted)
        return call if len(self.result_names) > 1 else lambda: [call()]


class IRJob(Job):
    def __init__(self, request: Request, values: dict[str, str], hints: dict[str, Hints]) -> None:
        from teal_xdsl.runtime.calling.fixed import FixedFunction

        super().__init__(values, hints)
        self.program = self.function = FixedFunction(request)

    def operands(self) -> Operands:
        return make_operands(self.program, self.values, self.hints, lambda: self.function.requirements)

    def compilation(self, operands: Operands) -> Compilation:
        return self.function.planned_for(operands)

    def prepare(self, operands: Operands) -> Callable[[], Sequence[object]]:
        return self.function.prepare(operands)
