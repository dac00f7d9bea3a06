"""Run passes by name, one at a time, verifying the IR after each."""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator, Mapping

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, ModuleOp
from xdsl.ir import Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.transforms import get_all_passes
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError, DiagnosticException

from teal_xdsl.driver.blame import cause_of, foreign_traceback
from teal_xdsl.driver.plugins import Plugins, is_from_plugin
from teal_xdsl.errors import TealError, suggestion
from teal_xdsl.ir.text import first_fault

PassTable = Mapping[str, Callable[[], type[ModulePass]]]


def passes_by_origin(plugins: Plugins) -> dict[str, PassTable]:
    """Each name once: a plug-in's pass hides TEAL's, which hides xDSL's."""
    from teal_xdsl.driver.registry import PASSES  # A plain compilation names no pass.

    loaded = plugins.pass_factories()
    own = {name: factory for name, factory in PASSES.items() if name not in loaded}
    inherited = {name: factory for name, factory in get_all_passes().items() if name not in own | loaded}
    return {"plug-ins": loaded, "TEAL": own, "xDSL": inherited}


def list_passes(plugins: Plugins) -> Iterator[str]:
    for origin, table in passes_by_origin(plugins).items():
        if table:
            yield f"{origin}:"
        for name, factory in sorted(table.items()):
            # Importing all of xDSL's passes for their summaries would take seconds.
            yield f"  {name:32} {'' if origin == 'xDSL' else _summary(factory())}".rstrip()


def own_docstring(kind: type) -> str:
    """Not one that is inherited, or that `dataclass` writes where there is none."""
    text = kind.__doc__ or ""
    return "" if text.startswith(f"{kind.__name__}(") else inspect.cleandoc(text)


def _summary(pass_type: type[ModulePass]) -> str:
    text = own_docstring(pass_type) or getattr(inspect.getmodule(pass_type), "__doc__", None) or ""
    return text.strip().partition("\n")[0]


def parse_passes(pipelines: Iterable[str], plugins: Plugins) -> list[ModulePass]:
    table = {name: factory for part in passes_by_origin(plugins).values() for name, factory in part.items()}
    try:
        specs = [spec for pipeline in pipelines for spec in parse_pipeline(pipeline)]
    except ArgSpecParseError as error:
        raise TealError(str(error).rstrip()) from None
    passes: list[ModulePass] = []
    for spec in specs:
        if spec.name not in table:
            hint = suggestion(spec.name, table, "teal-opt --list-passes shows them all")
            raise TealError(f"unknown pass {spec.name}{hint}")
        try:
            passes.append(table[spec.name]().from_spec(spec))
        except Exception as error:  # a pass may check its options with any exception
            raise TealError(f"pass {spec}: {error}") from None
    return passes


def apply_pass(module_pass: ModulePass, context: Context, module: ModuleOp, *, verify: bool = True) -> float:
    """Returns the seconds that the pass took, without the verification that follows it."""
    start = time.perf_counter()
    try:
        module_pass.apply(context, module)
    except (TealError, MemoryError):
        raise
    except Exception as error:
        if is_from_plugin(module_pass):
            raise TealError(f"pass {module_pass.name} failed\n{foreign_traceback(error)}") from None
        if isinstance(error, DiagnosticException):
            raise TealError(f"pass {module_pass.name} failed: {error}") from None
        raise TealError(f"pass {module_pass.name} failed: {cause_of(error)}") from None
    seconds = time.perf_counter() - start
    if verify:
        _verify(module, module_pass)
    return seconds


def _verify(module: ModuleOp, last_pass: ModulePass) -> None:
    if fault := first_fault(module):
        culprit, reason = fault
    else:
        bodies = (op.regions[0] for op in module.ops if op.name == "func.func")
        culprit = next((op for body in bodies for op in _early_uses(body, set())), None)
        reason = "an operand is defined after it, or out of its sight"
    if culprit is not None:
        message = f"pass {last_pass.name} left IR that does not verify: {culprit.name}: {reason}"
        raise TealError(_place_of(culprit) + message)


def _early_uses(region: Region, outer: set[SSAValue]) -> Iterator[Operation]:
    """xDSL does not verify dominance. Between the blocks of one region, nor does this."""
    defined = [
        {*block.args, *(result for op in block.ops for result in op.results)} for block in region.blocks
    ]
    everywhere = outer.union(*defined)
    for block, own in zip(region.blocks, defined, strict=True):
        visible = (everywhere - own) | set(block.args)
        for op in block.ops:
            if not visible.issuperset(op.operands):
                yield op
            for inner in op.regions:
                yield from _early_uses(inner, visible)
            visible.update(op.results)


def _place_of(op: Operation | None) -> str:
    """The start of a located message, from the op or else from the nearest one around it."""
    while op is not None:
        if isinstance(place := op.location, FileLineColLoc):
            return f"{place.filename.data}:{place.line.data}:{place.column.data}: error: "
        op = op.parent_op()
    return ""
