"""The driver: takes a program through the stages that `tealc -emit` names."""

from itertools import takewhile

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import ModuleOp
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.backend.llvm.text import to_llvm_text
from teal_xdsl.backend.targets import target_for
from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE
from teal_xdsl.driver.compiler import backend_for, compiling
from teal_xdsl.driver.pipelines import passes_to
from teal_xdsl.driver.request import Request
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.tenlab.front import checker, emitter, parser, syntax
from teal_xdsl.frontends.tenlab.front.inference import Inference
from teal_xdsl.frontends.tenlab.passes.fuse import FuseOperations
from teal_xdsl.frontends.tenlab.passes.lower import LowerTENLab
from teal_xdsl.frontends.tenlab.passes.sizes import may_make_large_tensors
from teal_xdsl.frontends.tenlab.support.code import tell_llvm
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.context import make_context
from teal_xdsl.ir.text import print_module
from teal_xdsl.language.diagnostics import Source
from teal_xdsl.passes.llvm.link_thread_pool import LinkThreadPool
from teal_xdsl.passes.llvm.scf_to_cf import ConvertScfToCf
from teal_xdsl.passes.llvm.to_llvm.c_interface import C_PREFIX


def _checked(request: Request) -> checker.Resolution:
    with (source := Source(request.text, request.filename)).reporting():
        return checker.check(parser.parse(source))


def _module_at(stage: str, request: Request) -> ModuleOp:
    module, context = emitter.emit(Inference(_checked(request))), make_context()
    FuseOperations().apply(context, module)
    if stage == "mlir":
        return module
    threads = may_make_large_tensors(module)
    LowerTENLab().apply(context, module)
    # Until control flow is lowered, the passes have work only in the kernels, and would walk over the rest.
    plain = [op for op in find(module, func.FuncOp) if SIGNATURE_ATTRIBUTE not in op.attributes]
    for op in plain:
        op.detach()
    passes = passes_to(stage, request.cpu, threads)
    early = list(takewhile(lambda each: not isinstance(each, ConvertScfToCf), passes))
    for each in early:
        each.apply(context, module)
    # A function that the kernels share with the rest has been defined again meanwhile.
    defined = {op.sym_name for op in module.ops if isinstance(op, func.FuncOp)}
    plain = [op for op in plain if op.sym_name not in defined]
    Rewriter.insert_op(plain, InsertPoint.at_start(module.body.block))
    for each in passes[len(early) :]:
        each.apply(context, module)
    return module


def _linked(request: Request) -> ModuleOp:
    module = _module_at("mlir-llvm", request)
    for op in module.ops:
        if isinstance(op, llvm.FuncOp) and op.sym_name.data.startswith(C_PREFIX):
            op.linkage = llvm.LinkageAttr("internal")
            tell_llvm(op, "noinline")
    if request.ahead_of_time:
        LinkThreadPool().apply(make_context(), module)
    return module


@compiling()
def object_code(request: Request) -> bytes:
    return backend_for(request).make_object(_linked(request), target_for(request.cpu))


@compiling()
def emit(request: Request, stage: str) -> str | bytes:
    match stage:
        case "object":
            return object_code(request)
        case "ast":
            text = "\n".join(syntax.dump(_checked(request).program))
        case "llvm":
            text = to_llvm_text(_linked(request), target_for(request.cpu))
        case "asm":
            text = backend_for(request).make_assembly(_linked(request), target_for(request.cpu))
        case "header":
            raise TealError("a TENLab program has no header: its object file holds a `main`")
        case _:
            text = print_module(_module_at(stage, request))
    return text.rstrip("\n") + "\n"
