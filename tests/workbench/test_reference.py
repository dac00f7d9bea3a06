import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_current():
    is_current = runpy.run_path(DOCS / "make_reference.py")["reference"]() == (
        DOCS / "reference.md"
    ).read_text("utf-8")
    assert is_current, "a docstring, op or pass has changed; run `make docs`"
