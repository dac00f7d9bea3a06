"""The C and C++ header of a compiled function: `_mlir_ciface_F` itself, and `teal_call_F`, which wraps it.

A user's names reach C only behind a prefix or inside a comment, so no keyword or macro can clash with one.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from teal_xdsl.backend.c import types as c_types
from teal_xdsl.backend.c.names import comment, distinct_identifiers
from teal_xdsl.backend.c.types import INDEX, element_type, field_name, memref_name, sparse_name, view_name
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Axis, Extent, Formula
from teal_xdsl.core.signature import Parameter, Signature

_SOURCE_LINES_SHOWN = 40
_DENSE_LAYOUT = """Results are overwritten, and may not overlap operands. The caller allocates a dense result.
The entry of a memref at (a, b, ...) is aligned[offset + a * strides[0] + b * strides[1] + ...], and its last
stride must be 1. The teal_view functions describe an array in C's order; those that end in _const take an
operand that is const."""
_BLOCKED_LAYOUT = """The layout is blocked: a dense tensor of order N is a memref of rank 2 N, indexed by
the blocks of its dimensions from the last to the first, and then likewise by the elements within a block. So
x(i) is indexed (i block, i element), and A(i,j) is indexed (j block, i block, j element, i element)."""
_SCRATCHPAD = """/* The weights are in the object file. All intermediates share one static scratchpad
   of this size, so nothing is allocated, and two calls must not run at the same time. */"""
_SPARSE_RESULTS = """After TEAL_OK, and only then, the caller owns the arrays of each sparse result. They come
from malloc: free them with the function that is named after the struct, or one by one."""
_THREAD_COUNT = """\
/* Default: the variable TEAL_NUM_THREADS, else OMP_NUM_THREADS, else every core. */
void teal_set_num_threads(int32_t count);
int32_t teal_get_num_threads(void);"""


@dataclass
class Argument:
    """How one tensor is passed."""

    definitions: list[str]
    wrapper_parameters: list[str]
    raw_parameters: list[str]
    values: list[str]
    """What the wrapper passes for each of `raw_parameters`."""
    before: list[str] = field(default_factory=list[str])
    after: list[str] = field(default_factory=list[str])
    """The wrapper's statements after a call that succeeded."""


def make_header(
    name: str, signature: Signature, *, threads: bool = False, source: str = "", scratchpad: int | None = None
) -> str:
    """`scratchpad` is its size in bytes, for a function that has one."""
    roles = [("out", each) for each in signature.results] + [("in", each) for each in signature.operands]
    variables = distinct_identifiers(f"{role}_{parameter.name}" for role, parameter in roles)
    arguments = [
        _argument(variable, parameter, is_result=role == "out", is_blocked=signature.is_blocked)
        for variable, (role, parameter) in zip(variables, roles, strict=True)
    ]
    tensors = [_describe(variable, each) for variable, (_, each) in zip(variables, roles, strict=True)]
    raw_parameters = [parameter for argument in arguments for parameter in argument.raw_parameters]
    sections = [
        comment(_introduction(name, signature, tensors, threads, source)),
        f"#ifndef TEAL_HEADER_{name}\n#define TEAL_HEADER_{name}",
        "#include <stdbool.h>\n#include <stdint.h>\n#include <stdlib.h>",
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        c_types.common_definitions(),
        *(
            []
            if scratchpad is None
            else [f"{_SCRATCHPAD}\n#define TEAL_SCRATCHPAD_BYTES_{name} {scratchpad}"]
        ),
        *dict.fromkeys(definition for argument in arguments for definition in argument.definitions),
        *([_THREAD_COUNT] if threads else []),
        f"/* In MLIR's C convention. */\nint32_t _mlir_ciface_{name}({_listed(raw_parameters)});",
        _wrapper(name, arguments),
        "#ifdef __cplusplus\n}\n#endif",
        "#endif",
    ]
    return "\n\n".join(sections) + "\n"


def _argument(variable: str, parameter: Parameter, *, is_result: bool, is_blocked: bool) -> Argument:
    type = parameter.type
    if type.is_sparse:
        return _sparse_result(variable, parameter) if is_result else _sparse_operand(variable, parameter)
    if type.order == 0 and not is_result:
        by_value = f"{element_type(type.dtype)} {variable}"
        return Argument([], [by_value], [by_value], [variable])
    rank = type.order * (2 if is_blocked else 1)
    memref = memref_name(type.dtype, rank)
    definitions = [c_types.memref_definition(type.dtype, rank)]
    return Argument(definitions, [f"{memref} {variable}"], [f"const {memref} *{variable}"], [f"&{variable}"])


