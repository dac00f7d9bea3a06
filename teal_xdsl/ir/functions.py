"""Functions that generated code calls: declared or defined in the module on first use."""

from collections.abc import Callable, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.dialects import teal
from teal_xdsl.ir.builder import Builder, enclosing_function
from teal_xdsl.ir.walking import walk


def _module_without(user: Operation | Block, name: str) -> Block | None:
    module = enclosing_function(user).parent_block()
    assert module is not None
    return (
        None if any(isinstance(op, func.FuncOp) and op.sym_name.data == name for op in module.ops) else module
    )


def declare(
    user: Operation | Block, name: str, inputs: Sequence[Attribute], outputs: Sequence[Attribute]
) -> None:
    if module := _module_without(user, name):
        module.add_op(func.FuncOp.external(name, inputs, outputs))


def set_inlined(function: Operation, is_inlined: bool) -> None:
    """Saying so for every function spares LLVM its search for what to inline."""
    hint = "alwaysinline" if is_inlined else "noinline"
    function.attributes["passthrough"] = ArrayAttr([StringAttr(hint)])


def call(
    build: Builder, name: str, body: Callable[..., SSAValue], *arguments: SSAValue, is_inlined: bool = True
) -> SSAValue:
    """Call a private function, built by `body(build, *arguments)`, whose result is like its last argument."""
    types = [arguments[-1].type]
    return call_for(build, name, lambda *each: [body(*each)], arguments, types, is_inlined)[0]


def call_for(
    build: Builder,
    name: str,
    body: Callable[..., Sequence[SSAValue]],
    arguments: Sequence[SSAValue],
    results: Sequence[Attribute],
    is_inlined: bool,
) -> Sequence[SSAValue]:
    """The same, for results of any number and type."""
    if module := _module_without(build.point.block, name):
        function = func.FuncOp(name, ([each.type for each in arguments], results), visibility="private")
        set_inlined(function, is_inlined)
        module.add_op(function)
        function.location = enclosing_function(build.point.block).location
        inner = Builder(InsertPoint.at_end(function.body.block))
        inner.insert(func.ReturnOp(*body(inner, *function.args)))
        for op in walk(function):
            op.location = function.location
    return build.insert(func.CallOp(name, arguments, results)).results


def copy_constants_into(function: func.FuncOp) -> None:
    """Those that it still takes from its caller. Builders expect the ones of `arith` to come first."""
    ops, copies = walk(function), dict[SSAValue, SSAValue]()
    inside, block = set(ops), function.body.block
    assert block.first_op is not None
    before_nest = InsertPoint.before(block.first_op)
    for op in ops:
        for place, value in enumerate(op.operands):
            if isinstance(constant := value.owner, Operation) and constant not in inside:
                if value not in copies:
                    point = (
                        before_nest if isinstance(constant, teal.ConstantOp) else InsertPoint.at_start(block)
                    )
                    Rewriter.insert_op(constant.clone(copies), point)
                op.operands[place] = copies[value]
