"""Functions and control flow, written so that the Python reads like the code which it builds.

    @routine
    def total(numbers: Pointer, count: I64) -> I64:
        result = Variable(0)
        with loop(count) as index:
            result.value += Array(numbers)[index]
        return result.value

Calling a routine emits a call, and defines the routine if the module lacks it. Its keyword arguments are
Python values: each combination of them makes a function of its own.
"""

import inspect
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar, cast, get_args

from xdsl.dialects import cf, func, llvm
from xdsl.dialects.builtin import ArrayAttr, StringAttr, i64
from xdsl.ir import Attribute, Block, Operation
from xdsl.rewriter import InsertPoint

from teal_xdsl.frontends.tenlab.support.context import builder, unit, writing
from teal_xdsl.frontends.tenlab.support.values import Operand, Value, address_of, text, value
from teal_xdsl.ir.builder import Builder, enclosing_function
from teal_xdsl.ir.llvm_types import POINTER

Result = TypeVar("Result", bound=Value | None)


def _type_of(annotation: Any) -> Attribute:
    """`I64` and its like name a type. A subclass of Value is a pointer."""
    return get_args(annotation)[1] if get_args(annotation) else POINTER


def _wrapped(annotation: Any, op_value: Any) -> Any:
    return Value(op_value) if get_args(annotation) else annotation(op_value)


def tell_llvm(function: Operation, *hints: str) -> None:
    if hints:
        function.attributes["passthrough"] = ArrayAttr(map(StringAttr, hints))


class Routine(Generic[Result]):
    def __init__(self, body: Callable[..., Result], *hints: str) -> None:
        self.body, self.hints = body, hints
        signature = inspect.signature(body)
        parameters = signature.parameters.values()
        self.inputs = [each.annotation for each in parameters if each.kind is not each.KEYWORD_ONLY]
        self.outputs = [signature.return_annotation] if signature.return_annotation else []

    def __call__(self, *arguments: Operand, **fixed: object) -> Result:
        operands = [value(*pair).ssa for pair in zip(arguments, map(_type_of, self.inputs), strict=True)]
        call = builder().insert(func.CallOp(self.symbol(**fixed), operands, [*map(_type_of, self.outputs)]))
        return cast(Result, _wrapped(self.outputs[0], call.results[0]) if self.outputs else None)

    def symbol(self, **fixed: object) -> str:
        def define(name: str) -> None:
            types = [*map(_type_of, self.inputs)], [*map(_type_of, self.outputs)]
            function = func.FuncOp(name, types, visibility="private")
            tell_llvm(function, *self.hints)
            with defining(function):
                return_(self.body(*map(_wrapped, self.inputs, function.args), **fixed))

        return unit().once((self, *sorted(fixed.items())), self.body.__name__.lstrip("_"), define)

    def address(self, **fixed: object) -> Value:
        """For libc and the thread pool to call. Only a function of the llvm dialect has an address."""
        callee, outputs = self.symbol(**fixed), [*map(_type_of, self.outputs)]

        def define(name: str) -> None:
            with unit().define(name, [*map(_type_of, self.inputs)], next(iter(outputs), None)) as (
                build,
                arguments,
            ):
                build.return_(*build.add(func.CallOp(callee, arguments, outputs)).results)

        return address_of(unit().once(("entry", callee), "entry", define))


def routine(body: Callable[..., Result]) -> Routine[Result]:
    """Compiled once and never inlined, which keeps LLVM quick."""
    return Routine(body, "noinline")


def small_routine(body: Callable[..., Result]) -> Routine[Result]:
    return Routine(body)


def cold_routine(body: Callable[..., Result]) -> Routine[Result]:
    """One that runs rarely, or spends its time in libc, and so is not worth optimizing."""
    return Routine(body, "noinline", "optnone")


@contextmanager
def defining(function: func.FuncOp) -> Generator[None]:
    unit().block.add_op(function)
    with writing(unit(), Builder(InsertPoint.at_end(function.body.block))):
        yield


def external(
    name: str, output: Attribute | None, *arguments: Operand | str, fixed: int | None = None
) -> Value:
    """Call a function of C's. One like `printf` states how many of its parameters are `fixed`."""
    operands = [text(each) if isinstance(each, str) else value(each) for each in arguments]
    type = llvm.LLVMFunctionType([each.type for each in operands[:fixed]], output, fixed is not None)
    if name not in unit().symbols:
        unit().add(declaration := llvm.FuncOp(name, type, llvm.LinkageAttr("external")))
        if name == "_setjmp":
            tell_llvm(declaration, "returns_twice")
    variadic = type if type.is_variadic else None
    call = llvm.CallOp(name, *(each.ssa for each in operands), return_type=output, var_callee_type=variadic)
    builder().insert(call)
    return Value(call.results[0]) if output else value(0)


def _is_open() -> bool:
    last = builder().point.block.last_op
    return last is None or not (last.successors or isinstance(last, func.ReturnOp | llvm.UnreachableOp))


def _jump(target: Block, *arguments: Value) -> None:
    if _is_open():
        builder().insert(cf.BranchOp(target, *(each.ssa for each in arguments)))


def _enter(block: Block) -> None:
    enclosing_function(builder().point.block).body.add_block(block)
    builder().point = InsertPoint.at_end(block)


def return_(returned: Operand | None = None) -> None:
    if _is_open():
        types = enclosing_function(builder().point.block).function_type.outputs
        values: Sequence[Value] = [value(returned, *types)] if returned is not None else []
        builder().insert(func.ReturnOp(*(each.ssa for each in values)))


def unreachable() -> None:
    builder().insert(llvm.UnreachableOp())


@contextmanager
def when(condition: Value) -> Generator[Callable[[], None]]:
    """`with when(c) as otherwise: ...; otherwise(); ...`, where the second part may be left out."""
    then, following = Block(), Block()

    def otherwise() -> None:
        nonlocal following
        other, following = following, Block()
        _jump(following)
        _enter(other)

    builder().insert(cf.ConditionalBranchOp(condition.ssa, then, [], following, []))
    _enter(then)
    yield otherwise
    _jump(following)
    _enter(following)


@contextmanager
def as_long_as(condition: Callable[[], Value]) -> Generator[None]:
    _jump(test := Block())
    _enter(test)
    with when(condition()):
        yield
        _jump(test)


@contextmanager
def loop(stop: Operand, start: Operand = 0) -> Generator[Value]:
    _jump(test := Block(arg_types=[i64]), value(start))
    _enter(test)
    with when((counter := Value(test.args[0])) < stop):
        yield counter
        _jump(test, counter + 1)
