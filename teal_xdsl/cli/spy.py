"""`teal spy`: show where a tensor's entries lie, in the terminal or as a picture."""

import argparse
import shutil
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from teal_xdsl.cli.command import STANDARD_STREAM, interruptible, make_parser, run_command, write_output
from teal_xdsl.cli.reading import add_input_arguments, integers, read_input
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.tensor import storage_of
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.pattern import COLOR, Pattern, Plane, bin_entries, planes_of, shades

EXAMPLES = """
  teal spy web.mtx
  teal spy web.mtx -o web.png
  teal spy reviews.tns --dimensions 0,2
"""
_PICTURES = (".png", ".svg", ".pdf")
_PICTURE_CELLS = 256
_PANELS_PER_ROW = 3
_BRAILLE_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


def main(arguments: Sequence[str]) -> int:
    parser = make_parser("teal spy", "Show the sparsity pattern of a file's tensor.", EXAMPLES)
    add_input_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="PICTURE", help="a .png, .svg or .pdf file; needs matplotlib")
    add(
        "--dimensions",
        type=integers,
        metavar="DOWN,ACROSS",
        help="the two to show; default: enough pairs for all",
    )
    return run_command(parser, _spy, arguments)


def _spy(options: argparse.Namespace) -> None:
    picture: Path | None = options.output
    if picture and picture.suffix.lower() not in _PICTURES:
        raise TealError(f"{picture}: error: unknown kind of picture; end its name in {', '.join(_PICTURES)}")
    if picture and not find_spec("matplotlib"):
        raise TealError("a picture needs matplotlib: pip install 'teal-xdsl[plot]', or leave out -o")
    tensor = read_input(options)
    planes = _planes(options.dimensions, tensor.ndim)
    title = f"{Path(options.input).name}: {' x '.join(map(str, tensor.shape))}, {tensor.nnz} stored"
    title = "".join(character if character.isprintable() else "?" for character in title)
    with interruptible():
        patterns = bin_entries(storage_of(tensor), planes, _PICTURE_CELLS if picture else _dots_that_fit())
        if picture:
            content = _picture(patterns, title, picture.suffix.lower()[1:])
        else:
            content = "\n".join([title, *map(_text, patterns), ""])
    write_output(str(picture) if picture else STANDARD_STREAM, content)


def _planes(chosen: tuple[int, ...] | None, order: int) -> list[Plane]:
    if order == 0:
        raise TealError("the file holds a scalar, which has no pattern")
    if chosen is None:
        return planes_of(order)
    if len(chosen) != 2 or not all(0 <= dimension < order for dimension in chosen):
        raise TealError(f"--dimensions takes two of the dimensions 0 to {order - 1}, as in 0,{order - 1}")
    return [(chosen[0], chosen[1])]


def _dots_that_fit() -> int:
    columns, lines = shutil.get_terminal_size()
    return max(min(2 * (columns - 2), 4 * (lines - 5), 400), 16)


def _text(pattern: Pattern) -> str:
    """A character is 4 by 2 cells: Braille dots, or one shade where the dots would mostly be set."""
    is_unicode = "utf" in (sys.stdout.encoding or "").lower()
    height, width = pattern.counts.shape
    padded = np.pad(pattern.counts, ((0, -height % 4), (0, -width % 2)))
    by_character = padded.reshape(len(padded) // 4, 4, -1, 2).swapaxes(1, 2)
    if is_unicode and (pattern.cell == (1, 1) or np.count_nonzero(pattern.counts) < 0.5 * height * width):
        alphabet = " " + "".join(map(chr, range(0x2801, 0x2900)))
        codes: Array = ((by_character > 0) * _BRAILLE_DOTS).sum(axis=(2, 3))
    else:
        alphabet = " ░▒▓█" if is_unicode else " .+*#"
        codes = shades(by_character.sum(axis=(2, 3)), len(alphabet) - 1)
    top, side, bottom = ("┌─┐", "│", "└─┘") if is_unicode else ("+-+", "|", "+-+")
    first, last = (edge[0] + edge[1] * codes.shape[1] + edge[2] for edge in (top, bottom))
    rows = (side + "".join(alphabet[code] for code in row) + side for row in codes.tolist())
    return "\n".join([pattern.caption, first, *rows, last])


def _picture(patterns: list[Pattern], title: str, kind: str) -> bytes:
    figures, colors, ticker = (import_module(f"matplotlib.{name}") for name in ("figure", "colors", "ticker"))
    rows, columns = -(-len(patterns) // _PANELS_PER_ROW), min(len(patterns), _PANELS_PER_ROW)
    figure: Any = figures.Figure((6 * columns, 5.4 * rows), dpi=130, layout="compressed")
    figure.suptitle(title, parse_math=False)
    palette = colors.LinearSegmentedColormap.from_list("teal", ["#6cc5c0", COLOR, "#001f24"])
    for place, pattern in enumerate(patterns, start=1):
        axes, counts = figure.add_subplot(rows, columns, place), pattern.counts
        most = int(counts.max())
        bottom, right = (
            float(cells * size) - 0.5 for cells, size in zip(counts.shape, pattern.cell, strict=True)
        )
        image = axes.imshow(
            np.ma.masked_equal(counts, 0),
            cmap=palette,
            norm=colors.LogNorm(1, most) if most > 1 else colors.Normalize(0, 2),
            extent=(-0.5, right, bottom, -0.5),
            aspect="auto",
            interpolation="nearest",
        )
        axes.set_box_aspect(min(max(counts.shape[0] / counts.shape[1], 0.1), 10))
        for axis, dimension in zip((axes.yaxis, axes.xaxis), pattern.plane, strict=True):
            axis.set_major_locator(ticker.MaxNLocator(5, integer=True, min_n_ticks=1))
            axis.set_label_text(f"dimension {dimension}")
            axis.set_visible(dimension is not None)
        if most > 1:
            label = "entries per\n{:,} x {:,}".format(*pattern.cell)
            ticks = np.unique(np.geomspace(1, most, 5).round())
            figure.colorbar(image, label=label, ticks=ticks, format="{x:,.0f}").minorticks_off()
    content = BytesIO()
    figure.savefig(content, format=kind, bbox_inches="tight")
    return content.getvalue()
