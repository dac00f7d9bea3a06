"""A kernel with all operands fixed but one vector, as a SciPy `LinearOperator`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from teal_xdsl.core.extents import Axis, axes_in, evaluate
from teal_xdsl.core.terms import Literal
from teal_xdsl.driver.compiler import Compilation, compiling
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.calling.linear_forms import RESULT, VECTOR, LinearForm
from teal_xdsl.runtime.calling.operands import bind_operands
from teal_xdsl.runtime.execution.dispatch import Dispatcher, dispatcher_for
from teal_xdsl.runtime.tensor import Tensor
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.numbers import as_shape
from teal_xdsl.runtime.tensors.storage import Storage

Run = Callable[[Dispatcher, object, dict[str, object]], Any]


@dataclass(frozen=True)
class _Product:
    run: Run
    program: Dispatcher
    fixed: Mapping[str, object]
    free: str
    dtype: np.dtype[Any]

    def __call__(self, vectors: Array) -> Array:
        vectors = np.asarray(vectors, np.promote_types(vectors.dtype, self.dtype))
        if self.program.interface.orders[self.free] == 1:
            vectors = vectors.ravel()  # SciPy passes columns too
        return np.asarray(self.run(self.program, None, {**self.fixed, self.free: vectors}))


def linear_operator(
    run: Run,
    program: Dispatcher,
    operands: Mapping[str, object],
    given: Mapping[str, Dispatcher],
    columns: int | None,
) -> Any:
    """`given` has programs for `rmatvec` and `matmat`, in place of those that can be derived."""
    import scipy.sparse.linalg  # pyright: ignore[reportMissingTypeStubs]

    free = _free_operand(program, operands, "matvec")
    unknown = set(operands).difference(*(each.interface.operands for each in (program, *given.values())))
    if unknown:
        raise TealError(f"the program has no operand {min(unknown)}")
    fixed, bound = _fix(program, operands, free)
    dtypes = [each.values.dtype for name, each in bound.items() if name != free and not each.is_weak]
    dtype = np.result_type(*dtypes, 1.0) if dtypes else np.dtype(float)
    with compiling():
        columns = _length(program, bound, free) if columns is None else as_shape([columns])[0]
        probe = bind_operands(program, {**fixed, free: np.zeros(columns, dtype)})
        variant, ((rows,),) = program.variant_for(probe, ())
        form = LinearForm.of(variant.compilation.specialization.program, free)

    products = {"matvec": _Product(run, program, fixed, free, dtype)}
    for role in ("rmatvec", "matmat", "rmatmat"):
        if other := given.get(role):
            own = _free_operand(other, operands, role)
            products[role] = _Product(run, other, _fix(other, {**operands, **fixed}, own)[0], own, dtype)
        elif form and (derived := form.program(is_adjoint=role[0] == "r", has_columns=role.endswith("mat"))):
            tree, origins = derived
            values = {name: _value(origin, fixed) for name, origin in origins.items()}
            other = dispatcher_for(tree, ((RESULT, "dense"),), None, program.request.backend)
            products[role] = _Product(run, other, values, VECTOR, dtype)
    if "rmatvec" in given:
        products.pop("rmatmat", None)
    linalg: Any = scipy.sparse.linalg
    result = variant.signature.results[0].type.dtype.numpy
    return linalg.LinearOperator((rows, columns), dtype=result, **products)


def _value(origin: str | Literal, fixed: Mapping[str, object]) -> object:
    return fixed[origin] if isinstance(origin, str) else origin.dtype.numpy.type(origin.value)


def _free_operand(program: Dispatcher, operands: Mapping[str, object], role: str) -> str:
    interface = program.interface
    free = [name for name in interface.operands if name not in operands and name not in interface.defaults]
    if len(free) != 1:
        raise TealError(f"{role}: give every operand but one; missing are {', '.join(free) or 'none'}")
    if len(interface.results) != 1:
        raise TealError(f"{role}: the program must have one result, but has {', '.join(interface.results)}")
    order = 2 if role == "matmat" else 1
    for name in (*free, *interface.results):
        if interface.orders[name] != order:
            raise program.error_at(
                name, f"{role}: {name} must have order {order}, not {interface.orders[name]}"
            )
    return free[0]


def _fix(
    program: Dispatcher, operands: Mapping[str, object], free: str
) -> tuple[dict[str, object], dict[str, Storage]]:
    """Converts operands once, and makes sparse ones `Tensor`s, so that no product has to check them."""
    names = program.interface.operands
    fixed = {name: operands[name] for name in names if name != free and name in operands}
    empty = np.zeros((0,) * program.interface.orders[free], bool)
    bound = dict(zip(names, bind_operands(program, {**fixed, free: empty}), strict=True))
    for name, value in fixed.items():
        storage = bound[name]
        if storage.type.is_sparse:
            fixed[name] = Tensor(storage if isinstance(value, Tensor) else storage.copy())
        elif not storage.is_weak:
            fixed[name] = storage.dense_view()
    return fixed, bound


def _length(program: Dispatcher, bound: Mapping[str, Storage], free: str) -> int:
    """Of the free vector, from an extent that it must equal."""
    types = {name: each.type for name, each in bound.items() if name != free}
    axes = {Axis(name, n): extent for name in types for n, extent in enumerate(bound[name].shape)}
    request = replace(program.request, operands=types)
    for each in Compilation(request, program.checked).specialization.program.requirements:
        for own, other in ((each.left, each.right), (each.right, each.left)):
            if each.is_equality and own == Axis(free, 0) and all(axis in axes for axis in axes_in([other])):
                return evaluate(other, axes)
    raise program.error_at(free, f"nothing tells the length of {free}; pass it as columns=")
