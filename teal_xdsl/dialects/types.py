"""Between the model's dtypes, constants and tensor types, and their IR forms."""

from functools import cache
from typing import cast

from xdsl.dialects import builtin
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    ComplexType,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    Signedness,
)
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.formats import Format
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.dialects.encoding import Encoding, EncodingAttr

_SCALAR_TYPES: dict[DType, Attribute] = {
    DType.BOOL: builtin.i1,
    **{dtype: IntegerType(dtype.bits) for dtype in DType if dtype.kind == "i"},
    **{dtype: IntegerType(dtype.bits, Signedness.UNSIGNED) for dtype in DType if dtype.kind == "u"},
    DType.F32: builtin.f32,
    DType.F64: builtin.f64,
    DType.C64: ComplexType(builtin.f32),
    DType.C128: ComplexType(builtin.f64),
    DType.DOUBLE_DOUBLE: builtin.i128,  # The bits of the high double, and above them those of the low.
}
_DTYPES = {type: dtype for dtype, type in _SCALAR_TYPES.items()}


def scalar_type(dtype: DType) -> Attribute:
    return _SCALAR_TYPES[dtype]


def register_type(dtype: DType) -> Attribute:
    """As `arith` wants it: integers have no sign."""
    return IntegerType(dtype.bits) if dtype.kind == "u" else _SCALAR_TYPES[dtype]


def memory_type(dtype: DType) -> Attribute:
    """A bool is a byte in memory, since LLVM packs vectors of i1 into bits."""
    return builtin.i8 if dtype is DType.BOOL else register_type(dtype)


@cache
def array_type(element: Attribute, rank: int = 1) -> builtin.MemRefType:
    return builtin.MemRefType(element, [DYNAMIC_INDEX] * rank)


def dtype_of(type: Attribute) -> DType:
    """Of a scalar, or of a tensor's entries."""
    return _dtype_of(type)


@cache
def _dtype_of(type: Attribute) -> DType:
    element = type.element_type if isa(type, builtin.TensorType) else type
    if element not in _DTYPES:
        raise VerifyException(f"{element} is not one of TEAL's dtypes")
    return _DTYPES[element]


def constant_attribute(value: Scalar, dtype: DType) -> Attribute:
    type = scalar_type(dtype)
    if dtype.kind == "c":
        return ArrayAttr(constant_attribute(part, dtype.real) for part in (value.real, value.imag))
    if dtype is DType.DOUBLE_DOUBLE:
        return ArrayAttr([constant_attribute(value, DType.F64)])
    if isa(type, IntegerType):
        return IntegerAttr(int(value.real), type)
    assert isa(type, builtin.AnyFloat)
    return FloatAttr(value.real, type)


def constant_of(attribute: Attribute, dtype: DType) -> Scalar:
    if attribute.__class__ in (IntegerAttr, FloatAttr):  # Asking `isa` takes longer than all the rest.
        return dtype.cast(cast(FloatAttr, attribute).value.data)
    if isa(attribute, ArrayAttr[FloatAttr]) and len(attribute) in (1, 2):
        return dtype.cast(complex(*(part.value.data for part in attribute)))
    raise VerifyException(f"expected a number, or a pair of floats, but found {attribute}")


@cache
def ir_type(type: TensorType) -> Attribute:
    """A tensor with dynamic extents, or a plain scalar for order 0."""
    if not type.order:
        return scalar_type(type.dtype)
    encoding: Attribute = builtin.NoneAttr()
    if type.format != Format.dense(type.order):
        fill = constant_attribute(type.fill, type.dtype) if type.fill != 0 else None
        widths = (type.position_bits, type.coordinate_bits) if type.is_sparse else (0, 0)
        encoding = EncodingAttr(Encoding(type.format, *widths, fill))
    return builtin.TensorType(scalar_type(type.dtype), [DYNAMIC_INDEX] * type.order, encoding)


@cache
def tensor_type_of(type: Attribute) -> TensorType:
    dtype = dtype_of(type)
    if not isa(type, builtin.TensorType):
        return TensorType(dtype, Format.dense(0))
    if not isinstance(type.encoding, EncodingAttr):
        return TensorType(dtype, Format.dense(type.get_num_dims()))
    encoding = type.encoding.data
    if encoding.format.order != type.get_num_dims():
        raise VerifyException(
            f"the format {encoding.format} does not fit a tensor of order {type.get_num_dims()}"
        )
    fill = 0 if encoding.fill is None else constant_of(encoding.fill, dtype)
    default = 32 if encoding.format.is_dense else 64
    widths = (max(bits or default, 32) for bits in (encoding.position_bits, encoding.coordinate_bits))
    return TensorType(dtype, encoding.format, fill, *widths)
