"""Machine code in this process, as Python functions of arrays."""

import ctypes
from collections.abc import Callable
from functools import cache

from teal_xdsl.backend.disk_cache import cached
from teal_xdsl.backend.loader import LoadedObject, load_object
from teal_xdsl.backend.reports import STOP_FLAG
from teal_xdsl.driver.compiler import compiling
from teal_xdsl.runtime.execution.interrupts import Interruptible

_ENTRY = "teal_python_call"
_METH_FASTCALL = 0x80


class NativeFunction:
    """A function of an object file. Its code is freed with this object, so keep that alive during a call."""

    def __init__(self, code: bytes, name: str) -> None:
        with compiling():
            self._object = load_object(code)
            method, _ = _python_entry()
        address = self._object.address(f"_teal_packed_{name}")
        self.call: Callable[..., int] = _new_function(method, address, None)
        """Takes an aligned array for each memref, or one without axes for a value, and checks nothing.

        It returns the function's status. Other Python threads run meanwhile.
        """
        if self._object.defines(STOP_FLAG):
            self.call = Interruptible(self.call, self._object.address(STOP_FLAG))

    def text(self, symbol: str) -> bytes:
        """A string that the object defines."""
        return ctypes.string_at(self._object.address(symbol))


class _PyMethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.POINTER(_PyMethodDef), ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


@cache
def _python_entry() -> tuple[_PyMethodDef, LoadedObject]:
    def make() -> bytes:
        from teal_xdsl.backend.native.python_entry import make_entry_object

        return make_entry_object(_ENTRY)

    loaded = load_object(cached(("python entry",), make))
    entry = _PyMethodDef(_ENTRY.encode(), loaded.address(_ENTRY), _METH_FASTCALL, None), loaded
    # Functions point into both without owning them, and may outlive this module when the interpreter exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(entry))
    return entry
