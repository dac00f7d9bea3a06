"""How a compiled function is called. It travels with the IR, as JSON in the attribute `teal.signature`."""

import json
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from teal_xdsl.errors import TealError
from teal_xdsl.model.dtypes import DType
from teal_xdsl.model.extents import ARITHMETIC, Axis, Extent, Formula, axes_in
from teal_xdsl.model.formats import parse_format
from teal_xdsl.model.tensor_type import TensorType

SIGNATURE_ATTRIBUTE = "teal.signature"
_VERSION = 1


class Status(IntEnum):
    """What a compiled function returns."""

    OK = 0
    EXTENTS_DISAGREE = 1
    LAST_STRIDE_NOT_ONE = 2
    OUT_OF_MEMORY = 3
    INDICES_TOO_NARROW = 4


@dataclass(frozen=True)
class Parameter:
    name: str
    type: TensorType
    shape: tuple[Extent, ...]


@dataclass(frozen=True)
class Signature:
    """The C function takes the results, then the operands:

    - a scalar operand: by value;
    - a dense tensor or a scalar result: one memref, with its dimensions in the order of its levels;
    - a sparse operand: a `memref<?xindex>` of its extents, then a memref for each of `TensorType.arrays`;
    - a sparse result: a `memref<?xindex>` that receives its extents, then the address and the length of each
      of `TensorType.arrays`. After `Status.OK`, and only then, the caller frees those arrays with `free`.
    """

    results: tuple[Parameter, ...]
    operands: tuple[Parameter, ...]
    is_blocked: bool = False

    @property
    def given_axes(self) -> list[Axis]:
        """The extents that only the caller's results can tell."""
        axes = (axis for result in self.results for axis in axes_in(result.shape))
        return list(dict.fromkeys(axis for axis in axes if axis.of_result))

    def to_json(self) -> str:
        document = {
            "version": _VERSION,
            "layout": "blocked" if self.is_blocked else "strided",
            "results": [_encode_parameter(result) for result in self.results],
            "operands": [_encode_parameter(operand) for operand in self.operands],
        }
        return json.dumps(document, separators=(",", ":"))

    @staticmethod
    def from_json(text: str) -> "Signature":
        try:
            document = json.loads(text)
            if document["version"] != _VERSION:
                raise TealError(f"it has version {document['version']}, and this release reads {_VERSION}")
            results, operands = (
                tuple(map(_decode_parameter, document[role])) for role in ("results", "operands")
            )
            return Signature(results, operands, document["layout"] == "blocked")
        except (TealError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise TealError(f"the attribute {SIGNATURE_ATTRIBUTE} cannot be read: {error}") from None


def _encode_parameter(parameter: Parameter) -> dict[str, Any]:
    type = parameter.type
    fields: dict[str, Any] = {"name": parameter.name, "dtype": type.dtype, "format": str(type.format)}
    if type.is_sparse:
        fields |= {"fill": repr(type.fill), "bits": [type.position_bits, type.coordinate_bits]}
    return fields | {"shape": [_encode_extent(extent) for extent in parameter.shape]}


def _decode_parameter(fields: dict[str, Any]) -> Parameter:
    dtype, shape = DType(fields["dtype"]), tuple(map(_decode_extent, fields["shape"]))
    read_fill = {"b": "True".__eq__, "i": int, "u": int, "f": float, "c": complex}[dtype.kind]
    format = parse_format(str(fields["format"]), len(shape))
    type = TensorType(dtype, format, read_fill(fields.get("fill", "0")), *fields.get("bits", ()))
    return Parameter(str(fields["name"]), type, shape)


def _encode_extent(extent: Extent) -> Any:
    match extent:
        case int():
            return extent
        case Axis(tensor, dimension, of_result):
            return ["result" if of_result else "operand", tensor, dimension]
        case Formula(operator, left, right):
            return [operator, _encode_extent(left), _encode_extent(right)]


def _decode_extent(data: Any) -> Extent:
    if isinstance(data, int):
        return data
    head, left, right = data
    if head in ARITHMETIC:
        return Formula(head, _decode_extent(left), _decode_extent(right))
    return Axis(str(left), int(right), {"operand": False, "result": True}[head])
