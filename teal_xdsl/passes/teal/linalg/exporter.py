"""Write a function of the teal dialect as one `linalg.generic` for each reduction scope.

    y(i) = sum(j, A(i,j) * x(j)) + z(i)
    becomes   t = generic { t[i] += A[i, j] * x[j] };  y = generic { t[i] + z[i] }

Requirements on extents become `cf.assert`. Unsigned integers become signless ones, as `arith` wants.
"""

from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import cf, func, tensor
from xdsl.dialects.arith import MaximumfOp, MinimumfOp
from xdsl.dialects.builtin import AffineMapAttr, TensorType, UnitAttr, i64
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from teal_xdsl.core import tensor_type, terms
from teal_xdsl.core.defaults import default_format
from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.extents import Axis, Extent
from teal_xdsl.core.terms import Index, Subscript, Term, Variable
from teal_xdsl.dialects.syntax import name_hint
from teal_xdsl.dialects.types import ir_type, register_type
from teal_xdsl.errors import Location
from teal_xdsl.ir.analysis import LinearForm, error_at, location_of
from teal_xdsl.ir.builder import INDEX, Builder
from teal_xdsl.ir.registers import emit_constant, emit_operator
from teal_xdsl.ir.to_terms import read_program
from teal_xdsl.passes.memory.convention import C_INTERFACE
from teal_xdsl.passes.teal.linalg.sparsifier import check_order, check_scope, is_sparse, located, refusal


def _type_of(variable: Variable, location: Location | None) -> Attribute:
    """A scalar has a plain type."""
    if variable.type.fill != 0:
        raise refusal(location, f"the fill {variable.type.fill} of {variable.name}")
    if variable.type.dtype.kind == "c":
        raise located(
            location, f"teal-to-linalg does not write complex numbers, such as those of {variable.name}"
        )
    type, element = ir_type(variable.type), register_type(variable.type.dtype)
    return TensorType(element, type.get_shape(), type.encoding) if isa(type, TensorType) else element


def _map_of(subscripts: Sequence[Subscript], loops: Sequence[Index]) -> AffineMapAttr:
    results: list[AffineExpr] = []
    for each in subscripts:
        parts = [AffineExpr.dimension(loops.index(index)) * factor for index, factor in each.coefficients]
        results.append(reduce(AffineExpr.__add__, [*parts, AffineExpr.constant(each.constant)]))
    return AffineMapAttr(AffineMap(len(loops), 0, tuple(results)))


def export_function(function: func.FuncOp) -> func.FuncOp:
    """It takes the same arguments, and returns the same results."""
    (program, signature), location = read_program(function), location_of(function)
    if construct := program.beyond_formulas:
        raise error_at(function, f"a program with {construct} cannot be written as linalg")
    inputs = [*(_type_of(each, location) for each in program.operands), *[INDEX] * len(signature.given_axes)]
    exported = func.FuncOp(
        function.sym_name.data, (inputs, [_type_of(each, location) for each in program.results])
    )
    exported.attributes[C_INTERFACE], exported.location = UnitAttr(), function.location
    writer = _Writer(Builder(InsertPoint.at_end(exported.body.block)), location)
    for operand, argument in zip(program.operands, exported.args, strict=False):
        writer.values[operand.name], argument.name_hint = argument, name_hint(operand.name)
    writer.extents |= zip(signature.given_axes, exported.args[len(program.operands) :], strict=True)
    for each in program.requirements:
        sides = writer.extent(each.left), writer.extent(each.right)
        holds = writer.build.compare("eq" if each.is_equality else "slt", *sides)
        writer.build.insert(cf.AssertOp(holds, "the extents disagree"))
    for statement in program.statements:
        writer.location = statement.location or location
        writer.scope(statement.target, statement.indices, statement.body)
    writer.build.insert(func.ReturnOp(*(writer.values[each.name] for each in program.results)))
    return exported


