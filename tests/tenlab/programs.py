"""Running programs for tests, and a plain statement of the print format to compare their output with."""

import io
import math
from contextlib import redirect_stdout

import numpy as np

from teal_xdsl.frontends.tenlab.running import compile_program, execute

HIDE = "def hide(x) { t = var[x]; return t[0]; }\n"
"""What passes through a var-tensor loses its inferred type."""


def output(source):
    """What the program prints. Counting references must free every box."""
    with redirect_stdout(io.StringIO()) as printed:
        assert execute(compile_program(source, "t.tl"), source, "t.tl") == 0
    return printed.getvalue()


def check_lines(prelude, cases):
    """Each case is statements that print once, and the value that they must print."""
    source = prelude + "".join(f'{statements} print("|");\n' for statements, _ in cases)
    found = output(source).split("|\n")[:-1]
    for (statements, expected), text in zip(cases, found, strict=True):
        assert text == shown(expected), statements


def literal(array):
    return repr(np.asarray(array).tolist())


def _digits(x):
    return math.floor(math.log10(abs(x))) + 1 if x else 1


def _matrix(rows, indent=""):
    finite = [x for row in rows for x in row if math.isfinite(x)]
    high, low = (_digits(pick(map(abs, finite), default=0)) for pick in (max, min))
    is_whole, lines, scale = all(x == int(x) for x in finite), [], 1
    if is_whole and (isinstance(rows[0][0], int) or high <= 9):
        cell = f"{_digits(max(abs(finite[0]), *finite) if finite else 0) + 1}.0f"
    elif is_whole or high - low > 4:
        cell = "11.4e"
    elif high > 5 or high < 0:
        cell, scale = "7.4f", 10.0 ** (high - 1)
        lines.append(f"{scale:g} *")
    else:
        cell = f"{max(high, 1) + 6}.4f"
    lines += [" ".join(format(x / scale, cell) for x in row) for row in rows]
    return "".join(f"{indent}{line}\n" for line in lines)


def shown(value):
    if value is None or isinstance(value, str):
        return f"{'Nil' if value is None else value}\n"
    if isinstance(value, tuple):
        return "[" + ",".join(shown(v)[: -1 if isinstance(v, tuple) else None] for v in value) + "]\n"
    is_float = np.asarray(value).dtype.kind == "f"
    array = np.asarray(value, float if is_float else int)
    if not array.size:
        body = ""
    elif not array.ndim:
        body = f"{array.item():{'g' if is_float else 'd'}}\n"
    elif array.ndim <= 2:
        body = _matrix(array.reshape(len(array), -1).tolist())
    else:
        body = "\n".join(
            f"({''.join(f'{n + 1},' for n in at)}.,.) = \n{_matrix(array[at].tolist(), ' ')}"
            for at in np.ndindex(array.shape[:-2])
        )
    return f"{body}[ CPU{'Double' if is_float else 'Int'}Type{{{','.join(map(str, array.shape))}}} ]\n"
