"""Everything that decides what code the compiler makes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from teal_xdsl.core.devices import check_device, target_name
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.table import ORIGINS
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.driver.extensions import Extensions
from teal_xdsl.driver.programs import Program, Text
from teal_xdsl.errors import TealError

BACKENDS = ("auto", "embedded", "mlir")
STAGES = (
    "ast",
    "mlir",
    "mlir-affine",
    "mlir-scf",
    "mlir-gpu",
    "mlir-llvm",
    "llvm",
    "asm",
    "ptx",
    "object",
    "header",
)


def is_ir(source: str, filename: str = "") -> bool:
    """By its name, or else by a line that no TEAL program has: standard input has no name."""
    return filename.endswith(".mlir") or bool(
        re.search(r'(?m)^(module *\{)?[ \t]*"?(func|llvm)\.func\b', source)
    )


@dataclass(frozen=True)
class Request:
    """On one machine, equal requests give the same code."""

    source: str | Program
    """Text in any of the languages, or a program that a front end built."""
    filename: str = "<source>"
    name: str = "kernel"
    """The name of the compiled function."""
    formats: Mapping[str, str] = field(default_factory=dict[str, str])
    """Formats stated outside the source, by tensor."""
    operands: Mapping[str, TensorType] = field(default_factory=dict[str, TensorType])
    """An operand that is missing here takes its declaration, else f64 and dense."""
    weak: frozenset[str] = frozenset()
    """The operands that are Python scalars, and so take the type of what they meet."""
    given: frozenset[str] = frozenset()
    """The results whose shape the caller gives."""
    index_bits: int = 32
    """The index width of sparse results, temporaries and operands that have no type here."""
    statistics: Mapping[str, Statistics] = field(default_factory=dict[str, Statistics])
    schedule: str | None = None
    is_blocked: bool = False
    threads: bool = True
    backend: str = "auto"
    cpu: str = "native"
    device: str | None = None
    """The GPU that the code runs on. `cpu` is then its target."""
    precision: str = "full"
    ahead_of_time: bool = False
    """Whether the code is for a C linker rather than for this process."""
    is_ir: bool = False
    """Whether the source is MLIR, at any stage."""
    extensions: Extensions = field(default_factory=Extensions)
    """Plug-ins and extra passes. It changes whenever one of them does."""

    def __post_init__(self) -> None:
        if self.backend not in BACKENDS:
            raise TealError(f"unknown backend {self.backend!r}; expected one of {', '.join(BACKENDS)}")

    def on_device(self, device: str | None, precision: str = "full") -> "Request":
        """A precision matters only on a GPU, where operands may also take a program unasked."""
        target, request = target_name(precision), replace(self, precision=precision)
        if device in (None, "cpu"):
            return request
        if self.backend == "mlir" or self.cpu not in ("native", target):
            raise TealError("a GPU takes neither the back end mlir nor the name of a CPU")
        return replace(request, device=check_device(device), cpu=target)

    @property
    def program(self) -> Program:
        return Text(self.source, self.filename) if isinstance(self.source, str) else self.source

    @property
    def text(self) -> str:
        return str(self.source)

    @property
    def key(self) -> object:
        """Plain data, for the disk cache."""
        return self.program.key, replace(self, source=""), sorted(ORIGINS.items())
