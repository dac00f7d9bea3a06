"""One line of LLVM IR for each op of the llvm dialect."""

from collections.abc import Callable, Iterable
from typing import Any

from xdsl.dialects import llvm
from xdsl.dialects.arith import CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.backend.llvm.spelling import literal, spell, symbol
from teal_xdsl.dialects.llvm import ATOMIC_OPERATIONS, ORDERINGS, AtomicRMWOp, FCmpOp, GEPOp
from teal_xdsl.dialects.llvm_intrinsics import IMMEDIATES
from teal_xdsl.ir.unsupported import unsupported

# LLVM IR has no instructions for these: they are written where they are used.
_CONSTANTS: dict[str, Callable[[Any], str]] = {
    "llvm.mlir.constant": lambda op: literal(op.value),
    "llvm.mlir.addressof": lambda op: symbol(op.global_name.string_value()),
    "llvm.mlir.zero": lambda op: "zeroinitializer",
    "llvm.mlir.undef": lambda op: "undef",
    "llvm.mlir.poison": lambda op: "poison",
}


class Names:
    """Names the values and blocks of one function, in order of first mention."""

    def __init__(self) -> None:
        self._values: dict[SSAValue, str] = {}
        self._blocks: dict[Block, str] = {}

    def __call__(self, value: SSAValue) -> str:
        name = self._values.get(value)
        if name is None:
            constant = _CONSTANTS.get(value.op.name) if type(value) is OpResult else None
            name = self._values[value] = constant(value.owner) if constant else f"%v{len(self._values)}"
        return name

    def typed(self, *values: SSAValue) -> str:
        return ", ".join([f"{spell(value.type)} {self(value)}" for value in values])

    def label(self, block: Block) -> str:
        return self._blocks.setdefault(block, f"b{len(self._blocks)}")


def _number(op: Operation, name: str) -> int:
    value = op.properties.get(name)
    return value.value.data if value is not None and isinstance(value, IntegerAttr) else 0


def _opcode(op: Operation, opcode: str | None = None) -> str:
    """The instruction's name and flags."""
    fast_math, overflow = op.properties.get("fastmathFlags"), _number(op, "overflowFlags")
    flags = sorted(flag.value for flag in fast_math.data) if type(fast_math) is llvm.FastMathAttr else []
    flags += [flag for bit, flag in ((2, "nuw"), (1, "nsw")) if overflow & bit]
    return " ".join([opcode or op.name.removeprefix("llvm."), *flags])


def _listed(op: Operation, names: Names) -> str:
    return f"{_opcode(op)} {names.typed(*op.operands)}"


def _binary(op: Operation, names: Names, predicate: str = "") -> str:
    return f"{_opcode(op)} {predicate}{names.typed(op.operands[0])}, {names(op.operands[1])}"


def _icmp(op: llvm.ICmpOp, names: Names) -> str:
    return _binary(op, names, f"{CMPI_COMPARISON_OPERATIONS[_number(op, 'predicate')]} ")


def _fcmp(op: FCmpOp, names: Names) -> str:
    return _binary(op, names, f"{op.PREDICATES[_number(op, 'predicate')].removeprefix('_')} ")


def _cast(op: Operation, names: Names) -> str:
    return f"{_listed(op, names)} to {spell(op.results[0].type)}"


def _member(op: llvm.ExtractValueOp | llvm.InsertValueOp, names: Names) -> str:
    return ", ".join([_listed(op, names), *map(str, op.position.get_values())])


def _shuffle(op: llvm.ShuffleVectorOp, names: Names) -> str:
    lanes = [f"i32 {lane if lane >= 0 else 'poison'}" for lane in op.mask.get_values()]
    return f"{_listed(op, names)}, <{len(lanes)} x i32> <{', '.join(lanes)}>"


def _alignment(op: Operation) -> str:
    return f", align {alignment}" if (alignment := _number(op, "alignment")) else ""


def _access(op: Operation, opcode: str, operands: str) -> str:
    ordering = ORDERINGS.get(_number(op, "ordering"))
    volatile = "volatile" if "volatile_" in op.properties else None
    words = [opcode, ordering and "atomic", volatile, operands, ordering]
    hint = ", !nontemporal !0" if "nontemporal" in op.properties else ""
    return " ".join(word for word in words if word) + _alignment(op) + hint


