"""A pytest collector for files that say how to test themselves, in lit's `RUN:` lines.

`%s` is the file, `%S` its folder and `%t` a scratch path. A line that ends in a backslash goes on.
"""

import re
import shlex
import tempfile
from pathlib import Path

import pytest

from tests.support.shell import UPSTREAM_TOOLS, run_pipeline, split_pipeline

RUN_LINE = re.compile(r"^\s*(?://|#)\s*RUN:(.*)$", re.MULTILINE)


def run_lines(text):
    return "\n".join(line.strip() for line in RUN_LINE.findall(text)).replace("\\\n", " ").splitlines()


def needs_upstream(line):
    tools = {word.removesuffix("-22") for words in split_pipeline(line) for word in words[:2]}
    return bool(tools.intersection(UPSTREAM_TOOLS) or re.search(r"--backend[ =]mlir", line))


class FileCheckFile(pytest.File):
    def collect(self):
        lines = run_lines(self.path.read_text(encoding="utf-8"))
        if not lines:
            raise self.CollectError(f"{self.path} has no RUN line")
        # Lines that share a scratch path depend on each other; the others are tests of their own.
        groups = [lines] if any("%t" in line for line in lines) else [[line] for line in lines]
        for number, group in enumerate(groups, start=1):
            item = RunLines.from_parent(self, name=f"run-{number}", lines=group)
            if any(map(needs_upstream, group)):
                item.add_marker(pytest.mark.upstream)
            yield item


class RunLines(pytest.Item):
    def __init__(self, *, lines, **options):
        super().__init__(**options)
        self.lines = lines

    def runtest(self):
        with tempfile.TemporaryDirectory() as folder:
            paths = {"%s": self.path, "%S": self.path.parent, "%t": Path(folder, "scratch")}
            for line in self.lines:
                run_pipeline(re.sub("%[sSt]", lambda match: shlex.quote(str(paths[match[0]])), line))

    def repr_failure(self, excinfo, style=None):
        if isinstance(excinfo.value, AssertionError) and excinfo.traceback[-1].name == "run_pipeline":
            return str(excinfo.value)
        return super().repr_failure(excinfo, style="short")

    def reportinfo(self):
        return self.path, 0, f"{self.path.name}: {self.lines[0]}"
