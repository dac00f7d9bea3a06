"""Write reference.md from the docstrings of the ops and passes. Run it with `make docs`."""

import ast
import dataclasses
import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path

from xdsl.irdl import IRDLOperation

from teal_xdsl.core.levels import LevelKind, LocatedLevel, WalkedLevel
from teal_xdsl.core.levels.views import LevelView, Node
from teal_xdsl.core.operators import Operator
from teal_xdsl.core.operators.numbers import Number, Register
from teal_xdsl.core.steps import StepKind
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.driver.pipelines import passes_to
from teal_xdsl.driver.registry import PASSES
from teal_xdsl.driver.runner import own_docstring
from teal_xdsl.frontends.tenlab import registration
from teal_xdsl.ir.context import OWN_DIALECTS, own_dialect
from teal_xdsl.ir.nests import NestRewriter
from teal_xdsl.passes.scheduling.compound import CompoundStep

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """\
# Reference: ops and passes

`make docs` writes this page from the docstrings; edit those. [Stages](stages.md) shows the dialects at work.
The ops and passes are TEAL's inner workings, and any release may change them.
"""
INTERFACES = (
    *(LevelKind, LocatedLevel, WalkedLevel, LevelView, Node),
    *(Operator, Number, Register),
    *(StepKind, CompoundStep, NestRewriter),
)
_CODE = re.compile(r"\s|%|[a-z_]+\.[a-z_.]+ |.*   becomes   ")


def markdown(docstring):
    """A paragraph that is indented, or that starts like an op, is an example."""
    parts = []
    for paragraph in re.split(r"\n\n+", docstring):
        is_code = _CODE.match(paragraph)
        parts.append(f"```text\n{textwrap.dedent(paragraph)}\n```" if is_code else paragraph)
    return "\n\n".join(parts)


def describe_dialect(name):
    module = import_module(f"teal_xdsl.dialects.{name}")
    dialect = own_dialect(name)
    ops = [op for op in dialect.operations if op.__module__.startswith("teal_xdsl.")]
    attributes = [each for each in dialect.attributes if each.__module__.startswith("teal_xdsl.")]
    yield f"## The {name} dialect"
    yield markdown(inspect.getdoc(module))
    for each in sorted([*ops, *attributes], key=lambda each: each.name):
        yield f"### {each.name}"
        yield markdown(own_docstring(each) or "As upstream defines it.")
        if issubclass(each, IRDLOperation):
            yield describe_python(each)


def signature_of(function):
    """Names and defaults alone."""
    parameters = [
        each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters[1:]))


def describe_python(op):
    definition = op.get_irdl_definition()
    groups = {
        "Operands": [name for name, _ in definition.operands],
        "Properties and attributes": [
            name for name in definition.accessor_names if "SegmentSizes" not in name
        ],
        "Results": [name for name, _ in definition.results],
        "Regions": [name for name, _ in definition.regions],
    }
    maker = signature_of(op.__init__) if op.__init__ is not IRDLOperation.__init__ else ".build(...)"
    fields = [f"{title}: `{'`, `'.join(names)}`." for title, names in groups.items() if names]
    return " ".join([f"`{op.__name__}{maker}`.", *fields])


def members_of(kind):
    """Each public field and method that a class itself defines, with the string that follows or opens it."""
    body = ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0].body
    for member, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(member, ast.AnnAssign):
            default = f" = {ast.unparse(member.value)}" if isinstance(member.value, ast.Constant) else ""
            yield member.target.id + default, following.value.value if isinstance(following, ast.Expr) else ""
        elif isinstance(member, ast.FunctionDef) and inspect.isfunction(method := getattr(kind, member.name)):
            if not member.name.startswith("_"):
                yield member.name + signature_of(method), ast.get_docstring(member) or ""
        elif isinstance(member, ast.FunctionDef) and kind is Node:
            yield member.name, ast.get_docstring(member) or ""


def describe_interfaces():
    yield "## What plug-ins define"
    for kind in INTERFACES:
        yield f"### {kind.__name__}"
        yield from filter(None, [markdown(own_docstring(kind))])
        rows = [f"| `{name}` | {' '.join(text.split())} |" for name, text in members_of(kind)]
        yield "\n".join(["| member | meaning |", "|---|---|", *rows])


def describe_marks():
    yield "## Marks"
    yield "Passes tell each other things through these attributes. A misplaced or misspelt one is an error."
    rows = [f"| `{mark}` | {', '.join(mark.ops)} | {mark.meaning} |" for mark in Mark]
    yield "\n".join(["| mark | on | says |", "|---|---|---|", *rows])


def describe_pass(name):
    kind = PASSES[name]()
    module = inspect.getmodule(kind)
    is_alone = sum(inspect.getmodule(factory()) is module for factory in PASSES.values()) == 1
    yield f"### {name}"
    yield markdown((inspect.getdoc(module) if is_alone else None) or own_docstring(kind))
    options = [
        f"`{field.name.replace('_', '-')}`{_default(field)}"
        for field in dataclasses.fields(kind)
        if field.name != "intrinsics"
    ]
    if options:
        yield f"Options: {', '.join(options)}."


def _default(field):
    if field.default in (None, (), dataclasses.MISSING):
        return ""
    return f" ({str(field.default).lower()})"


def reference():
    registration.register()
    order = [each.name for each in passes_to("mlir-llvm")]
    sections = {
        "The pipeline's passes, in order": order,
        "Other passes": [name for name in PASSES if name not in order],
    }
    parts = [INTRODUCTION.rstrip()]
    for title, names in sections.items():
        parts += [f"## {title}", *(part for name in dict.fromkeys(names) for part in describe_pass(name))]
    parts += describe_marks()
    parts += describe_interfaces()
    parts += [part for name in OWN_DIALECTS for part in describe_dialect(name)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
