"""Run command lines for tests. TEAL's commands and filecheck run in this process: a start takes 0.5 s."""

import importlib
import io
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

IN_PROCESS = {"teal": "teal", "tealc": "tealc", "teal-opt": "teal_opt"}
UPSTREAM_TOOLS = ("mlir-opt", "mlir-translate", "opt", "llc")


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


def find_program(name):
    folders = [os.environ.get("TEAL_MLIR_BIN"), str(Path(sys.executable).parent), os.environ["PATH"]]
    path = os.pathsep.join(filter(None, folders))
    return shutil.which(f"{name}-22", path=path) or shutil.which(name, path=path)


def run(name, *arguments, stdin="", status=0, in_process=True):
    """Run one command, and check its exit status unless that is None."""
    name, *arguments = map(str, [name, *arguments])
    if name.lower() == "filecheck":
        outcome = _call(importlib.import_module("filecheck.main").main, [name, *arguments], stdin)
    elif name in IN_PROCESS and in_process:
        outcome = _call(importlib.import_module(f"teal_xdsl.cli.{IN_PROCESS[name]}").main, arguments, stdin)
    else:
        command = [find_program(name) or name, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300)
        outcome = Outcome(done.returncode, done.stdout, done.stderr)
    assert status in (None, outcome.status), f"{name} exited with {outcome.status}:\n{outcome.err}"
    return outcome


def _call(main, arguments, stdin):
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    source = io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8")
    with mock.patch.object(sys, "stdin", source), redirect_stdout(out), redirect_stderr(err):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
    return Outcome(status or 0, *(stream.buffer.getvalue().decode(errors="replace") for stream in (out, err)))


def split_pipeline(line):
    """The words of each command of `a | b | c`."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|")
    lexer.whitespace_split, lexer.commenters = True, ""
    commands = [[]]
    for word in lexer:
        if word == "|":
            commands.append([])
        else:
            commands[-1].append(word)
    return commands


def run_pipeline(line):
    """Run a line as lit does: every command must succeed, or fail if it follows `not`.

    It knows `|`, `2>&1`, `< FILE` and `> FILE`.
    """
    text = ""
    for words in split_pipeline(line):
        must_fail, merges_errors = words[0] == "not", "2>&1" in words
        words = [word for word in words[must_fail:] if word != "2>&1"]
        source, target = _take_redirection(words, "<"), _take_redirection(words, ">")
        outcome = run(*words, stdin=source.read_text() if source else text, status=None)
        expected = "a failure" if must_fail else "success"
        assert (outcome.status != 0) == must_fail, (
            f"expected {expected} of {shlex.join(words)}, but it exited with {outcome.status}:\n{outcome.err}"
        )
        text = outcome.out + outcome.err * merges_errors
        if target:
            target.write_text(text)
            text = ""
    return text


def _take_redirection(words, symbol):
    if symbol not in words:
        return None
    position = words.index(symbol)
    del words[position]
    return Path(words.pop(position))
