"""How a compiled function is called. It travels with the IR, as text in the attribute `teal.signature`.

    1; y: f64[A.0] <- A: f64[A.0, A.1] csr, x: f64[A.1]

That is the version, the results and the operands. docs/commands.md describes every part.
"""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from urllib.parse import quote, unquote

from teal_xdsl.core.dtypes import DTYPES, DType, Scalar
from teal_xdsl.core.extents import ARITHMETIC, Axis, Extent, Formula, axes_in
from teal_xdsl.core.formats import Format, parse_format
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.errors import TealError

SIGNATURE_ATTRIBUTE = "teal.signature"
_VERSION = 1
_PLAIN_NAME = r"[A-Za-z_]\w*"
_NAME = rf"{_PLAIN_NAME}|'[^']*'"


class Status(IntEnum):
    """What a compiled function returns."""

    OK = 0
    EXTENTS_DISAGREE = 1
    LAST_STRIDE_NOT_ONE = 2
    OUT_OF_MEMORY = 3
    INDICES_TOO_NARROW = 4
    SUBSCRIPT_OUT_OF_RANGE = 5
    INTERRUPTED = 6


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

    def to_text(self) -> str:
        """ASCII without double quotes or backslashes, so that MLIR prints it as it is."""
        results, operands = (", ".join(map(_parameter_text, each)) for each in (self.results, self.operands))
        return f"{_VERSION}{' blocked' * self.is_blocked}; {results} <- {operands}".rstrip()

    @staticmethod
    @lru_cache(maxsize=8)  # Passes ask for each operand's name, and the text grows with their number.
    def from_text(text: str) -> "Signature":
        try:
            signature = _Reader(text).signature()
            _check_names(signature)
            return signature
        except (TealError, RecursionError) as error:
            reason = error if isinstance(error, TealError) else "an extent is nested too deeply"
            raise TealError(f"the attribute {SIGNATURE_ATTRIBUTE} cannot be read: {reason}") from None


def _name_text(name: str) -> str:
    return name if re.fullmatch(_PLAIN_NAME, name, re.ASCII) else f"'{quote(name)}'"


def _parameter_text(parameter: Parameter) -> str:
    type = parameter.type
    text = f"{_name_text(parameter.name)}: {type.dtype}"
    if parameter.shape:
        text += f"[{', '.join(map(_extent_text, parameter.shape))}]"
    if type.format != Format.dense(type.order):
        text += f" {type.format}"
    if type.fill != 0:
        text += f" fill {type.fill!r}"
    if (type.position_bits, type.coordinate_bits) != (32, 32):
        text += f" bits {type.position_bits}/{type.coordinate_bits}"
    return text


def _extent_text(extent: Extent) -> str:
    match extent:
        case int():
            return str(extent)
        case Axis(tensor, dimension, of_result):
            return f"{'out ' * of_result}{_name_text(tensor)}.{dimension}"
        case Formula(operator, left, right):
            return f"{operator}({_extent_text(left)}, {_extent_text(right)})"


class _Reader:
    """Recursive descent. Tokens are regular expressions, and spaces may stand before any of them."""

    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0

    def accept(self, token: str) -> str | None:
        if not (match := re.compile(rf"\s*({token})", re.ASCII).match(self.text, self.position)):
            return None
        self.position = match.end()
        return match[1]

    def expect(self, token: str, description: str) -> str:
        if (found := self.accept(token)) is None:
            rest = self.text[self.position :].strip()
            raise TealError(f"expected {description}, but found {repr(rest[:30]) if rest else 'the end'}")
        return found

    def signature(self) -> Signature:
        if (version := int(self.expect(r"\d{1,9}", "a version number"))) != _VERSION:
            raise TealError(f"it has version {version}, and this release reads {_VERSION}")
        is_blocked = self.accept("blocked") is not None
        self.expect(";", "';'")
        results = self.parameters("<-", "'<-'")
        return Signature(results, self.parameters(r"\Z", "the end"), is_blocked)

    def parameters(self, end: str, description: str) -> tuple[Parameter, ...]:
        parameters: list[Parameter] = []
        while self.accept(end) is None:
            if parameters:
                self.expect(",", f"',' or {description}")
            parameters.append(self.parameter())
        return tuple(parameters)

    def name(self, description: str) -> str:
        return unquote(self.expect(_NAME, description).strip("'"))

    def parameter(self) -> Parameter:
        name = self.name("a name")
        self.expect(":", "':'")
        dtype = DType(self.expect(rf"(?:{'|'.join(DTYPES)})\b", "a dtype"))
        shape = self.shape()
        spelling = self.accept(r"(?!fill\b|bits\b)\w+(?:\([\d,]*\)|:\d+(?:,\d+)*)?")
        format = parse_format(spelling or "dense", len(shape))
        if format.is_dense:
            return Parameter(name, TensorType(dtype, format), shape)
        fill = self.fill(dtype) if self.accept("fill") else 0
        bits = self.expect("(?:32|64)/(?:32|64)", "widths such as 64/32") if self.accept("bits") else "32/32"
        return Parameter(name, TensorType(dtype, format, fill, *map(int, bits.split("/"))), shape)

    def fill(self, dtype: DType) -> Scalar:
        if dtype is DType.BOOL:
            return self.expect("True|False", "True or False") == "True"
        text = self.expect(r"[^\s,]+", "a fill")
        try:
            return {"f": float, "c": complex}.get(dtype.kind, int)(text)
        except ValueError:
            raise TealError(f"expected a fill of type {dtype}, but found {text[:30]!r}") from None

    def shape(self) -> tuple[Extent, ...]:
        if not self.accept(r"\["):
            return ()
        extents = [self.extent()]
        while self.expect(r"[,\]]", "',' or ']'") == ",":
            extents.append(self.extent())
        return tuple(extents)

    def extent(self) -> Extent:
        if number := self.accept(r"-?\d{1,600}"):
            return int(number)
        if call := self.accept(rf"(?:{'|'.join(ARITHMETIC)})\("):
            left, _, right = self.extent(), self.expect(",", "','"), self.extent()
            self.expect(r"\)", "')'")
            return Formula(call.removesuffix("("), left, right)
        of_result = self.accept(r"out\s") is not None
        tensor = self.name("an extent")
        return Axis(tensor, int(self.expect(r"\.\d{1,9}", f"a dimension, as in {tensor}.0")[1:]), of_result)


def _check_names(signature: Signature) -> None:
    roles = {"operand": signature.operands, "result": signature.results}
    orders: dict[tuple[str, str], int] = {}
    for role, parameters in roles.items():
        for parameter in parameters:
            if (role, parameter.name) in orders:
                raise TealError(f"it lists the {role} {parameter.name} twice")
            is_extent = role == "operand" and parameter.type.dtype.is_integer
            orders[role, parameter.name] = parameter.type.order or int(is_extent)
    for parameter in (*signature.results, *signature.operands):
        for axis in axes_in(parameter.shape):
            role = "result" if axis.of_result else "operand"
            if axis.dimension >= orders.get((role, axis.tensor), 0):
                raise TealError(f"{_extent_text(axis)} is not a dimension of any {role}")


def subscript_of(code: int) -> int:
    """From what a failed check reports. See `subscript_checks.py`."""
    return code - 1 if code < 2**63 else code - 2**64
