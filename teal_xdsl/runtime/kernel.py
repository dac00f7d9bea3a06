"""`Kernel`, `compile` and `evaluate`."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from teal_xdsl.driver.compiler import Compilation, compiling
from teal_xdsl.driver.extensions import Extensions
from teal_xdsl.driver.gradients import Gradient
from teal_xdsl.driver.programs import Program, Text
from teal_xdsl.driver.request import Request, is_ir
from teal_xdsl.errors import TealError, TealWarning
from teal_xdsl.runtime import remote
from teal_xdsl.runtime.array_operators import Traceable
from teal_xdsl.runtime.calling.extending import Paths, extensions_from, extensions_state, restore_extensions
from teal_xdsl.runtime.calling.operands import (
    bind_operands,
    bind_outputs,
    check_output_dtypes,
    with_expected_names,
)
from teal_xdsl.runtime.calling.shortcuts import remember_call, take_shortcut
from teal_xdsl.runtime.execution.dispatch import Dispatcher, Outputs, dispatcher_for
from teal_xdsl.runtime.remote import cluster_calls
from teal_xdsl.runtime.tensor import check_pickle_version, wrap_result
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.numbers import describe
from teal_xdsl.runtime.tensors.storage import Storage

if TYPE_CHECKING:
    from teal_xdsl.runtime.devices.calls import DeviceCall
    from teal_xdsl.runtime.tuning.report import Tuned

_PICKLE_VERSION = 1
_LONGEST_SHOWN = 200


class Kernel:
    """A checked program, from `compile`. Call it with its operands by name, from any thread.

    Machine code is made at the first call, and again for operands of other types or very different sizes.
    """

    __module__ = "teal_xdsl"  # where pickles look for it

    def __init__(self, program: Dispatcher) -> None:
        if not isinstance(program, Dispatcher):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise TypeError("make a Kernel with teal_xdsl.compile(source)")
        self._program = program

    def __call__(self, /, *, out: object = None, **operands: object) -> Any:
        """The result, or a tuple of several: an array if dense, a `Tensor` if sparse, or a NumPy scalar.

        `out` is an array to hold the result, or a tuple with an array or None for each.
        """
        return _run(self._program, out, operands)

    def explain(self, /, *, out: object = None, **operands: object) -> str:
        """The plan for these operands: loop orders, temporaries, the schedule and the estimated work."""
        if cluster := cluster_calls(operands):
            return cluster.explain(self._program, out, operands)
        return self._compilation(out, operands).explain()

    def tune(self, seconds: float, /, **operands: object) -> "Tuned":
        """Time schedules on these operands for about so long, and give the fastest that keeps the answer.

        It is a string that `compile` takes, and its `report` lists predicted and measured times. From now on
        this program uses it for operands like these, in other processes too.
        """
        if not (isinstance(seconds, Real) and 0 <= seconds < math.inf):
            raise TealError(f"expected the seconds to tune for, but found {describe(seconds)}")
        if _device_call(self._program, None, operands):
            raise TealError("tuning times schedules for the CPU, and this call would run on a GPU")
        if cluster_calls(operands):
            raise TealError("tuning needs operands in this process, and these are sharded")
        with compiling():
            from teal_xdsl.runtime.tuning.search import tune

        return tune(self._program, bind_operands(self._program, operands), seconds)

    def emit(self, stage: str, /, *, out: object = None, **operands: object) -> str:
        """The text of a stage of the compiler for these operands, from `ast` to `asm`, or the `header`."""
        if stage == "ast":
            return Compilation(self._program.request, self._program.checked).emit(stage)
        compilation = self._compilation(out, operands)
        if stage != "header":
            return compilation.emit(stage)
        with compiling():
            from teal_xdsl.backend.c.header import make_header

        if (request := compilation.request).device:
            raise TealError("a program for a GPU has no C header")
        return make_header(request.name, compilation.signature, threads=request.threads, source=request.text)

    def gradient(self, /, *names: str) -> "Kernel":
        """A kernel that returns the gradient for each of these operands.

        It takes this one's operands, and `d_R` for each real result `R`; a lone scalar result needs none.
        """
        request = self._program.request
        if request.is_ir:
            raise TealError("for the gradient of IR, run the pass teal-gradient on it")
        gradient = Gradient(request.program, [_text(name, "name of an operand") for name in names])
        program = _program(gradient, request.formats, None, request.backend, request.extensions)
        return Kernel(program.on_device(request.device, request.precision))

    def as_operator(
        self,
        /,
        *,
        rmatvec: "Kernel | None" = None,
        matmat: "Kernel | None" = None,
        columns: int | None = None,
        **operands: object,
    ) -> Any:
        """A SciPy `LinearOperator` on the one operand that is left out, which must be a vector.

        The adjoint and the product with a matrix are derived where the program is a sum of products, or
        given as `rmatvec` and `matmat`. `columns` is the vector's length, where no operand tells it.
        """
        from teal_xdsl.runtime.calling.linear_operator import linear_operator

        given: dict[str, Dispatcher] = {}
        for role, kernel in (("rmatvec", rmatvec), ("matmat", matmat)):
            if isinstance(kernel, Kernel):
                given[role] = kernel._program
            elif kernel is not None:
                raise TealError(f"expected a Kernel as {role}, but found {describe(kernel)}")
        return linear_operator(_run, self._program, operands, given, columns)

    def _compilation(self, out: object, operands: dict[str, object]) -> Compilation:
        if call := _device_call(self._program, out, operands):
            return call.compilation()
        storages, outputs = _bind(self._program, out, operands)
        variant, _ = self._program.variant_for(storages, outputs)
        return variant.planned_for(variant.statistics(storages))

    def __repr__(self) -> str:
        request = self._program.request
        options = {"formats": request.formats, "schedule": request.schedule}
        options["backend"] = None if request.backend == "auto" else request.backend
        options |= _device_options(request)
        stated = "".join(f", {name}={value!r}" for name, value in options.items() if value)
        interface, text = self._program.interface, request.text.strip()
        text = text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."
        return (
            f"<Kernel ({', '.join(interface.operands)}) -> {', '.join(interface.results)}: {text!r}{stated}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        """The program alone: machine code belongs to one machine and one release."""
        request = self._program.request
        options = {"formats": dict(request.formats), "schedule": request.schedule, "backend": request.backend}
        source, gradients = request.source, list[tuple[str, ...]]()
        while isinstance(source, Gradient):
            source, gradients = source.of, [source.names, *gradients]
        return {
            "version": _PICKLE_VERSION,
            "source": str(source) if isinstance(source, Text) else source,
            **({"gradients": gradients} if gradients else {}),
            **options,
            **extensions_state(request.extensions),
            **_device_options(request),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state, _PICKLE_VERSION, "Kernel")
        source = state["source"]
        for names in state.get("gradients", ()):
            source = Gradient(Request(source).program, names)
        self._program = _program(
            source, state["formats"], state["schedule"], state["backend"], restore_extensions(state)
        ).on_device(state.get("device"), state.get("precision"))


def _device_options(request: Request) -> dict[str, Any]:
    """Those that differ from their defaults."""
    options = {"device": request.device, "precision": request.precision}
    return {name: value for name, value in options.items() if value not in (None, "full")}


class IRKernel(Kernel):
    """A function in MLIR's text, at any stage. Operands are converted to the types that it states."""

    def __init__(self, request: Request) -> None:  # pyright: ignore[reportMissingSuperCall]
        from teal_xdsl.runtime.calling.fixed import FixedFunction

        self._function = FixedFunction(request)
        self._program = cast(Dispatcher, self._function)  # All that is used of it, they have in common.

    def __call__(self, /, *, out: object = None, **operands: object) -> Any:
        results = self._function.prepare(self._named(out, operands))()
        return results[0] if len(results) == 1 else tuple(results)

    def explain(self, /, *, out: object = None, **operands: object) -> str:
        return self._compilation(out, operands).explain()

    def emit(self, stage: str, /, *, out: object = None, **operands: object) -> str:
        if stage == "ast":
            return self._function.compilation.emit(stage)
        return super().emit(stage, out=out, **operands)

    def tune(self, /, *_: object, **__: object) -> Any:
        raise TealError("tune needs a program in TEAL's language, and this kernel is from IR")

    def as_operator(self, /, **_: object) -> Any:
        raise TealError("as_operator needs a program in TEAL's language, and this kernel is from IR")

    def _compilation(self, out: object, operands: dict[str, object]) -> Compilation:
        return self._function.planned_for(self._named(out, operands))

    def _named(self, out: object, operands: dict[str, object]) -> dict[str, object]:
        if out is not None and "out" not in self._program.interface.operands:
            raise TealError("a kernel from IR takes no out=")
        return with_expected_names(self._program, operands if out is None else operands | {"out": out})

    def __reduce__(self) -> tuple[Any, ...]:
        return _kernel_from_ir, (self.__getstate__(),)


