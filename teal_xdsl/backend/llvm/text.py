"""Write a module of the llvm dialect as LLVM IR.

The two differ little: constants are written in place, and block arguments become phi nodes. Values and
blocks are numbered in order, so the same module always gives the same text.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from xdsl.dialects import llvm
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.backend.llvm.instructions import Names, instruction
from teal_xdsl.backend.llvm.machine import data_layout
from teal_xdsl.backend.llvm.spelling import literal, quoted, spell, symbol
from teal_xdsl.core.target import Target
from teal_xdsl.dialects.llvm import KERNEL
from teal_xdsl.ir.unsupported import unsupported

_PASSED_THROUGH = ("alwaysinline", "nobuiltin", "noinline", "optnone", "returns_twice")

Incoming = dict[Block, list[tuple[str, Sequence[SSAValue]]]]
"""For each block, the labels that branch to it, and with which arguments."""


def _edges(op: Operation) -> list[tuple[Block, Sequence[SSAValue]]]:
    if isinstance(op, llvm.CondBrOp):
        return [(op.then_block, op.then_arguments), (op.else_block, op.else_arguments)]
    return [(successor, op.operands) for successor in op.successors]


def _is_forked(op: Operation) -> bool:
    """A phi node tells its edges apart by their blocks, so a second edge to one block needs a detour."""
    return type(op) is llvm.CondBrOp and op.then_block is op.else_block


def _block_lines(block: Block, incoming: Incoming, names: Names) -> Iterator[str]:
    label = names.label(block)
    yield f"{label}:"
    for position, argument in enumerate(block.args if block.prev_block else ()):
        sources = ", ".join(f"[ {names(values[position])}, %{source} ]" for source, values in incoming[block])
        yield f"  {names(argument)} = phi {spell(argument.type)} {sources}"
    for op in block.ops:
        if _is_forked(op):
            target = names.label(op.successors[0])
            yield f"  br {names.typed(op.operands[0])}, label %{target}, label %{label}.else"
            yield f"{label}.else:\n  br label %{target}"
        elif (text := instruction(op, names)) is not None:
            yield f"  {names(op.results[0])} = {text}" if op.results else f"  {text}"


def _parameter_attributes(attributes: ArrayAttr[DictionaryAttr] | None, position: int) -> list[str]:
    found = attributes.data[position].data if attributes else dict[str, Attribute]()
    words = [word for word in ("noalias", "zeroext", "signext") if f"llvm.{word}" in found]
    return words + ([f"byval({spell(found['llvm.byval'])})"] if "llvm.byval" in found else [])


def hints_of(function: llvm.FuncOp) -> list[str]:
    passthrough = function.passthrough or function.attributes.get("passthrough")
    return [
        word for word in _PASSED_THROUGH if isa(passthrough, ArrayAttr) and StringAttr(word) in passthrough
    ]


def _header(function: llvm.FuncOp, names: Names) -> str:
    signature, entry = function.function_type, function.body.blocks.first
    parameters = [
        " ".join([spell(type), *_parameter_attributes(function.arg_attrs, position)])
        + (f" {names(entry.args[position])}" if entry else "")
        for position, type in enumerate(signature.inputs)
    ] + ["..."] * signature.is_variadic
    linkage = function.linkage.linkage.data
    return " ".join(
        [
            "define" if entry else "declare",
            *([] if linkage == "external" else [linkage]),
            *(["ptx_kernel"] if KERNEL in function.attributes else []),
            *_parameter_attributes(function.res_attrs, 0),
            spell(signature.output),
            f"{symbol(function.sym_name.data)}({', '.join(parameters)})",
            *hints_of(function),
        ]
    )


def _function(function: llvm.FuncOp) -> str:
    names = Names()
    header = _header(function, names)
    if not function.body.blocks:
        return header
    incoming: Incoming = defaultdict(list)
    for block in function.body.blocks:
        label, last = names.label(block), block.last_op
        for side, (target, arguments) in enumerate(_edges(last) if last else ()):
            if last and len(arguments) != len(target.args):
                raise unsupported(
                    last, f"expected {len(target.args)} block arguments, found {len(arguments)}"
                )
            incoming[target].append(
                (f"{label}.else" if side and last and _is_forked(last) else label, arguments)
            )
    lines = [line for block in function.body.blocks for line in _block_lines(block, incoming, names)]
    return "\n".join([f"{header} #0 {{", *lines, "}"])


def _global(op: llvm.GlobalOp) -> str:
    initializer = [type(inner) for inner in op.body.walk()]
    if op.value is not None:
        value = literal(op.value)
    elif initializer == [llvm.ZeroOp, llvm.ReturnOp]:
        value = "zeroinitializer"
    elif op.addr_space.value.data and not initializer:
        value = "undef"
    else:
        raise unsupported(op, "expected a literal or zero as its initial value")
    linkage = "" if op.linkage.linkage.data == "external" else f"{op.linkage.linkage.data} "
    kind = "constant" if op.constant else "global"
    if space := op.addr_space.value.data:
        kind = f"addrspace({space}) {kind}"
    alignment = f", align {op.alignment.value.data}" if op.alignment else ""
    return f"{symbol(op.sym_name.data)} = {linkage}{kind} {spell(op.global_type)} {value}{alignment}"


def _definition(op: Operation) -> str:
    if isinstance(op, llvm.FuncOp):
        return _function(op)
    if isinstance(op, llvm.GlobalOp):
        return _global(op)
    raise unsupported(op, "expected a function or a global of the llvm dialect")


def to_llvm_text(module: ModuleOp, target: Target) -> str:
    """LLVM IR for the module, before any optimisation."""
    header = f"target datalayout = {quoted(data_layout(target))}\ntarget triple = {quoted(target.triple)}"
    tuning = {"target-cpu": target.cpu, "target-features": target.llvm_features}
    attributes = " ".join(f"{quoted(key)}={quoted(value)}" for key, value in tuning.items())
    footer = f"attributes #0 = {{ nounwind {attributes} }}\n!0 = !{{i32 1}}\n"
    return "\n\n".join([header, *map(_definition, module.ops), footer])
