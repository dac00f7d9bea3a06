"""Which sparse targets have just the entries of an operand, and so need no index arrays of their own."""

from teal_xdsl.core.assembly import can_share
from teal_xdsl.core.support import Masked, Present, SupportAnalysis
from teal_xdsl.core.terms import Access, Statement


def shared_access(statement: Statement, support: SupportAnalysis) -> Access | None:
    if not statement.target.type.is_sparse or statement.start or statement.sweeps:
        return None
    match support.masked_body(statement):
        case Masked(mask=Present(Access(outside=None) as access)):
            read = [subscript.alone for subscript in access.subscripts]
            is_shared = can_share(statement.target.type, statement.indices, access.variable.type, read)
            return access if is_shared else None
        case _:
            return None
