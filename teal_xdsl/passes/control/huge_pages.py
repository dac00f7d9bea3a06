"""Touching fresh memory a small page at a time can cost more than computing what goes into it."""

from xdsl.dialects import func
from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from teal_xdsl.ir.builder import INDEX, Builder
from teal_xdsl.ir.functions import call, declare

ADVICE = "advise_huge_pages"
HUGE_PAGES_FROM = 2**22
_PAGE, _MADV_HUGEPAGE = 2**12, 14


def ask_for_huge_pages(build: Builder, address: SSAValue, size: SSAValue) -> None:
    call(build, ADVICE, _advise, address, size, is_inlined=False)


def _advise(build: Builder, address: SSAValue, size: SSAValue) -> SSAValue:
    with build.when(build.compare("sge", size, HUGE_PAGES_FROM)):
        declare(build.point.block, "madvise", [INDEX, INDEX, i32], [i32])
        first_page = build.mul(build.div(build.add(address, _PAGE - 1), _PAGE), _PAGE)
        arguments = [first_page, build.sub(size, _PAGE), build.constant(_MADV_HUGEPAGE, i32)]
        build.insert(func.CallOp("madvise", arguments, [i32]))
    return size
