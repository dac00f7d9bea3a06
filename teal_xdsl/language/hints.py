"""What to say about an operand that was probably meant as something else."""

from teal_xdsl.errors import closest
from teal_xdsl.language import syntax, vocabulary

_FOREIGN_FUNCTIONS = {
    "relu": "maximum(x(i), 0)",
    "sigmoid": "1 / (1 + exp(-x(i)))",
    "softmax": "exp(x(i) - max(j, x(j))), divided by its sum",
    "softplus": "log1p(exp(x(i)))",
    "square": "x(i)**2",
    "power": "x(i)**p",
    "clip": "minimum(maximum(x(i), low), high)",
    "norm": "sqrt(sum(i, x(i)**2))",
    "dot": "sum(i, x(i) * y(i))",
    "cumsum": "for i: s(i) = s(i-1) + x(i)",
    "ln": "log(x(i))",
}


def foreign_function(access: syntax.Access) -> str | None:
    """For a name that other libraries give a function."""
    formula = _FOREIGN_FUNCTIONS.get(access.tensor)
    return formula and f"{access.tensor} is not a function of TEAL; write {formula}"


def about_operand(access: syntax.Access) -> str | None:
    """For a caller who has passed no value for it."""
    name, known = access.tensor, [*vocabulary.functions(), *vocabulary.reductions()]
    if not access.subscripts:
        return None
    if name == "extent":
        return "extent(i) stands only in a subscript; elsewhere declare x: [N] and write N"
    if name in known:
        return f"with plain subscripts {name}(...) is a tensor; the function of a scalar s is {name}(s())"
    if access.children and len(name) > 1 and (likely := closest(name, known)):
        return (
            foreign_function(access) or f"{name} is not a function, so it is a tensor; did you mean {likely}?"
        )
    return foreign_function(access)
