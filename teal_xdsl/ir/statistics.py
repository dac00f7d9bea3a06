"""What a function says of its operands' data."""

import json
from typing import Any

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from teal_xdsl.core.statistics import Statistics
from teal_xdsl.ir.analysis import error_at
from teal_xdsl.ir.from_terms import STATISTICS_ATTRIBUTE


def statistics_of(function: Operation) -> dict[str, Statistics]:
    """By operand, at any stage. It is empty for a function that is compiled without its operands."""
    text = function.attributes.get(STATISTICS_ATTRIBUTE)
    try:
        table: dict[str, list[list[Any]]] = json.loads(text.data) if isinstance(text, StringAttr) else {}
        return {
            name: Statistics(*(tuple(+number for number in part) for part in entry))
            for name, entry in table.items()
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise error_at(function, f"the attribute {STATISTICS_ATTRIBUTE} cannot be read: {error}") from None
