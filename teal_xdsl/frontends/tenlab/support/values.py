"""Numbers, pointers and memory of generated code, with Python's operators. Integers are signed."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

from xdsl.dialects import llvm
from xdsl.dialects.arith import DivSIOp
from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, StringAttr, f64, i1, i8, i32, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import arith
from teal_xdsl.dialects.llvm import ATOMIC_OPERATIONS, AtomicRMWOp, GEPOp
from teal_xdsl.frontends.tenlab.support.context import builder, unit
from teal_xdsl.ir.builder import enclosing_function
from teal_xdsl.ir.llvm_types import POINTER, alignment_of, width_of

_DYNAMIC_INDEX = DenseArrayBase.from_list(i32, [llvm.GEP_USE_SSA_VAL])
_MONOTONIC, _ACQUIRE_RELEASE = 2, 6
_Method = Callable[["Value", "Value | float"], "Value"]


def _arithmetic(on_integers: Callable[..., Operation], on_floats: Any = None) -> _Method:
    def method(left: "Value", right: "Value | float") -> "Value":
        return result((on_floats if left.type == f64 else on_integers)(left.ssa, value(right, left.type).ssa))

    return method


def _comparison(on_integers: str, on_floats: str) -> _Method:
    def method(left: "Value", right: "Value | float") -> "Value":
        if left.type == f64:
            return result(arith.CmpfOp(left.ssa, value(right, f64).ssa, on_floats))
        left = left.to(i64) if left.type == POINTER else left
        return result(arith.CmpiOp(left.ssa, value(right, left.type).ssa, on_integers))

    return method


class Value:
    """The right operand of an operator is converted to the type of the left."""

    def __init__(self, ssa: SSAValue) -> None:
        self.ssa = ssa
        self.type: Attribute = ssa.type if ssa.type.name in ("integer_type", "f64") else POINTER

    __add__ = __radd__ = _arithmetic(arith.AddiOp, arith.AddfOp)
    __sub__ = _arithmetic(arith.SubiOp, arith.SubfOp)
    __mul__ = __rmul__ = _arithmetic(arith.MuliOp, arith.MulfOp)
    __truediv__ = _arithmetic(DivSIOp, arith.DivfOp)
    __floordiv__, __mod__ = _arithmetic(arith.FloorDivSIOp), _arithmetic(arith.RemSIOp)
    __and__, __or__, __xor__ = _arithmetic(arith.AndIOp), _arithmetic(arith.OrIOp), _arithmetic(arith.XOrIOp)
    __rshift__ = _arithmetic(arith.ShRUIOp)
    __lt__, __le__ = _comparison("slt", "olt"), _comparison("sle", "ole")
    __gt__, __ge__ = _comparison("sgt", "ogt"), _comparison("sge", "oge")
    is_in_range = _comparison("ult", "")
    """Whether it is at least 0 and below the operand."""

    def __eq__(self, other: "Value | float") -> "Value":  # pyright: ignore[reportIncompatibleMethodOverride]
        return _comparison("eq", "oeq")(self, other)

    def __ne__(self, other: "Value | float") -> "Value":  # pyright: ignore[reportIncompatibleMethodOverride]
        return _comparison("ne", "une")(self, other)

    def __invert__(self) -> "Value":
        return self ^ -1

    def __bool__(self) -> bool:
        raise TypeError("a generated value is not known yet; test it with `when`")

    def to(self, type: Attribute) -> "Value":
        if self.type == type:
            return self
        if POINTER in (self.type, type):
            kind = llvm.IntToPtrOp if type == POINTER else llvm.PtrToIntOp
        elif f64 in (self.type, type):
            kind = arith.SIToFPOp if type == f64 else arith.FPToSIOp
        elif width_of(type) < width_of(self.type):
            kind = arith.TruncIOp
        else:
            kind = arith.ExtUIOp if self.type == i1 else arith.ExtSIOp
        return result(kind.create(operands=[self.ssa], result_types=[type]))


Operand = Value | float
I64 = Annotated[Value, i64]
I32 = Annotated[Value, i32]
F64 = Annotated[Value, f64]
Pointer = Annotated[Value, POINTER]


def result(op: Operation) -> Value:
    return Value(builder().value(op))


def value(operand: Operand, type: Attribute | None = None) -> Value:
    """Unless a type is given, a Python int is an i64 and a float is an f64."""
    if isinstance(operand, Value):
        return operand.to(type or operand.type)
    if type == POINTER:
        return value(operand).to(POINTER)
    return Value(builder().constant(operand, type or (f64 if isinstance(operand, float) else i64)))


def select(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    first = value(if_true, if_false.type if isinstance(if_false, Value) else None)
    operands = [condition.ssa, first.ssa, value(if_false, first.type).ssa]
    return result(arith.SelectOp.create(operands=operands, result_types=[first.type]))


def minimum(left: Value, right: Operand) -> Value:
    return select(left < right, left, right)


def maximum(left: Value, right: Operand) -> Value:
    return select(left > right, left, right)


class Array:
    """Entries of one type, from an address on."""

    def __init__(self, start: Value, element: Attribute = i64) -> None:
        self.start, self.element = start, element

    def address(self, index: Operand) -> Value:
        if isinstance(index, int) and index == 0:
            return self.start
        properties = {"rawConstantIndices": _DYNAMIC_INDEX, "elem_type": self.element}
        operands = [self.start.ssa, value(index, i64).ssa]
        return result(GEPOp.create(operands=operands, result_types=[POINTER], properties=properties))

    def __getitem__(self, index: Operand) -> Value:
        return result(llvm.LoadOp(self.address(index).ssa, self.element, alignment_of(self.element)))

    def __setitem__(self, index: Operand, entry: Operand) -> None:
        entry = value(entry, self.element)
        builder().insert(llvm.StoreOp(entry.ssa, self.address(index).ssa, alignment_of(self.element)))

    def read_atomically(self, index: Operand) -> Value:
        return result(llvm.LoadOp(self.address(index).ssa, self.element, 8, _MONOTONIC))

    def update_atomically(self, index: Operand, operation: str, operand: Operand) -> Value:
        """An `xchg`, `add` or `sub`, which gives the old value."""
        numbers = {"bin_op": ATOMIC_OPERATIONS.index(operation), "ordering": _ACQUIRE_RELEASE}
        properties = {name: IntegerAttr(number, i64) for name, number in numbers.items()}
        operands = [self.address(index).ssa, value(operand, i64).ssa]
        return result(AtomicRMWOp.create(operands=operands, result_types=[i64], properties=properties))


def on_stack(count: int, element: Attribute = i64) -> Array:
    """In the entry block, where LLVM can keep it in registers."""
    build, size = builder(), value(count).ssa
    entry = enclosing_function(build.point.block).body.blocks[0]
    with build.at(InsertPoint(entry, next((op for op in entry.ops if op.name != "arith.constant"), None))):
        return Array(result(llvm.AllocaOp(size, element, 8)), element)


def array_of(entries: Iterable[Operand], element: Attribute = i64) -> Array:
    entries = list(entries)
    array = on_stack(max(len(entries), 1), element)
    for index, entry in enumerate(entries):
        array[index] = entry
    return array


class Variable:
    def __init__(self, initial: Operand) -> None:
        initial = value(initial)
        self._cell = array_of([initial], initial.type)

    @property
    def value(self) -> Value:
        return self._cell[0]

    @value.setter
    def value(self, new: Operand) -> None:
        self._cell[0] = new


def address_of(symbol: str) -> Value:
    return result(llvm.AddressOfOp(symbol, POINTER))


def static(name: str, words: int = 1, element: Attribute = i64, linkage: str = "internal") -> Array:
    """Memory that starts as zeros and lasts as long as the code."""

    def define(symbol: str) -> None:
        zero = llvm.ZeroOp.create(result_types=[type := llvm.LLVMArrayType(words, element)])
        body = Region(Block([zero, llvm.ReturnOp(zero.res)]))
        unit().add(llvm.GlobalOp(type, symbol, linkage, alignment=64, body=body))

    return Array(address_of(unit().once(("static", name), name, define)), element)


def read_only(content: Attribute, type: Attribute) -> Value:
    def define(symbol: str) -> None:
        unit().add(llvm.GlobalOp(type, symbol, "private", constant=True, value=content, alignment=8))

    return address_of(unit().once(content, "constant", define))


def text(content: str) -> Value:
    """A string of C's."""
    return read_only(StringAttr(f"{content}\0"), llvm.LLVMArrayType(len(content.encode()) + 1, i8))
