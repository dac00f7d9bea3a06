"""The threads that run a program: its own, which has a deep stack, and those of the pool for map blocks."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects import func
from xdsl.dialects.builtin import i8, i32, i64

from teal_xdsl.frontends.tenlab.dialect import PROGRAM
from teal_xdsl.frontends.tenlab.report import RUN_SYMBOL, Report
from teal_xdsl.frontends.tenlab.support.boxes import Box, as_box, free_ring, start_ring
from teal_xdsl.frontends.tenlab.support.code import (
    as_long_as,
    cold_routine,
    defining,
    external,
    return_,
    routine,
    small_routine,
    when,
)
from teal_xdsl.frontends.tenlab.support.context import unit
from teal_xdsl.frontends.tenlab.support.errors import Site, guard_key, guarded, poll, report, require
from teal_xdsl.frontends.tenlab.support.hosted import define_box_entries, start_blocks, start_program
from teal_xdsl.frontends.tenlab.support.making import random_state
from teal_xdsl.frontends.tenlab.support.printing import stream
from teal_xdsl.frontends.tenlab.support.values import (
    I32,
    I64,
    Array,
    Pointer,
    Value,
    Variable,
    array_of,
    on_stack,
    result,
    static,
    value,
)
from teal_xdsl.ir.llvm_types import POINTER

MAX_CALL_DEPTH = 200_000
_STACK_BYTES = 2**29
_SPARE_STACK_BYTES = 2**20
"""For the functions, routines and kernels that the deepest call uses."""
_ATTRIBUTE_WORDS = 16
_FIRST_SITE = 1 << 32 | 1


@routine
def _run_block(context: Pointer, task: I64, *, blocks: tuple[str, ...]) -> None:
    boxes = Array(context, POINTER)
    with guarded():
        for number, block in enumerate(blocks):
            with when(task == number):
                boxes[2 + number] = result(func.CallOp(block, [boxes[0].ssa, boxes[1].ssa], [POINTER]))


def run_map_blocks(blocks: Sequence[str], left: Value, right: Value) -> list[Box]:
    """The one place where map blocks start. Each is a function from two boxes to a box."""
    boxes = array_of([left, right, *[0] * len(blocks)], POINTER)
    start_blocks(boxes.start, blocks=tuple(blocks), run=_run_block)
    poll()
    return [as_box(boxes[2 + number]) for number in range(len(blocks))]


def _recursion() -> Array:
    """The depth of calls, and the lowest address that the stack may reach. Map blocks cannot recurse."""
    return static("recursion", 2)


@small_routine
def _check_depth(site: Site, depth: I64, top: Pointer) -> None:
    require(
        (depth < MAX_CALL_DEPTH) & (top > _recursion()[1]), site, "recursion is too deep: %ld calls", depth
    )
    poll()


@contextmanager
def deeper(site: Value) -> Generator[None]:
    """Around a function's call to itself, which is the only recursion that the language has."""
    _check_depth(site, depth := _recursion()[0], on_stack(1).start)
    _recursion()[0] = depth + 1
    yield
    _recursion()[0] = depth


@cold_routine
def _run_program(stack_size: Pointer) -> Pointer:
    _recursion()[1] = on_stack(1).start.to(i64) - stack_size + _SPARE_STACK_BYTES
    with guarded():
        start_program(lambda: result(func.CallOp(PROGRAM, [], [POINTER])))
    return stack_size


def _run_on_new_thread() -> None:
    attributes, thread, size = on_stack(_ATTRIBUTE_WORDS).start, on_stack(1), Variable(_STACK_BYTES)

    def start() -> Value:
        external("pthread_attr_setstacksize", i32, attributes, size.value)
        entry, argument = _run_program.address(), size.value.to(POINTER)
        return external("pthread_create", i32, thread.start, attributes, entry, argument)

    external("pthread_attr_init", i32, attributes)
    with as_long_as(lambda: start() != 0):
        size.value /= 4
        require(size.value > _SPARE_STACK_BYTES, _FIRST_SITE, "cannot start a thread for the program")
    external("pthread_join", i32, thread[0], value(0, POINTER))
    external("pthread_attr_destroy", i32, attributes)


@cold_routine
def _run(descriptor: I32) -> None:
    start_ring()
    external("getentropy", i32, random_state().start, 8)
    external("pthread_key_create", i32, guard_key().start, value(0, POINTER))
    with guarded():
        stream()[0] = external("fdopen", POINTER, external("dup", i32, descriptor), "w")
        require(stream()[0] != 0, _FIRST_SITE, "cannot write the output")
        _run_on_new_thread()
        external("fclose", i32, stream()[0])
    external("pthread_key_delete", i32, guard_key()[0])
    report()[Report.boxes_left.offset // 8] = free_ring()


def define_entries(filename: str) -> None:
    """What a host calls, and `main` for a program of its own."""
    if unit().has_map_blocks:
        define_box_entries(_FIRST_SITE)
    with defining(function := func.FuncOp(RUN_SYMBOL, ([i32], []))):
        return_(_run(Value(function.args[0])))
    with defining(func.FuncOp("main", ([], [i32]))):
        _run(1)
        with when(report()[Report.is_stopped.offset // 8] == 0):
            return_(0)
        site, message = (
            report()[Report.site.offset // 8],
            Array(report().start, i8).address(Report.message.offset),
        )
        place = filename, site >> 32, site & (2**32 - 1)
        external("dprintf", i32, value(2, i32), "%s:%ld:%ld: error: %s\n", *place, message, fixed=2)
        return_(1)