def _sparse_operand(variable: str, parameter: Parameter) -> Argument:
    type = parameter.type
    argument = Argument([c_types.sparse_definition(type)], [f"const {sparse_name(type)} *{variable}"], [], [])
    parts: list[tuple[DType | str, str, str]] = [(INDEX, "shape", str(type.order))]
    parts += [
        (each.dtype, field_name(each), f"{variable}->{field_name(each)}_length") for each in type.arrays()
    ]
    for element, member, length in parts:
        memref, view = memref_name(element, 1), f"{member}_{variable}"
        argument.definitions.append(c_types.memref_definition(element, 1))
        argument.raw_parameters.append(f"const {memref} *{view}")
        argument.before.append(
            f"{memref} {view} = {view_name(element, 1)}_const({variable}->{member}, {length});"
        )
        argument.values.append(f"&{view}")
    return argument


def _sparse_result(variable: str, parameter: Parameter) -> Argument:
    type, table, view = parameter.type, f"table_{variable}", f"view_{variable}"
    places = [(f"shape[{n}]", "") for n in range(type.order)]
    for array in type.arrays():
        places += [
            (field_name(array), f"({element_type(array.dtype)} *)"),
            (f"{field_name(array)}_length", ""),
        ]
    memref, contents = memref_name(INDEX, 1), ", ".join(member for member, _ in places)
    return Argument(
        [c_types.sparse_definition(type), c_types.memref_definition(INDEX, 1)],
        [f"{sparse_name(type)} *{variable}"],
        [f"{comment([f'receives {len(places)} numbers: {contents}'])}\n    const {memref} *{table}"],
        [f"&{view}"],
        [
            f"intptr_t {table}[{len(places)}] = {{0}};",
            f"{memref} {view} = {view_name(INDEX, 1)}({table}, {len(places)});",
        ],
        [f"{variable}->{member} = {cast}{table}[{n}];" for n, (member, cast) in enumerate(places)],
    )


def _wrapper(name: str, arguments: list[Argument]) -> str:
    parameters = [parameter for argument in arguments for parameter in argument.wrapper_parameters]
    call = f"_mlir_ciface_{name}({_listed([value for argument in arguments for value in argument.values])})"
    statements = [statement for argument in arguments for statement in argument.before]
    if after := [statement for argument in arguments for statement in argument.after]:
        statements += [f"int32_t status = {call};", "if (status != TEAL_OK) return status;", *after]
    statements.append(f"return {'TEAL_OK' if after else call};")
    body = "".join(f"\n  {statement}" for statement in statements)
    return f"static inline int32_t teal_call_{name}({_listed(parameters)}) {{{body}\n}}"


def _listed(parameters: list[str]) -> str:
    return ",".join(f"\n    {parameter}" for parameter in parameters)


def _introduction(
    name: str, signature: Signature, tensors: list[str], threads: bool, source: str
) -> Iterator[str]:
    yield f"{name}, generated by TEAL."
    if lines := source.strip().splitlines():
        yield ""
        yield from (f"    {line[:200]}" for line in lines[:_SOURCE_LINES_SHOWN])
        yield from ["    ..."] * (len(lines) > _SOURCE_LINES_SHOWN)
    yield from ("", f"teal_call_{name}, at the end of this file, returns a teal_status. It takes:", "")
    yield from (f"    {tensor}" for tensor in tensors)
    paragraphs = [
        _DENSE_LAYOUT,
        *([_BLOCKED_LAYOUT] if signature.is_blocked else []),
        *([_SPARSE_RESULTS] if any(result.type.is_sparse for result in signature.results) else []),
        f"Link the object file with -lm{' -pthread' if threads else ''}.",
    ]
    for paragraph in paragraphs:
        yield from ("", *textwrap.wrap(paragraph, 100))


def _describe(variable: str, parameter: Parameter) -> str:
    type = parameter.type
    text = f"{variable}: {type.dtype}"
    if type.order:
        text += f"[{', '.join(map(_describe_extent, parameter.shape))}] {type.format}"
    if type.is_sparse:
        return f"{text} fill {type.fill}"
    if type.format.dimensions != tuple(range(type.order)):
        return f"{text}; its memref has the dimensions in the order {type.format.dimensions}"
    return text


def _describe_extent(extent: Extent) -> str:
    match extent:
        case int():
            return str(extent)
        case Axis(tensor, dimension):
            return f"{tensor}.shape[{dimension}]"
        case Formula(operator, left, right):
            first, second = _describe_extent(left), _describe_extent(right)
            symbol = {"add": "+", "sub": "-", "mul": "*", "floordiv": "/"}.get(operator)
            return f"({first} {symbol} {second})" if symbol else f"{operator}({first}, {second})"
