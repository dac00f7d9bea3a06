"""LLVM's description of a target."""

from functools import cache
from typing import Any

from teal_xdsl.backend.binding import using_llvm
from teal_xdsl.core.target import Target
from teal_xdsl.errors import TealError

OPTIMIZATION_LEVEL = 2
"""What O3 adds is mostly copies of loops, which TEAL's schedule decides about."""


@cache
def target_machine(target: Target) -> Any:
    with using_llvm() as llvm:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        try:
            architecture = llvm.Target.from_triple(target.triple)
        except RuntimeError:
            raise TealError(f"this build of llvmlite cannot generate code for {target.triple}") from None
        return architecture.create_target_machine(
            target.cpu, target.llvm_features, opt=OPTIMIZATION_LEVEL, reloc="pic", codemodel="small"
        )


@cache
def data_layout(target: Target) -> str:
    with using_llvm(), target_machine(target).target_data as layout:
        return str(layout)
