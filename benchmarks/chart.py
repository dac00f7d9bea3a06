"""A bar for each case: how many times faster TEAL is than the best peer."""

import io
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.contenders import TEAL
from benchmarks.race import Outcome
from teal_xdsl.plumbing.atomic import write_bytes

_FASTER, _SLOWER = "#12857f", "#d1702c"


def draw_chart(outcomes: list[Outcome], subtitle: str, path: Path) -> None:
    """Bars start at 1 on a logarithmic axis, so that a loss looks as large as the same gain."""
    figure: Any = import_module("matplotlib.figure").Figure(
        (8, 1.5 + 0.25 * len(outcomes)), layout="constrained"
    )
    axes = figure.subplots()
    places: list[float] = []
    ratios = [outcome.ratio(outcome.best_peer(), TEAL) for outcome in outcomes]
    for row, (outcome, ratio) in enumerate(zip(outcomes, ratios, strict=True)):
        is_same_kernel = outcome.case.workload == outcomes[row - 1].case.workload
        places.append(places[-1] + (1 if is_same_kernel else 1.4) if places else 0)
        if ratio:
            axes.barh(places[-1], ratio - 1, left=1, color=_FASTER if ratio >= 1 else _SLOWER)
        label = f"{ratio:.2f}x {outcome.best_peer()}" if ratio else "failed"
        end = max(ratio or 1, 1), places[-1]
        axes.annotate(label, end, (4, 0), textcoords="offset points", va="center", fontsize=8)

    known = [1, *filter(None, ratios)]
    low, high = min(known) / 1.2, max(known) * 1.2
    axes.set_xscale("log", base=2)
    axes.set_xlim(low, high * (high / low) ** 0.25)  # room for the labels
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(places, [str(outcome.case) for outcome in outcomes], fontsize=9)
    axes.set_ylim(places[-1] + 1, -1)
    axes.tick_params(axis="y", length=0)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="x", color="0.9")
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_xlabel("the best peer's time over TEAL's (right of 1x, TEAL is faster)")
    axes.set_title(subtitle, fontsize=8, color="0.35")
    figure.suptitle("TEAL against the best peer for each workload")

    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:], dpi=130)
    path.parent.mkdir(exist_ok=True)
    write_bytes(path, picture.getvalue())
