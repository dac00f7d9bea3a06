"""Makes TENLab's dialect and passes known to the driver. Each is imported when it is first named."""

from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from teal_xdsl.driver.registry import PASSES
from teal_xdsl.ir.context import register_dialect


def _dialect() -> Dialect:
    from teal_xdsl.frontends.tenlab.dialect import TENLab

    return TENLab


def _fuse() -> type[ModulePass]:
    from teal_xdsl.frontends.tenlab.passes.fuse import FuseOperations

    return FuseOperations


def _count_references() -> type[ModulePass]:
    from teal_xdsl.frontends.tenlab.passes.references import CountReferences

    return CountReferences


def _lower() -> type[ModulePass]:
    from teal_xdsl.frontends.tenlab.passes.lower import LowerTENLab

    return LowerTENLab


def register() -> None:
    register_dialect("tenlab", _dialect)
    PASSES.update(
        {"tenlab-fuse": _fuse, "tenlab-count-references": _count_references, "tenlab-lower": _lower}
    )