def program_of(kernel: Kernel) -> Dispatcher:
    return kernel._program  # pyright: ignore[reportPrivateUsage]


def _kernel_from_ir(state: dict[str, Any]) -> Kernel:
    check_pickle_version(state, _PICKLE_VERSION, "Kernel")
    options = state["formats"], state["schedule"], state["backend"], restore_extensions(state)
    return IRKernel(_ir_request(state["source"], *options))


def _ir_request(
    source: str,
    formats: Mapping[str, str] | None,
    schedule: str | None,
    backend: str,
    extensions: Extensions | None,
) -> Request:
    schedule = None if schedule is None else _text(schedule, "schedule")
    request = Request(source, name="", formats=formats or {}, schedule=schedule, backend=backend, is_ir=True)
    return replace(request, extensions=extensions) if extensions else request


def compile(
    source: str,
    *,
    formats: Mapping[str, str] | None = None,
    schedule: str | None = None,
    backend: str = "auto",
    load: Paths = (),
    before: Mapping[str, str] | None = None,
    after: Mapping[str, str] | None = None,
    device: str | None = None,
    precision: str = "full",
) -> Kernel:
    """Check a program, in TEAL's language or in MLIR's text, and return its `Kernel`.

    `formats` states formats by tensor, as declarations would. `schedule` is a list of steps such as
    `"reorder(i, k, j); unroll(k, 4)"`, or `"none"` for plain loops; the planner completes it.
    `backend` is `"embedded"`, `"mlir"` for the upstream tools, or `"auto"`.
    `load` names plug-in files. `before` and `after` add passes to the pipeline: `{"teal-plan": "my-pass"}`.
    `device` is `"cuda"` or `"cuda-emulated"`. There, `precision="tf32"` lets f32 products use tensor cores.
    """
    options = formats, schedule, backend, extensions_from(load, before, after)
    if isinstance(source, str) and is_ir(source):  # pyright: ignore[reportUnnecessaryIsInstance]
        if device not in (None, "cpu"):
            raise TealError("a kernel from IR runs only on the CPU")
        return IRKernel(_ir_request(source, *options))
    program = _program(source, *options).on_device(device, precision)
    _warn(program)
    return Kernel(program)


