"""Builds llvm-dialect code that reads like the code that it builds.

    with module.define("clear", [POINTER, i64]) as (build, (array, length)):
        with build.loop(0, length) as index:
            build.store(build.constant(0), build.offset(array, index, i64))

Wherever an operand's type follows from its neighbour, a Python integer may stand for a constant.
"""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects import llvm
from xdsl.dialects.arith import CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    DenseArrayBase,
    IntegerAttr,
    LocationAttr,
    ModuleOp,
    StringAttr,
    UnitAttr,
    VectorType,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from teal_xdsl.dialects.arith import shaped_like
from teal_xdsl.dialects.creating import create, link
from teal_xdsl.dialects.llvm import IN_BOUNDS, ExtractElementOp, GEPOp, PoisonOp, SelectOp
from teal_xdsl.ir.attributes import field_position, integer, number, segments
from teal_xdsl.ir.llvm_types import POINTER, element_of, width_of

Operand = SSAValue | int
Edge = tuple[Block, Sequence[SSAValue]]
"""Where a branch leads, and with which arguments."""

_DYNAMIC_INDEX = DenseArrayBase.from_list(i32, [llvm.GEP_USE_SSA_VAL])
_GEP_FLAGS = {True: IntegerAttr(IN_BOUNDS, i32), False: IntegerAttr(0, i32)}


class ModuleBuilder:
    """Adds functions to a module."""

    def __init__(self, module: ModuleOp):
        self.block = module.body.block
        names = (op.properties.get("sym_name") for op in module.ops)
        self.symbols = {name.data for name in names if isinstance(name, StringAttr)}

    def add(self, symbol: llvm.FuncOp | llvm.GlobalOp) -> None:
        self.symbols.add(symbol.sym_name.data)
        self.block.add_op(symbol)

    def declare(self, name: str, inputs: Sequence[Attribute], output: Attribute | None = None) -> None:
        if name not in self.symbols:
            self.add(llvm.FuncOp(name, llvm.LLVMFunctionType(inputs, output), llvm.LinkageAttr("external")))

    @contextmanager
    def define(
        self,
        name: str,
        inputs: Sequence[Attribute],
        output: Attribute | None = None,
        linkage: str = "internal",
        location: LocationAttr = UNKNOWN_LOC,
    ) -> Generator[tuple["Builder", Sequence[SSAValue]]]:
        """A function that returns nothing may leave out its last `return_`."""
        body = Region(Block(arg_types=inputs))
        function = llvm.FuncOp(
            name, llvm.LLVMFunctionType(inputs, output), llvm.LinkageAttr(linkage), body=body
        )
        function.location = location
        self.add(function)
        build = Builder(self, function)
        yield build, body.blocks[0].args
        if build.is_open:
            build.return_()


