"""Translate func, cf, arith, math, complex, memref and vector ops to the llvm dialect.

    func.func @first(%a: memref<?xf64>) -> f64 {
      %x = memref.load %a[%c0] : memref<?xf64>

becomes

    llvm.func @first(%base: !llvm.ptr, %aligned: !llvm.ptr, %offset: i64, %size: i64, %stride: i64) -> f64 {
      %address = llvm.getelementptr inbounds %aligned[%c0] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      %x = llvm.load %address : !llvm.ptr -> f64

A memref turns into several values, which xDSL's rewriter cannot express. So, as in upstream's dialect
conversion, a pattern here is given its operands already translated, and returns its translated results. One
walk builds a new function beside each old one. The patterns are in one file per source dialect.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import llvm
from xdsl.dialects.builtin import ComplexType, ModuleOp, f32
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from teal_xdsl.backend.targets import target_for
from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE
from teal_xdsl.core.target import Target
from teal_xdsl.errors import TealError
from teal_xdsl.ir.functions import set_inlined
from teal_xdsl.ir.llvm_builder import ModuleBuilder
from teal_xdsl.ir.llvm_types import flat_types
from teal_xdsl.ir.unsupported import unsupported
from teal_xdsl.passes.llvm.to_llvm import arith, complex, func, math, memref, transfers, vector
from teal_xdsl.passes.llvm.to_llvm.c_interface import C_PREFIX, define_c_interface
from teal_xdsl.passes.llvm.to_llvm.conversion import Conversion, Descriptor, Pattern

__all__ = ["ConvertToLLVM", "convert_functions"]

_PATTERNS = (
    arith.PATTERNS
    | complex.PATTERNS
    | func.PATTERNS
    | math.PATTERNS
    | memref.PATTERNS
    | vector.PATTERNS
    | transfers.PATTERNS
)


def _copy(op: Operation, build: Conversion) -> Sequence[SSAValue]:
    if not op.name.startswith("llvm."):
        raise TealError("it has no counterpart in LLVM, and no earlier pass has removed it")
    copy = op.create(
        operands=build.each(op.operands),
        result_types=op.result_types,
        properties=op.properties,
        attributes=op.attributes,
        successors=[build.blocks[successor] for successor in op.successors],
    )
    return build.add(copy).results


def _convert_op(op: Operation, build: Conversion) -> None:
    build.location = op.location
    try:
        results = build.patterns.get(op.name, _copy)(op, build)
    except TealError as error:
        raise unsupported(op, str(error)) from None
    if isinstance(results, SSAValue | Descriptor):
        build.values[op.results[0]] = results
    elif results:
        build.values.update(zip(op.results, results, strict=True))


def _reachable_blocks(body: Region) -> list[Block]:
    """In an order where each block follows those that dominate it, so that definitions come before uses."""
    found: dict[Block, None] = {}
    pending = [body.blocks[0]]
    while pending:
        if (block := pending.pop()) not in found:
            found[block] = None
            pending += reversed(block.last_op.successors) if block.last_op else []
    return list(found)


def _convert_body(old: Region, build: Conversion) -> None:
    blocks = _reachable_blocks(old)
    build.blocks = {block: Block(arg_types=flat_types(block.arg_types)) for block in blocks[1:]}
    build.function.body.add_block(build.blocks[block] for block in old.blocks if block in build.blocks)
    build.blocks[blocks[0]] = build.block
    for block in blocks:
        build.block = build.blocks[block]
        build.values.update(zip(block.args, build.unflatten(block.arg_types, build.block.args), strict=True))
        for op in block.ops:
            _convert_op(op, build)


def _has_c_interface(function: FuncOp) -> bool:
    return "llvm.emit_c_interface" in function.attributes and not function.is_declaration


def _is_internal(function: FuncOp) -> bool:
    is_private = function.sym_visibility is not None and function.sym_visibility.data == "private"
    return _has_c_interface(function) or (is_private and not function.is_declaration)


def _convert_signature(
    old: FuncOp, module: ModuleBuilder, renamed: Mapping[str, str], target: Target
) -> llvm.FuncOp:
    name, inputs, outputs = old.sym_name.data, old.function_type.inputs.data, old.function_type.outputs.data
    if old.is_declaration and ComplexType(f32) in (*inputs, *outputs):
        raise TealError("an external function cannot take or return complex<f32>; use complex<f64>")
    signature = llvm.LLVMFunctionType(flat_types(inputs), func.returned_type(outputs))
    new = llvm.FuncOp(
        renamed.get(name, name), signature, llvm.LinkageAttr("internal" if name in renamed else "external")
    )
    module.add(new)
    exported = define_c_interface(old, new.sym_name.data, module, target) if _has_c_interface(old) else new
    exported.attributes |= old.attributes
    if exported is not new and SIGNATURE_ATTRIBUTE in old.attributes:
        set_inlined(new, True)
    return new


def _convert_function(
    old: FuncOp | llvm.FuncOp,
    module: ModuleBuilder,
    renamed: Mapping[str, str],
    target: Target,
    patterns: Mapping[str, Pattern],
) -> None:
    if isinstance(old, llvm.FuncOp):
        new = old.clone_without_regions()
        module.add(new)
    else:
        try:
            new = _convert_signature(old, module, renamed, target)
        except TealError as error:
            raise unsupported(old, str(error)) from None
    new.location = old.location
    if old.body.blocks:
        new.body.add_block(Block(arg_types=new.function_type.inputs.data))
        _convert_body(old.body, Conversion(module, new, renamed, patterns))


def convert_functions(op: ModuleOp, cpu: str, added: Mapping[str, Pattern]) -> None:
    patterns = {**_PATTERNS, **added}
    functions = [function for function in op.ops if isinstance(function, FuncOp | llvm.FuncOp)]
    # No C name has a dot, so a kernel that is called `exp` or `free` cannot capture calls to libc.
    internal = [f.sym_name.data for f in functions if isinstance(f, FuncOp) and _is_internal(f)]
    renamed = {name: f"teal.{name}" for name in internal}
    module = ModuleBuilder(op)
    module.symbols -= renamed.keys()
    # A module that calls one of its own C interfaces has declared it.
    interfaces = {
        C_PREFIX + f.sym_name.data for f in functions if isinstance(f, FuncOp) and _has_c_interface(f)
    }
    for function in functions:
        function.detach()
        if function.body.blocks or function.sym_name.data not in interfaces:
            _convert_function(function, module, renamed, target_for(cpu), patterns)


@dataclass(frozen=True)
class ConvertToLLVM(ModulePass):
    """Translate func, cf, arith, math, complex, memref and vector ops to the llvm dialect."""

    name = "convert-to-llvm"
    cpu: str = "native"
    """It decides how C passes complex numbers."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        convert_functions(op, self.cpu, {})
