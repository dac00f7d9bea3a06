"""Python's binary operators, which index expressions and tensors both have."""

from collections.abc import Callable
from typing import Any


def _operator(name: str, *, reflected: bool = False) -> Callable[["Operators", Any], Any]:
    def method(self: "Operators", other: Any) -> Any:
        return self.combine(name, other, reflected)

    return method


class Operators:
    __array_priority__ = 100.0  # so that NumPy, on the left, leaves the operation to this class

    def combine(self, name: str, other: Any, reflected: bool) -> Any:
        """The operation that PyTACO calls `name`, with `other` on the left if it is reflected."""
        raise NotImplementedError

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", reflected=True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")  # pyright: ignore[reportAssignmentType]
