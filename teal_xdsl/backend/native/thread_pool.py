"""The thread pool, written in the llvm dialect so that threaded code needs no library but libc.

`teal_parallel_run(function, context, tasks)` calls `function(context, task)` once for every task:

- Each thread has a slot, and the caller, who is thread 0, deals a range of tasks to each slot. So a thread
  tends to get the same tasks in every call, and finds their data in its cache.
- A thread claims tasks from its own slot, then from the others. So nobody waits for a sleeping worker.
- A thread without work polls for a while, since kernels tend to come in bursts, and then sleeps.
- One caller owns the pool at a time. Any other runs its tasks by itself.
"""

from collections.abc import Generator
from contextlib import contextmanager
from enum import IntEnum

from xdsl.dialects import llvm
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, ModuleOp, StringAttr, i8, i32, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from teal_xdsl.backend.llvm.embedded import make_object
from teal_xdsl.backend.targets import host_target
from teal_xdsl.backend.threads import ADD_PROCESSOR, MAX_PROCESSORS, MAX_THREADS, VARIABLES
from teal_xdsl.dialects.llvm import ATOMIC_OPERATIONS, AtomicRMWOp
from teal_xdsl.ir.llvm_builder import Builder, ModuleBuilder, Operand
from teal_xdsl.ir.llvm_types import POINTER

_SEQUENTIAL = 7  # Every atomic access is sequentially consistent.
_LINE = 16  # Words that share a pair of cache lines, which processors fetch together.
_POLLS_PER_YIELD, _YIELDS_BEFORE_SLEEP = 1024, 256
_MASK_WORDS = MAX_PROCESSORS // 64
_ADDED = "teal_pool_processors"
"""A mask of processors for the workers besides the caller's, whom OpenMP may have pinned to one."""
_OPENMP = {
    "omp_get_num_places": llvm.LLVMFunctionType([], i32),
    "omp_get_place_num_procs": llvm.LLVMFunctionType([i32], i32),
    "omp_get_place_proc_ids": llvm.LLVMFunctionType([i32, POINTER]),
}


class _Pool(IntEnum):
    """The words of the global `teal_thread_pool`. The slots follow them."""

    THREADS = 0  # 0 until the default is known.
    OWNER = 1  # The id of the process in which a caller owns the pool. A child of `fork` thus finds it free.
    PROCESS = 2  # The id of the process that the workers live in.
    WORKERS = 3
    FUNCTION = _LINE
    CONTEXT = _LINE + 1
    SLOTS_IN_USE = _LINE + 2
    UNFINISHED = 2 * _LINE
    SLOTS = 3 * _LINE


class _Slot(IntEnum):
    UNCLAIMED = 0  # The slot's next task is END - UNCLAIMED. Late claims take this below zero.
    END = 1
    ASLEEP = 2
    THREAD = 3
    AVOIDED = 4  # The processor that the worker has been told to keep off, or -1.
    SEMAPHORE = 8


def _at(build: Builder, word: _Pool | _Slot, slot: Operand = 0) -> SSAValue:
    pool = build.address_of("teal_thread_pool")
    if isinstance(word, _Pool):
        return build.offset(pool, int(word), i64)
    return build.offset(build.offset(pool, slot, llvm.LLVMArrayType(_LINE, i64)), _Pool.SLOTS + word, i64)


def _read(build: Builder, word: _Pool | _Slot, slot: Operand = 0) -> SSAValue:
    return build.add(llvm.LoadOp(_at(build, word, slot), i64, 8, _SEQUENTIAL)).results[0]


def _update(
    build: Builder, operation: str, value: Operand, word: _Pool | _Slot, slot: Operand = 0
) -> SSAValue:
    """An atomic `xchg`, `add` or `sub`, which gives the old value."""
    number, ordering = IntegerAttr(ATOMIC_OPERATIONS.index(operation), i64), IntegerAttr(_SEQUENTIAL, i64)
    return build.emit(
        AtomicRMWOp, i64, _at(build, word, slot), build.constant(value), bin_op=number, ordering=ordering
    )


def _write(build: Builder, value: Operand, word: _Pool | _Slot, slot: Operand = 0) -> SSAValue:
    return _update(build, "xchg", value, word, slot)


def _null(build: Builder) -> SSAValue:
    return build.emit(llvm.ZeroOp, POINTER)


@contextmanager
def _return_if(build: Builder, condition: SSAValue) -> Generator[None]:
    with build.when(condition):
        yield
        build.return_()


