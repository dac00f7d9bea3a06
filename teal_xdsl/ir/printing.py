"""xDSL's printer, with short names for encodings, and losing no attribute."""

import re
from collections.abc import Container, Mapping
from io import StringIO
from itertools import chain, count
from typing import cast

from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation
from xdsl.printer import Printer

from teal_xdsl.dialects.encoding import Encoding, EncodingAttr
from teal_xdsl.ir.analysis import ancestors
from teal_xdsl.ir.spellings import NESTED_CALL, OWN_ENCODING, travelling_name


class TextPrinter(Printer):
    """Prints each encoding as an alias, such as `#csr`, which it collects in `aliases`."""

    def __init__(self, stream: StringIO, locations: bool, generic: bool = False):
        super().__init__(stream, print_debuginfo=locations, print_generic_format=generic)
        self.is_travelling = generic
        self.aliases: dict[EncodingAttr, str] = {}
        self._printed_names: set[str] = set()
        self._forgetful: set[type[Operation]] = set()
        """The ops whose own syntax has been seen to drop an attribute."""

    def alias_definitions(self) -> str:
        def spelled(encoding: EncodingAttr) -> str:
            is_renamed = self.is_travelling and not encoding.data.is_upstreams
            return str(encoding).replace(encoding.name, OWN_ENCODING) if is_renamed else str(encoding)

        return "".join(f"{alias} = {spelled(encoding)}\n" for encoding, alias in self.aliases.items())

    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, EncodingAttr):
            if attribute not in self.aliases:
                self.aliases[attribute] = _new_alias(attribute.data, self.aliases.values())
            self.print_string(self.aliases[attribute])
        elif self.is_travelling and (name := travelling_name(attribute.name)) != attribute.name:
            self.print_string(str(attribute).replace(attribute.name, name))
        else:
            super().print_attribute(attribute)

    def print_op(self, op: Operation) -> None:
        if self.is_travelling and (name := _travelling_name_of(op)) != op.name:
            self._print_results(op)
            self.print_string(f'"{name}"')
            self.print_op_with_default_format(op)
        elif self.is_travelling or not op.attributes or not isinstance(op, IRDLOperation):
            super().print_op(op)
        else:
            self._print_with_attributes(op)

    def _print_with_attributes(self, op: IRDLOperation) -> None:
        """An op whose own syntax has no place for what a pass put on it takes the generic form."""
        stream = cast(StringIO, self.stream)
        start, outer_names = stream.tell(), self._printed_names
        added = op.attributes.keys() - op.get_irdl_definition().attributes.keys()
        self._printed_names = set()
        if not (added and type(op) in self._forgetful):
            super().print_op(op)
        if added - self._printed_names:
            self._forgetful.add(type(op))
            stream.truncate(stream.seek(start))
            self._print_results(op)
            self.print_string(f'"{op.name}"')
            self.print_op_with_default_format(op)
        self._printed_names = outer_names

    def print_attr_dict(self, attr_dict: Mapping[str, Attribute]) -> None:
        self._printed_names.update(attr_dict)
        super().print_attr_dict(attr_dict)

    def print_operation_type(self, op: Operation) -> None:
        """Without the location, which xDSL would print in the middle of `scf.while`."""
        self.print_function_type(op.operand_types, op.result_types)

    def print_op_with_default_format(self, op: Operation) -> None:
        super().print_op_with_default_format(op)
        if self.print_debuginfo:
            self.print_string(" ")
            self.print_attribute(op.location)


def _travelling_name_of(op: Operation) -> str:
    around = (each.dialect_name() for each in ancestors(op))
    if op.name == "func.call" and not {"teal", "loop", "sparse_tensor"}.isdisjoint(around):
        return NESTED_CALL
    return travelling_name(op.name)


def _new_alias(encoding: Encoding, taken: Container[str]) -> str:
    """After the format: `#csr`, `#bsr_2_2`. Other widths or another fill make `#csr_2`, `#csr_3`, ..."""
    stem = "#" + "_".join(re.findall(r"\w+", str(encoding.format)))
    names = chain([stem], (f"{stem}_{number}" for number in count(2)))
    return next(name for name in names if name not in taken)
