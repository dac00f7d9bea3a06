"""The C types in a generated header. Each has its own guard, so that any headers can be included together."""

from collections.abc import Iterator

from teal_xdsl.backend.c.names import comment, function_name
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format, Level
from teal_xdsl.core.signature import Status
from teal_xdsl.core.tensor_type import StorageArray, TensorType

INDEX = "index"
"""The element type of a memref of extents, beside the dtypes."""

_STATUS_MEANINGS = {
    Status.OK: "",
    Status.EXTENTS_DISAGREE: "the shapes of the arguments do not fit the program",
    Status.LAST_STRIDE_NOT_ONE: "the last stride of a memref must be 1",
    Status.OUT_OF_MEMORY: "an allocation failed; nothing is left to free",
    Status.INDICES_TOO_NARROW: "a sparse result or temporary needs tealc --index-width=64",
}


def guarded(name: str, text: str) -> str:
    return f"#ifndef TEAL_DEFINED_{name}\n#define TEAL_DEFINED_{name}\n{text}\n#endif"


def common_definitions() -> str:
    codes = [
        f"  TEAL_{status.name} = {status.value}, {comment([meaning]) if meaning else ''}".rstrip()
        for status, meaning in _STATUS_MEANINGS.items()
    ]
    lines = ["enum teal_status {", *codes, "};"]
    lines += [
        f"typedef struct {{ {element_type(t.real)} real, imag; }} teal_{t};" for t in (DType.C64, DType.C128)
    ]
    # Headers of earlier releases define the rest under the same guard, and may be included first.
    status = Status.SUBSCRIPT_OUT_OF_RANGE
    later = (
        f"enum {{ TEAL_{status.name} = {status.value} }}; {comment(['a subscript that an operand holds'])}"
    )
    return guarded("common", "\n".join(lines)) + "\n" + guarded(status.name, later)


def element_type(element: DType | str) -> str:
    if not isinstance(element, DType):
        return "intptr_t"
    if element.is_integer:
        return f"{'u' * (element.kind == 'u')}int{element.bits}_t"
    return {DType.BOOL: "bool", DType.F32: "float", DType.F64: "double"}.get(element, f"teal_{element}")


def memref_name(element: DType | str, rank: int) -> str:
    return f"teal_memref_{element}_{rank}d"


def view_name(element: DType | str, rank: int) -> str:
    return f"teal_view_{element}_{rank}d"


def memref_definition(element: DType | str, rank: int) -> str:
    """MLIR's descriptor, and functions that make one for a contiguous array.

    One function for both constant and mutable arrays would make GCC warn of a result's uninitialized memory.
    """
    name, pointer = memref_name(element, rank), f"{element_type(element)} *"
    view = view_name(element, rank)
    sizes = [f"size{n}" for n in range(rank)]
    strides = [" * ".join(sizes[n + 1 :]) or "1" for n in range(rank)]
    parameters = "".join(f", intptr_t {size}" for size in sizes)
    shape_fields = f"\n  intptr_t sizes[{rank}];\n  intptr_t strides[{rank}];" if rank else ""
    shape_values = f", {{{', '.join(sizes)}}}, {{{', '.join(strides)}}}" if rank else ""
    return guarded(
        name,
        f"""\
typedef struct {name} {{
  {pointer}allocated;
  {pointer}aligned;
  intptr_t offset;{shape_fields}
}} {name};

static inline {name} {view}({pointer}data{parameters}) {{
  {name} view = {{data, data, 0{shape_values}}};
  return view;
}}

static inline {name} {view}_const(const {pointer}data{parameters}) {{
  return {view}({", ".join([f"({pointer})data", *sizes])});
}}""",
    )


def sparse_name(type: TensorType) -> str:
    format = type.format
    if format.block:
        layout = f"bsr{format.block[0]}x{format.block[1]}"
    else:
        layout = function_name(str(format)) + (str(type.order) if str(format) in ("csf", "coo") else "")
    widths = dict.fromkeys((type.position_bits, type.coordinate_bits))
    return f"teal_{layout}_{type.dtype}" + "".join(f"_i{bits}" for bits in widths)


def field_name(array: StorageArray) -> str:
    return "values" if array.role == "values" else f"{array.role}{array.level}"


def sparse_definition(type: TensorType) -> str:
    """The struct of a sparse tensor, and the function that frees one."""
    name, fields = sparse_name(type), [field_name(array) for array in type.arrays()]
    members = "".join(
        f"\n  {element_type(array.dtype)} *{field};\n  intptr_t {field}_length;"
        for array, field in zip(type.arrays(), fields, strict=True)
    )
    releases = "".join(
        f"\n  free(tensor->{field});\n  tensor->{field} = NULL;\n  tensor->{field}_length = 0;"
        for field in fields
    )
    return guarded(
        name,
        f"""\
{comment(_describe_levels(type.format))}
typedef struct {name} {{
  intptr_t shape[{type.order}];{members}
}} {name};

/* Frees the arrays of a result. */
static inline void {name}_free({name} *tensor) {{{releases}
}}""",
    )


def _describe_levels(format: Format) -> Iterator[str]:
    yield f"A tensor in the format {format}: a tree whose root has the one position 0. Under position p:"
    for n, level in enumerate(format.levels):
        yield f"  level {n} holds {_describe_coordinate(level)}."
        for line in level.kind.layout.format(n=n, extent=_describe_extent(level)).splitlines():
            yield f"    {line}"
    yield "`values` has an entry for each position of the last level. Coordinates count from 0. Entries are"
    yield "sorted by the coordinates of their levels, without duplicates. A kernel trusts all of this."
    if format.block:
        yield "Where a block reaches past the shape, it holds the fill."


def _describe_coordinate(level: Level) -> str:
    part = f" % {level.modulus}" if level.modulus else f" / {level.divisor}" if level.divisor > 1 else ""
    return f"the coordinate of dimension {level.dimension}{part}"


def _describe_extent(level: Level) -> str:
    return str(level.modulus or f"shape[{level.dimension}]")