def _run_task(build: Builder, function: SSAValue, context: SSAValue, task: SSAValue) -> None:
    segments = DenseArrayBase.from_list(i32, [3, 0])
    build.add(
        llvm.CallOp.create(operands=[function, context, task], properties={"operandSegmentSizes": segments})
    )


def _affinity(build: Builder, otherwise: SSAValue | None) -> tuple[SSAValue, SSAValue]:
    """The mask of this thread's and the added processors, and its size. Without one, returns `otherwise`."""
    mask, size = build.stack_slot(i64, _MASK_WORDS), build.constant(8 * _MASK_WORDS)
    failure = build.call_for(i32, "sched_getaffinity", build.constant(0, i32), size, mask)
    with build.when(build.compare(failure, "ne", 0)):
        build.return_(otherwise)
    with build.loop(0, _MASK_WORDS) as word:
        added = build.load(i64, build.offset(build.address_of(_ADDED), word, i64))
        _change(build, build.offset(mask, word, i64), llvm.OrOp, added)
    return mask, size


def _bit_in(build: Builder, mask: SSAValue, processor: SSAValue) -> tuple[SSAValue, SSAValue]:
    """The address of the processor's word, and its bit in that."""
    word = build.offset(mask, build.binary(llvm.UDivOp, processor, 64), i64)
    return word, build.binary(llvm.ShlOp, build.constant(1), build.binary(llvm.URemOp, processor, 64))


def _change(build: Builder, word: SSAValue, operation: type[Operation], bits: SSAValue) -> None:
    build.store(build.binary(operation, build.load(i64, word), bits), word)


def _define_globals(module: ModuleBuilder) -> None:
    for name, words in (("teal_thread_pool", _Pool.SLOTS + MAX_THREADS * _LINE), (_ADDED, _MASK_WORDS)):
        type = llvm.LLVMArrayType(words, i64)
        zero = llvm.ZeroOp.create(result_types=[type])
        body = Region(Block([zero, llvm.ReturnOp(zero.res)]))
        module.add(llvm.GlobalOp(type, name, "weak_odr", alignment=8 * _LINE, body=body))
    for name in VARIABLES:
        text: Attribute = llvm.LLVMArrayType(len(name) + 1, i8)
        module.add(
            llvm.GlobalOp(text, f"teal.pool.{name}", "private", constant=True, value=StringAttr(f"{name}\0"))
        )


def _define_processors(module: ModuleBuilder, asks_openmp: bool) -> None:
    with module.define(ADD_PROCESSOR, [i32], None, "weak_odr") as (build, (processor,)):
        word, bit = _bit_in(build, build.address_of(_ADDED), build.resize(processor, i64))
        with build.when(build.compare(processor, "ult", MAX_PROCESSORS)):
            _change(build, word, llvm.OrOp, bit)

    with module.define("teal.pool.find_processors", []) as (build, _):
        if asks_openmp:
            _add_openmp_places(build)


def _add_openmp_places(build: Builder) -> None:
    """The functions are weak, so they are null in a program without OpenMP."""
    for name, type in _OPENMP.items():
        build.module.add(llvm.FuncOp(name, type, llvm.LinkageAttr("extern_weak")))
        with build.when(build.compare(build.emit(llvm.PtrToIntOp, i64, build.address_of(name)), "eq", 0)):
            build.return_()
    processors = build.stack_slot(i32, MAX_PROCESSORS)
    with build.loop(0, build.resize(build.call_for(i32, "omp_get_num_places"), i64)) as number:
        place = build.resize(number, i32)
        count = build.call_for(i32, "omp_get_place_num_procs", place)
        with build.when(build.compare(count, "ule", MAX_PROCESSORS)):
            build.call("omp_get_place_proc_ids", place, processors)
            with build.loop(0, build.resize(count, i64)) as each:
                build.call(ADD_PROCESSOR, build.load(i32, build.offset(processors, each, i32), alignment=4))


