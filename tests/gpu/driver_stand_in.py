"""Runs programs on the device `cuda`, through the real bindings, against a libcuda that the emulator backs.

Each function has the prototype of `cuda.h`, and refuses what the driver's documentation forbids.
"""

import ctypes
import gc
import sys
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp

import teal_xdsl as teal
from teal_xdsl.backend.gpu.cuda import Cuda
from teal_xdsl.backend.gpu.driver import DeviceMemoryError
from teal_xdsl.backend.gpu.emulator import Emulator

OUT_OF_MEMORY, INVALID_CONTEXT, UNKNOWN = 2, 201, 999
CONTEXT, STREAM = 0xC0, 0x50
emulator, functions, contexts, handles, streams, sources = Emulator(), {}, [], [None], set(), {}


def entry(*types, needs_context=True):
    def define(function):
        def guarded(*arguments):
            if needs_context and contexts[-1:] != [CONTEXT]:
                return INVALID_CONTEXT
            try:
                function(*arguments)
            except DeviceMemoryError:
                return OUT_OF_MEMORY
            except Exception as error:
                print(function.__name__, repr(error), file=sys.stderr)
                return UNKNOWN
            return 0

        functions[function.__name__] = ctypes.CFUNCTYPE(c_int, *types)(guarded)

    return define


def giving(name, value, *types, needs_context=False):
    def function(place, *_):
        place[0] = value

    function.__name__ = name
    entry(*types, needs_context=needs_context)(function)


giving("cuDriverGetVersion", 12080, POINTER(c_int))
giving("cuDeviceGet", 0, POINTER(c_int), c_int)
giving("cuDeviceGetAttribute", 9, POINTER(c_int), c_int, c_int)
giving("cuDevicePrimaryCtxRetain", CONTEXT, POINTER(c_void_p), c_int)
giving("cuDeviceGetDefaultMemPool", 0xA0, POINTER(c_void_p), c_int)


@entry(c_uint, needs_context=False)
def cuInit(flags):
    assert flags == 0


@entry(c_void_p, needs_context=False)
def cuCtxPushCurrent(context):
    contexts.append(context)


@entry(POINTER(c_void_p))
def cuCtxPopCurrent(place):
    place[0] = contexts.pop()


@entry(c_void_p, c_int, POINTER(c_uint64))
def cuMemPoolSetAttribute(pool, attribute, value):
    assert (pool, attribute, value[0]) == (0xA0, 4, 2**30)


@entry(POINTER(c_uint64), c_size_t, c_void_p)
def cuMemAllocAsync(place, size, stream):
    assert size > 0
    place[0] = emulator.allocate(size, stream)


@entry(c_uint64, c_void_p)
def cuMemFreeAsync(address, stream):
    emulator.free(address, stream)


@entry(c_uint64, c_void_p, c_size_t, c_void_p)
def cuMemcpyHtoDAsync(address, source, size, stream):
    emulator.write(address, source, size, stream)


@entry(c_void_p, c_uint64, c_size_t, c_void_p)
def cuMemcpyDtoHAsync(target, address, size, stream):
    emulator.read(target, address, size, stream)


@entry(POINTER(c_void_p), c_char_p)
def cuModuleLoadData(place, image):
    place[0] = len(handles)
    handles.append(emulator.load(image, sources[image]))


@entry(c_void_p)
def cuModuleUnload(module):
    handles[module] = None


@entry(POINTER(c_void_p), c_void_p, c_char_p)
def cuModuleGetFunction(place, module, name):
    assert any(b".entry " + name + b"(" in ptx for ptx in sources)
    place[0] = len(handles)
    handles.append(emulator.function(handles[module], name.decode()))


@entry(c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p)
def cuLaunchKernel(function, blocks, y, z, threads, thread_y, thread_z, shared, stream, parameters, extra):
    assert (y, z, thread_y, thread_z, shared, extra) == (1, 1, 1, 1, 0, None)
    streams.add(stream)
    emulator.launch(handles[function], blocks, threads, parameters, stream)


@entry(c_void_p)
def cuStreamSynchronize(stream): ...


@entry()
def cuCtxSynchronize(): ...


@ctypes.CFUNCTYPE(c_void_p, c_char_p)
def look_up(name):
    return ctypes.cast(functions.get(name.decode()), c_void_p).value


def load(self, ptx, llvm_ir, load=Cuda.load):
    sources[ptx] = llvm_ir
    return load(self, ptx, llvm_ir)


class Array:
    """As CuPy's."""

    __module__ = "cupy"

    def __init__(self, array):
        self.held = teal.tensor(np.ravel(array, "K")).to_device("cuda")
        self.__cuda_array_interface__ = array.__array_interface__ | {
            "data": (self.held.storage.values.address, False)
        }


class Matrix:
    __module__ = "cupyx.scipy.sparse"
    format = "csr"

    def __init__(self, matrix):
        self.shape = matrix.shape
        self.indptr, self.indices, self.data = map(Array, (matrix.indptr, matrix.indices, matrix.data))


def main():
    A = sp.random_array((50, 40), density=0.1, format="csr", rng=np.random.default_rng(0))
    X, product = np.asfortranarray(np.arange(120.0).reshape(40, 3)), "Y(i,k) = A(i,j) * X(j,k)"
    np.testing.assert_allclose(teal.compile(product, device="cuda")(A=A, X=X), A @ X)
    assert streams == {None}

    streams.clear()
    current = SimpleNamespace(get_current_stream=lambda: SimpleNamespace(ptr=STREAM))
    sys.modules["cupy"] = SimpleNamespace(cuda=current)
    result = teal.evaluate(product, A=Matrix(A), X=Array(X))
    np.testing.assert_allclose(result.to_numpy(), A @ X)
    assert streams == {STREAM} and result.__dlpack_device__() == (2, 0)

    for place, value, reason in ((0, 40, "out of range"), (A.indptr[A.indptr > 1][0] - 1, 0, "unsorted")):
        broken = A.copy()
        broken.indices[place] = value
        with pytest.raises(teal.TealError, match=f"operand A: its indices are {reason}"):
            teal.evaluate(product, A=Matrix(broken), X=X)
    with pytest.raises(teal.TealError, match="the device is out of memory"):
        teal.compile("T: [3000000, 3000000]; T(i,j) = a * i * j", device="cuda")(a=1.0)


c_void_p.in_dll(ctypes.CDLL("libcuda.so.1"), "look_up").value = ctypes.cast(look_up, c_void_p).value
Cuda.load = load
main()
gc.collect()
assert not emulator.sizes and not contexts, (emulator.sizes, contexts)
