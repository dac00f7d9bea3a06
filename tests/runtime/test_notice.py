"""A terminal that waits for the compiler is told so."""

import io
import sys
import time

import pytest

from teal_xdsl.driver.compiler import compiling
from teal_xdsl.plumbing import progress


@pytest.mark.parametrize(("is_terminal", "patience", "lines"), [(True, 0, 1), (True, 60, 0), (False, 0, 0)])
def test_only_a_terminal_that_has_waited_is_told(monkeypatch, is_terminal, patience, lines):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "PATIENCE_WITHOUT_A_BAR", patience)
    with compiling(), compiling():
        deadline = time.monotonic() + (10 if lines else 0.1)
        while not screen.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert ("TEAL is compiling [" in screen.getvalue()) == bool(lines)
    assert not screen.getvalue().rstrip("\r").rpartition("\r")[2].strip(), "the line is erased"
