"""What a plug-in may rely on, beside xDSL and the ops of `teal_xdsl.dialects`."""

import os

from teal_xdsl.core.intrinsic import Intrinsic
from teal_xdsl.core.levels.definition import Holds, ListedLevel, LocatedLevel, WalkedLevel
from teal_xdsl.core.operators.definition import Instruction, Operator, Promotion
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.steps import Phase, StepKind
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, tensor_type_of
from teal_xdsl.driver.definitions import define
from teal_xdsl.driver.extensions import Extensions
from teal_xdsl.ir.analysis import erase_unused
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.ir.statistics import statistics_of
from teal_xdsl.passes.scheduling.compound import CompoundStep

__all__ = [
    "Builder",
    "CompoundStep",
    "Holds",
    "Instruction",
    "Intrinsic",
    "ListedLevel",
    "LocatedLevel",
    "Mark",
    "Operator",
    "Phase",
    "Promotion",
    "Step",
    "StepKind",
    "WalkedLevel",
    "apply_patterns",
    "dtype_of",
    "erase_unused",
    "load",
    "statistics_of",
    "tensor_type_of",
]


def load(path: str | os.PathLike[str]) -> None:
    """Define a file's level formats, operators and steps, for all that this process does from now on."""
    define(Extensions.of([path]))
