"""The front end: from source text to typed terms.

    text -> parser -> syntax tree -> checker -> CheckedProgram -> specialize -> model.terms.Program

Checking needs the text alone. Specializing needs the operands' types, and happens once for each set of them.
"""

from teal_xdsl.language.checker import check, check_module
from teal_xdsl.language.printing import dump_syntax
from teal_xdsl.language.specialization import CheckedProgram, Specialization

__all__ = ["CheckedProgram", "Specialization", "check", "check_module", "dump_syntax"]
