"""Run the examples of a Markdown page, in order, in the working directory.

python    is run, or is a doctest if it has `>>>`; the blocks of a page share their variables
teal      must pass the checker
mlir      must parse and verify
console   runs each `$ ` command, which must print what follows it; `...` stands for any text

A block of any language whose first line is a comment with just a file's name is also saved as that file.
"""

import doctest
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

_FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
_FILE_NAME = re.compile(r"(?:#|//) ([\w-]+\.\w+)\n")
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    return [
        Block(page, text.count("\n", 0, match.start(3)), match[2], textwrap.dedent(match[3]))
        for match in _FENCE.finditer(text)
    ]


def commands_of(page):
    consoles = (block.text for block in blocks_of(page) if block.language == "console")
    return [command for text in consoles for command, _ in _COMMAND.findall(text)]


def run_page(page):
    variables = {"__name__": "__main__"}
    for block in blocks_of(page):
        if match := _FILE_NAME.match(block.text):
            Path(match[1]).write_text(block.text, encoding="utf-8")
        in_place = "\n" * block.line + block.text  # so that messages give the page's own line
        if block.language in ("python", "pycon") and ">>>" in block.text:
            _run_doctest(block, variables)
        elif block.language == "python":
            exec(compile(in_place, page, "exec"), variables)
        elif block.language == "teal":
            from teal_xdsl.language import check

            check(in_place, page.name)
        elif block.language == "mlir":
            from teal_xdsl.ir.text import parse_module

            parse_module(in_place, page.name)
        elif block.language == "console":
            _run_console(block)


def _run_doctest(block, variables):
    test = doctest.DocTestParser().get_doctest(block.text, variables, block.page.name, block.page, block.line)
    report = []
    outcome = doctest.DocTestRunner(verbose=False, optionflags=_FLAGS).run(
        test, out=report.append, clear_globs=False
    )
    assert not outcome.failed, "".join(report)
    variables.update(test.globs)


def _run_console(block):
    assert block.text.startswith("$ "), f"{block.page}:{block.line}: a console block starts with '$ '"
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command, shown in _COMMAND.findall(block.text):
        done = subprocess.run(
            ["bash", "-c", command],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        report = f"{block.page}:{block.line}: $ {command}\nstatus {done.returncode}, output:\n{done.stdout}"
        assert (done.returncode != 0) == ("error:" in shown), report
        assert doctest.OutputChecker().check_output(shown, done.stdout, _FLAGS), (
            f"{report}instead of\n{shown}"
        )
