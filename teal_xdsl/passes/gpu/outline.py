"""Split a module between the host, which allocates, checks and branches, and kernels on the device.

    memref.alloc                       becomes   gpu.alloc
    gpu.launch { ... }                 becomes   gpu.launch_func @kernels::@kernel0
    a loop that no step has spread     becomes   a kernel of one thread
    a load or a store outside those    becomes   gpu.memcpy of one entry

So any program runs, and the steps before this pass change only its speed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, gpu
from xdsl.dialects.builtin import MemRefType, ModuleOp, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.dialects.memref import GlobalOp
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE
from teal_xdsl.dialects import arith, memref
from teal_xdsl.ir.analysis import enclosing, erase, erase_unused, find, inputs
from teal_xdsl.ir.builder import INDEX, Builder, constant_value, element_type
from teal_xdsl.ir.entries import strided_type
from teal_xdsl.ir.hosting import FOR_GPU
from teal_xdsl.ir.walking import walk
from teal_xdsl.passes.control.huge_pages import ADVICE
from teal_xdsl.passes.gpu.threads import launch

KERNELS = "kernels"


def _is_on_host(array: SSAValue) -> bool:
    """Cells, and the vectors of extents and addresses that the caller passes."""
    if isinstance(array, BlockArgument) and (function := array.block.parent_op()):
        return SIGNATURE_ATTRIBUTE in function.attributes and element_type(array.type) == INDEX
    return isinstance(array.owner, memref.AllocaOp)


def _arrays_of(op: Operation) -> list[SSAValue]:
    return [each for each in op.operands if isinstance(each.type, MemRefType)]


def _host_ops(holder: Operation) -> Iterator[Operation]:
    for op in [op for region in holder.regions for block in region.blocks for op in block.ops]:
        yield op
        if op.regions and op.parent is not None and not enclosing(op, gpu.LaunchOp):
            yield from () if isinstance(op, gpu.LaunchOp) else _host_ops(op)


class _Outliner:
    def __init__(self, module: ModuleOp) -> None:
        self.module, self.kernels = module, Block()
        self.functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
        self.untouched: dict[str, func.FuncOp] = {}
        """The functions that the host calls and that a kernel may call too, as they were."""
        self.on_host: set[str] = set()
        self.on_device: set[str] = set()
        self.count = 0
        self.host_only = {name for name, each in self.functions.items() if each.is_declaration}
        while more := {
            n for n, f in self.functions.items() if n not in self.host_only and self.needs_host(f)
        }:
            self.host_only |= more

    def run(self) -> None:
        for function in self.functions.values():
            if function.sym_visibility != StringAttr("private"):
                self.keep_on_host(function.sym_name.data)
        for name in self.functions.keys() - self.on_host:
            erase(self.functions[name])
        for shared in [op for op in self.module.ops if isinstance(op, GlobalOp)]:
            shared.detach()
            self.kernels.add_op(shared)
        kernels = gpu.ModuleOp.create(
            properties={"sym_name": StringAttr(KERNELS)}, regions=[Region(self.kernels)]
        )
        self.module.body.block.add_op(kernels)
        self.module.attributes[FOR_GPU] = UnitAttr()

    def needs_host(self, root: Operation) -> bool:
        return any(
            isinstance(op, gpu.LaunchOp | memref.AllocOp | memref.DeallocOp)
            or (isinstance(op, func.CallOp) and op.callee.string_value() in self.host_only)
            for op in walk(root)
        )

    def keep_on_host(self, name: str) -> None:
        function = self.functions[name]
        is_new = name not in self.on_host
        self.on_host.add(name)
        if not is_new or function.is_declaration:
            return
        if name not in self.host_only:
            self.untouched[name] = function.clone()
        for op in _host_ops(function):
            if isinstance(op, func.CallOp) and op.callee.string_value() == ADVICE:
                erase(op)
            elif op.regions and not op.results and not self.needs_host(op):
                self.launch_alone(op)
        self.place_cells(function)
        for op in list(_host_ops(function)):
            self.lower(op)
        erase_unused(function)

    def launch_alone(self, op: Operation) -> None:
        if any(not _is_on_host(array) for each in walk(op) for array in _arrays_of(each)):
            build = Builder(InsertPoint.before(op))
            with launch(build, 1, 1):
                op.detach()
                build.insert(op)

    def place_cells(self, function: func.FuncOp) -> None:
        """One that only a kernel uses is private to each thread. One that it shares is on the device."""
        for cell in [op for op in _host_ops(function) if isinstance(op, memref.AllocaOp)]:
            users = [use.operation for use in cell.memref.uses]
            homes = {enclosing(user, gpu.LaunchOp) for user in users}
            is_plain = all(isinstance(user, memref.LoadOp | memref.StoreOp) for user in users)
            if (homes <= {None} and is_plain) or not cell.memref.type.element_count():
                continue
            if len(homes) == 1 and (home := next(iter(homes))):
                cell.detach()
                Rewriter.insert_op(cell, InsertPoint.at_start(home.body.block))
                continue
            for home in homes:
                if home and is_plain and constant_value(home.blockSizeX) == 1 and not cell.memref.type.shape:
                    _keep_in_register(cell.memref, home)
            Rewriter.insert_op(
                shared := gpu.AllocOp(cell.memref.type), InsertPoint.at_start(function.body.blocks[0])
            )
            Rewriter.replace_op(cell, [], [shared.result])
            for end in find(function, func.ReturnOp):
                Rewriter.insert_op(gpu.DeallocOp(shared.result), InsertPoint.before(end))

    def lower(self, op: Operation) -> None:
        match op:
            case gpu.LaunchOp():
                self.outline(op)
            case func.CallOp():
                self.keep_on_host(op.callee.string_value())
            case memref.AllocOp():
                Rewriter.replace_op(op, gpu.AllocOp(op.memref.type, op.dynamic_sizes))
            case memref.DeallocOp():
                Rewriter.replace_op(op, gpu.DeallocOp(op.memref))
            case memref.LoadOp() | memref.StoreOp() if not _is_on_host(op.memref):
                _copy_entry(op)
            case _:
                pass

    def outline(self, op: gpu.LaunchOp) -> None:
        body, name = op.body.block, f"kernel{self.count}"
        self.count += 1
        outside = [each for each in inputs(op) if any(op.is_ancestor(use.operation) for use in each.uses)]
        used = {operand for each in walk(body) for operand in each.operands}
        copies: dict[SSAValue, SSAValue] = {}
        constants = [each.owner.clone(copies) for each in outside if isinstance(each.owner, arith.ConstantOp)]
        captured = [each for each in outside if each in used and each not in copies]
        kernel = gpu.FuncOp(name, ([each.type for each in captured], []), kernel=True)
        copies |= zip(captured, kernel.body.block.args, strict=True)
        for each in walk(body):
            each.operands = [copies.get(operand, operand) for operand in each.operands]
        ops = [body.detach_op(each) for each in list(body.ops)[:-1]]
        kernel.body.block.add_ops([*constants, *ops, gpu.ReturnOp([])])
        kernel.location, kernel.attributes["gpu.kernel"] = op.location, UnitAttr()
        self.kernels.add_op(kernel)
        self.copy_callees(kernel)
        sizes = op.operands[:3], op.operands[3:6]
        Rewriter.replace_op(
            op, gpu.LaunchFuncOp(SymbolRefAttr(KERNELS, [name]), *sizes, kernelOperands=captured)
        )

    def copy_callees(self, caller: Operation) -> None:
        for name in (call.callee.string_value() for call in find(caller, func.CallOp)):
            if name not in self.on_device:
                self.on_device.add(name)
                self.kernels.add_op(copy := (self.untouched.get(name) or self.functions[name]).clone())
                self.copy_callees(copy)


def _keep_in_register(cell: SSAValue, kernel: gpu.LaunchOp) -> None:
    """A kernel of one thread works on a copy."""
    uses = [use for use in cell.uses if kernel.is_ancestor(use.operation)]
    build, end = Builder(InsertPoint.at_start(kernel.body.block)), kernel.body.block.last_op
    copy = build.variable(build.load(cell))
    for use in uses:
        use.operation.operands[use.index] = copy
    assert end is not None
    with build.at(InsertPoint.before(end)):
        build.store(build.load(copy), cell)


def _copy_entry(op: memref.LoadOp | memref.StoreOp) -> None:
    build, element = Builder(InsertPoint.before(op)), element_type(op.memref.type)
    type, ones = strided_type(element, 0), [1] * len(op.indices)
    view = (
        memref.SubviewOp.get(op.memref, op.indices, ones, ones, type)
        if ones
        else memref.CastOp(op.memref, type)
    )
    there, cell = build.value(view), build.cell(element)
    here = build.value(memref.CastOp(cell, type))
    if isinstance(op, memref.StoreOp):
        build.store(op.value, cell)
        Rewriter.replace_op(op, gpu.MemcpyOp(here, there))
    else:
        build.insert(gpu.MemcpyOp(there, here))
        Rewriter.replace_op(op, [], [build.load(cell)])


@dataclass(frozen=True)
class OutlineKernels(ModulePass):
    name = "gpu-outline-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not any(isinstance(each, gpu.ModuleOp) for each in op.ops):
            _Outliner(op).run()
