"""One Python function, on the stable C API, that calls any packed entry with arrays as its arguments.

    PyObject *teal_python_call(PyObject *entry, PyObject *const *arrays, Py_ssize_t count);

It is a `METH_FASTCALL` method whose `self` is the entry's address. Through the buffer protocol, an array
becomes a memref, or a plain value if it has no axes. The entry runs without the GIL, and its status is
returned. Doing the same through ctypes takes several microseconds an array.
"""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import DenseArrayBase, ModuleOp, i8, i32, i64
from xdsl.ir import SSAValue

from teal_xdsl.backend.llvm.embedded import make_object
from teal_xdsl.backend.targets import host_target
from teal_xdsl.ir.llvm_builder import Builder, ModuleBuilder, Operand
from teal_xdsl.ir.llvm_types import POINTER

_WITH_STRIDES = 0x18  # PyBUF_STRIDES
_MAX_AXES = 64  # PyBUF_MAX_NDIM

# Each array has a record: a Py_buffer with these fields, and then its memref. Offsets are in bytes.
_DATA, _ITEM_SIZE, _AXES, _SHAPE, _STRIDES, _MEMREF = 0, 24, 36, 48, 56, 80
_RECORD = _MEMREF + 8 * (3 + 2 * _MAX_AXES)


def make_entry_object(name: str) -> bytes:
    module = ModuleOp([])
    _define_entry(ModuleBuilder(module), name)
    return make_object(module, host_target())


def _define_entry(module: ModuleBuilder, name: str) -> None:
    with module.define(name, [POINTER, POINTER, i64], POINTER, "external") as (build, (entry, arrays, count)):
        packed = build.call_for(POINTER, "PyMem_Malloc", build.binary(llvm.MulOp, count, 8 + _RECORD))
        null = build.emit(llvm.IntToPtrOp, POINTER, build.constant(0))
        with build.when(build.compare(build.emit(llvm.PtrToIntOp, i64, packed), "eq", 0)):
            build.return_(build.call_for(POINTER, "PyErr_NoMemory"))
        records = build.offset(packed, count, POINTER)

        def record(number: SSAValue) -> SSAValue:
            return build.offset(records, build.binary(llvm.MulOp, number, _RECORD), i8)

        def release(borrowed: SSAValue) -> None:
            with build.loop(0, borrowed) as number:
                build.call("PyBuffer_Release", record(number))
            build.call("PyMem_Free", packed)

        with build.loop(0, count) as number:
            array = build.load(POINTER, build.offset(arrays, number, POINTER))
            flags = build.constant(_WITH_STRIDES, i32)
            failed = build.call_for(i32, "PyObject_GetBuffer", array, record(number), flags)
            with build.when(build.compare(failed, "ne", 0)):
                release(number)
                build.return_(null)
            build.store(_argument(build, record(number)), build.offset(packed, number, POINTER))

        function = build.call_for(POINTER, "PyLong_AsVoidPtr", entry)
        thread = build.call_for(POINTER, "PyEval_SaveThread")
        status = _call_through(build, function, packed)
        build.call("PyEval_RestoreThread", thread)
        release(count)
        build.return_(build.call_for(POINTER, "PyLong_FromLong", build.resize(status, i64)))


def _call_through(build: Builder, function: SSAValue, packed: SSAValue) -> SSAValue:
    segments = DenseArrayBase.from_list(i32, [2, 0])
    return build.emit(llvm.CallOp, i32, function, packed, operandSegmentSizes=segments)


def _argument(build: Builder, record: SSAValue) -> SSAValue:
    """Fills in the memref, and gives the address of what the entry takes."""
    data, shape, strides = (
        build.load(POINTER, build.offset(record, field, i8)) for field in (_DATA, _SHAPE, _STRIDES)
    )
    item_size = build.load(i64, build.offset(record, _ITEM_SIZE, i8))
    axes = build.resize(build.load(i32, build.offset(record, _AXES, i8), alignment=4), i64)
    memref = build.offset(record, _MEMREF, i8)

    def word(array: SSAValue, place: Operand) -> SSAValue:
        return build.offset(array, place, i64)

    for place, value in enumerate((data, data, build.constant(0))):
        build.store(value, word(memref, place))
    sizes = word(memref, 3)
    with build.loop(0, axes) as axis:
        build.store(build.load(i64, word(shape, axis)), word(sizes, axis))
        stride = build.binary(llvm.SDivOp, build.load(i64, word(strides, axis)), item_size)
        build.store(stride, word(word(sizes, axes), axis))
    return build.select(build.compare(axes, "eq", 0), data, memref)