def _define_thread_count(module: ModuleBuilder) -> None:
    with module.define("teal.pool.default_threads", [], i64) as (build, _):
        for name in VARIABLES:
            text = build.call_for(POINTER, "getenv", build.address_of(f"teal.pool.{name}"))
            with build.when(build.compare(build.emit(llvm.PtrToIntOp, i64, text), "ne", 0)):
                number = build.call_for(i64, "strtol", text, _null(build), build.constant(10, i32))
                with build.when(build.compare(number, "sgt", 0)):
                    build.return_(number)
        build.call("teal.pool.find_processors")
        mask, size = _affinity(build, otherwise=build.constant(1))
        build.return_(build.resize(build.call_for(i32, "__sched_cpucount", size, mask), i64))

    with module.define("teal_set_num_threads", [i32], None, "weak_odr") as (build, (count,)):
        _write(build, build.intrinsic("smin", build.resize(count, i64), MAX_THREADS), _Pool.THREADS)

    with module.define("teal_get_num_threads", [], i32, "weak_odr") as (build, _):
        with build.when(build.compare(count := _read(build, _Pool.THREADS), "sgt", 0)):
            build.return_(build.resize(count, i32))
        count = build.intrinsic("smin", build.call_for(i64, "teal.pool.default_threads"), MAX_THREADS)
        _write(build, count, _Pool.THREADS)
        build.return_(build.resize(count, i32))


def _define_waiting(module: ModuleBuilder) -> None:
    def return_if_ready() -> None:
        # The caller waits for the last task to finish; a worker waits for tasks in its slot.
        watched = build.select(is_caller, _at(build, _Pool.UNFINISHED), _at(build, _Slot.UNCLAIMED, slot))
        value = build.add(llvm.LoadOp(watched, i64, 8, _SEQUENTIAL)).results[0]
        with _return_if(build, build.binary(llvm.XOrOp, build.compare(value, "sgt", 0), is_caller)):
            _write(build, 0, _Slot.ASLEEP, slot)

    with module.define("teal.pool.wait", [i64]) as (build, (slot,)), build.forever():
        is_caller = build.compare(slot, "eq", 0)
        with build.loop(0, _YIELDS_BEFORE_SLEEP):
            with build.loop(0, _POLLS_PER_YIELD):
                return_if_ready()
            build.call_for(i32, "sched_yield")
        # Whoever makes this thread ready from now on sees the flag. A needless wake-up only costs a round.
        _write(build, 1, _Slot.ASLEEP, slot)
        return_if_ready()
        build.call_for(i32, "sem_wait", _at(build, _Slot.SEMAPHORE, slot))

    with module.define("teal.pool.wake", [i64]) as (build, (slot,)):
        was_asleep = build.compare(_write(build, 0, _Slot.ASLEEP, slot), "ne", 0)
        with build.when(was_asleep):
            build.call_for(i32, "sem_post", _at(build, _Slot.SEMAPHORE, slot))


def _define_working(module: ModuleBuilder) -> None:
    with module.define("teal.pool.drain", [i64]) as (build, (slot,)), build.forever():
        # Looking first leaves an empty slot's cache line shared.
        with build.when(build.compare(_read(build, _Slot.UNCLAIMED, slot), "sle", 0)):
            build.return_()
        with build.when(
            build.compare(unclaimed := _update(build, "sub", 1, _Slot.UNCLAIMED, slot), "sgt", 0)
        ):
            # Read only now: while a claimed task is unfinished, no other call can overwrite these.
            function, context = (
                build.load(POINTER, _at(build, word)) for word in (_Pool.FUNCTION, _Pool.CONTEXT)
            )
            end = build.load(i64, _at(build, _Slot.END, slot))
            _run_task(build, function, context, build.binary(llvm.SubOp, end, unclaimed))
            with build.when(build.compare(_update(build, "sub", 1, _Pool.UNFINISHED), "eq", 1)):
                build.call("teal.pool.wake", build.constant(0))

    with module.define("teal.pool.work", [i64]) as (build, (own,)):
        slots = _read(build, _Pool.SLOTS_IN_USE)
        with build.loop(own, build.binary(llvm.AddOp, own, slots)) as slot:
            build.call("teal.pool.drain", build.binary(llvm.URemOp, slot, slots))

    with module.define("teal.pool.worker", [POINTER], POINTER) as (build, (argument,)), build.forever():
        slot = build.emit(llvm.PtrToIntOp, i64, argument)
        build.call("teal.pool.wait", slot)
        build.call("teal.pool.work", slot)