class Builder:
    """Appends ops to one block of a function at a time."""

    def __init__(self, module: ModuleBuilder, function: llvm.FuncOp):
        self.module, self.function, self.location = module, function, function.location
        self.block = self._entry = function.body.blocks[0]
        self._last_hoisted: Operation | None = None
        self._constants: dict[tuple[int, Attribute], SSAValue] = {}

    def add(self, op: Operation) -> Operation:
        op.location = self.location
        link(op, self.block, None)
        return op

    def hoist(self, op: Operation) -> SSAValue:
        """Put an op among the constants and stack slots with which the function starts."""
        op.location = self.location
        following = self._last_hoisted.next_op if self._last_hoisted else self._entry.first_op
        link(op, self._entry, following)
        self._last_hoisted = op
        return op.results[0]

    def emit(
        self, op: type[Operation], type: Attribute, *operands: SSAValue, **properties: Attribute
    ) -> SSAValue:
        return self.add(create(op, operands, [type], properties)).results[0]

    # Values

    def constant(self, value: Operand, type: Attribute = i64) -> SSAValue:
        """An integer, in every lane of a vector type. A value passes through."""
        if not isinstance(value, int):
            return value
        known = self._constants.get((value, type))
        if known is None:
            known = self._constants[value, type] = self.literal(number(value, type), type)
        return known

    def literal(self, value: Attribute, type: Attribute) -> SSAValue:
        return self.hoist(create(llvm.ConstantOp, [], [type], {"value": value}))

    def poison(self, type: Attribute) -> SSAValue:
        return self.emit(PoisonOp, type)

    def binary(self, op: type[Operation], lhs: SSAValue, rhs: Operand, **properties: Attribute) -> SSAValue:
        return self.emit(op, lhs.type, lhs, self.constant(rhs, lhs.type), **properties)

    def compare(self, lhs: SSAValue, predicate: str, rhs: Operand) -> SSAValue:
        code = integer(CMPI_COMPARISON_OPERATIONS.index(predicate))
        return self.emit(
            llvm.ICmpOp, shaped_like(lhs.type, i1), lhs, self.constant(rhs, lhs.type), predicate=code
        )

    def select(self, condition: SSAValue, if_true: SSAValue, if_false: Operand) -> SSAValue:
        return self.emit(SelectOp, if_true.type, condition, if_true, self.constant(if_false, if_true.type))

    def resize(self, value: SSAValue, type: Attribute, *, signed: bool = True) -> SSAValue:
        """An integer, or a vector of them, at another width."""
        if width_of(type) == width_of(value.type):
            return value
        extend = llvm.SExtOp if signed else llvm.ZExtOp
        return self.emit(extend if width_of(type) > width_of(value.type) else llvm.TruncOp, type, value)

    def intrinsic(
        self, name: str, first: SSAValue, *others: Operand, type: Attribute | None = None
    ) -> SSAValue:
        """The result has the first operand's type, unless `type` is given."""
        operands = [first, *(self.constant(operand, first.type) for operand in others)]
        return self.call_intrinsic(name, type or first.type, operands)

    def call_intrinsic(
        self, name: str, type: Attribute, operands: Sequence[SSAValue], **flags: Attribute
    ) -> SSAValue:
        sizes = {"op_bundle_sizes": segments(), "operandSegmentSizes": segments(len(operands), 0)}
        return self.emit(
            llvm.CallIntrinsicOp, type, *operands, intrin=StringAttr(f"llvm.{name}"), **sizes, **flags
        )

    def call(self, name: str, *arguments: SSAValue) -> None:
        self.module.declare(name, [argument.type for argument in arguments])
        self.add(llvm.CallOp(name, *arguments))

    def call_for(self, type: Attribute, name: str, *arguments: SSAValue) -> SSAValue:
        """Call a function that returns `type`. Like `call`, this declares it if need be."""
        self.module.declare(name, [argument.type for argument in arguments], type)
        return self.add(llvm.CallOp(name, *arguments, return_type=type)).results[0]

    # Aggregates

    def struct(self, fields: Sequence[SSAValue]) -> SSAValue:
        struct = self.poison(llvm.LLVMStructType.from_type_list([field.type for field in fields]))
        for position, field in enumerate(fields):
            struct = self.emit(
                llvm.InsertValueOp, struct.type, struct, field, position=field_position(position)
            )
        return struct

    def field(self, struct: SSAValue, position: int) -> SSAValue:
        type = SSAValue.get(struct, type=llvm.LLVMStructType).type.types.data[position]
        return self.emit(llvm.ExtractValueOp, type, struct, position=field_position(position))

    def fields(self, struct: SSAValue) -> list[SSAValue]:
        count = len(SSAValue.get(struct, type=llvm.LLVMStructType).type.types)
        return [self.field(struct, position) for position in range(count)]

    def lane(self, vector: SSAValue, lane: Operand) -> SSAValue:
        return self.emit(ExtractElementOp, element_of(vector.type), vector, self.constant(lane))

    def with_lane(self, vector: SSAValue, lane: Operand, value: SSAValue) -> SSAValue:
        return self.emit(llvm.InsertElementOp, vector.type, vector, value, self.constant(lane))

    def shuffle(self, vector: SSAValue, lanes: Sequence[int]) -> SSAValue:
        type = VectorType(element_of(vector.type), [len(lanes)])
        return self.emit(
            llvm.ShuffleVectorOp, type, vector, vector, mask=DenseArrayBase.from_list(i32, lanes)
        )

    # Memory

    def stack_slot(self, type: Attribute, count: int = 1, alignment: int = 8) -> SSAValue:
        """LLVM keeps a slot in registers only if the entry block allocates it."""
        properties = {"alignment": integer(alignment), "elem_type": type}
        return self.hoist(
            llvm.AllocaOp.create(
                operands=[self.constant(count)], result_types=[POINTER], properties=properties
            )
        )

    def address_of(self, symbol: str) -> SSAValue:
        return self.add(llvm.AddressOfOp(symbol, POINTER)).results[0]

    def offset(
        self, pointer: SSAValue, count: Operand, element: Attribute, *, in_bounds: bool = True
    ) -> SSAValue:
        """The address `count` elements further on."""
        if count == 0:
            return pointer
        count = self.constant(count)
        properties = {
            "rawConstantIndices": _DYNAMIC_INDEX,
            "elem_type": element,
            "noWrapFlags": _GEP_FLAGS[in_bounds],
        }
        return self.emit(GEPOp, shaped_like(count.type, POINTER), pointer, count, **properties)

    def load(self, type: Attribute, address: SSAValue, alignment: int = 8) -> SSAValue:
        return self.emit(llvm.LoadOp, type, address, alignment=integer(alignment))

    def store(
        self, value: SSAValue, address: SSAValue, alignment: int = 8, *, nontemporal: bool = False
    ) -> None:
        properties: dict[str, Attribute] = {"ordering": integer(0), "alignment": integer(alignment)}
        if nontemporal:
            properties["nontemporal"] = UnitAttr()
        self.add(create(llvm.StoreOp, [value, address], [], properties))

    # Control flow

    @property
    def is_open(self) -> bool:
        """Whether the current block still lacks its terminator."""
        last = self.block.last_op
        return last is None or not (last.successors or isinstance(last, llvm.ReturnOp | llvm.UnreachableOp))

    def return_(self, value: SSAValue | None = None) -> None:
        self.add(llvm.ReturnOp(value))

    def jump(self, target: Block, *arguments: SSAValue) -> None:
        if self.is_open:
            self.add(llvm.BrOp.create(operands=arguments, successors=[target]))

    def branch(self, condition: SSAValue, then: Edge, otherwise: Edge) -> None:
        self.add(
            llvm.CondBrOp.create(
                operands=[condition, *then[1], *otherwise[1]],
                successors=[then[0], otherwise[0]],
                properties={"operandSegmentSizes": segments(1, len(then[1]), len(otherwise[1]))},
            )
        )

    def _enter(self, block: Block) -> None:
        self.function.body.add_block(block)
        self.block = block

    @contextmanager
    def when(self, condition: SSAValue) -> Generator[None]:
        then, after = Block(), Block()
        self.branch(condition, (then, []), (after, []))
        self._enter(then)
        yield
        self.jump(after)
        self._enter(after)

    @contextmanager
    def forever(self) -> Generator[None]:
        """A loop that only `return_` leaves."""
        body = Block()
        self.jump(body)
        self._enter(body)
        yield
        self.jump(body)

    @contextmanager
    def loop(self, start: Operand, stop: Operand) -> Generator[SSAValue]:
        test = Block(arg_types=[i64])
        self.jump(test, self.constant(start))
        self._enter(test)
        with self.when(self.compare(test.args[0], "slt", stop)):
            yield test.args[0]
            self.jump(test, self.binary(llvm.AddOp, test.args[0], 1))
