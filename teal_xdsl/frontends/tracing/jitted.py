"""`jit`: trace a function once for each kind of call, and run what it did as one kernel."""

import inspect
import sys
import traceback
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, update_wrapper
from types import MethodType
from typing import Any, cast

import numpy as np

from teal_xdsl.errors import Location, TealError, suggestion
from teal_xdsl.frontends.arrays.graph import current_scope, is_library
from teal_xdsl.frontends.arrays.traced import Terms, error_at_line
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.trace import described, tracing
from teal_xdsl.frontends.tracing.trees import flatten, rebuild
from teal_xdsl.frontends.tracing.values import Cell, Value, array_of, is_weak
from teal_xdsl.runtime.calling.shortcuts import direct_call
from teal_xdsl.runtime.interop.scipy_matrices import is_scipy, is_scipy_matrix
from teal_xdsl.runtime.kernel import Kernel, compile, program_of
from teal_xdsl.runtime.remote import Remote
from teal_xdsl.runtime.tensor import storage_of
from teal_xdsl.runtime.tensors.numbers import describe

_MOST_TRACES = 256


@dataclass(slots=True)
class _Recording:
    kernel: Kernel | None
    """None if the function returns only constants."""
    names: Sequence[str]
    """Of the operands that a call's arguments give."""
    others: Mapping[str, Any]
    results: Any
    shapes: Sequence[tuple[int, ...]]
    watched: Sequence[tuple[Callable[[], Any], Any]]
    """How to read each variable from outside the function, and what it held."""

    def operands(self, leaves: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self.names, leaves, strict=True), **self.others)