def evaluate(source: str, /, *, out: object = None, **operands: object) -> Any:
    """Compile a program and call it. The code for recent programs is kept."""
    program = dispatcher_for(_text(source, "source"), (), None, "auto", None)
    if program.interface.warnings:
        _warn(program)
    return _run(program, out, operands)


def _program(
    source: str | Program,
    formats: Mapping[str, str] | None,
    schedule: str | None,
    backend: str,
    extensions: Extensions | None,
) -> Dispatcher:
    if not isinstance(formats, Mapping | None):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise TealError(f"expected formats by tensor, such as {{'A': 'csr'}}, but found {describe(formats)}")
    pairs = tuple((_text(name, "name"), _text(format, "format")) for name, format in (formats or {}).items())
    schedule = None if schedule is None else _text(schedule, "schedule")
    source = source if isinstance(source, Program) else _text(source, "source")
    return dispatcher_for(source, pairs, schedule, _text(backend, "backend"), extensions)


def _text(value: object, role: str) -> str:
    if not isinstance(value, str):
        raise TealError(f"expected a string as the {role}, but found {describe(value)}")
    return str(value)


def _warn(program: Dispatcher) -> None:
    for message in program.interface.warnings:
        warnings.warn(message, TealWarning, stacklevel=3)


def _bind(program: Dispatcher, out: object, operands: dict[str, object]) -> tuple[list[Storage], Outputs]:
    if out is None:
        return bind_operands(program, operands), ()
    if "out" in program.interface.operands:
        return bind_operands(program, operands | {"out": out}), ()
    outputs = bind_outputs(program, out)
    return bind_operands(program, operands, outputs), outputs


def _run(program: Dispatcher, out: object, operands: dict[str, object]) -> Any:
    if (result := take_shortcut(program, out, operands)) is not None:
        return result
    for value in operands.values():
        if isinstance(value, Traceable):
            if out is not None:
                raise TealError("a kernel takes no out= inside a traced function; assign its result")
            return value.call_kernel(program, operands)
    if call := _device_call(program, out, operands):
        return call.run()
    if cluster := cluster_calls(operands):
        return cluster.run(program, out, operands)
    storages, outputs = _bind(program, out, operands)
    if outputs:
        check_output_dtypes(program, program.call_for(storages, outputs).variant.signature, outputs)
        results = list(map(_deliver, program.run(storages, outputs), outputs))
    else:
        results = list(map(wrap_result, program.run(storages)))
    remember_call(program, out, operands, storages, outputs)
    return results[0] if len(results) == 1 else tuple(results)


def _device_call(program: Dispatcher, out: object, operands: dict[str, object]) -> "DeviceCall | None":
    outputs = cast(tuple[object, ...], out) if isinstance(out, tuple) else (out,)
    if not (program.request.device or any(map(remote.device_of, (*operands.values(), *outputs)))):
        return None
    if cluster_calls(operands):
        raise TealError("sharded operands cannot run on a GPU")
    from teal_xdsl.runtime.devices.calls import DeviceCall

    return DeviceCall(program, cast(object, out), operands)


def _deliver(result: Array | Storage, output: Array | None) -> object:
    if output is None or isinstance(result, Storage):
        return wrap_result(result)
    if not np.may_share_memory(result, output):
        output[...] = result
    return output
