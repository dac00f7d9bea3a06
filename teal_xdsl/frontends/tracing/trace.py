"""The operands that a function meets while it is traced."""

import warnings
import weakref
from collections.abc import Container, Generator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from teal_xdsl.core.formats import parse_format
from teal_xdsl.core.interface import Declaration
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Program, fresh_name
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays.emitter import Emitter
from teal_xdsl.frontends.arrays.graph import Array, Scope, current_scope, new_scope
from teal_xdsl.plumbing.recursion import deep_recursion
from teal_xdsl.runtime.calling.operands import as_operand
from teal_xdsl.runtime.remote import device_of


def described(value: Any, is_converted: bool = False) -> Any:
    """Something that tells its type and its shape, in place of a value on a GPU."""
    if not device_of(value):
        return value
    from teal_xdsl.runtime.devices.foreign import storage_on_device
    from teal_xdsl.runtime.devices.memory import on_host

    return on_host(storage_on_device(value)) if is_converted else storage_on_device(value)


class Trace:
    def __init__(self, scope: Scope, formats: Mapping[str, str]) -> None:
        self.scope, self._formats = scope, formats
        self.operands: dict[Array, TensorType] = {}
        self._names = {"returned"}
        self.declarations: dict[str, Declaration] = {}
        self.captured: dict[str, Any] = {}
        """What the function closes over or makes with NumPy, by the names of the operands."""
        self.sizes: list[str] = []
        self._known: dict[int, Array] = {}
        self._as_read: dict[int, Any] = {}
        """A copy of each NumPy array that the function may yet change."""
        self._overwritten: list[tuple[weakref.ref[Any], np.dtype[Any], Any]] = []
        """NumPy arrays that a traced value has changed, with their dtypes and their stand-ins."""

    def operand(self, name: str, value: Any) -> Array:
        self._names.add(name := fresh_name(name, self._names))
        try:
            order = len(getattr(value, "shape", ()))
            if name in self._formats:
                self.declarations[name] = Declaration(format=parse_format(self._formats[name], order))
            storage = as_operand(described(value, name in self._formats), order, self.declarations.get(name))
        except TealError as error:
            raise TealError(f"operand {name}: {error}") from None
        token = current_scope.set(self.scope)
        array = Array(name, storage.shape, storage.type.dtype)
        current_scope.reset(token)
        self.operands[array] = storage.type
        return array

    def capture(self, value: Any, name: str = "captured") -> Array:
        if id(value) not in self._known:
            array = self._known[id(value)] = self.operand(name, value)
            self.captured[array.name] = value
        return self._known[id(value)]

    def capture_as_it_is(self, array: Any) -> Array:
        """Where NumPy changes the array later, as it would a buffer, this read keeps today's entries."""
        self._keep_if_changed(id(array))
        if id(array) not in self._as_read:
            self._as_read[id(array)] = array.copy(order="K")
        return self.capture(array)

    def _keep_if_changed(self, key: int) -> None:
        old = self._as_read.get(key)
        if old is not None and old.tobytes() != self.captured[self._known[key].name].tobytes():
            self._keep_as_read(key)

    def _keep_as_read(self, key: int) -> None:
        self.captured[self._known.pop(key).name] = self._as_read.pop(key)

    def successor(self, array: Any) -> Any:
        """The stand-in for a NumPy array that has been changed in place, if it has."""
        for reference, _, stand_in in self._overwritten:
            if (changed := reference()) is array:
                return stand_in
            if changed is not None and np.shares_memory(changed, array):
                raise TealError(f"a view of an array that was changed in place is out of date; {MAKE_INSIDE}")
        return None

    def retire(self, array: Any, successor: Any) -> None:
        """Its entries are out of date, so it gets a dtype on which NumPy refuses to compute."""
        if id(array) in self._as_read:
            self._keep_as_read(id(array))
        self._overwritten.append((weakref.ref(array), array.dtype, successor))
        _retype(array, np.dtype([("out of date", array.dtype)]))

    def restore_dtypes(self) -> bool:
        """Whether any of the arrays that were retired is still alive."""
        alive = [
            (each, dtype) for reference, dtype, _ in self._overwritten if (each := reference()) is not None
        ]
        for array, dtype in alive:
            _retype(array, dtype)
        return bool(alive)

    def program(self, outputs: Sequence[Array], fixed: Container[int] = ()) -> tuple[Program, dict[str, Any]]:
        """With the value of each operand that no argument gives. The sizes in `fixed` become constants."""
        needed, pending = set(outputs), list(outputs)
        for array in pending:
            pending += [each for each in dict.fromkeys([*array.inputs, *array.reread]) if each not in needed]
            needed.update(array.inputs, array.reread)
        used = {
            each: type
            for each, type in self.operands.items()
            if each in needed or each.name not in self.captured
        }
        with deep_recursion():
            program = (emitter := Emitter(used, 32, fixed)).program(self.scope, outputs)
        self.sizes = list(emitter.sizes)
        return program, {
            each.name: self.captured[each.name] for each in used if each.name in self.captured
        } | emitter.sizes

    def finish(self) -> None:
        if self.restore_dtypes():
            raise TealError(f"a traced function cannot change a NumPy array that outlives it; {MAKE_INSIDE}")
        for key in list(self._as_read):
            self._keep_if_changed(key)


def _retype(array: Any, dtype: np.dtype[Any]) -> None:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        array.dtype = dtype


MAKE_INSIDE = "make it with np.zeros_like(x, shape=...), where x is traced, or write a = a + b"
_current: ContextVar[Trace | None] = ContextVar("trace", default=None)


def current_trace() -> Trace:
    if not (trace := _current.get()):
        raise TealError("this value stood in for an array while a function was traced, and has no entries")
    return trace


@contextmanager
def tracing(formats: Mapping[str, str]) -> Generator[Trace]:
    with new_scope() as scope:
        token = _current.set(trace := Trace(scope, formats))
        try:
            yield trace
        except TypeError as error:
            if not trace.restore_dtypes():
                raise
            message = f"NumPy cannot compute alone on an array that a traced value has changed; {MAKE_INSIDE}"
            raise TealError(message).with_traceback(error.__traceback__) from error
        finally:
            trace.restore_dtypes()
            _current.reset(token)