def _load(op: llvm.LoadOp, names: Names) -> str:
    return _access(op, "load", f"{spell(op.results[0].type)}, {names.typed(op.ptr)}")


def _store(op: llvm.StoreOp, names: Names) -> str:
    return _access(op, "store", names.typed(*op.operands))


def _alloca(op: llvm.AllocaOp, names: Names) -> str:
    return f"alloca {spell(op.elem_type)}, {names.typed(op.size)}{_alignment(op)}"


def _atomic(op: AtomicRMWOp, names: Names) -> str:
    operation, ordering = ATOMIC_OPERATIONS[_number(op, "bin_op")], ORDERINGS[_number(op, "ordering")]
    return f"atomicrmw {operation} {names.typed(*op.operands)} {ordering}"


def _address(op: GEPOp, names: Names) -> str:
    dynamic = iter(op.dynamic_indices)
    indices = [
        names.typed(next(dynamic)) if index == llvm.GEP_USE_SSA_VAL else f"i32 {index}"
        for index in op.indices.get_values()
    ]
    opcode = "getelementptr inbounds" if op.in_bounds else "getelementptr"
    return f"{opcode} {', '.join([spell(op.elem_type), names.typed(op.base), *indices])}"


def _invocation(op: Operation, callee: str, arguments: Iterable[SSAValue], names: Names) -> str:
    type = op.properties.get("var_callee_type") or next(iter(op.result_types), llvm.LLVMVoidType())
    return f"{_opcode(op, 'call')} {spell(type)} {callee}({names.typed(*arguments)})"


def _call(op: llvm.CallOp, names: Names) -> str:
    if op.callee is None:
        return _invocation(op, names(op.args[0]), op.args[1:], names)
    return _invocation(op, symbol(op.callee.string_value()), op.args, names)


def _intrinsic(op: Operation, names: Names) -> str:
    """LLVM's parser declares an intrinsic by itself, and completes its name with the operands' types."""
    name = op.intrin.data if isinstance(op, llvm.CallIntrinsicOp) else op.name.replace(".intr.", ".")
    call = _invocation(op, symbol(name), op.operands, names)
    immediates = [op.properties[key] for key in IMMEDIATES if key in op.properties]
    more = "".join(f", {spell(each.type)} {literal(each)}" for each in immediates if isa(each, IntegerAttr))
    return f"{call.removesuffix(')')}{more})"


def _branch(op: llvm.BrOp | llvm.CondBrOp, names: Names) -> str:
    condition = [names.typed(op.cond)] if isinstance(op, llvm.CondBrOp) else []
    return f"br {', '.join([*condition, *(f'label %{names.label(block)}' for block in op.successors)])}"


def _return(op: llvm.ReturnOp, names: Names) -> str:
    return f"ret {names.typed(*op.operands) or 'void'}"


_OPCODES_BY_FORM: dict[Callable[[Any, Names], str], str] = {
    _binary: "add sub mul sdiv udiv srem urem and or xor shl lshr ashr fadd fsub fmul fdiv frem",
    _cast: "trunc zext sext fptrunc fpext sitofp uitofp fptosi fptoui bitcast ptrtoint inttoptr "
    "addrspacecast",
    _listed: "fneg select extractelement insertelement unreachable",
    _member: "extractvalue insertvalue",
    _icmp: "icmp",
    _fcmp: "fcmp",
    _shuffle: "shufflevector",
    _load: "load",
    _store: "store",
    _alloca: "alloca",
    _atomic: "atomicrmw",
    _address: "getelementptr",
    _call: "call",
    _intrinsic: "call_intrinsic",
    _branch: "br cond_br",
    _return: "return",
}
_FORMS = {f"llvm.{opcode}": form for form, opcodes in _OPCODES_BY_FORM.items() for opcode in opcodes.split()}


def instruction(op: Operation, names: Names) -> str | None:
    """The text to the right of `=`, or None for a constant."""
    if op.name in _FORMS:
        return _FORMS[op.name](op, names)
    if op.name in _CONSTANTS:
        return None
    if op.name.startswith("llvm.intr."):
        return _intrinsic(op, names)
    raise unsupported(op, "the embedded back end has no instruction for it")