class Jitted:
    """A function that runs as one compiled program."""

    def __init__(self, function: Callable[..., Any], *, at_users_line: bool = True, **options: Any) -> None:
        if not callable(function):
            raise TealError(f"expected a function, but found {describe(function)}")
        check_options(options)
        update_wrapper(self, function, updated=())
        self._function, self._options, self._at_users_line = function, options, at_users_line
        self._recordings: dict[Hashable, _Recording] = {}
        self._direct_calls: dict[Hashable, Callable[[Sequence[Any]], Any] | None] = {}

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        leaves: list[Any] = []
        if current_scope.get():
            structure = flatten((arguments, keywords), leaves)
            arguments, keywords = rebuild(structure, map(as_stand_in, leaves))
            return self._function(*arguments, **keywords)
        plain = None if keywords else _plain_arrays(arguments)
        if (direct := self._direct_calls.get(plain)) and (results := direct(arguments)) is not None:
            return results
        recording = self._recording(arguments, keywords, leaves)
        if not recording.kernel:
            return rebuild(recording.results, iter(()))
        results = recording.kernel(**(operands := recording.operands(leaves)))
        if isinstance(recording.results, str):
            if results.shape != recording.shapes[0]:
                return _shaped(results, recording.shapes[0])
            if plain and not recording.watched and plain not in self._direct_calls:
                self._direct_calls[plain] = direct_call(
                    program_of(recording.kernel), operands, recording.names
                )
            return results
        listed = results if len(recording.shapes) > 1 else [results]
        return rebuild(recording.results, map(_shaped, listed, recording.shapes))

    def explain(self, /, *arguments: Any, **keywords: Any) -> str:
        """The plan for these arguments."""
        kernel, operands = self._kernel_for(arguments, keywords)
        return kernel.explain(**operands)

    def emit(self, stage: str, /, *arguments: Any, **keywords: Any) -> str:
        """The text of a stage of the compiler for these arguments."""
        kernel, operands = self._kernel_for(arguments, keywords)
        return kernel.emit(stage, **operands)

    def __get__(self, owner: Any, kind: Any = None) -> Any:
        return self if owner is None else MethodType(self, owner)

    def __reduce__(self) -> Any:
        module = sys.modules.get(self.__module__)
        name = getattr(self, "__qualname__", "")
        return (
            name
            if getattr(module, name, None) is self
            else (partial(jit, **self._options), (self._function,))
        )

    def _kernel_for(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Kernel, dict[str, Any]]:
        recording = self._recording(arguments, keywords, leaves := [])
        if not recording.kernel:
            raise TealError("the function returns no arrays, so there is nothing to compile")
        return recording.kernel, recording.operands(leaves)

    def _recording(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any], leaves: list[Any]
    ) -> _Recording:
        key: list[Hashable] = [flatten(each, leaves) for each in arguments]
        if keywords:
            key.append((flatten(keywords, leaves),))
        for leaf in leaves:
            key.append(
                (leaf.dtype, leaf.shape, leaf.strides) if leaf.__class__ is np.ndarray else _kind_of(leaf)
            )
        recording = self._recordings.get(known := tuple(key))
        if recording is None or (
            recording.watched and any(read() is not old for read, old in recording.watched)
        ):
            if len(self._recordings) >= _MOST_TRACES:
                self._recordings.clear()
                self._direct_calls.clear()
            try:
                recording = self._recordings[known] = self._record(arguments, keywords)
            except TealError as error:
                raise self._located(error) from None
        return recording

    def _record(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> _Recording:
        options, outside = dict(self._options), _outside_variables(self._function)
        formats: Mapping[str, Any] = options.pop("formats", None) or {}
        names, outputs = list[str](), list[Any]()
        with tracing(formats) as trace:

            def stand_in(name: str, value: Any) -> StandIn:
                array = trace.operand(name, value)
                names.append(array.name)
                made = StandIn(Cell(array, name), is_weak=type(value) in (float, complex))
                made.is_matrix = is_scipy_matrix(value)
                return made

            def traced(name: str, tree: Any) -> Any:
                return rebuild(flatten(tree, leaves := []), (stand_in(name, each) for each in leaves))

            positional = list(map(traced, _parameter_names(self._function, len(arguments)), arguments))
            named = {name: traced(name, value) for name, value in keywords.items()}
            results = flatten(self._function(*positional, **named), outputs)
            outputs = list(map(array_of, outputs))
        trace.finish()
        for name in formats.keys() - trace.declarations.keys():
            raise TealError(f"a format is given for {name}, which is no argument{suggestion(name, names)}")
        watched = [(read, old) for read, old in outside if read() is old]
        if not outputs:
            return _Recording(None, names, {}, results, [], watched)
        title = getattr(self._function, "__name__", "function")
        program, others = trace.program(outputs)
        kernel = compile(cast(Any, Terms(title, program, trace.sizes, trace.declarations)), **options)
        return _Recording(kernel, names, others, results, [each.shape for each in outputs], watched)

    def _located(self, error: TealError) -> TealError:
        frames = [
            (frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if not is_library(frame)
        ]
        if not frames or not self._at_users_line or ": error: " in str(error):
            return error
        frame, line = frames[-1]
        return error_at_line(Location(frame.f_code.co_filename, line, 1), str(error))


def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function that is written with NumPy and SciPy, as one program. The options are `compile`'s.

    Arrays and floats are operands; integers, bools, strings and None are constants of the trace.
    """
    return partial(jit, **options) if function is None else Jitted(function, **options)


def check_options(options: Iterable[str]) -> None:
    known = list(inspect.signature(compile).parameters)[1:]
    for name in options:
        if name not in known:
            raise TealError(f"there is no option {name}{suggestion(name, known, f'there are {known}')}")


def as_stand_in(value: Any) -> Any:
    return (
        value
        if isinstance(value, Value)
        else StandIn(Cell(array_of(value), "of a jitted function"), is_weak=is_weak(value))
    )


def _plain_arrays(arguments: Sequence[Any]) -> Hashable:
    """All that a call depends on, if its arguments are nothing but NumPy's arrays."""
    key: list[Hashable] = []
    for each in arguments:
        if each.__class__ is not np.ndarray:
            return None
        key += each.dtype, each.shape, each.strides, each.flags.aligned
    return tuple(key)


def _kind_of(leaf: Any) -> Hashable:
    kind = leaf.__class__
    if kind is float or kind is complex or isinstance(leaf, np.generic):
        return kind
    if issubclass(kind, Value):
        array_of(leaf)  # Raises an error, since its trace has ended.
    if is_scipy(leaf):
        return kind, leaf.dtype, leaf.shape, getattr(leaf, "blocksize", None)
    if isinstance(leaf, Remote):
        raise TealError("a jitted function takes no sharded operands; gather them, or use a kernel")
    storage = storage_of(described(leaf))
    return storage.type, storage.shape


def _shaped(result: Any, shape: tuple[int, ...]) -> Any:
    return result if result.shape == shape else np.reshape(result, shape)


def _parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    names: list[str] = []
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters.values()
        names = [each.name for each in parameters if each.kind <= each.VAR_POSITIONAL]
    return [*names, *(names[-1:] or ["argument"]) * count][:count]


def _outside_variables(function: Callable[..., Any]) -> list[tuple[Callable[[], Any], Any]]:
    """Those that hold arrays or numbers. If one is given another value, the trace is out of date."""
    function = inspect.unwrap(function)
    if not inspect.isfunction(function):
        return []
    codes, readers = [function.__code__], list[Callable[[], Any]]()
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        readers += [partial(function.__globals__.get, name) for name in code.co_names]
    readers += [partial(getattr, cell, "cell_contents") for cell in function.__closure__ or ()]
    found: list[tuple[Callable[[], Any], Any]] = []
    for read in readers:
        with suppress(ValueError):  # A cell may still be empty.
            if isinstance(value := read(), int | float | complex | tuple) or (
                hasattr(value, "shape") and not inspect.ismodule(value)
            ):
                found.append((read, cast(Any, value)))
    return found
