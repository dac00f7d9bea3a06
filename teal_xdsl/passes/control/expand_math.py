"""Replace the elementary functions by TEAL's own, which work on vectors and call no library.

    math.exp %x : vector<8xf64>   becomes   func.call @exp.8xf64(%x)

Each is defined once for each type. They rest on fused multiply-adds, so a processor without those keeps libm.
"""

from collections import Counter
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, f32, f64
from xdsl.ir import Attribute
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from teal_xdsl.backend.targets import target_for
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.dialects.types import dtype_of
from teal_xdsl.ir.analysis import erase
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.llvm_types import lanes_of
from teal_xdsl.ir.registers import IRRegister
from teal_xdsl.ir.walking import walk

_MOST_INLINED = 8
"""Registers' worth of one function. Beyond that, calls cost less than compiling each copy does."""


@dataclass(frozen=True)
class ExpandMath(ModulePass):
    name = "teal-expand-math"
    cpu: str = "native"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_for(self.cpu)
        expansions = {name: each for entry in OPERATORS.values() for name, each in entry.expansions.items()}
        found = [each for each in walk(op) if each.name in expansions] if target.has_fma else []
        uses = Counter[tuple[str, Attribute]]((each.name, each.results[0].type) for each in found)
        for each in found:
            type = each.results[0].type
            if element_type(type) not in (f32, f64):
                continue
            dtype, build = dtype_of(element_type(type)), Builder(InsertPoint.before(each))
            registers = max(lanes_of(type) // target.lanes(dtype.bits), 1)
            first, *others = (IRRegister(build, operand, dtype) for operand in each.operands)
            is_inlined = uses[each.name, type] * registers <= _MOST_INLINED
            result = first.through_function(expansions[each.name], others, is_inlined)
            each.results[0].replace_all_uses_with(result.value)
            erase(each)
