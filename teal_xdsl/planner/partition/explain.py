"""A partition as text: each statement with its split, the steps around it, and their bytes."""

from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.planner.explain import bytes_text, term_text
from teal_xdsl.planner.partition.moves import Move
from teal_xdsl.planner.partition.splits import Partition, Stage


def describe(partition: Partition) -> str:
    sizes, lines, total = partition.sizes, list[str](), 0.0
    made: set[Move] = set()
    for stage in partition.stages:
        statement = stage.statement
        indices = f"({','.join(index.name for index in statement.indices)})" if statement.indices else ""
        lines.append(f"{statement.target.name}{indices} = {term_text(statement.body)}")
        for move in stage.moves:
            if (kind := sizes.kind(move)) and move not in made:
                made.add(move)
                total += (moved := sizes.moved(move))
                axes = " and ".join(f"axis {window.axis}" for window in move.windows)
                along = f" along {axes}" if axes else ""
                lines.append(f"    # {kind} {move.variable.name}{along}: {bytes_text(moved)}")
        lines.append(f"    # {_run_text(stage)}")
        if stage.reduction:
            total += stage.reduced_bytes
            into = f" into {stage.sharding.parts} parts" if stage.sharding else ""
            name = OPERATORS[stage.reduction].reduction
            lines.append(f"    # reduce with {name}{into}: {bytes_text(stage.reduced_bytes)}")
    return "\n".join([*lines, f"moves about {bytes_text(total)}", ""])


def _run_text(stage: Stage) -> str:
    if stage.split is None:
        return "run on one worker"
    return f"run on {stage.split.parts} parts of {stage.split.index.name}"
