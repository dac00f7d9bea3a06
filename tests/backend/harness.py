"""Compiles plain MLIR and calls it on NumPy arrays."""

import ctypes
import subprocess

import numpy as np

from teal_xdsl.backend.llvm import embedded, upstream
from teal_xdsl.backend.loader import load_object
from teal_xdsl.backend.targets import host_target
from teal_xdsl.ir.context import make_context
from teal_xdsl.ir.text import parse_module, print_module
from teal_xdsl.passes.control.lower_affine import LowerAffine
from teal_xdsl.passes.llvm.outline_parallel import OutlineParallel
from teal_xdsl.passes.llvm.packed_entry import AddPackedEntry
from teal_xdsl.passes.llvm.scf_to_cf import ConvertScfToCf
from teal_xdsl.passes.llvm.to_llvm import ConvertToLLVM

PASSES = (LowerAffine(), OutlineParallel(), ConvertScfToCf(), ConvertToLLVM())
DTYPES = {
    "f32": "f4",
    "f64": "f8",
    "i1": "?",
    "i8": "i1",
    "i16": "i2",
    "i32": "i4",
    "i64": "i8",
    "index": "i8",
}


def function(parameters, body, name="f"):
    return f"""func.func @{name}({parameters}) attributes {{llvm.emit_c_interface}} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      {body}
      func.return
    }}
    """


def check_text(module):
    """The text parses back to itself, and upstream accepts it."""
    text = print_module(module, locations=True)
    assert print_module(parse_module(text), locations=True) == text
    done = subprocess.run([upstream.find_tool("mlir-opt")], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def lower(text, *extra_passes, check=lambda module: module.verify()):
    module = parse_module(text, "test.mlir")
    check(module)
    for step in (*PASSES, *extra_passes):
        step.apply(make_context(), module)
        check(module)
    return module


def _in_memory(argument):
    if not isinstance(argument, np.ndarray):
        return np.array(argument)
    strides = [stride // argument.itemsize for stride in argument.strides]
    return np.array([argument.ctypes.data, argument.ctypes.data, 0, *argument.shape, *strides], np.int64)


class Program:
    """`Program(text).f(array, 2.0)` calls `@f`. An array is a memref, and a NumPy scalar goes by value."""

    def __init__(self, text, backend=embedded, target=None):
        checks = {"check": check_text} if backend is upstream else {}
        module = lower(text, AddPackedEntry(), **checks)
        self.code = load_object(backend.make_object(module, target or host_target()))

    def __getattr__(self, name):
        entry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)(self.code.address(f"_teal_packed_{name}"))

        def call(*arguments, _keep_alive=self.code):
            stored = [_in_memory(argument) for argument in arguments]
            return entry((ctypes.c_void_p * len(stored))(*(array.ctypes.data for array in stored)))

        return call
