"""The gradient of a whole program, as another program."""

from collections.abc import Mapping, Sequence

from teal_xdsl.calculus.reversal import Reversal
from teal_xdsl.core.draft import Draft
from teal_xdsl.core.extents import Axis, Requirement
from teal_xdsl.core.formats import Format
from teal_xdsl.core.signature import Parameter, Signature
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Program, Variable
from teal_xdsl.errors import TealError, suggestion


def seeded_results(signature: Signature) -> list[Parameter]:
    """Those whose adjoints are operands of the gradient. That of a lone scalar is 1."""
    is_lone_scalar = len(signature.results) == 1 and not signature.results[0].shape
    return [] if is_lone_scalar else [each for each in signature.results if not each.type.dtype.is_exact]


def gradient_of(
    program: Program,
    signature: Signature,
    names: Sequence[str],
    seeds: Mapping[str, TensorType | None],
    index_bits: int,
) -> tuple[Program, Signature]:
    """`seeds` holds the type of the adjoint of each result that has one. None is dense, like the result."""
    operands = {operand.name: operand for operand in program.operands}
    check_names(names, list(operands))
    for name in names:
        if (dtype := operands[name].type.dtype).kind != "f":
            raise TealError(f"a gradient needs real floating-point operands, but {name} is {dtype}")
    draft = Draft(index_bits, {*(each.name for each in program.variables), *(f"d_{name}" for name in seeds)})
    draft.lines += program.lines
    reversal, requirements = (
        Reversal(draft, program.lines, map(operands.__getitem__, names)),
        [*program.requirements],
    )
    for parameter, result in zip(signature.results, program.results, strict=True):
        seed = None
        if parameter.name in seeds:
            name, order = f"d_{parameter.name}", result.type.order
            if any(each.name == name for each in program.variables):
                raise TealError(f"the gradient needs the name {name} for an operand, but the program uses it")
            type = seeds[parameter.name] or TensorType(result.type.dtype, Format.dense(order))
            seed = operands[name] = Variable(name, type, tuple(Axis(name, n) for n in range(order)))
            requirements += map(Requirement, seed.shape, result.shape)
        if (seed or not seeds) and not result.type.dtype.is_exact:
            reversal.seed(result, seed)
    reversal.run()
    results = tuple(reversal.gradient(operands[name]) for name in names)
    gradient = Program(tuple(operands.values()), tuple(draft.lines), results, tuple(requirements))
    return gradient, gradient.signature([f"d_{name}" for name in names])


def check_names(names: Sequence[str], operands: Sequence[str]) -> None:
    if not names or len(set(names)) < len(names):
        raise TealError("expected the names of one or more operands, each once, to take the gradient for")
    for name in names:
        if name not in operands:
            advice = suggestion(name, operands, f"it takes {', '.join(operands) or 'none'}")
            raise TealError(f"the program has no operand {name}{advice}")
