"""What a host needs to run map blocks in another process. `tenlab.report` describes its side."""

from collections.abc import Callable

from xdsl.dialects import func
from xdsl.dialects.builtin import i64

from teal_xdsl.frontends.tenlab.report import ALLOCATE_SYMBOL, RELEASE_SYMBOL, Hooks
from teal_xdsl.frontends.tenlab.support.boxes import allocate, as_box, nil, release
from teal_xdsl.frontends.tenlab.support.code import Routine, defining, external, return_, routine, when
from teal_xdsl.frontends.tenlab.support.context import unit
from teal_xdsl.frontends.tenlab.support.errors import guarded
from teal_xdsl.frontends.tenlab.support.printing import stream
from teal_xdsl.frontends.tenlab.support.values import Array, Pointer, Value, array_of, static, text
from teal_xdsl.frontends.tenlab.types import Kind
from teal_xdsl.ir.llvm_types import POINTER


def _hook(offset: int) -> Value:
    return static("hooks", 2, POINTER, linkage="external")[offset // 8]


def _call(hook: Value, context: Value) -> None:
    """A hook has the type of the pool's tasks, so it runs as a single one."""
    external("teal_parallel_run", None, hook, context, 1)


@routine
def start_blocks(boxes: Pointer, *, blocks: tuple[str, ...], run: Routine[None]) -> None:
    """On the pool, unless the host wants them. It gets the name of an entry that runs any one of them."""

    def define(name: str) -> None:
        with defining(function := func.FuncOp(name, ([POINTER, i64], []))):
            return_(run(*map(Value, function.args), blocks=blocks))

    entry = text(unit().once(("map", blocks), "map", define))
    with when((hook := _hook(Hooks.map.offset)) == 0) as otherwise:
        external("teal_parallel_run", None, run.address(blocks=blocks), boxes, len(blocks))
        otherwise()
        _call(hook, array_of([entry, len(blocks), boxes, stream()[0]]).start)


def start_program(program: Callable[[], object]) -> None:
    if not unit().has_map_blocks:
        program()
        return
    with when((hook := _hook(Hooks.serve.offset)) == 0) as otherwise:
        program()
        otherwise()
        _call(hook, hook)


def define_box_entries(site: int) -> None:
    with defining(function := func.FuncOp(ALLOCATE_SYMBOL, ([i64, i64, POINTER, POINTER], []))):
        kind, rank, extents, place = map(Value, function.args)
        with guarded(), when(kind == Kind.NIL) as otherwise:
            Array(place, POINTER)[0] = nil()
            otherwise()
            Array(place, POINTER)[0] = allocate(site, kind, rank, extents)
        return_()
    with defining(function := func.FuncOp(RELEASE_SYMBOL, ([POINTER], []))):
        return_(release(as_box(Value(function.args[0]))))
