"""The function of a module that a caller is meant to call, at any stage."""

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, StringAttr, SymbolRefAttr, i32
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE, Signature
from teal_xdsl.dialects.types import memory_type, register_type
from teal_xdsl.errors import TealError
from teal_xdsl.ir.analysis import error_at
from teal_xdsl.ir.builder import INDEX

C_PREFIX = "_mlir_ciface_"

Function = func.FuncOp | llvm.FuncOp
Argument = tuple[Attribute, int | None]
"""The type of the entries, and the rank of the memref; None for a scalar."""


def find_entry(module: ModuleOp, name: str | None, filename: str) -> Function:
    """The function of this name, else the only one with a signature, else the only public one.

    In the llvm dialect, a function's C interface stands for it.
    """
    defined = [op for op in module.ops if isinstance(op, Function) and op.body.blocks]
    symbols = {each.sym_name.data for each in defined}
    defined = [each for each in defined if C_PREFIX + each.sym_name.data not in symbols]
    candidates = (
        [each for each in defined if name_of(each) == name]
        or [each for each in defined if SIGNATURE_ATTRIBUTE in each.attributes]
        or [each for each in defined if _is_public(each)]
    )
    if len(candidates) != 1:
        found = ", ".join(map(name_of, candidates)) or "none"
        hint = "; make all but one private" * bool(candidates)
        raise TealError(f"{filename}: error: expected one public function, but found {found}{hint}")
    return candidates[0]


def name_of(function: Function) -> str:
    return function.sym_name.data.removeprefix(C_PREFIX)


def _is_public(function: Function) -> bool:
    if isinstance(function, llvm.FuncOp) and function.linkage.linkage.data in ("internal", "private"):
        return False
    return function.sym_visibility != StringAttr("private")


def rename(module: ModuleOp, old: str, new: str) -> None:
    """A function, its C interface, and every reference to them."""
    names = {old: new, C_PREFIX + old: C_PREFIX + new}
    for op in module.walk():
        for table in (op.properties, op.attributes):
            for key, value in table.items():
                if key == "sym_name" and isinstance(value, StringAttr) and value.data in names:
                    table[key] = StringAttr(names[value.data])
                elif isinstance(value, SymbolRefAttr) and value.string_value() in names:
                    table[key] = SymbolRefAttr(names[value.string_value()])


def stated_signature(function: Function) -> Signature | None:
    text = function.attributes.get(SIGNATURE_ATTRIBUTE)
    try:
        return Signature.from_text(text.data) if isinstance(text, StringAttr) else None
    except TealError as error:
        raise error_at(function, str(error)) from None


def check_convention(function: Function, signature: Signature) -> None:
    """A lowered function must still take what its signature says, or a call would crash."""
    expected = _arguments(signature)
    if isinstance(function, llvm.FuncOp):
        if not function.sym_name.data.startswith(C_PREFIX):
            raise error_at(function, f"expected the function's C interface, {C_PREFIX}{name_of(function)}")
        fits = len(function.function_type.inputs) == len(expected) and function.function_type.output == i32
    else:
        found = list(map(_argument, function.function_type.inputs))
        fits = found == expected and function.function_type.outputs.data == (i32,)
    if not fits:
        types = (
            type if rank is None else MemRefType(type, [DYNAMIC_INDEX] * rank) for type, rank in expected
        )
        message = f"by its {SIGNATURE_ATTRIBUTE}, the function must take ({', '.join(map(str, types))})"
        raise error_at(function, f"{message} and return an i32")


def _argument(type: Attribute) -> Argument:
    return (type.element_type, type.get_num_dims()) if isa(type, MemRefType) else (type, None)


def _arguments(signature: Signature) -> list[Argument]:
    arguments: list[Argument] = []
    for number, parameter in enumerate((*signature.results, *signature.operands)):
        type, is_operand = parameter.type, number >= len(signature.results)
        if type.is_sparse:
            arguments.append((INDEX, 1))
            arguments += [(memory_type(array.dtype), 1) for array in type.arrays() if is_operand]
        elif is_operand and not type.order:
            arguments.append((register_type(type.dtype), None))
        else:
            arguments.append((memory_type(type.dtype), type.order * (2 if signature.is_blocked else 1)))
    return arguments
