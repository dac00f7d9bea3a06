"""The error for IR that is valid, but that the back end cannot translate."""

from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Operation

from teal_xdsl.errors import TealError


def unsupported(op: Operation, reason: str) -> TealError:
    at = op.location
    place = (
        f"{at.filename.data}:{at.line.data}:{at.column.data}: error: "
        if isinstance(at, FileLineColLoc)
        else ""
    )
    return TealError(f"{place}cannot lower {op.name}: {reason}")