def _define_growing(module: ModuleBuilder) -> None:
    def reset(slot: Operand) -> None:
        for word, value in ((_Slot.UNCLAIMED, 0), (_Slot.ASLEEP, 0), (_Slot.AVOIDED, -1)):
            _write(build, value, word, slot)
        zero = build.constant(0, i32)
        build.call_for(i32, "sem_init", _at(build, _Slot.SEMAPHORE, slot), zero, zero)

    # Gives the number of threads that there are for this call, which is less if the system refuses one.
    with module.define("teal.pool.grow", [i64, i64], i64) as (build, (threads, process)):
        # `fork` copies the pool's memory, but none of its workers.
        with build.when(build.compare(_write(build, process, _Pool.PROCESS), "ne", process)):
            _write(build, 0, _Pool.WORKERS)
            build.call("teal.pool.find_processors")
            reset(0)
        with build.loop(build.binary(llvm.AddOp, _read(build, _Pool.WORKERS), 1), threads) as slot:
            reset(slot)
            thread, worker = _at(build, _Slot.THREAD, slot), build.address_of("teal.pool.worker")
            argument = build.emit(llvm.IntToPtrOp, POINTER, slot)
            failure = build.call_for(i32, "pthread_create", thread, _null(build), worker, argument)
            with build.when(build.compare(failure, "ne", 0)):
                build.return_(slot)
            _write(build, slot, _Pool.WORKERS)
        build.return_(threads)


def _define_placement(module: ModuleBuilder) -> None:
    """Keeps a worker off the caller's processor. Linux likes to wake it there, where it cannot help."""
    with module.define("teal.pool.place", [i64, i64]) as (build, (slot, processor)):
        is_unknown = build.compare(processor, "uge", MAX_PROCESSORS)
        is_placed = build.compare(_write(build, processor, _Slot.AVOIDED, slot), "eq", processor)
        with build.when(build.binary(llvm.OrOp, is_unknown, is_placed)):
            build.return_()
        mask, size = _affinity(build, otherwise=None)
        word, bit = _bit_in(build, mask, processor)
        _change(build, word, llvm.AndOp, build.binary(llvm.XOrOp, bit, -1))
        # This fails, harmlessly, when no processor is left.
        build.call_for(i32, "pthread_setaffinity_np", _read(build, _Slot.THREAD, slot), size, mask)


def _define_run(module: ModuleBuilder) -> None:
    def run_alone_if(condition: SSAValue) -> None:
        with _return_if(build, condition), build.loop(0, tasks) as task:
            _run_task(build, function, context, task)

    def first_task(slot: SSAValue) -> SSAValue:
        return build.binary(llvm.UDivOp, build.binary(llvm.MulOp, slot, tasks), threads)

    with module.define("teal_parallel_run", [POINTER, POINTER, i64], None, "weak_odr") as (build, arguments):
        function, context, tasks = arguments
        run_alone_if(build.compare(tasks, "sle", 1))
        threads = build.intrinsic(
            "smin", tasks, build.resize(build.call_for(i32, "teal_get_num_threads"), i64)
        )
        run_alone_if(build.compare(threads, "eq", 1))
        process = build.resize(build.call_for(i32, "getpid"), i64)
        run_alone_if(build.compare(_write(build, process, _Pool.OWNER), "eq", process))

        threads = build.call_for(i64, "teal.pool.grow", threads, process)
        build.store(function, _at(build, _Pool.FUNCTION))
        build.store(context, _at(build, _Pool.CONTEXT))
        _write(build, threads, _Pool.SLOTS_IN_USE)
        _write(build, tasks, _Pool.UNFINISHED)
        with build.loop(0, threads) as slot:
            end = first_task(build.binary(llvm.AddOp, slot, 1))
            build.store(end, _at(build, _Slot.END, slot))
            _write(build, build.binary(llvm.SubOp, end, first_task(slot)), _Slot.UNCLAIMED, slot)
        processor = build.resize(build.call_for(i32, "sched_getcpu"), i64)
        with build.loop(1, threads) as slot:
            build.call("teal.pool.place", slot, processor)
            build.call("teal.pool.wake", slot)
        build.call("teal.pool.work", build.constant(0))
        build.call("teal.pool.wait", build.constant(0))
        _write(build, 0, _Pool.OWNER)


def define_pool(module: ModuleBuilder, *, asks_openmp: bool = True) -> None:
    _define_globals(module)
    _define_processors(module, asks_openmp)
    _define_thread_count(module)
    _define_waiting(module)
    _define_working(module)
    _define_growing(module)
    _define_placement(module)
    _define_run(module)


def make_pool_object() -> bytes:
    """The pool for this process. The loader asks OpenMP, since Python's extensions bring private copies."""
    module = ModuleOp([])
    define_pool(ModuleBuilder(module), asks_openmp=False)
    return make_object(module, host_target())
