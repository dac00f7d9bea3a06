"""The manual's examples run, and so does the demo."""

import re
import sys
from pathlib import Path

import pytest

from tests.support.pages import commands_of, run_page
from tests.support.shell import run

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
TOOLS = {"cxx": r"(^|&& )(cc|c\+\+|gcc|g\+\+) ", "upstream": r"mlir-(opt|translate)|--backend[ =]mlir"}


def with_markers(page):
    needed = [name for name, use in TOOLS.items() if any(re.search(use, line) for line in commands_of(page))]
    return pytest.param(page, id=page.name, marks=[getattr(pytest.mark, name) for name in needed])


@pytest.mark.parametrize("page", [with_markers(page) for page in PAGES])
def test_the_examples_of_a_page_run(page, scratch):
    run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("language", "example"),
    [
        ("python", "assert 1 == 2"),
        ("python", ">>> 1 + 1\n3"),
        ("teal", "y(i) = A(i,j) * / x(j)"),
        ("mlir", "func.func @f( {"),
        ("console", "$ echo one\ntwo"),
        ("console", "$ false"),
    ],
)
def test_a_wrong_example_is_noticed(language, example, scratch):
    page = scratch / "page.md"
    page.write_text(f"```{language}\n{example}\n```\n")
    with pytest.raises(Exception, match=r"page\.md|^$"):
        run_page(page)


def test_the_demo_agrees_with_scipy():
    printed = run(sys.executable, ROOT / "examples/demo.py", "--rows", 5000).out
    assert "agrees with SciPy" in printed
    assert len(re.findall(r"(?m)^(SciPy|TEAL) +[0-9.]+ ms", printed)) == 2
