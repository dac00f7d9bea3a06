"""Tables as plain text or Markdown, and the progress bar."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
ABSENT = "-"


@dataclass
class Table:
    title: str
    header: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list[Sequence[str]])
    notes: list[str] = field(default_factory=list[str])
    labels: int = 1
    """How many columns hold words. The others hold numbers, and are aligned to the right."""

    def render(self, *, markdown: bool) -> str:
        """Columns with nothing in them are left out."""
        cells = [[cell.replace("|", r"\|") if markdown else cell for cell in row] for row in self.rows]
        columns: list[list[str]] = []
        for number, (name, *column) in enumerate(zip(self.header, *cells, strict=True)):
            if any(cell not in ("", ABSENT) for cell in column):
                width, is_label = max(3, *map(len, [name, *column])), number < self.labels
                rule = "-" * (width - 1) + (":" if markdown and not is_label else "-")
                columns.append(
                    [f"{cell:{'<' if is_label else '>'}{width}}" for cell in (name, rule, *column)]
                )
        rows = zip(*columns, strict=True)
        if markdown:
            lines = [f"### {self.title}", "", *(f"| {' | '.join(row)} |" for row in rows)]
        else:
            lines = [self.title, "", *("  ".join(row).rstrip() for row in rows)]
        notes = [f"- {note}" if markdown else note for note in self.notes]
        return "\n".join([*lines, "", *notes, ""] if notes else [*lines, ""])


def number(value: float | None, unit: str = "") -> str:
    """To about three figures."""
    if value is None:
        return ABSENT
    decimals = 0 if value >= 100 else 1 if value >= 10 else 2 if value >= 0.1 else 4
    return f"{value:.{decimals}f}{unit}"


def milliseconds(seconds: float | None) -> str:
    return number(None if seconds is None else 1000 * seconds)


def with_progress(items: Sequence[T], title: str) -> Iterable[T]:
    with tqdm(items, desc=title, leave=False, unit="case", disable=None) as bar:
        for item in bar:
            bar.set_postfix_str(str(item))
            yield item