class _Writer:
    def __init__(self, build: Builder, location: Location | None) -> None:
        self.build, self.location = build, location
        self.values: dict[str, SSAValue] = {}
        self.extents: dict[Extent, SSAValue] = {}
        self.temporaries: dict[Term, Term] = {}

    def extent(self, extent: Extent) -> SSAValue:
        build = self.build
        if isinstance(extent, int):
            return build.constant(extent)
        if extent not in self.extents:
            self.extents[extent] = (
                build.value(tensor.DimOp(self.values[extent.tensor], build.constant(extent.dimension)))
                if isinstance(extent, Axis)
                else getattr(build, extent.operator)(self.extent(extent.left), self.extent(extent.right))
            )
        return self.extents[extent]

    def temporary(self, term: Term, around: Sequence[Index]) -> Term:
        """Compute a term beforehand, and give the access that stands for it."""
        if term not in self.temporaries:
            indices = [index for index in around if index in term.indices]
            type = tensor_type.TensorType(term.dtype, default_format(indices, term))
            variable = Variable(f"t#{len(self.temporaries)}", type, tuple(each.extent for each in indices))
            self.temporaries[term] = terms.read(variable, indices)
            self.scope(variable, indices, term)
        return self.temporaries[term]

    def flatten(self, term: Term, around: Sequence[Index]) -> Term:
        if isinstance(term, terms.Reduce):
            return self.temporary(term, around)
        return term.with_children([self.flatten(child, around) for child in term.children])

    def scope(self, target: Variable, indices: Sequence[Index], term: Term) -> None:
        build, dtype = self.build, target.type.dtype
        operator, bound, body = (
            (term.operator, term.bound, term.body) if isinstance(term, terms.Reduce) else (None, (), term)
        )
        loops = [*indices, *bound]
        body = self.flatten(body, loops)
        check_scope(body, operator, term.location or self.location)
        check_order(target, indices, body, term.location or self.location)
        reads = [access for access in body.accesses if access.subscripts]
        for index in bound:
            if not any(each.alone == index for access in reads for each in access.subscripts):
                raise refusal(
                    term.location or self.location, f"a reduction over {index.name}, which no tensor spans"
                )
        for part in body.walk():
            if isinstance(part, terms.ExtentValue):
                self.extent(part.extent)
        output = self.new_tensor(target, terms.identity(operator, dtype).value if operator else 0)
        block = Block(arg_types=[register_type(each.dtype) for each in (*reads, term)])
        places = [*(access.subscripts for access in reads), [*map(Subscript.of, indices)]]
        kinds = [*[IteratorTypeAttr.parallel()] * len(indices), *[IteratorTypeAttr.reduction()] * len(bound)]
        inputs = [self.values[access.variable.name] for access in reads]
        op = linalg.GenericOp(
            inputs, [output], Region(block), [_map_of(each, loops) for each in places], kinds, [output.type]
        )
        with build.inside(op):
            value = self.scalar(body, dict(zip(reads, block.args, strict=False)), loops)
            build.insert(
                linalg.YieldOp(self.apply(operator, dtype, [block.args[-1], value]) if operator else value)
            )
        wide = next((each for each in block.ops if len(each.operands) > 2), None)
        if wide and (is_sparse(body) or target.type.is_sparse):
            raise refusal(self.location, f"{wide.name} in a statement with a sparse tensor")
        result = op.res[0] if indices else build.value(tensor.ExtractOp(op.res[0], [], register_type(dtype)))
        self.values[target.name], result.name_hint = result, name_hint(target.name.partition("#")[0])

    def new_tensor(self, variable: Variable, initial: Scalar) -> SSAValue:
        type = _type_of(variable, self.location)
        type = type if variable.shape else TensorType(type, [])
        empty = self.build.value(tensor.EmptyOp([*map(self.extent, variable.shape)], type))
        if variable.type.is_sparse:
            if initial != 0:
                raise refusal(self.location, f"a reduction that starts from {initial}, into a sparse tensor")
            return empty
        value = emit_constant(self.build, initial, variable.type.dtype)
        return self.build.value(linalg.FillOp([value], [empty]))

    def scalar(self, term: Term, known: dict[Term, SSAValue], loops: Sequence[Index]) -> SSAValue:
        if term not in known:
            known[term] = self.new_scalar(
                term, [self.scalar(each, known, loops) for each in term.children], loops
            )
        return known[term]

    def new_scalar(self, term: Term, operands: Sequence[SSAValue], loops: Sequence[Index]) -> SSAValue:
        build = self.build
        match term:
            case terms.Literal(value):
                return emit_constant(build, value, term.dtype)
            case terms.Access(variable):
                return self.values[variable.name]
            case terms.ExtentValue(extent):
                return build.index_cast(self.extent(extent), i64)
            case terms.IndexValue(Subscript(coefficients, constant)):
                counters = {build.value(linalg.IndexOp(loops.index(index))): c for index, c in coefficients}
                return build.index_cast(LinearForm(counters, constant).emit(build), i64)
            case terms.Apply("cast", (source,)):
                return emit_operator(build, "cast", source.dtype, operands, term.dtype)
            case _:
                assert isinstance(term, terms.Apply)
                return self.apply(term.operator, term.operands[-1].dtype, operands)

    def apply(self, operator: str, dtype: DType, operands: Sequence[SSAValue]) -> SSAValue:
        if dtype.kind == "f" and operator in ("minimum", "maximum"):
            # TEAL's own lowering is a chain of selects, which nothing would know again as a reduction.
            kind = MinimumfOp if operator == "minimum" else MaximumfOp
            return reduce(lambda left, right: self.build.value(kind(left, right)), operands)
        return emit_operator(self.build, operator, dtype, operands)
